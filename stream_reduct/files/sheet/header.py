"""Which row of a sheet names the columns, and what the columns are then called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from stream_reduct.encoding.frames import positional_names
from stream_reduct.errors import InputError
from stream_reduct.files.source import FileOptions, Listener

TOP_ROWS = 100
"""How many rows are looked at, besides those that `--header-row` skips."""

MAX_COLUMNS = 20_000

_FRACTION = re.compile(r"-?\d*[.,]\d+")

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """The names of a sheet's columns."""

    row: int
    """How many rows come before the data."""
    cells: list[str]
    """Trimmed. An empty one heads a column that is left out."""

    @property
    def names(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def named_columns(self, sheet: pl.DataFrame) -> pl.DataFrame:
        """The sheet's columns that have a name, under that name."""
        pairs = zip(self.cells, sheet, strict=False)
        return pl.DataFrame({name: column for name, column in pairs if name})

    def repeated_by(self, row: Row) -> bool:
        """Whether a later row is this header again, as in files that were joined."""
        named = zip(row, self.cells, strict=False)
        return [cell.removeprefix("\ufeff") for cell, name in named if name] == self.names


def find_header(top: Sequence[Row], options: FileOptions, listener: Listener) -> Header:
    """The header is the first row that fills over half the table's width; titles fill less."""
    rows = [[cell.strip() for cell in row] for row in top]
    if not any(map(any, rows)):
        raise InputError("the file is empty")
    number = options.header_row or _past_comments(rows, _first_wide_row(rows))
    if number > len(rows) or not any(rows[number - 1]):
        raise InputError(f"row {number:,} is empty, so it cannot be the header")
    cells, body = rows[number - 1], [row for row in rows[number:] if any(row)]
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"row {number:,} has {len(cells):,} cells; the limit is {MAX_COLUMNS:,}")
    if options.no_header:
        width = max(_width(row) for row in [cells, *body] if len(row) == len(cells))
        return Header(number - 1, list(positional_names(width)))
    if not options.header_row:
        insist = f"or insist with --header-row {number}"
        if _is_transposed(body):
            raise InputError(f"each row seems to hold one column; transpose the table, {insist}")
        if _like_data(cells, body):
            raise InputError(
                f"row {number} looks like data, not like names; say so with --no-header, {insist}"
            )
        if any(map(any, rows[: number - 1])):
            listener.note(f"Row {number} is taken as the header; --header-row names another.")
    if _lack_row_names(cells, body):
        cells.insert(0, "")
    for place, cell in enumerate(cells):
        values = [row[place] for row in body if place < len(row)]
        if not cell and any(values):
            cells[place] = _name_unnamed(place, values, listener)
    for name, count in Counter(filter(None, cells)).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r} in row {number}; rename one")
    return Header(number, cells[: _width(cells)])


def _width(row: Row) -> int:
    """Without the empty cells at its end."""
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _first_wide_row(rows: Sequence[Row]) -> int:
    filled = [[place for place, cell in enumerate(row) if cell] for row in rows]
    # An upper quartile, so that neither titles nor one overlong row set the width.
    spans = sorted(places[-1] - places[0] + 1 for places in filled if places)
    width = spans[len(spans) * 3 // 4]
    return next((number for number, places in enumerate(filled, 1) if len(places) > width / 2), 1)


def _past_comments(rows: Sequence[Row], number: int) -> int:
    """A comment may be as wide as the table. But "# of children" may also be a column's name."""
    later = (
        at for at, row in enumerate(rows, 1) if at >= number and any(row) and row[0][:2] != "# "
    )
    after = next(later, number)
    names = rows[after - 1]
    if any(re.fullmatch(r"-?[\d.,]*", cell) for cell in names) or _like_data(names, rows[after:]):
        return number
    return after


def _like_data(cells: Row, body: Sequence[Row]) -> bool:
    """Whether a row is data, not names: it has fractions in no order, or cells that recur below."""
    like_data = [
        _FRACTION.fullmatch(cell) is not None
        or any(row[place : place + 1] == [cell] for row in body if row != cells)
        for place, cell in enumerate(cells)
        if cell
    ]
    fractions = [float(cell.replace(",", ".")) for cell in filter(_FRACTION.fullmatch, cells)]
    unordered = fractions != sorted(fractions)  # Wavelengths may name columns, but they rise.
    return unordered or (sum(like_data) > len(like_data) / 2 and like_data[-1])


def _is_transposed(body: Sequence[Row]) -> bool:
    """Whether rows begin with names, and the last repeats a few labels that no other row has."""
    names = [row[0] for row in body if row[0][:1].isalpha()]
    if len(body) < 2 or len(set(names)) < len(body):
        return False
    labels = set(body[-1][1:]) - {""}
    repeated = 2 <= len(labels) <= (_width(body[-1]) - 1) / 3
    return repeated and all(map(labels.isdisjoint, body[:-1]))


def _lack_row_names(cells: Row, body: Sequence[Row]) -> bool:
    """R's write.table begins each row with its name, and leaves that column out of the header."""
    longer = all(len(row) == len(cells) + 1 for row in body) and any(row[-1] for row in body)
    return longer and len({row[0] for row in body}) == len(body)


def _name_unnamed(place: int, values: Sequence[str], listener: Listener) -> str:
    if place == 0 and len(set(values)) == len(values):
        listener.note("The first column has no name and only numbers the rows, so it is left out.")
        return ""
    name = f"column {place + 1}"
    listener.note(f"A column without a name is called {name!r}.")
    return name
