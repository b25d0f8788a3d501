"""Parquet files."""

from typing import IO

import numpy as np
import polars as pl

from stream_reduct.errors import InputError
from stream_reduct.reading.files.source import FileOptions, Listener
from stream_reduct.reading.files.tabular import Chunk, Tabular

CHUNK_CELLS = 4_000_000
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class Parquet(Tabular):
    def __init__(self, file: IO[bytes], options: FileOptions, listener: Listener) -> None:
        try:
            table = pl.scan_parquet(file)
            self._rows: int = table.select(pl.len()).collect().item()
            size = CHUNK_CELLS // max(len(table.collect_schema()), 1) + 1
            self._frames = iter(table.collect_batches(chunk_size=size))
        except _UNREADABLE as error:
            raise _damaged(error) from error
        self._row = 0
        super().__init__(options, listener, "point")

    def read_chunk(self) -> Chunk | None:
        try:
            frame = next(self._frames, None)
        except _UNREADABLE as error:
            raise _damaged(error) from error
        if frame is None:
            return None
        first, self._row = self._row + 1, self._row + len(frame)
        self.listener.advance(self._row / max(self._rows, 1))
        return Chunk(frame, np.arange(first, self._row + 1))


def _damaged(error: BaseException) -> InputError:
    return InputError(f"not a readable Parquet file: {str(error).splitlines()[0]}")
