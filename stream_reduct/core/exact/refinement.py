"""Splitting classes by some bits of one word, and keeping the parts that hold several labels."""

from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numba
import numpy as np

from stream_reduct.core.kernel import Codes, Counts, Indexes, Words, bare_kernel, kernel
from stream_reduct.core.storage.hashing import bucket_of, mix
from stream_reduct.core.storage.prefetch import PREFETCH_DISTANCE, prefetch
from stream_reduct.core.storage.rows import Rows

Refined = tuple[Indexes, Indexes, int, int]
"""The slots that are left, the ends of their classes, the conflicts and the boundary's size."""

CHUNK = 1 << 14
"""About how many slots are refined at a time, so that each core's work stays in its cache."""
_CHUNKS_FOR_THREADS = 16
_SPARE_BUCKETS = 1024
"""With these, the parts of a small class hardly ever collide."""

# What `_split` knows of each part of a class.
_SIZE, _WEIGHT, _LABEL, _LABEL_WEIGHT = range(4)
_ONE = np.uint64(1)


def refine(
    rows: Rows, weights: Counts, slots: Indexes, ends: Indexes, word: int, bits: int
) -> Refined:
    """Split the classes of a `Boundary` by these bits of one word."""
    if len(slots) <= 4 * CHUNK:
        return _refine_at_once(rows, weights, slots, ends, word, bits)
    if 1 << bits.bit_count() > 2 * CHUNK:
        slots, ends = _hash_into_buckets(rows.words, word, np.uint64(bits), slots, ends, CHUNK)

    def refine_chunk(first: int, stop: int) -> Refined:
        start = int(ends[first - 1]) if first else 0
        chunk = slots[start : ends[stop - 1]], ends[first:stop] - start
        return _refine_at_once(rows, weights, *chunk, word, bits)

    # A chunk is made of whole classes.
    starts = np.arange(0, len(slots), CHUNK, dtype=np.uint32)
    firsts = np.unique(np.searchsorted(ends, starts, "right")).tolist()
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        each = pool.map if len(firsts) >= _CHUNKS_FOR_THREADS else map
        chunks = each(refine_chunk, firsts, [*firsts[1:], len(ends)])
        kept, kept_ends, conflicts, boundary_size = zip(*chunks, strict=True)
    shifted = map(np.add, kept_ends, accumulate(map(len, kept[:-1]), initial=0), strict=True)
    return np.concatenate(kept), np.concatenate(list(shifted)), sum(conflicts), sum(boundary_size)


def _refine_at_once(
    rows: Rows, weights: Counts, slots: Indexes, ends: Indexes, word: int, bits: int
) -> Refined:
    count = len(slots)
    most_parts = min(1 << bits.bit_count(), count)  # Of one class.
    room = min(count, most_parts * len(ends)) + 2
    part_of, parts = np.zeros(count + 1, np.uint32), np.zeros((room, 4), np.uint32)
    keys, known = np.empty(room, np.uint64), np.zeros(_SPARE_BUCKETS + 5 * most_parts, np.uint32)
    kept, kept_ends = np.empty(count + 1, np.uint32), np.empty(room, np.uint32)
    size, classes, conflicts, boundary_size = _split(
        rows.words, rows.labels, weights, word, np.uint64(bits), most_parts, slots, ends,
        part_of, parts, keys, known, kept, kept_ends,
    )  # fmt: skip
    return kept[:size], kept_ends[:classes], conflicts, boundary_size


@kernel
def _hash_into_buckets(
    words: Words, word: int, bits: np.uint64, slots: Indexes, ends: Indexes, chunk: int
) -> tuple[Indexes, Indexes]:
    """Hash each class larger than a chunk into buckets. A part stays whole and in its order."""
    spread = np.empty_like(slots)
    bucket_ends = np.empty(len(ends) + len(slots) // chunk, np.uint32)
    bucket_at, start, found = np.empty(len(slots), np.uint16), 0, 0
    for end in ends:
        buckets = min((end - start) // chunk + 1, 1024)
        if buckets == 1:
            for position in range(start, end):
                spread[position] = slots[position]
            bucket_ends[found] = end
        else:
            places = bucket_ends[found : found + buckets]
            places[:] = 0
            for position in range(start, end):
                key = words[slots[position], word] & bits
                bucket_at[position] = mix(bits, key) % np.uint64(buckets)
                places[bucket_at[position]] += 1
            place = start
            for bucket in range(buckets):
                places[bucket], place = place, place + places[bucket]
            for position in range(start, end):
                spread[places[bucket_at[position]]] = slots[position]
                places[bucket_at[position]] += 1
        start, found = int(end), found + buckets
    return spread, bucket_ends[:found]


@bare_kernel
def _split(
    words: Words,
    labels: Codes,
    weights: Counts,
    word: int,
    bits: np.uint64,
    most_parts: int,
    slots: Indexes,
    ends: Indexes,
    part_of: Indexes,
    parts: Indexes,
    keys: Words,
    known: Indexes,
    kept: Indexes,
    kept_ends: Indexes,
) -> tuple[int, int, int, int]:
    """Fills `kept` and `kept_ends`, and returns their lengths and the two costs.

    Parts are numbered from 1 as they are met. `known` is a hash table of those numbers.
    """
    # Classes are mostly tiny, so a mispredicted branch would cost more than all else: the loops
    # compute both outcomes instead.
    largest = start = 0
    for at in range(len(ends)):
        part_of[ends[at]] = 1  # Until it has its part, this marks the first slot of a class.
        largest = ends[at] - start if ends[at] - start > largest else largest
        start = int(ends[at])
    buckets = np.uint64(_SPARE_BUCKETS + 4 * (largest if largest < most_parts else most_parts))
    conflicts, first, unused, index = 0, _ONE, _ONE, np.uint64(word)
    for position in range(len(slots)):
        if position + PREFETCH_DISTANCE < len(slots):
            later = slots[position + PREFETCH_DISTANCE]
            prefetch(words, later * words.shape[1] + word)
            prefetch(labels, later)
            prefetch(weights, later)
        slot, first = slots[position], unused if part_of[position] else first
        key, label, weight = words[slot, index] & bits, labels[slot], np.int64(weights[slot])
        probe = bucket_of(key, buckets)
        # An empty bucket, or one of an earlier class, gives part 0, which matches every key.
        keys[0] = key
        while keys[known[probe] * np.uint64(known[probe] >= first)] != key:
            probe += _ONE
        part = np.uint64(known[probe]) if known[probe] >= first else unused
        unused += np.uint64(part == unused)
        known[probe], part_of[position], keys[part] = part, part, key
        # Slots come label by label, so all that a part held before this label conflicts.
        alike = np.int64(parts[part, _LABEL_WEIGHT]) * (parts[part, _LABEL] == label)
        conflicts += 2 * weight * (np.int64(parts[part, _WEIGHT]) - alike)
        parts[part, _LABEL], parts[part, _LABEL_WEIGHT] = label, alike + weight
        parts[part, _WEIGHT] += weight
        parts[part, _SIZE] += 1

    # A part's size gives way to its next place in `kept`. Those with one label share a spare one.
    size = classes = boundary_size = 0
    for each in range(_ONE, unused):
        mixed, part_size = parts[each, _WEIGHT] != parts[each, _LABEL_WEIGHT], parts[each, _SIZE]
        parts[each, _SIZE] = len(slots) + (size - len(slots)) * mixed
        size += np.int64(part_size) * mixed
        boundary_size += np.int64(parts[each, _WEIGHT]) * mixed
        kept_ends[classes] = size
        classes += mixed
    for position in range(len(slots) if size else 0):
        place = parts[part_of[position], _SIZE]
        kept[place] = slots[position]
        parts[part_of[position], _SIZE] = place + (place < len(slots))
    return size, classes, conflicts, boundary_size
