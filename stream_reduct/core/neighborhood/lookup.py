"""Which of a tile's rows are near one row, the *query*. These are steps of the scan's kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Numbers, Slots, Words, bare_inlined
from stream_reduct.core.neighborhood.bitsets import (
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
from stream_reduct.core.neighborhood.index import Index
from stream_reduct.core.neighborhood.nearness import apart
from stream_reduct.core.storage.layout import WORD_BITS

FAR = 1 << 32
"""The `distance` of two rows that the base separates."""

# Asking whether any row is left costs a mispredicted branch, which is worth several steps.
_STEPS_BETWEEN_EXITS = 8


class Lookup(NamedTuple):
    """The index, arranged for some queries and a sequence of attributes, the *steps*."""

    base: int
    """So many steps are the *base*, on which a pair must be near. The others are the *probes*."""
    attributes: NDArray[np.uint64]
    first_set: NDArray[np.int64]
    """These two by step."""
    reaches: Numbers
    lengths: NDArray[np.int64]
    """These two by attribute. A length is what the attribute adds to a `distance`."""
    positions: NDArray[np.uint64]
    """By query."""
    buckets: NDArray[np.uint8]
    """By query and step."""
    maybe: Words
    surely: Words
    values: Numbers


def look_up(index: Index, queries: Slots, base: list[int], probes: list[int]) -> Lookup:
    lengths = np.zeros(len(index.reaches), np.int64)
    lengths[base], lengths[probes] = FAR, 1
    # The most selective attribute goes first, so that a tile runs out of rows soonest.
    attributes = np.lexsort((-index.selectivity, -lengths))[: len(base) + len(probes)]
    return Lookup(
        base=len(base),
        attributes=attributes.astype(np.uint64),
        first_set=index.first_set[attributes],
        reaches=index.reaches,
        lengths=lengths,
        positions=queries.astype(np.uint64),
        buckets=index.buckets.take(queries, axis=0).take(attributes, axis=1),
        maybe=index.maybe,
        surely=index.surely,
        values=index.values,
    )


@bare_inlined
def _set_number(lookup: Lookup, tile: int, query: int, step: int) -> int:
    # Unsigned subscripts spare the check for a negative one.
    bucket = lookup.buckets[np.uint64(query), np.uint64(step)]
    return int(tile * lookup.maybe.shape[1] + lookup.first_set[np.uint64(step)] + bucket)


@bare_inlined
def maybe_near(lookup: Lookup, tile: int, query: int, rows: Bits, start: int, stop: int) -> Bits:
    """Those of `rows` that the buckets do not rule out on these steps."""
    while start < stop and not is_empty(rows):
        for step in range(start, min(start + _STEPS_BETWEEN_EXITS, stop)):
            rows = both(rows, load(lookup.maybe, _set_number(lookup, tile, query, step)))
        start += _STEPS_BETWEEN_EXITS
    return rows


@bare_inlined
def maybe_near_but_for_one(lookup: Lookup, tile: int, query: int, rows: Bits) -> Bits:
    """Those of `rows` that the buckets rule out on at most one probe."""
    on_all, start, stop = rows, lookup.base, len(lookup.attributes)
    while start < stop and not is_empty(rows):
        for step in range(start, min(start + _STEPS_BETWEEN_EXITS, stop)):
            close = load(lookup.maybe, _set_number(lookup, tile, query, step))
            rows, on_all = either(both(rows, close), on_all), both(on_all, close)
        start += _STEPS_BETWEEN_EXITS
    return rows


@bare_inlined
def near(lookup: Lookup, tile: int, query: int, rows: Bits, step: int, scratch: Words) -> Bits:
    """Exactly those of `rows` that are near on one step. `scratch` has room for two sets."""
    number = _set_number(lookup, tile, query, step)
    rows = both(rows, load(lookup.maybe, number))
    doubtful = without(rows, load(lookup.surely, number))
    words = used_words(doubtful)
    if words:
        attribute, one = lookup.attributes[step], np.uint64(1)
        value, reach = lookup.values[lookup.positions[query], attribute], lookup.reaches[attribute]
        store(scratch, 0, doubtful)
        store(scratch, 1, rows)
        while words:  # One loop over all the words, since each loop's end is mispredicted.
            word = lowest(words)
            left = scratch[0, word]
            bit = lowest(left)
            scratch[0, word] = left = left & (left - one)
            words ^= np.uint64(left == 0) << word
            other = np.uint64(tile * TILE) + word * np.uint64(WORD_BITS) + bit
            far = apart(value, lookup.values[other, attribute], reach)
            scratch[1, word] ^= np.uint64(far) << bit
        rows = load(scratch, 1)
    return rows


@bare_inlined
def is_apart(lookup: Lookup, query: int, other: int, attribute: int) -> bool:
    """Whether an attribute separates the query from the row at position `other`."""
    value = lookup.values[lookup.positions[query], attribute]
    return bool(apart(value, lookup.values[np.uint64(other), attribute], lookup.reaches[attribute]))


@bare_inlined
def distance(lookup: Lookup, query: int, other: int) -> int:
    """How many probes separate two rows, or at least `FAR` if the base does."""
    result = 0
    for attribute in range(len(lookup.reaches)):  # In their own order, so that it vectorises.
        result += lookup.lengths[attribute] * is_apart(lookup, query, other, attribute)
    return result
