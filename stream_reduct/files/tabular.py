"""What files of rows and columns share, once they are cut into frames."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.encoding.columns import columns_of
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.errors import InputError
from stream_reduct.files.sampling import spread_rows
from stream_reduct.files.source import BadRow, Listener, Source
from stream_reduct.schema.infer import SAMPLE_ROWS, find_column

CHUNK_CELLS = 4_000_000
_CHUNKS_AHEAD = 4
_MANY_REJECTIONS, _LOCATED_WITHIN_ROWS = 100, 4000


@dataclass
class Chunk:
    """Consecutive rows of a file."""

    frame: pl.DataFrame
    rows: NDArray[np.intp]
    """The number in the file of each row of the frame."""
    bad_rows: list[BadRow] = field(default_factory=list)
    """The rows that could not be put in the frame."""

    def __getitem__(self, part: slice) -> Chunk:
        return Chunk(self.frame[part], self.rows[part], self.bad_rows)


def first_chunk(chunks: Iterator[Chunk], advice: str = "") -> Chunk:
    """As many chunks as the sample needs, joined. Refuses a file whose rows mostly do not fit."""
    taken: list[Chunk] = []
    bad_rows: list[BadRow] = []
    rows = 0
    while rows + len(bad_rows) < SAMPLE_ROWS and (chunk := next(chunks, None)):
        taken.append(chunk)
        rows += len(chunk.frame)
        bad_rows += chunk.bad_rows
    if len(bad_rows) > rows:
        row, reason = bad_rows[0]
        raise InputError(f"most rows do not fit the header (row {row:,}: {reason}){advice}")
    if not rows:
        raise InputError("the table has no rows")
    frame = pl.concat(chunk.frame for chunk in taken)
    return Chunk(frame, np.concatenate([chunk.rows for chunk in taken]), bad_rows)


class Tabular(Source):
    """A source whose reader yields chunks with the same columns."""

    def __init__(self, chunks: Iterator[Chunk], listener: Listener) -> None:
        first = first_chunk(chunks)
        self.listener, self.sample = listener, first.frame.head(SAMPLE_ROWS)
        self._chunks = chain([first], chunks)

    def frames(self) -> Iterator[pl.DataFrame]:
        for chunk in self._chunks:
            for row, reason in chunk.bad_rows:
                self.listener.reject(row, reason)
            yield chunk.frame

    def spread_sample(self) -> pl.DataFrame:
        frames = (chunk.frame for chunk in self._chunks)
        return pl.concat(spread_rows(frames, lambda frame, rows: frame[rows]), rechunk=True)

    def messages(self) -> Iterator[list[bytes]]:
        for frame in self.frames():
            yield frame.write_ndjson().encode().splitlines()

    def encoded(self, config: TableConfig) -> Iterator[tuple[Block, list[BadRow]]]:
        spelling, encoder = self._spelling(config), Encoder(config)

        def encode(chunk: Chunk) -> Iterator[tuple[Block, list[BadRow]]]:
            found, rows = columns_of(chunk.frame), len(chunk.frame)
            columns = {name: found[spelt] for name, spelt in spelling.items()}
            block, rejections = encoder.encode(NamedColumns(columns, rows))
            if len(rejections) >= _MANY_REJECTIONS and rows > _LOCATED_WITHIN_ROWS:
                # A block only counts its bad rows. Short blocks let a notice say where they lie.
                for start in range(0, rows, _LOCATED_WITHIN_ROWS):
                    yield from encode(chunk[start : start + _LOCATED_WITHIN_ROWS])
                    chunk.bad_rows = []
            else:
                bad_rows = [(int(chunk.rows[each.index]), each.detail) for each in rejections]
                yield block, sorted(chunk.bad_rows + bad_rows)

        encoded = chain.from_iterable(map(encode, self._chunks))
        # A pipe may block a second thread beyond Ctrl-C's reach.
        return encoded if self.is_pipe else _ahead(encoded)

    def _spelling(self, config: TableConfig) -> dict[str, str]:
        """The file's name for each field. Unlike a message, a header must list them all."""
        columns = columns_of(self.sample)
        roles = (config.label, config.id, config.time, config.segment)
        spelling = {
            name: find_column(name, columns, "--config")
            for name in filter(None, (*roles, *config.attributes, *config.where))
        }
        for name, spelt in spelling.items():
            if name != spelt and spelt in spelling.keys() - config.where.keys():
                raise InputError(f"--config: there is no column {name!r} beside {spelt!r}")
        return spelling


def _ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, which a second thread makes while earlier ones are being used."""
    thread = ThreadPoolExecutor(1)
    coming = deque(thread.submit(next, items, None) for _ in range(_CHUNKS_AHEAD))
    try:
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
