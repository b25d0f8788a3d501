"""Rows packed into 64-bit words, so that "equal on these attributes" is a masked comparison."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream_reduct.core.kernel import Codes, Slots, Words, bare_kernel

WORD_BITS = 64
_TILE = 512
"""Rows are packed and unpacked column by column, which vectorises, in tiles that stay cached."""


class Layout:
    """Where each attribute lies in a packed row: `(row[word] >> shift) & mask`.

    It never changes, so tables share theirs through `layout_of`.
    """

    def __init__(self, widths: tuple[int, ...]) -> None:
        self.widths, self.words_per_row = widths, -(-sum(widths) // WORD_BITS)
        # Widths are powers of two, so placing the widest first lets no field straddle two words.
        bits = np.array(widths, np.uint64)
        order = np.argsort(WORD_BITS - bits, kind="stable")
        start = np.empty_like(bits)
        start[order] = np.cumsum(bits[order]) - bits[order]
        self.word, self.shift = np.divmod(start, np.uint64(WORD_BITS))
        self.mask = ~np.uint64(0) >> (WORD_BITS - bits)
        self.fields = list(zip(self.word.tolist(), (self.mask << self.shift).tolist(), strict=True))
        """By attribute, its word, and ones in its field."""
        self.full_mask = self.mask_of(range(len(widths)))

    def bits_of(self, attributes: Iterable[int]) -> dict[int, int]:
        """For each word that holds some of these attributes, ones in their fields."""
        bits: dict[int, int] = {}
        for word, field in map(self.fields.__getitem__, attributes):
            bits[word] = bits.get(word, 0) | field
        return bits

    def mask_of(self, attributes: Iterable[int]) -> Words:
        """A packed row with ones in the fields of these attributes."""
        bits = self.bits_of(attributes)
        return np.array([bits.get(word, 0) for word in range(self.words_per_row)], np.uint64)

    def pack(self, codes: Codes, into: Words) -> bool:
        """Write codes of shape (attributes, rows) as packed rows. False if one does not fit."""
        tile = np.empty((self.words_per_row, min(len(into), _TILE)), np.uint64)
        return _pack(codes, self.word, self.shift, self.mask, tile, into)

    def unpack(
        self, words: Words, slots: Slots, attributes: Sequence[int], dtype: DTypeLike
    ) -> NDArray[Any]:
        """Shape (attributes, slots): these fields of some packed rows."""
        chosen, fields = (
            np.array(attributes, np.intp),
            np.empty((len(attributes), len(slots)), dtype),
        )
        slots = np.ascontiguousarray(slots, np.int32)
        _unpack(words, slots, chosen, self.word, self.shift, self.mask, fields)
        return fields


@lru_cache(64)
def layout_of(widths: tuple[int, ...]) -> Layout:
    return Layout(widths)


@lru_cache(1024)
def width_of(code: int) -> int:
    """The bits of the narrowest field that holds this code.

    >>> [width_of(code) for code in (0, 3, 4, 15, 16, 256)]
    [2, 2, 4, 4, 8, 16]
    """
    return 1 << ((code | 2).bit_length() - 1).bit_length()


@bare_kernel
def _pack(codes: Codes, word: Words, shift: Words, mask: Words, tile: Words, into: Words) -> bool:
    for start in range(0, len(into), _TILE):
        size = min(_TILE, len(into) - start)
        for index in range(len(tile)):
            for row in range(size):
                tile[index, row] = 0
        for attribute in range(len(word)):
            index, offset, used = word[attribute], shift[attribute], np.uint64(0)
            for row in range(size):
                code = np.uint64(codes[attribute, np.uint64(start + row)])
                tile[index, row] |= code << offset
                used |= code
            if used > mask[attribute]:
                return False
        for index in range(len(tile)):
            for row in range(size):
                into[np.uint64(start + row), index] = tile[index, row]
    return True


@bare_kernel
def _unpack(
    words: Words,
    slots: Slots,
    attributes: NDArray[np.intp],
    word: Words,
    shift: Words,
    mask: Words,
    into: NDArray[Any],
) -> None:
    for start in range(0, len(slots), _TILE):
        for at in range(len(attributes)):
            index, offset, bits = word[attributes[at]], shift[attributes[at]], mask[attributes[at]]
            for row in range(np.uint64(start), np.uint64(min(start + _TILE, len(slots)))):
                into[at, row] = (words[np.uint32(slots[row]), index] >> offset) & bits
