"""What files of rows and columns share, once they are cut into frames."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig
from stream_reduct.errors import InputError
from stream_reduct.reading.encode import Encoder
from stream_reduct.reading.files.numerals import find_marks, rewrite_numbers
from stream_reduct.reading.files.source import DecimalMark, FileOptions, Listener, Source
from stream_reduct.reading.infer import SAMPLE_ROWS
from stream_reduct.tables.block import Block


@dataclass
class Chunk:
    frame: pl.DataFrame
    rows: NDArray[np.intp]
    """The number in the file of each row of the frame."""
    faults: list[tuple[int, str]] = field(default_factory=list)
    """The rows that could not be put in the frame: their numbers and the reasons."""


class Tabular(Source):
    def __init__(self, options: FileOptions, listener: Listener, usual: DecimalMark | None) -> None:
        """Read the sample, so `read_chunk` must work by now."""
        self.listener = listener
        self._first: list[Chunk] = []
        rows = faults = 0
        while rows + faults < SAMPLE_ROWS and (chunk := self.read_chunk()):
            self._first.append(chunk)
            rows, faults = rows + len(chunk.frame), faults + len(chunk.faults)
        if faults > rows:
            row, reason = next(chunk.faults[0] for chunk in self._first if chunk.faults)
            raise InputError(
                f"most rows do not fit the header (row {row:,} {reason}); "
                "check --separator and --header-row"
            )
        if not rows:
            raise InputError("the table has no rows")
        sample = pl.concat(chunk.frame for chunk in self._first).head(SAMPLE_ROWS)
        self.marks = find_marks(sample, options, usual)
        self.sample = rewrite_numbers(sample, self.marks)

    @abstractmethod
    def read_chunk(self) -> Chunk | None:
        """The next rows, or None at the end."""

    def frames(self) -> Iterator[pl.DataFrame]:
        for chunk in self._chunks():
            self._reject(chunk.faults)
            yield chunk.frame

    def messages(self) -> Iterator[list[bytes]]:
        for frame in self.frames():
            yield frame.write_ndjson().encode().splitlines()

    def blocks(self, config: TableConfig) -> Iterator[Block]:
        encoder = Encoder(config)
        for chunk in self._chunks():
            block, rejections = encoder.encode(chunk.frame)
            unusable = [(int(chunk.rows[each.index]), each.detail) for each in rejections]
            self._reject(chunk.faults + unusable)
            yield replace(block, rejected=block.rejected + len(chunk.faults))

    def _chunks(self) -> Iterator[Chunk]:
        while chunk := self._first.pop(0) if self._first else self.read_chunk():
            chunk.frame = rewrite_numbers(chunk.frame, self.marks)
            yield chunk

    def _reject(self, faults: list[tuple[int, str]]) -> None:
        for row, reason in sorted(faults):
            self.listener.reject(row, reason)
