"""The boundary region: the classes that hold more than one label.

A class with one label keeps to one whatever attributes are added, so a search needs only the
boundary region, which shrinks with each attribute. This is theorem 3 of the source that
docs/prepare.md cites (J. Univ. Sci. Technol. Beijing, 2006, no. 9, p. 904).
"""

from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from stream_reduct.core.exact.refinement import refine
from stream_reduct.core.exact.small_classes import LARGE, conflicts_in_small_classes
from stream_reduct.core.exact.tallies import tallied_costs
from stream_reduct.core.kernel import Codes, Counts, Indexes, Slots, Words, bare_kernel
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Rows


class Costs(NamedTuple):
    """The costs of a set of attributes under `granularity` and under `positive-region`."""

    conflicts: int
    boundary_size: int

    @classmethod
    def of_one_class(cls, label_weights: NDArray[np.int64]) -> Costs:
        """The costs of the empty set, under which all rows form one class."""
        weights = label_weights.tolist()
        rows = sum(weights)
        conflicts = rows**2 - sum(map(mul, weights, weights, strict=True))
        return cls(conflicts, rows if conflicts else 0)


class CandidateCosts(NamedTuple):
    """By candidate attribute, the costs once it is added."""

    conflicts: NDArray[np.int64]
    boundary_size: NDArray[np.int64] | None

    def lowest(self) -> int:
        """The first with the smallest boundary, if that was counted, and the fewest conflicts."""
        if self.boundary_size is None:
            return int(self.conflicts.argmin())
        return int(np.lexsort((self.conflicts, self.boundary_size))[0])


class Boundary(Struct, frozen=True):
    """The boundary region on some attributes, and its costs."""

    rows: Rows
    weights: Counts
    """By slot. A slot may stand for one distinct row or for a whole cell."""
    used: Words
    """A packed row with every bit that one of the rows may have."""
    slots: Indexes
    """Class by class, and within a class label by label."""
    ends: Indexes
    """Where in `slots` each class ends."""
    conflicts: int
    boundary_size: int

    @classmethod
    def of(cls, rows: Rows, weights: Counts, attributes: Sequence[int]) -> Boundary:
        """The boundary on these attributes of the labelled slots that have a weight."""
        labels = len(rows.label_weights)
        totals, places = np.zeros(labels, np.int64), np.zeros(labels, np.int64)
        used = np.empty(rows.layout.words_per_row, np.uint64)
        slots = np.empty(len(weights), np.uint32)
        size = _sort_by_label(rows.words, rows.labels, weights, totals, places, used, slots)
        costs = Costs.of_one_class(totals)
        if not costs.conflicts:
            return cls(rows, weights, used, slots[:0], slots[:0], *costs)
        ends = np.array([size], np.uint32)
        return cls(rows, weights, used, slots[:size], ends, *costs).refined(attributes)

    def refined(self, attributes: Sequence[int]) -> Boundary:
        """The boundary once these attributes are added."""
        rows, weights, boundary = self.rows, self.weights, self
        for word, bits in rows.layout.bits_of(attributes).items():
            if boundary.conflicts:
                refined = refine(rows, weights, boundary.slots, boundary.ends, word, bits)
                boundary = Boundary(rows, weights, self.used, *refined)
        return boundary

    def refined_without_each(self, attributes: Sequence[int]) -> Iterator[Boundary]:
        """For each of the attributes, the boundary once all the others are added.

        Halving shares the work: each half is added once for all the attributes of the other.
        """
        if len(attributes) <= 1 or not len(self.slots):
            yield from [self] * len(attributes)
            return
        first, second = attributes[: len(attributes) // 2], attributes[len(attributes) // 2 :]
        yield from self.refined(second).refined_without_each(first)
        yield from self.refined(first).refined_without_each(second)

    def candidate_costs(self, candidates: Sequence[int], *, sizes: bool) -> CandidateCosts:
        """The conflicts, and with `sizes` the boundary's size, that each candidate would leave."""
        classes = self.rows, self.weights, self.slots, self.ends, np.array(candidates, np.intp)
        if sizes:
            return CandidateCosts(*tallied_costs(*classes, self.used, least_slots=0, sizes=True))
        conflicts, has_large = conflicts_in_small_classes(*classes)
        if has_large:
            conflicts += tallied_costs(*classes, self.used, least_slots=LARGE, sizes=False)[0]
        return CandidateCosts(conflicts, None)

    def some_pairs(self, random: np.random.Generator) -> tuple[Slots, Slots]:
        """Each slot with its class's first and last, which differ in label, and with any one."""
        sizes = np.diff(self.ends, prepend=0)
        stops = np.repeat(self.ends, sizes).astype(np.intp)
        starts = stops - np.repeat(sizes, sizes)
        slots = self.slots.astype(np.int32)
        partners = np.concatenate([starts, stops - 1, random.integers(starts, stops)])
        return np.tile(slots, 3), slots[partners]

    def conflict_on(self, attribute: int, eligible: NDArray[np.bool_]) -> tuple[int, int]:
        """Two slots of one class that differ in label and in `attribute`; the first is eligible.

        The pair is a recent one, since old rows are the first to leave a window.
        """
        rows = self.rows
        word, bits = rows.layout.fields[attribute]
        return _conflict_on(
            rows.words, rows.labels, self.slots, self.ends, word, np.uint64(bits), eligible
        )


@bare_kernel
def _sort_by_label(
    words: Words,
    labels: Codes,
    weights: Counts,
    totals: NDArray[np.int64],
    places: NDArray[np.int64],
    used: Words,
    slots: Indexes,
) -> int:
    """Lists the labelled slots that have a weight, and returns their number.

    It also adds up each label's weight, and collects the bits that the rows use.
    """
    for slot in range(len(weights)):
        if weights[slot] and labels[slot] != NO_LABEL:
            places[labels[slot]] += 1
            totals[labels[slot]] += weights[slot]
    size = 0
    for label in range(len(places)):
        places[label], size = size, size + places[label]
    for slot in range(len(weights)):
        if weights[slot] and labels[slot] != NO_LABEL:
            slots[np.uint64(places[labels[slot]])] = slot
            places[labels[slot]] += 1
    for word in range(len(used)):
        bits = np.uint64(0)
        for slot in range(len(weights)):
            bits |= words[slot, word]
        used[word] = bits
    return size


@bare_kernel
def _conflict_on(
    words: Words,
    labels: Codes,
    slots: Indexes,
    ends: Indexes,
    word: int,
    bits: np.uint64,
    eligible: NDArray[np.bool_],
) -> tuple[int, int]:
    best_left = best_right = best_older = -1
    start = 0
    for at in range(len(ends)):
        end, tried = int(ends[at]), -1
        for position in range(end - 1, start - 1, -1):
            left, right = int(slots[position]), -1
            # One that is like the last has no partner either, and a class may hold millions.
            if not eligible[position] or (
                tried >= 0
                and labels[left] == labels[tried]
                and not (words[left, word] ^ words[tried, word]) & bits
            ):
                continue
            if left <= best_older:
                break
            for index in range(start, end):
                other = int(slots[index])
                differs = (words[left, word] ^ words[other, word]) & bits != 0
                if differs & (labels[other] != labels[left]) & (other > right):
                    right = other
            if right > best_older:
                best_left, best_right, best_older = left, right, left if left < right else right
            if right >= 0:
                break
            tried = left
        start = end
    return best_left, best_right
