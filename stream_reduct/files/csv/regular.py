"""The fast way through CSV: Polars, on pieces where it is sure to read what `csv` would.

Polars silently pads a short row and leaves stray quotes undefined, so both are ruled out here.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.files.sheet.header import Header


def read_regular(data: bytes, header: Header, separator: str, width: int) -> pl.DataFrame | None:
    """A row for each record, or None if a record is ragged, blank, misquoted or a header.

    Records have `width` cells, of which any past the header's are empty.
    """
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"')) if b'"' in data else np.empty(0, np.intp)
    in_runs = separator == " " and (b"  " in data or b"\n " in b"\n" + data)
    if in_runs or not _well_quoted(text, quotes, separator):
        return None
    try:
        schema = {str(place): pl.String for place in range(width)}
        columns = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError, OSError:
        return None
    if any(extra.count() for extra in columns.get_columns()[len(header.cells) :]):
        return None
    if columns[:, -1].has_nulls():
        separators = np.flatnonzero(text == ord(separator))
        before = np.searchsorted(separators, quotes)
        if len(separators) - (before[1::2] - before[::2]).sum() != len(columns) * (width - 1):
            return None
    frame = header.named_columns(columns)
    return None if _has_blank_or_header(frame) else frame


def _well_quoted(text: NDArray[np.uint8], quotes: NDArray[np.intp], separator: str) -> bool:
    """Whether quotes only open cells, close them or double each other."""
    bounds = [*separator.encode(), *b'\n"']
    opened = np.isin(text.take(quotes[::2] - 1, mode="clip"), bounds).all()
    closed = np.isin(text.take(quotes[1::2] + 1, mode="clip"), [*bounds, *b"\r"]).all()
    return bool(len(quotes) % 2 == 0 and opened and closed)


def _has_blank_or_header(frame: pl.DataFrame) -> bool:
    def is_suspect(cells: pl.Expr, name: str) -> pl.Expr:
        return cells.str.strip_chars().str.strip_prefix("\ufeff").is_in(["", name]).fill_null(True)

    names = frame.columns
    if not frame.select(is_suspect(pl.last().unique(), names[-1]).any()).item():
        return False  # The label mostly settles it.
    return not frame.filter(
        map(is_suspect, map(pl.nth, range(len(names))), names, strict=True)
    ).is_empty()
