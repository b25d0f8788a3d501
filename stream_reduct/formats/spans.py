"""Spans: pieces of a buffer, which are copied, compared and factorised without being made objects.

A span is one word, with its start in the low half and its length in the high half. *Cells* are
spans by row and column. Kernels read whole words and vectors, and so past a span's end; the buffers
that `terminated` gives have spare bytes for that.
"""

import secrets
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, bare_inlined, bare_kernel
from stream_reduct.formats.intrinsics import (
    VECTOR,
    Pointer,
    copy_bytes,
    differing,
    pointer,
    trailing_zeros,
    word_at,
)
from stream_reduct.formats.messages import Bytes, ByteStrings, Integers

Spans = NDArray[np.int64]

SEED = secrets.randbits(63)
"""For `digest`. It is secret, so that no producer can aim values at one bucket."""

_MAX_BYTES = 1 << 31
_MIXER, _LOW_32, _LOW_35 = 0x2545F4914F6CDD1D, (1 << 32) - 1, (1 << 35) - 1
_FIRST_BYTES = np.array([*((1 << 8 * count) - 1 for count in range(8)), -1])
_FIRST_BUCKETS = 1 << 16


def terminated(strings: ByteStrings) -> ByteStrings:
    """The strings in a buffer where a zero byte follows each, and `VECTOR` more bytes the last.

    A fetch's values need no copy, unless they have headers: Kafka writes their count after each.
    """
    buffer, ends = strings.buffer, strings.starts + np.maximum(strings.lengths, 0)
    if not ends.max(initial=0) + VECTOR < len(buffer) <= _MAX_BYTES or buffer.take(ends).any():
        strings = packed(strings)
    places = map(np.ascontiguousarray, (strings.starts, strings.lengths))
    return ByteStrings(_read_only(strings.buffer), *places)


def packed(strings: ByteStrings, gap: int = 1) -> ByteStrings:
    """A copy with `gap` zero bytes before each string, and more than `VECTOR` after the last."""
    sizes = np.maximum(strings.lengths, 0)
    starts, total = (sizes + gap).cumsum() - sizes, int(sizes.sum()) + gap * len(sizes)
    if total + VECTOR >= _MAX_BYTES:
        raise MemoryError("messages are decoded up to 2 GiB at a time")
    buffer = np.empty(total + 1 + VECTOR, np.uint8)
    buffer[total:] = 0
    _copy(buffer, _read_only(strings.buffer), np.ascontiguousarray(strings.starts), sizes, gap)
    return ByteStrings(buffer, starts, strings.lengths)


def _read_only(buffer: Bytes) -> Bytes:
    """Kernels get one type of array, so that each compiles once."""
    return np.frombuffer(buffer.data.toreadonly(), np.uint8)


def room_for(rows: int) -> int:
    """A larger length for a kernel's columns. A power of two would crowd the CPU's cache."""
    return rows // 16 * 16 + 24


def strings_at(buffer: Bytes, spans: Spans) -> ByteStrings:
    return ByteStrings(buffer, *bounds(spans))


def decoded(strings: ByteStrings) -> list[str | None]:
    """Each string as text, or None if it is not UTF-8. Null is the empty text."""
    with suppress(UnicodeError):
        texts = str(packed(strings).buffer[: -1 - VECTOR].data, "utf-8").split("\0")[1:]
        if len(texts) == len(strings):  # Else one holds a zero byte.
            return list(texts)
    return list(map(_text, strings))


def _text(string: bytes | None) -> str | None:
    try:
        return (string or b"").decode()
    except UnicodeError:
        return None


def factorize_cells(buffer: Bytes, cells: Spans, columns: list[int]) -> list[tuple[Codes, Spans]]:
    """For each column: codes that are equal where the bytes are, and each code's first span."""
    rows, chosen = len(cells), np.array(columns, np.int64)
    codes = np.empty((len(columns), room_for(rows)), np.uint32)
    firsts = np.empty(codes.shape, np.int64)
    size = min(4 * codes.size, _FIRST_BUCKETS)
    while True:
        counts, buckets = np.zeros_like(chosen), np.zeros(1 << size.bit_length(), np.uint32)
        done = _factorize(buffer, cells, chosen, codes, firsts, counts, buckets, SEED)
        if done == rows:
            return [(codes[n, :rows], firsts[n, :count]) for n, count in enumerate(counts.tolist())]
        size = len(buckets) * rows // (done + 1)


@bare_inlined
def span_of(start: Any, length: Any) -> Any:
    return length << 32 | start


@bare_inlined
def bounds(span: Any) -> tuple[Any, Any]:
    """The start and the length of a span, or of each in an array."""
    return span & _LOW_32, span >> 32


@bare_inlined
def head(text: Pointer, at: int, length: int) -> int:
    """The first `length` bytes from `at` on, at most eight of them, as a word."""
    return int(word_at(text, at) & pointer(_FIRST_BYTES)[min(length, 8)])


@bare_inlined
def digest(text: Pointer, at: int, length: int, seed: int) -> int:
    """A hash of some bytes. Its high bits are the better ones."""
    state = seed ^ length << 56
    while True:  # Two words at a time, so that most spans take one turn and no branch is missed.
        state = (state ^ head(text, at, length)) * _MIXER
        state = (state ^ state >> 29 & _LOW_35 ^ head(text, at + 8, max(length - 8, 0))) * _MIXER
        if length <= 16:
            return state
        state, at, length = state ^ state >> 29 & _LOW_35, at + 16, length - 16


@bare_inlined
def same(text: Pointer, at: int, other: Pointer, start: int, length: int) -> bool:
    while length > VECTOR:
        if differing(text, at, other, start):
            return False
        at, start, length = at + VECTOR, start + VECTOR, length - VECTOR
    return bool(trailing_zeros(differing(text, at, other, start)) >= length)


@bare_kernel
def _copy(target: Bytes, source: Bytes, starts: Integers, sizes: Integers, gap: int) -> None:
    filled = 0
    for row in range(len(starts)):
        target[filled : filled + gap] = 0
        copy_bytes(pointer(target), filled + gap, pointer(source), starts[row], sizes[row])
        filled += gap + sizes[row]


@bare_kernel
def _factorize(
    buffer: Bytes,
    cells: Spans,
    columns: Integers,
    codes: Codes,
    firsts: Spans,
    counts: Integers,
    buckets: Codes,
    seed: int,
) -> int:
    """Returns how many rows it had coded when they ended, or when half the buckets were taken.

    All columns share the hash table. A bucket holds 1 + a position in the flattened `firsts`.
    """
    text, room, last, free = pointer(buffer), codes.shape[1], len(buckets) - 1, len(buckets) // 2
    for row in range(len(cells)):
        if free < len(columns):
            return row
        for each in range(len(columns)):
            span, own = pointer(cells[row])[columns[each]], each * room
            at, length = bounds(span)
            bucket = digest(text, at, length, seed + (each << 32)) >> 32 & last
            while pointer(buckets)[bucket]:
                first = pointer(buckets)[bucket] - 1
                start, known_length = bounds(pointer(firsts)[first])
                fits = (own <= first) & (first < own + room) & (length == known_length)
                if fits and same(text, at, text, start, length):
                    break
                bucket = bucket + 1 & last
            else:
                first, free = own + counts[each], free - 1
                pointer(firsts)[first], buckets[bucket] = span, first + 1
                counts[each] += 1
            codes[each, row] = first - own
    return len(cells)
