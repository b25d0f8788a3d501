"""The rows of a table: each distinct row once, packed, with a weight."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Counts, Numbers, Slots, Words, bare_kernel, grown
from stream_reduct.core.numerals import numbers_in
from stream_reduct.core.storage.layout import WORD_BITS, Layout, layout_of, width_of
from stream_reduct.core.storage.partition import NO_LABEL, Partition

_LEAST_CAPACITY = 64
_REPACKED_AT_ONCE = 1 << 14


class Attribute(NamedTuple):
    """A column of category codes, unless it has `cuts` or a `reach`. Code 0 is missing."""

    name: str
    cuts: Numbers | None = None
    """For a cut number, rising. A number's code is 1 + the count of cuts at or below it."""
    reach: float | None = None
    """For a raw number: the radius in the column's own units."""

    @property
    def intervals(self) -> int | None:
        """For a cut number, its highest code."""
        return None if self.cuts is None else len(self.cuts) + 1


class Rows:
    """A table's distinct rows, each with its label and with how often it is in the table.

    A row's slot is its position here. It keeps it, even at weight zero, until compaction.
    """

    def __init__(
        self,
        attributes: Sequence[Attribute],
        layout: Layout | None = None,
        texts: Sequence[list[str]] = (),
    ) -> None:
        """`texts` has each attribute's categories by code, then the labels. The lists may grow."""
        self.attributes, self._texts = tuple(attributes), texts
        self._values: dict[int, Numbers] = {}
        self.raw = [index for index, each in enumerate(attributes) if each.reach is not None]
        """The attributes that hold raw numbers."""
        self.layout = layout or layout_of(tuple(map(_first_width, attributes)))
        self.words: Words = np.empty((0, self.layout.words_per_row), np.uint64)
        self.labels: Codes = np.empty(0, np.uint32)
        self.label_weights = np.zeros(1, np.int64)
        """How many rows have each label code, `NO_LABEL` first."""
        self.labelled = 0
        """How many rows have a label."""
        self.partition = Partition(self.layout.full_mask)
        """The classes on all attributes. Its cells are the slots."""

    def __len__(self) -> int:
        """The number of slots, live or not."""
        return self.partition.size

    @property
    def weights(self) -> Counts:
        """How often each slot's row is in the table now."""
        return self.partition.cell_weight[: len(self)]

    def live(self) -> Slots:
        """The slots of the rows that are in the table now."""
        return np.flatnonzero(self.weights != 0).astype(np.int32)

    def live_labelled(self) -> Slots:
        slots = self.live()
        return slots.compress(self.labels.take(slots) != NO_LABEL)

    def codes(self, slots: Slots, attributes: Sequence[int]) -> Codes:
        """Shape (attributes, slots), for categories and cut numbers."""
        return self.layout.unpack(self.words, slots, attributes, np.uint32)

    def numbers(self, slots: Slots, attributes: Sequence[int]) -> Numbers:
        """Shape (attributes, slots), for raw numbers. NaN is missing."""
        return self.layout.unpack(self.words, slots, attributes, np.uint64).view(np.float64)

    def texts(self, column: int) -> list[str]:
        """By code, an attribute's categories or, for column -1, the labels. A number has none."""
        return self._texts[column] if self._texts else []

    def values(self, column: int) -> Numbers:
        """By code, the number that each of the column's `texts` spells, or NaN."""
        known = self._values.get(column, np.empty(0))
        if new := self.texts(column)[len(known) :]:
            known = self._values[column] = np.concatenate([known, numbers_in(new)])
        return known

    def intern(self, codes: Codes, numbers: Numbers | None = None) -> Slots:
        """The slots of rows given as (columns, rows), the label last. Nothing is counted yet."""
        fresh = self._reserve(codes.shape[1])
        if not self.layout.pack(codes, self.words[fresh]):
            needed = map(width_of, codes[:-1].max(axis=1).tolist())
            self._repack(layout_of(tuple(map(max, self.layout.widths, needed, strict=True))))
            self.layout.pack(codes, self.words[fresh])
        if numbers is not None:
            # Equal numbers must have equal bits: one NaN, and no negative zero.
            canonical = np.where(np.isnan(numbers), np.nan, numbers + 0.0)
            self.words[fresh, self.layout.word[self.raw]] = canonical.view(np.uint64).T
        return self._merge(fresh, codes[-1])

    def intern_packed(self, words: Words, labels: Codes) -> Slots:
        """The slots of rows that are packed by the present layout."""
        fresh = self._reserve(len(words))
        self.words[fresh] = words
        return self._merge(fresh, labels)

    def count(self, slots: Slots, deltas: Counts) -> None:
        """Add (+) or remove (-) rows. No row may leave before it came."""
        self.partition.count(self.labels, slots, deltas)
        self.labelled += _count_labels(self.labels, slots, deltas, self.label_weights)

    def state(self) -> dict[str, Any]:
        """What `restore` needs. The slots stay as they are."""
        return {
            "widths": list(self.layout.widths),
            "words": self.words[: len(self)],
            "labels": self.labels[: len(self)],
            "weights": self.weights,
        }

    @classmethod
    def restore(
        cls, attributes: Sequence[Attribute], state: dict[str, Any], texts: Sequence[list[str]] = ()
    ) -> Self:
        rows = cls(attributes, layout_of(tuple(state["widths"])), texts)
        rows.count(rows.intern_packed(state["words"], state["labels"]), state["weights"])
        return rows

    def _reserve(self, count: int) -> slice:
        """Room for so many rows after the known ones."""
        size = len(self)
        if size + count > len(self.words):
            capacity = max(1 << (size + count - 1).bit_length(), _LEAST_CAPACITY)
            self.words = grown(self.words[:size], capacity)
            self.labels = grown(self.labels[:size], capacity)
        return slice(size, size + count)

    def _merge(self, fresh: slice, labels: Codes) -> Slots:
        """The slots of rows just written to their room. Only the new ones among them stay."""
        self.labels[fresh] = labels
        if len(labels) and (highest := labels.item(labels.argmax())) >= len(self.label_weights):
            self.label_weights = grown(self.label_weights, highest + 1)
        return self.partition.classify(self.words, self.labels, fresh.stop, merge=True)

    def _repack(self, layout: Layout) -> None:
        words = np.zeros((len(self.words), layout.words_per_row), np.uint64)
        for start in range(0, len(self), _REPACKED_AT_ONCE):
            stop = min(start + _REPACKED_AT_ONCE, len(self))
            codes = self.codes(np.arange(start, stop, dtype=np.int32), range(len(self.attributes)))
            layout.pack(codes, words[start:stop])
        for at in self.raw:  # A code has only half of a number's bits.
            words[: len(self), layout.word[at]] = self.words[: len(self), self.layout.word[at]]
        self.words, self.layout = words, layout
        self.partition.reindex(words, self.labels, layout.full_mask)


def _first_width(attribute: Attribute) -> int:
    return width_of(attribute.intervals or 0) if attribute.reach is None else WORD_BITS


@bare_kernel
def _count_labels(labels: Codes, slots: Slots, deltas: Counts, totals: NDArray[np.int64]) -> int:
    """Adds to each label's total, and returns how many labelled rows were gained."""
    labelled = 0
    for position in range(len(slots)):
        label = labels[np.uint32(slots[position])]
        totals[label] += deltas[position]
        labelled += deltas[position] * (label != NO_LABEL)
    return labelled
