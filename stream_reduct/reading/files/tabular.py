"""What files of rows and columns share, once they are cut into frames."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.errors import InputError
from stream_reduct.reading.columns import columns_of
from stream_reduct.reading.encode import Encoder
from stream_reduct.reading.files.numerals import find_marks, rewrite_numbers
from stream_reduct.reading.files.source import DecimalMark, FileOptions, Listener, Source
from stream_reduct.reading.infer import SAMPLE_ROWS, find_column
from stream_reduct.tables.block import Block

Item = TypeVar("Item")


@dataclass
class Chunk:
    frame: pl.DataFrame
    rows: NDArray[np.intp]
    """The number in the file of each row of the frame."""
    faults: list[tuple[int, str]] = field(default_factory=list)
    """The rows that could not be put in the frame: their numbers and the reasons."""


class Tabular(Source):
    reads_ahead = False
    """Whether to read in a second thread. A pipe may block that thread beyond Ctrl-C's reach."""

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
                f"most rows do not fit the header (row {row:,}: {reason}); "
                "check --separator and --header-row"
            )
        if not rows:
            raise InputError("the table has no rows")
        sample = pl.concat(chunk.frame for chunk in self._first).head(SAMPLE_ROWS)
        self._marks = find_marks(sample, options, usual)
        self.sample = rewrite_numbers(sample, self._marks)

    @abstractmethod
    def read_chunk(self) -> Chunk | None:
        """The next rows, or None at the end."""

    def expect_numbers(self, names: Collection[str]) -> None:
        """A hint that later chunks may hold these columns as numbers rather than text."""

    def frames(self) -> Iterator[pl.DataFrame]:
        for chunk in self._chunks():
            self._reject(chunk.faults)
            yield chunk.frame

    def messages(self) -> Iterator[list[bytes]]:
        for frame in self.frames():
            yield frame.write_ndjson().encode().splitlines()

    def blocks(self, config: TableConfig) -> Iterator[Block]:
        self._check_columns(config)
        numeric = {name for name, kind in config.attributes.items() if isinstance(kind, Numeric)}
        self.expect_numbers(numeric - self._marks.keys())
        encoder = Encoder(config)

        def encode(chunk: Chunk) -> tuple[Block, list[tuple[int, str]]]:
            block, rejections = encoder.encode(chunk.frame)
            faults = chunk.faults + [(int(chunk.rows[r.index]), r.detail) for r in rejections]
            return replace(block, rejected=len(faults)), faults

        for block, faults in self._ahead(map(encode, self._ahead(self._chunks()))):
            self._reject(faults)
            yield block

    def _check_columns(self, config: TableConfig) -> None:
        """In a message an absent field is a missing value, but a file's header lists them all."""
        columns = columns_of(self.sample)
        for name in filter(
            None, (config.label, config.id, config.time, config.segment, *config.attributes)
        ):
            if name not in columns:
                close = find_column(name, columns, "the config does not fit the file")
                raise InputError(f"the config says {name!r} where the file says {close!r}")

    def _chunks(self) -> Iterator[Chunk]:
        while chunk := self._first.pop(0) if self._first else self.read_chunk():
            chunk.frame = rewrite_numbers(chunk.frame, self._marks)
            yield chunk

    def _ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """The same items, each made while the one before is being used."""
        if not self.reads_ahead:
            yield from items
            return
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, items, None)
            while (item := coming.result()) is not None:
                coming = thread.submit(next, items, None)
                yield item

    def _reject(self, faults: list[tuple[int, str]]) -> None:
        for row, reason in sorted(faults):
            self.listener.reject(row, reason)
