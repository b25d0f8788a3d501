"""Rows that people add around a table: further headings below the header, and totals."""

import re

import polars as pl

from stream_reduct.encoding.values import MISSING_TEXTS
from stream_reduct.files.sheet.decimal_marks import are_numerals

ENOUGH_ROWS = 10
"""In fewer, a row whose words occur nowhere else is nothing special."""

_TOTAL = re.compile(r"(grand )?(total[se]?|totaal|sum|summe|gesamt|合計|合计|итого):?", re.I)
_TYPE = re.compile(
    r"[cds]|discrete|continuous|nominal|numeric|symbolic|categorical|factor|"
    r"str(ing)?|int(eger)?|float|real|bool(ean)?|class|meta|ignore",
    re.I,
)


def count_headings(frame: pl.DataFrame) -> int:
    """How many of the first three rows hold units, types or descriptions instead of data."""
    for count in (3, 2, 1):
        body = frame[count:]
        if len(body) >= ENOUGH_ROWS and all(_heads(_filled(frame, r), body) for r in range(count)):
            return count
    return 0


def _heads(cells: dict[str, str], body: pl.DataFrame) -> bool:
    """Whether the cells are words of their own, and name types or stand above numbers."""
    if not cells or are_numerals(pl.Series(cells.values())).any():
        return False
    if any(cell in body[name].str.strip_chars() for name, cell in cells.items()):
        return False
    below = (body[name].filter(~body[name].is_in(MISSING_TEXTS)) for name in cells)
    return all(map(_TYPE.fullmatch, cells.values())) or any(
        len(column) >= ENOUGH_ROWS and are_numerals(column).all() for column in below
    )


def ends_with_totals(frame: pl.DataFrame) -> bool:
    """Whether the last row is a new word such as "Total" and numbers, and has no usual label."""
    if frame.is_empty() or not (cells := _filled(frame, -1)):
        return False
    (name, word), *sums = cells.items()
    if not _TOTAL.fullmatch(word) or word in frame[name][:-1].str.strip_chars():
        return False
    *above, last = frame[:, -1].cast(pl.Float64, strict=False).abs().fill_null(0)
    return are_numerals(pl.Series([cell for _, cell in sums], dtype=pl.String)).all() and (
        frame.columns[-1] not in cells or last > max(above, default=0)
    )


def _filled(frame: pl.DataFrame, row: int) -> dict[str, str]:
    cells = frame.row(row, named=True).items()
    texts = {name: str(cell).strip() for name, cell in cells if cell is not None}
    return {name: text for name, text in texts.items() if text not in MISSING_TEXTS}
