"""The conflicts that each candidate attribute would leave in small classes, pair by pair.

A vector instruction tests a candidate on eight pairs, so while a class has few pairs for each of
its rows, that is quicker than counting the rows by value.
"""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Counts, Indexes, Words, bare_kernel
from stream_reduct.core.storage.rows import Rows

LARGE = 48
"""A class is small if it has fewer slots."""
_PAIRS_AT_ONCE = 512


def conflicts_in_small_classes(
    rows: Rows, weights: Counts, slots: Indexes, ends: Indexes, candidates: NDArray[np.intp]
) -> tuple[NDArray[np.int64], bool]:
    """By candidate, in the classes of a `Boundary`; and whether it has large ones too."""
    layout, room = rows.layout, _PAIRS_AT_ONCE + LARGE
    differences = np.empty((layout.words_per_row, room), np.uint64)
    products, conflicts = np.empty(room, np.int64), np.zeros(len(candidates), np.int64)
    has_large = _compare_pairs(
        rows.words, rows.labels, weights, slots, ends, candidates,
        layout.word, layout.shift, layout.mask, differences, products, conflicts,
    )  # fmt: skip
    return conflicts, has_large


@bare_kernel
def _compare_pairs(
    words: Words,
    labels: Codes,
    weights: Counts,
    slots: Indexes,
    ends: Indexes,
    candidates: NDArray[np.intp],
    word: Words,
    shift: Words,
    mask: Words,
    differences: Words,
    products: NDArray[np.int64],
    conflicts: NDArray[np.int64],
) -> bool:
    at = position = start = run = pairs = 0
    has_large = False
    while at < len(ends):
        # Collect pairs: each slot with those of its class that have an earlier label.
        while at < len(ends) and pairs < _PAIRS_AT_ONCE:
            if position == ends[at] or ends[at] - start >= LARGE:
                has_large |= position != ends[at]
                position = start = run = ends[at]
                at += 1
                continue
            slot = slots[position]
            run = run if labels[slot] == labels[slots[run]] else position
            for earlier in range(start, run):
                other, place = slots[np.uint64(earlier)], np.uint64(pairs)
                products[place] = 2 * weights[slot] * weights[other]
                for index in range(len(differences)):
                    differences[index, place] = words[slot, index] ^ words[other, index]
                pairs += 1
            position += 1
        for each in range(len(candidates)):
            attribute, total = candidates[each], 0
            its_word, bits = word[attribute], mask[attribute] << shift[attribute]
            for pair in range(pairs):
                total += products[pair] * (differences[its_word, pair] & bits == 0)
            conflicts[each] += total
        pairs = 0
    return has_large
