"""Which of a tile's rows are near one row, the *query*. These are steps of the scan's kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Numbers, Words, inlined
from stream_reduct.core.layout import WORD_BITS
from stream_reduct.core.neighborhood.bits import (
    TILE,
    Bits,
    both,
    either,
    is_empty,
    load,
    lowest,
    store,
    used_words,
    without,
)
from stream_reduct.core.neighborhood.boundary import apart

# Asking whether any row is left costs a mispredicted branch, which is worth several steps.
_STEPS_BETWEEN_EXITS = 8


class Lookup(NamedTuple):
    """The index, arranged for some queries and a sequence of attributes, the *steps*."""

    maybe: Words
    surely: Words
    values: Numbers
    positions: NDArray[np.uint64]
    """By query."""
    buckets: NDArray[np.uint8]
    """By query and step."""
    attributes: NDArray[np.uint64]
    first_set: NDArray[np.int64]
    reaches: Numbers
    """These three by step."""


@inlined
def _set_number(lookup: Lookup, tile: int, query: int, step: int) -> int:
    # Unsigned subscripts spare the check for a negative one.
    bucket = lookup.buckets[np.uint64(query), np.uint64(step)]
    return tile * lookup.maybe.shape[1] + lookup.first_set[np.uint64(step)] + bucket


@inlined
def maybe_near(lookup: Lookup, tile: int, query: int, rows: Bits, start: int, stop: int) -> Bits:
    """Those of `rows` that the buckets do not rule out on these steps."""
    while start < stop and not is_empty(rows):
        for step in range(start, min(start + _STEPS_BETWEEN_EXITS, stop)):
            rows = both(rows, load(lookup.maybe, _set_number(lookup, tile, query, step)))
        start += _STEPS_BETWEEN_EXITS
    return rows


@inlined
def maybe_near_but_for_one(
    lookup: Lookup, tile: int, query: int, rows: Bits, start: int, stop: int
) -> Bits:
    """Those of `rows` that the buckets rule out on at most one of these steps."""
    on_all = rows
    while start < stop and not is_empty(rows):
        for step in range(start, min(start + _STEPS_BETWEEN_EXITS, stop)):
            close = load(lookup.maybe, _set_number(lookup, tile, query, step))
            rows, on_all = either(both(rows, close), on_all), both(on_all, close)
        start += _STEPS_BETWEEN_EXITS
    return rows


@inlined
def near(lookup: Lookup, tile: int, query: int, rows: Bits, step: int, scratch: Words) -> Bits:
    """Exactly those of `rows` that are near on one step. `scratch` has room for two sets."""
    number = _set_number(lookup, tile, query, step)
    rows = both(rows, load(lookup.maybe, number))
    doubtful = without(rows, load(lookup.surely, number))
    words = used_words(doubtful)
    if words:
        attribute, position, one = lookup.attributes[step], lookup.positions[query], np.uint64(1)
        value = lookup.values[position // np.uint64(TILE), attribute, position % np.uint64(TILE)]
        reach = lookup.reaches[step]
        store(scratch, 0, doubtful)
        store(scratch, 1, rows)
        while words:  # One loop over all the words, since each loop's end is mispredicted.
            word = lowest(words)
            left = scratch[0, word]
            bit = lowest(left)
            scratch[0, word] = left = left & (left - one)
            words ^= np.uint64(left == 0) << word
            other = lookup.values[np.uint64(tile), attribute, word * np.uint64(WORD_BITS) + bit]
            scratch[1, word] ^= np.uint64(apart(value, other, reach)) << bit
        rows = load(scratch, 1)
    return rows
