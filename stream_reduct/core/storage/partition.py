"""The classes of rows that are equal on some attributes, and the counts that give their cost.

A *class* holds the rows that are equal on the attributes; a *cell* those of a class that share
a label. Each is named by the slot of its first row. Neither is ever deleted: its weight falls
to zero, and compaction removes it.
"""

import numpy as np

from stream_reduct.core.kernel import Codes, Counts, Slots, Words, bare_kernel, grown
from stream_reduct.core.storage.hashing import mix
from stream_reduct.core.storage.prefetch import PREFETCH_DISTANCE, prefetch

NO_LABEL = 0
_ONE, _AHEAD = np.uint64(1), np.uint64(PREFETCH_DISTANCE)
_NO_COUNTS: Counts = np.zeros(0, np.int32)


class Partition:
    """Class counts on the attributes of `mask`. Rows without a label weigh only in their cell."""

    def __init__(self, mask: Words) -> None:
        self.mask = mask
        self.size = 0
        self.conflicts = 0
        """Ordered pairs of rows in one class with different labels."""
        self.boundary_size = 0
        """Rows in a class with more than one label."""
        self.class_of = self.cell_of = _NO_COUNTS
        self.class_weight = self.cell_weight = self.class_labels = _NO_COUNTS
        self._index: Codes = _NO_COUNTS.view(np.uint32)

    def classify(self, words: Words, labels: Codes, stop: int, *, merge: bool = False) -> Slots:
        """Find the cells of the rows from `size` up to `stop`.

        With `merge`, a row whose cell exists is discarded, and the later ones move up.
        """
        if len(words) > len(self.class_of):
            self._grow(len(words))
            self.reindex(words, labels, self.mask)
        cells = np.empty(stop - self.size, np.int32)
        self.size = _classify(
            words, labels, self.mask, self._index, self.class_of, self.cell_of,
            self.size, merge, cells,
        )  # fmt: skip
        return cells

    def reindex(self, words: Words, labels: Codes, mask: Words) -> None:
        """Hash the known rows anew, after they were repacked or their storage grew."""
        known, self.size, self.mask = self.size, 0, mask
        self._index = np.zeros(2 << (len(words) - 1).bit_length(), np.uint32)
        if known:
            self.classify(words, labels, known)

    def count(self, labels: Codes, slots: Slots, deltas: Counts) -> None:
        conflicts, boundary_size = _count(
            labels, slots, deltas, self.class_of, self.cell_of,
            self.class_weight, self.cell_weight, self.class_labels,
        )  # fmt: skip
        self.conflicts += conflicts
        self.boundary_size += boundary_size

    def _grow(self, capacity: int) -> None:
        # `reindex` finds each row's class and cell again, so only the counts are kept.
        self.class_of, self.cell_of = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
        self.class_weight = grown(self.class_weight, capacity)
        self.cell_weight = grown(self.cell_weight, capacity)
        self.class_labels = grown(self.class_labels, capacity)


@bare_kernel
def _classify(
    words: Words,
    labels: Codes,
    mask: Words,
    index: Codes,
    class_of: Slots,
    cell_of: Slots,
    start: int,
    merge: bool,
    cells: Slots,
) -> int:
    """Fills `cells` for the rows from `start` on, and returns the number of slots now in use."""
    # Until its cell is found, a row's place in `cells` holds its hash.
    first, count = np.uint64(start), np.uint64(len(cells))
    for word in range(len(mask)):
        bits = mask[word]
        if bits or not word:
            for at in range(count):
                cells[at] = mix(np.uint64(cells[at] if word else 0), words[first + at, word] & bits)

    # An index entry holds 1 + a slot in its low bits and more of the hash in the bits left over,
    # so a probe rarely reads a row that is not its match. Equality alone decides.
    low = np.uint64(len(index) - 1)
    high, slot = np.uint64(0xFFFFFFFF) & ~low, first
    for position in range(count):
        if position + _AHEAD < count:
            prefetch(index, np.uint64(cells[position + _AHEAD]) & low)
        # A class's first row also names the cell of its label, so most rows need one look-up.
        # The cells of other labels are found by a second, with the label in the hash.
        row, key, row_class, cell = first + position, np.uint64(cells[position]), slot, slot
        label, probe = labels[row], key & low
        while index[probe]:
            other, difference = (index[probe] & low) - _ONE, (index[probe] ^ key) & high
            if not difference:
                for word in range(len(mask)):
                    difference |= (words[row, word] ^ words[other, word]) & mask[word]
            probe = (probe + _ONE) & low
            if difference:
                continue
            is_first_match, row_class = row_class == slot, np.uint64(class_of[other])
            if labels[other] == label or labels[row_class] == label:
                cell = other if labels[other] == label else row_class
                break
            if is_first_match:
                key = mix(key, np.uint64(label))
                probe = key & low
        cells[position] = cell
        if cell == slot:
            index[probe] = (key & high) | (slot + _ONE)
        elif merge:
            continue
        if slot != row:
            for word in range(len(mask)):
                words[slot, word] = words[row, word]
            labels[slot] = label
        class_of[slot], cell_of[slot] = row_class, cell
        slot += _ONE
    return int(np.intp(slot))


@bare_kernel
def _count(
    labels: Codes,
    slots: Slots,
    deltas: Counts,
    class_of: Slots,
    cell_of: Slots,
    class_weight: Counts,
    cell_weight: Counts,
    class_labels: Counts,
) -> tuple[int, int]:
    """Returns what the conflicts and the boundary's size have gained."""
    conflicts = boundary_size = 0
    for position in range(len(slots)):
        slot, delta = np.uint32(slots[position]), deltas[position]
        if position + PREFETCH_DISTANCE < len(slots):
            later = slots[position + PREFETCH_DISTANCE]
            prefetch(labels, later)
            prefetch(class_of, later)
            prefetch(cell_of, later)
            prefetch(class_weight, later)
            prefetch(cell_weight, later)
            prefetch(class_labels, later)
        row_class, cell = np.uint32(class_of[slot]), np.uint32(cell_of[slot])
        alike = cell_weight[cell]
        cell_weight[cell] = alike + delta
        if labels[slot] == NO_LABEL:
            continue
        weight, before = class_weight[row_class], class_labels[row_class]
        after = before + (alike + delta > 0) - (alike > 0)
        class_weight[row_class], class_labels[row_class] = weight + delta, after
        # t rows joining n add 2nt + t² pairs to their class and likewise to
        # their cell. The difference is twice t times the class's rows with another label.
        conflicts += 2 * delta * (weight - alike)
        boundary_size += (weight + delta) * (after > 1) - weight * (before > 1)
    return conflicts, boundary_size
