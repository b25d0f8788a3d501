"""The classes that hold more than one label: all that a search needs to look at.

A class with one label stays settled whatever attributes are added, so each refinement drops
such classes and the rows under search dwindle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.hashing import equal_on, hash_on
from stream_reduct.core.kernel import Codes, Counts, Slots, Words, kernel
from stream_reduct.core.partition import NO_LABEL
from stream_reduct.core.rows import Rows


@dataclass(frozen=True, slots=True)
class Boundary:
    rows: Rows
    weights: Counts
    """By slot. A member may stand for one distinct row or for a whole cell."""
    members: Slots
    """Class by class, and within a class label by label."""
    ends: Counts
    """Where in `members` each class ends."""
    conflicts: int
    unsettled: int

    @classmethod
    def of(cls, rows: Rows, weights: Counts, attributes: Sequence[int]) -> Self:
        """The boundary on these attributes of the labelled slots that have a weight."""
        members = _by_label(rows.labels, weights, len(rows.label_weights))
        ends = np.array([len(members)], np.int32)
        return cls(rows, weights, members, ends, 0, 0).refined(attributes)

    def refined(self, attributes: Sequence[int]) -> Self:
        """The boundary once these attributes are added."""
        rows = self.rows
        mask = rows.layout.mask_of(attributes)
        parts = _refine(rows.words, rows.labels, self.weights, self.members, self.ends, mask)
        return type(self)(rows, self.weights, *parts)

    def refined_without_each(self, attributes: Sequence[int]) -> Iterator[Self]:
        """For each of the attributes, the boundary once all the others are added.

        Halving shares the work: each half is added once for all the attributes of the other.
        """
        if len(attributes) <= 1 or not len(self.members):
            yield from [self] * len(attributes)
            return
        first, second = attributes[: len(attributes) // 2], attributes[len(attributes) // 2 :]
        yield from self.refined(second).refined_without_each(first)
        yield from self.refined(first).refined_without_each(second)

    def outlook(self, candidates: Sequence[int]) -> "Outlook":
        """The costs that adding each one of the candidates would leave."""
        rows, layout, chosen = self.rows, self.rows.layout, np.array(candidates, np.intp)
        fields = layout.word[chosen], layout.shift[chosen], layout.mask[chosen]
        return Outlook(
            *_outlook(rows.words, rows.labels, self.weights, self.members, self.ends, *fields)
        )

    def conflict_on(self, attribute: int, eligible: NDArray[np.bool_]) -> tuple[int, int]:
        """An eligible member, and one of its class with another label and value of `attribute`.

        The pair is a recent one, since old rows are the first to leave a window.
        """
        rows = self.rows
        mask = rows.layout.mask_of([attribute])
        return _conflict_on(rows.words, rows.labels, self.members, self.ends, mask, eligible)


@dataclass(frozen=True, slots=True)
class Outlook:
    conflicts: NDArray[np.int64]
    unsettled: NDArray[np.int64]


@kernel
def _by_label(labels: Codes, weights: Counts, label_count: int) -> Slots:
    starts = np.zeros(label_count + 1, np.intp)
    for slot in range(len(weights)):
        if weights[slot] and labels[slot] != NO_LABEL:
            starts[labels[slot] + 1] += 1
    for label in range(label_count):
        starts[label + 1] += starts[label]
    members = np.empty(starts[label_count], np.int32)
    for slot in range(len(weights)):
        if weights[slot] and labels[slot] != NO_LABEL:
            members[starts[labels[slot]]] = slot
            starts[labels[slot]] += 1
    return members


# What `_refine` knows of each part of a class.
_FIRST, _SIZE, _WEIGHT, _LABEL, _LABEL_WEIGHT, _NEXT = range(6)


@kernel
def _refine(
    words: Words, labels: Codes, weights: Counts, members: Slots, ends: Counts, mask: Words
) -> tuple[Slots, Counts, int, int]:
    kept, kept_ends = np.empty(len(members), np.int32), np.empty(len(members) // 2, np.int32)
    part_of = np.empty(len(members), np.int32)
    parts = np.empty((len(members), 6), np.int32)
    index = np.empty(4 * len(members) + 2, np.int32)
    size = classes = conflicts = unsettled = start = 0
    for end in ends:
        buckets = 2
        while buckets < 2 * (end - start):
            buckets *= 2
        index[:buckets] = -1
        found = 0
        for position in range(start, end):
            slot = members[position]
            probe = np.intp(hash_on(words, slot, mask) & np.uint64(buckets - 1))
            while index[probe] >= 0 and not equal_on(
                words, slot, parts[index[probe], _FIRST], mask
            ):
                probe = (probe + 1) & (buckets - 1)
            if index[probe] < 0:
                index[probe] = found
                parts[found, _FIRST], parts[found, _LABEL] = slot, NO_LABEL
                parts[found, _SIZE] = parts[found, _WEIGHT] = 0
                found += 1
            part = part_of[position] = index[probe]
            # Members come label by label, so all that a part held before this label conflicts.
            alike = parts[part, _LABEL_WEIGHT] if parts[part, _LABEL] == labels[slot] else 0
            conflicts += 2 * weights[slot] * (parts[part, _WEIGHT] - alike)
            parts[part, _LABEL], parts[part, _LABEL_WEIGHT] = labels[slot], alike + weights[slot]
            parts[part, _WEIGHT] += weights[slot]
            parts[part, _SIZE] += 1
        size_before = size
        for part in range(found):
            parts[part, _NEXT] = -1
            if parts[part, _WEIGHT] != parts[part, _LABEL_WEIGHT]:
                parts[part, _NEXT] = size
                size += parts[part, _SIZE]
                unsettled += parts[part, _WEIGHT]
                kept_ends[classes] = size
                classes += 1
        if size > size_before:
            for position in range(start, end):
                part = part_of[position]
                if parts[part, _NEXT] >= 0:
                    kept[parts[part, _NEXT]] = members[position]
                    parts[part, _NEXT] += 1
        start = end
    return kept[:size], kept_ends[:classes], conflicts, unsettled


# What `_outlook` knows of each value of each candidate, as of the last member that had it.
_LAST, _IN_CLASS, _IN_LABEL, _STILL_SETTLED = range(4)


@kernel
def _outlook(
    words: Words,
    labels: Codes,
    weights: Counts,
    members: Slots,
    ends: Counts,
    word: Words,
    shift: Words,
    mask: Words,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    highest = np.zeros(words.shape[1], np.uint64)
    for slot in members:
        for index in range(len(highest)):
            highest[index] |= words[slot, index]
    offsets = np.zeros(len(word) + 1, np.uint64)
    for each in range(len(word)):
        values = ((highest[word[each]] >> shift[each]) & mask[each]) + np.uint64(1)
        offsets[each + 1] = offsets[each] + values
    # A tally older than the present class or label counts as zero, so none is ever cleared.
    tallies = np.zeros((np.intp(offsets[-1]), 4), np.int32)
    conflicts, unsettled = np.zeros(len(word), np.int64), np.zeros(len(word), np.int64)
    start = label_start = 0
    for end in ends:
        for position in range(start, end):
            slot = members[position]
            if position == start or labels[slot] != labels[members[position - 1]]:
                label_start = position
            weight = np.int64(weights[slot])
            for each in range(len(word)):
                at = offsets[each] + ((words[slot, word[each]] >> shift[each]) & mask[each])
                this_class = tallies[at, _LAST] >= start
                in_class = tallies[at, _IN_CLASS] * this_class
                in_label = tallies[at, _IN_LABEL] * (tallies[at, _LAST] >= label_start)
                settled = tallies[at, _STILL_SETTLED] * this_class + weight
                lost = settled * (in_class != in_label)
                conflicts[each] += 2 * weight * (in_class - in_label)
                unsettled[each] += lost
                tallies[at, _LAST], tallies[at, _STILL_SETTLED] = position, settled - lost
                tallies[at, _IN_CLASS] = in_class + weight
                tallies[at, _IN_LABEL] = in_label + weight
        start = end
    return conflicts, unsettled


@kernel
def _conflict_on(
    words: Words,
    labels: Codes,
    members: Slots,
    ends: Counts,
    mask: Words,
    eligible: NDArray[np.bool_],
) -> tuple[int, int]:
    best_left = best_right = -1
    start = 0
    for end in ends:
        for position in range(end - 1, start - 1, -1):
            if not eligible[position]:
                continue
            left, right, varies = members[position], -1, False
            for other in members[start:end]:
                if not equal_on(words, left, other, mask):
                    varies = True
                    if labels[other] != labels[left]:
                        right = max(right, other)
            if min(left, right) > min(best_left, best_right):
                best_left, best_right = left, right
            if right >= 0 or not varies:
                break
        start = end
    return best_left, best_right
