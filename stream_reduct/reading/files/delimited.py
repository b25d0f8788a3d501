"""CSV and TSV. Polars reads the pieces that are regular, and Python's `csv` the others."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import polars as pl

from stream_reduct.errors import InputError
from stream_reduct.reading.files.header import TOP_ROWS, find_header
from stream_reduct.reading.files.source import FileOptions, Listener
from stream_reduct.reading.files.stream import PIECE_BYTES, Lines, Stream, readable
from stream_reduct.reading.files.tabular import Chunk, Tabular

SEPARATORS = "\t;|,"
"""In a tie the first wins: a comma is the likeliest to be part of a cell."""


class Delimited(Tabular):
    def __init__(self, stream: Stream, options: FileOptions, listener: Listener) -> None:
        self._stream, self._lines = stream, Lines(stream, options.encoding)
        self._row = 0
        data = self._lines.read(PIECE_BYTES)
        self._separator = _given(options.separator) or max(
            SEPARATORS, key=lambda separator: _regular_rows(_top(data, separator, options))
        )
        self._header = find_header(_top(data, self._separator, options), options, listener)
        rest = io.BytesIO(data)
        with readable():
            self._row = len(list(islice(_records(rest, self._separator), self._header.row)))
        self._unread = rest.read()
        super().__init__(options, listener, None if self._separator == ";" else "point")

    def read_chunk(self) -> Chunk | None:
        data, self._unread = self._unread or self._lines.read(PIECE_BYTES), b""
        self.listener.advance(self._stream.share_read)
        if not data:
            return None
        with readable():
            return self._read_irregular(data)

    def _read_irregular(self, data: bytes) -> Chunk:
        """Row by row. A quoted cell that is open at the end of `data` draws more lines."""
        piece, header = io.BytesIO(data), self._header.cells
        lines = chain(piece, iter(lambda: self._lines.read(0), b""))
        reader = csv.reader(
            map(bytes.decode, lines), delimiter=self._separator, skipinitialspace=True, strict=True
        )
        records, rows, faults = [], [], []
        while piece.tell() < len(data):
            self._row += 1
            first_line = reader.line_num + 1
            try:
                record = next(reader)
            except csv.Error as error:
                if reader.line_num > first_line:
                    raise InputError(f"a quote in row {self._row:,} is never closed") from error
                faults.append((self._row, f"is not valid CSV: {error}"))
                continue
            cells = [cell.strip() for cell in record]
            if not any(cells) or cells == header:
                continue
            if len(cells) < len(header) or any(cells[len(header) :]):
                faults.append((self._row, f"has {len(cells)} cells, the header {len(header)}"))
                continue
            records.append([cell for cell, name in zip(record, header, strict=False) if name])
            rows.append(self._row)
        schema = dict.fromkeys(self._header.names, pl.String)
        return Chunk(pl.DataFrame(records, schema, orient="row"), np.array(rows, np.intp), faults)


def _records(lines: Iterable[bytes], separator: str) -> Iterator[list[str]]:
    return csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)


def _top(data: bytes, separator: str, options: FileOptions) -> list[list[str]]:
    top: list[list[str]] = []
    # What is wrong with a row is said when its turn comes.
    with readable(), suppress(csv.Error):
        records = _records(io.BytesIO(data), separator)
        top.extend(islice(records, TOP_ROWS + (options.header_row or 0)))
    return top


def _regular_rows(top: list[list[str]]) -> int:
    """How many rows have the commonest number of cells, if that is more than one."""
    return max(Counter(len(row) for row in top if len(row) > 1).values(), default=0)


def _given(separator: str | None) -> str | None:
    if separator in ("tab", r"\t"):
        return "\t"
    if separator is not None and not (len(separator.encode()) == 1 and separator not in '"\r\n'):
        raise InputError(f"--separator must be one ASCII character or 'tab', not {separator!r}")
    return separator
