"""A compact hash table that numbers ids. It makes no Python object for an id that it holds."""

import secrets
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, bare_kernel, grown, inlined, kernel
from stream_reduct.core.storage.prefetch import PREFETCH_DISTANCE, prefetch

Text = NDArray[np.uint8]
Offsets = NDArray[np.int64]

_SEED = np.uint64(secrets.randbits(64) | 1)  # So that no producer can aim its ids at one bucket.


class IdIndex:
    """Numbers ids from 0 in the order in which they are first met.

    >>> index = IdIndex()
    >>> index.numbers(["b", "é", "b"]).tolist(), index.numbers(["é"]).tolist(), len(index)
    ([0, 1, 0], [1], 2)
    """

    def __init__(self) -> None:
        self._text: Text = np.zeros(0, np.uint8)
        self._bounds: Offsets = np.zeros(2, np.int64)
        """Id `n` is the UTF-8 text from `_bounds[n]` up to `_bounds[n + 1]`."""
        self._hashes: Codes = np.zeros(1, np.uint32)
        self._buckets: Codes = np.zeros(2, np.uint32)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def numbers(self, ids: Sequence[str]) -> NDArray[np.intp]:
        """Each id's number. An id that is new gets the next."""
        joined = "".join(ids)
        encoded = ids if joined.isascii() else list(map(str.encode, ids))
        lengths = np.fromiter(map(len, encoded), np.int64, len(ids))
        return self._add(np.frombuffer(bytearray(joined, "utf-8"), np.uint8), lengths)

    def state(self, kept: NDArray[np.bool_]) -> dict[str, Any]:
        """The ids that are marked as kept, for `restore` to number without gaps."""
        lengths = np.diff(self._bounds[: self._size + 1])
        text = self._text[: self._bounds[self._size]]
        return {"text": text[kept.repeat(lengths)], "lengths": lengths[kept]}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        index = cls()
        index._make_room(2 * len(state["lengths"]))
        index._add(state["text"], state["lengths"])
        return index

    def _add(self, text: Text, lengths: Offsets) -> NDArray[np.intp]:
        size, used = self._size, int(self._bounds[self._size])
        if used + len(text) > len(self._text):
            self._text = grown(self._text[:used], 2 * (used + len(text)))
        self._make_room(size + len(lengths))
        numbers, self._size = _number(
            text, lengths, self._text, self._bounds, self._hashes, self._buckets, size, _SEED
        )
        return numbers

    def _make_room(self, ids: int) -> None:
        if 2 * ids > len(self._buckets):
            capacity = 1 << ids.bit_length()
            self._bounds = grown(self._bounds, capacity + 1)
            self._buckets = np.zeros(2 * capacity, np.uint32)
            self._hashes = grown(self._hashes, capacity)
            _refill(self._buckets, self._hashes[: self._size])


@inlined
def _is_at(text: Text, start: int, length: int, known: Text, known_start: int) -> bool:
    at = 0
    while at < length and text[start + at] == known[known_start + at]:
        at += 1
    return at == length


@kernel
def _number(
    text: Text,
    lengths: Offsets,
    known: Text,
    bounds: Offsets,
    known_hashes: Codes,
    buckets: Codes,
    size: int,
    seed: np.uint64,
) -> tuple[NDArray[np.intp], int]:
    # A bucket holds 1 + a number in its low bits and more of the hash in the bits left over, so
    # a probe rarely reads a text that is not its match. Equality alone decides.
    low = np.uint64(len(buckets) - 1)
    high = np.uint64(0xFFFFFFFF) & ~low
    hashes, start = np.empty(len(lengths), np.uint64), 0
    for row in range(len(lengths)):
        digest = seed
        for at in range(start, start + lengths[row]):
            digest = (digest ^ np.uint64(text[at])) * seed
        hashes[row], start = digest >> np.uint64(32), start + lengths[row]
    numbers, start = np.empty(len(lengths), np.intp), 0
    for row in range(len(lengths)):
        prefetch(buckets, hashes[min(row + PREFETCH_DISTANCE, len(hashes) - 1)] & low)
        length, bucket, number = lengths[row], hashes[row] & low, size
        while buckets[bucket]:
            other = int(np.intp(buckets[bucket] & low)) - 1
            if (
                (buckets[bucket] ^ hashes[row]) & high == 0
                and bounds[other + 1] - bounds[other] == length
                and _is_at(text, start, length, known, bounds[other])
            ):
                number = other
                break
            bucket = (bucket + np.uint64(1)) & low
        if number == size:
            for at in range(length):
                known[bounds[size] + at] = text[start + at]
            known_hashes[size], size = hashes[row], size + 1
            bounds[size] = bounds[number] + length
            buckets[bucket] = (hashes[row] & high) | np.uint64(size)
        numbers[row], start = number, start + length
    return numbers, size


@bare_kernel
def _refill(buckets: Codes, hashes: Codes) -> None:
    """Enter ids, which all differ, into empty buckets."""
    low = len(buckets) - 1
    for number in range(len(hashes)):
        prefetch(buckets, hashes[min(number + PREFETCH_DISTANCE, len(hashes) - 1)] & low)
        bucket = hashes[number] & low
        while buckets[bucket]:
            bucket = bucket + 1 & low
        buckets[bucket] = hashes[number] & ~low | number + 1
