"""The kernel that weighs near pairs: some rows, the *queries*, against tiles of the index.

A pair counts if its rows differ in label or both lack one. Each tile starts from its weights
before the change and takes in its own queries as their turn comes. So a query meets the old rows
(the block Q) and the queries before it (half of Z), and each pair is met once.
"""

import numpy as np

from stream_reduct.core.kernel import Codes, Counts, Numbers, Slots, Words, inlined, kernel
from stream_reduct.core.layout import WORD_BITS
from stream_reduct.core.neighborhood.bits import (
    TILE,
    TILE_WORDS,
    Bits,
    both,
    either,
    is_empty,
    load,
    lowest,
    size,
    store,
    used_words,
    without,
)
from stream_reduct.core.neighborhood.boundary import apart
from stream_reduct.core.partition import NO_LABEL

TOGETHER, EACH, ALONE = range(3)
"""What to weigh of the pairs that are near on the base: those near on all probes as well, those
that each probe separates, or those that each probe separates and no other does."""

_ONE = np.uint64(1)
_WEIGHT_BITS = 32
_STEPS_BETWEEN_EXITS = 4


@kernel
def scan(
    mode: int,
    tiles: np.ndarray,
    queries: Slots,
    deltas: Counts,
    buckets: np.ndarray,
    attributes: np.ndarray,
    base: int,
    first_set: np.ndarray,
    reaches: Numbers,
    values: Numbers,
    labels: Codes,
    weights: Counts,
    maybe: Words,
    surely: Words,
    near: np.ndarray,
    separated: np.ndarray,
    witnesses: np.ndarray,
    unsettled: np.ndarray,
) -> None:
    """The first `base` attributes are the base, the rest probes. The last four are results."""
    planes = np.empty((_WEIGHT_BITS, TILE_WORDS), np.uint64)  # Each binary digit of the weights.
    scratch = np.empty(TILE_WORDS, np.uint64)
    partners = np.empty(TILE_WORDS, np.uint64)
    stop = len(attributes)

    def possibly(rows, query, sets, start, stop):
        for step in range(start, stop):
            rows = both(rows, load(maybe, sets + first_set[step] + buckets[query, step]))
            if (step - start) % _STEPS_BETWEEN_EXITS == _STEPS_BETWEEN_EXITS - 1 and is_empty(rows):
                break
        return rows

    def exactly(rows, query, sets, tile, step):
        number = sets + first_set[step] + buckets[query, step]
        rows = both(rows, load(maybe, number))
        doubtful = without(rows, load(surely, number))
        words = used_words(doubtful)
        if words == 0:
            return rows
        attribute, position = attributes[step], np.uint64(queries[query])
        value = values[position // np.uint64(TILE), attribute, position % np.uint64(TILE)]
        reach = reaches[step]
        store(scratch, 0, doubtful)
        while words:
            word = lowest(words)
            words &= words - _ONE
            left, far = scratch[word], np.uint64(0)
            while left:
                bit = lowest(left)
                left &= left - _ONE
                other = values[tile, attribute, word * np.uint64(WORD_BITS) + bit]
                far |= np.uint64(apart(value, other, reach)) << bit
            scratch[word] = far
        return without(rows, load(scratch, 0))

    def weigh(rows, depth):
        total = 0
        for plane in range(depth):
            total += size(both(rows, load(planes, plane))) << plane
        return total

    for tile in tiles:
        sets, offset = tile * maybe.shape[1], tile * TILE
        depth = _split_weights(weights[offset : offset + TILE], planes)
        label = -1
        live = load(planes, 0)
        for plane in range(1, depth):
            live = either(live, load(planes, plane))
        wanted = live
        for query in range(len(queries)):
            position = queries[query]
            if labels[position] != label:
                label = labels[position]
                _find_partners(labels[offset : offset + TILE], label, partners)
                wanted = load(partners, 0)
            rows = both(live, wanted)
            if offset <= position < offset + TILE:
                weight = weights[position] + deltas[query]
                word, bit = (position - offset) // WORD_BITS, np.uint64(position % WORD_BITS)
                while weight >> depth:
                    depth += 1
                for plane in range(depth):
                    planes[plane, word] &= ~(_ONE << bit)
                    planes[plane, word] |= np.uint64((weight >> plane) & 1) << bit
                live = load(planes, 0)
                for plane in range(1, depth):
                    live = either(live, load(planes, plane))
            if is_empty(rows):
                continue
            rows = possibly(rows, query, sets, 0, base)
            if mode == ALONE:
                never = rows
                for step in range(base, stop):
                    if (step - base) % _STEPS_BETWEEN_EXITS == 0 and is_empty(rows):
                        break
                    close = load(maybe, sets + first_set[step] + buckets[query, step])
                    rows, never = either(both(rows, close), never), both(never, close)
            if is_empty(rows):
                continue
            for step in range(base):
                rows = exactly(rows, query, sets, tile, step)
            if mode == TOGETHER:
                on_base = weigh(rows, depth)
                rows = possibly(rows, query, sets, base, stop)
                for step in range(base, stop):
                    if is_empty(rows):
                        break
                    rows = exactly(rows, query, sets, tile, step)
                on_all = weigh(rows, depth)
                near[0] += deltas[query] * (on_base - on_all)
                near[1] += deltas[query] * on_all * (label != NO_LABEL)
                if on_base != on_all:
                    unsettled[query] = True
                continue
            if mode == ALONE:
                never = rows
                for step in range(base, stop):
                    close = exactly(rows, query, sets, tile, step)
                    rows, never = either(close, never), both(never, close)
                rows = without(rows, never)
            if is_empty(rows):
                continue
            for step in range(base, stop):
                far = without(rows, exactly(rows, query, sets, tile, step))
                if not is_empty(far):
                    separated[step] += deltas[query] * weigh(far, depth)
                    unsettled[query] = True
                    word = lowest(used_words(far))
                    store(scratch, 0, far)
                    witnesses[step, 0] = position
                    witnesses[step, 1] = (
                        offset + np.int64(word) * WORD_BITS + np.int64(lowest(scratch[word]))
                    )


@kernel
def _split_weights(weights: Counts, planes: Words) -> int:
    """Write a tile's weights as one set for each binary digit. Returns how many are in use."""
    digits = 1
    for row in range(TILE):
        digits |= weights[row]
    depth = 0
    for plane in range(_WEIGHT_BITS):
        used = digits >> plane != 0
        depth += used
        for word in range(TILE_WORDS):
            bits = np.uint64(0)
            if used:
                for bit in range(WORD_BITS):
                    bits |= np.uint64((weights[word * WORD_BITS + bit] >> plane) & 1) << np.uint64(
                        bit
                    )
            planes[plane, word] = bits
    return depth


@kernel
def _find_partners(labels: Codes, label: int, partners: Words) -> None:
    for word in range(TILE_WORDS):
        bits = np.uint64(0)
        for bit in range(WORD_BITS):
            other = labels[word * WORD_BITS + bit]
            counts = (
                (other == NO_LABEL) if label == NO_LABEL else (other != NO_LABEL) & (other != label)
            )
            bits |= np.uint64(counts) << np.uint64(bit)
        partners[word] = bits
