"""Stored rows as columns of small numbers that do not depend on how the table numbers its codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Indexes, Slots, bare_kernel
from stream_reduct.core.numerals import numbers_in
from stream_reduct.core.robust.constants import MOST_LABELS
from stream_reduct.core.storage.rows import Rows

Bins = NDArray[np.uint16]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_LABEL = -1


class Columns(NamedTuple):
    """Some attributes of some rows, each with its codes numbered in order of appearance."""

    bins: Bins
    """Shape (attributes, rows)."""
    sizes: Integers
    """How many bins each attribute has."""
    codes: Integers
    """The code of each bin, attribute after attribute."""
    repeated: Flags
    """Likewise, whether it has more than one row."""


def columns_of(rows: Rows, slots: Slots, attributes: Sequence[int]) -> Columns:
    """For categories and cut numbers, and at most 65,535 rows."""
    stored = rows.codes(slots, attributes)
    number_of = np.zeros(int(stored.max()) + 1, np.uint32)
    bins, sizes = np.empty(stored.shape, np.uint16), np.empty(len(stored), np.int64)
    room = len(stored) * min(len(slots), len(number_of))
    codes, repeated = np.empty(room, np.int64), np.empty(room, np.bool_)
    found = _number_codes(stored, number_of, bins, sizes, codes, repeated)
    return Columns(bins, sizes, codes[:found], repeated[:found])


def ranked_columns(rows: Rows, slots: Slots, categorical: Flags) -> tuple[Bins, Integers, Flags]:
    """Every attribute's bins, their number, and whether they are ordered.

    Bin 0 holds the missing values of an ordered attribute, and its other bins rise with the value.
    Categories that occur once say nothing alone, so they share bin 0 of an unordered one.
    """
    bins, sizes, codes, repeated = columns_of(rows, slots, range(len(categorical)))
    starts, attributes = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
    values, is_known = np.where(categorical[attributes], np.nan, codes), codes != 0
    # One word makes an attribute unordered, so most need no other of their texts read as a number.
    texts, highest = categorical.nonzero()[0], np.maximum.reduceat(codes, starts).tolist()
    probes = numbers_in([rows.texts(at)[highest[at]] for at in texts.tolist()])
    for at in texts[~np.isnan(probes)].tolist():
        own = slice(starts[at], starts[at] + sizes[at])
        values[own] = rows.values(at)[codes[own]]
    ordered = ~np.logical_or.reduceat(np.isnan(values) & is_known, starts)
    is_ordered = ordered[attributes]
    kept = np.where(is_ordered, is_known, repeated).nonzero()[0]
    rising = kept[np.where(is_ordered, values, 0)[kept].argsort(kind="stable")]
    sizes[:] = 1
    _rank_bins(rising, attributes, starts, np.zeros(len(codes), np.uint16), bins, sizes)
    return bins, sizes, ordered


def labels_of(rows: Rows, slots: Slots, *, numeric: bool) -> Integers:
    """Classes are numbered from the commonest. A measurement becomes its rank among the values."""
    codes = rows.labels.take(slots).astype(np.int64)
    if numeric:
        return np.unique(rows.values(_LABEL)[codes], return_inverse=True)[1]
    counts = np.bincount(codes)
    first_rows = np.full(len(counts), len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    # Very many classes take turns in sharing a number, which keeps most of the evidence.
    numbers: Integers = np.lexsort((first_rows, -counts)).argsort() % MOST_LABELS
    return numbers.take(codes)


@bare_kernel
def _number_codes(
    stored: Codes, number_of: Indexes, bins: Bins, sizes: Integers, codes: Integers, repeated: Flags
) -> int:
    """Fill the fields of `Columns`, and count all bins. `number_of` is zero before and after."""
    start = 0
    for at in range(len(stored)):
        size = 0
        for row in range(stored.shape[1]):
            code = stored[at, row]
            is_known = number_of[code] != 0
            if not is_known:
                codes[start + size] = code
                size += 1
                number_of[code] = size
            bins[at, row] = number = number_of[code] - 1
            repeated[np.uint64(start + number)] = is_known
        for place in range(start, start + size):
            number_of[codes[place]] = 0
        sizes[at], start = size, start + size
    return start


@bare_kernel
def _rank_bins(
    rising: Integers, attributes: Integers, starts: Integers, ranks: Bins,
    bins: Bins, sizes: Integers,
) -> None:  # fmt: skip
    """Renumber the bins in `rising` from 1 within each attribute. All others become bin 0."""
    for at in range(len(rising)):
        attribute = attributes[rising[at]]
        ranks[rising[at]] = sizes[attribute]
        sizes[attribute] += 1
    for attribute in range(len(starts)):
        start = np.uint64(starts[attribute])
        for row in range(bins.shape[1]):
            bins[attribute, row] = ranks[start + bins[attribute, row]]
