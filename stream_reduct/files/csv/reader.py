"""CSV and TSV. Polars reads the pieces that are regular, and Python's `csv` the others."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
lazy from _csv import Reader

import numpy as np
import polars as pl

from stream_reduct.errors import InputError
from stream_reduct.files.csv.regular import read_regular
from stream_reduct.files.input_file import (
    MAX_LINE_BYTES,
    InputFile,
    Lines,
    read_errors_explained,
)
from stream_reduct.files.sheet.header import TOP_ROWS, find_header
from stream_reduct.files.sheet.source import Sheet
from stream_reduct.files.source import DecimalMark, FileOptions, Listener
from stream_reduct.files.tabular import Chunk

PIECE_BYTES = 16 << 20
"""Large, since each column of a piece costs several calls into Polars."""
PART_BYTES = 1 << 19
SEPARATORS = "\t;|,"
"""In a tie the first wins: a comma is the likeliest to be part of a cell."""


class Csv(Sheet):
    """Text whose cells are separated by one character, or by runs of spaces."""

    def __init__(self, input_file: InputFile, options: FileOptions, listener: Listener) -> None:
        self._input, self._lines = input_file, Lines(input_file, options.encoding)
        start = self._read_start(TOP_ROWS + (options.header_row or 0))
        self._separator = _given(options.separator) or _likeliest_separator(start, options)
        top = _top(start, self._separator, options)
        self._header = find_header(top, options, listener)
        if len(self._header.names) < 2:
            raise InputError(
                "the table has only one column; check --header-row, or name what separates "
                "its cells, as --separator space does for runs of spaces"
            )
        self._width = max(_commonest_width(top[self._header.row :])[0], len(self._header.cells))
        self._doubtful = io.BytesIO(start)
        """Text that may be irregular. It is tried in small parts, so that `csv` gets few rows."""
        self._row = len(list(islice(_records(self._doubtful, self._separator), self._header.row)))
        usual: DecimalMark | None = None if self._separator == ";" else "point"
        super().__init__(iter(self._read_chunk, None), options, listener, usual)

    def _read_chunk(self) -> Chunk | None:
        if part := self._next_part():
            return self._read_regular(part) or self._read_irregular(part)
        piece = self._lines.read(PIECE_BYTES)
        self.listener.advance(self._input.share_read)
        if not piece:
            return None
        if chunk := self._read_regular(piece):
            return chunk
        self._doubtful = io.BytesIO(piece)
        return self._read_chunk()

    def _read_start(self, lines: int) -> bytes:
        """At least so many lines, however slowly a pipe brings them."""
        parts = []
        while lines > 0 and (part := self._lines.read(PART_BYTES)):
            parts.append(part)
            lines -= part.count(b"\n")
        return b"".join(parts)

    def _next_line(self) -> bytes:
        return self._doubtful.readline() or self._lines.read(0)

    def _next_part(self) -> bytes:
        """Whole lines of the doubtful text, and up to 100 more while a quote is open."""
        lines = [self._doubtful.read(PART_BYTES) + self._doubtful.readline()]
        quotes = lines[0].count(b'"')
        while quotes % 2 and len(lines) < 100:
            lines.append(self._next_line())
            quotes += lines[-1].count(b'"')
        return b"".join(lines)

    def _read_regular(self, data: bytes) -> Chunk | None:
        if (frame := read_regular(data, self._header, self._separator, self._width)) is None:
            return None
        first, self._row = self._row + 1, self._row + len(frame)
        return Chunk(frame, np.arange(first, self._row + 1))

    @read_errors_explained()
    def _read_irregular(self, data: bytes) -> Chunk:
        """Row by row. A quoted cell that is open at the end of `data` draws more lines."""
        part, header = io.BytesIO(data), self._header.cells
        reader = _records(chain(part, iter(self._next_line, b"")), self._separator, strict=True)
        records, rows, bad_rows = [], [], []
        while part.tell() < len(data):
            self._row += 1
            first_line = reader.line_num + 1
            try:
                cells = [cell.strip() for cell in next(reader)]
            except csv.Error as error:
                if reader.line_num > first_line:
                    raise InputError(f"a quote in row {self._row:,} is never closed") from error
                bad_rows.append((self._row, f"it is not valid CSV: {error}"))
                continue
            named = [cell or None for cell, name in zip(cells, header, strict=False) if name]
            if not any(cells) or self._header.repeated_by(cells):
                continue
            if len(cells) < len(header) or any(cells[len(header) :]):
                bad_rows.append((self._row, f"it has {len(cells)} cells, the header {len(header)}"))
            else:
                records.append(named)
                rows.append(self._row)
        schema = dict.fromkeys(self._header.names, pl.String)
        return Chunk(pl.DataFrame(records, schema, orient="row"), np.array(rows, np.intp), bad_rows)


def _records(lines: Iterable[bytes], separator: str, strict: bool = False) -> Reader:
    csv.field_size_limit(MAX_LINE_BYTES)
    texts = map(bytes.decode, lines)
    return csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=strict)


def _top(data: bytes, separator: str, options: FileOptions) -> list[list[str]]:
    top: list[list[str]] = []
    # What is wrong with a row is said when its turn comes.
    with read_errors_explained(), suppress(csv.Error):
        records = _records(io.BytesIO(data), separator)
        top.extend(islice(records, TOP_ROWS + (options.header_row or 0)))
    return top


def _likeliest_separator(start: bytes, options: FileOptions) -> str:
    if re.match(rb'"[^"\n]*"( "[^"\n]*")+\r?\n', start):  # R's write.table
        return " "
    return max(SEPARATORS, key=lambda each: _commonest_width(_top(start, each, options))[1])


def _commonest_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _given(separator: str | None) -> str | None:
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and not (len(separator.encode()) == 1 and separator not in '"\r\n'):
        raise InputError(f"--separator must be an ASCII character, tab or space, not {separator!r}")
    return separator
