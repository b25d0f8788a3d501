"""Columns as the monitor's kernels read them: each text stands as its hash."""

import zlib
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.core.kernel import Codes, Numbers

Hashes = NDArray[np.uint32]
Starts = NDArray[np.int64]


class HashedColumns(NamedTuple):
    """A block's `cells` and `numbers`, with the hashes of its texts."""

    cells: Codes
    numbers: Numbers
    hashes: Hashes
    """The same in every process. That of a missing value is 0."""
    starts: Starts
    """Where each column's hashes begin, and where the last one's end."""


def hash_texts(texts: Sequence[list[str]]) -> tuple[Hashes, Starts]:
    starts = [0, *accumulate(map(len, texts))]
    hashes = map(zlib.crc32, map(str.encode, chain.from_iterable(texts)))
    return np.fromiter(hashes, np.uint32, starts[-1]), np.array(starts, np.int64)


class Hasher:
    """Gives a block's columns in a config's order. It remembers the last block and its texts."""

    def __init__(self, config: TableConfig) -> None:
        self._names = config.categorical, config.numeric
        self._last: tuple[Block, HashedColumns] | None = None
        self._texts: list[list[str]] = []

    def columns_of(self, block: Block) -> HashedColumns:
        if self._last is None or block is not self._last[0]:
            own = block.with_columns(*self._names)
            if own.categories is not self._texts:
                self._texts, self._hashes = own.categories, hash_texts(own.categories)
            cells, numbers = np.ascontiguousarray(own.cells), np.ascontiguousarray(own.numbers)
            self._last = block, HashedColumns(cells, numbers, *self._hashes)
        return self._last[1]

    def end_batch(self) -> None:
        """Let go of the last block, which may be a whole table."""
        self._last = None
