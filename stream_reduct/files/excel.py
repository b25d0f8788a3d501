"""Excel workbooks. A sheet is read whole: it holds at most 1,048,576 rows."""

import zipfile
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from stream_reduct.errors import InputError
from stream_reduct.files.input_file import InputFile
from stream_reduct.files.sheet.header import TOP_ROWS, find_header
from stream_reduct.files.sheet.source import Sheet
from stream_reduct.files.source import FileOptions, Listener
from stream_reduct.files.tabular import Chunk

MAX_UNPACKED_BYTES = 2 << 30


class Workbook(Sheet):
    """The one sheet of a workbook that holds a table, or the one that the user names."""

    def __init__(self, input_file: InputFile, options: FileOptions, listener: Listener) -> None:
        try:
            cells = _read_sheet(input_file.seekable(), options.sheet).fill_null("")
        except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"not a readable Excel workbook: {reason}") from error
        top = cells.head(TOP_ROWS + (options.header_row or 0)).rows()
        header = find_header(top, options, listener)
        body = header.named_columns(cells)[header.row :]
        filled = body.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        rows = np.flatnonzero(filled.to_numpy()) + header.row + 1
        super().__init__(iter([Chunk(body.filter(filled), rows)]), options, listener, "point")


def _read_sheet(file: IO[bytes], name: str | None) -> pl.DataFrame:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError("the workbook unpacks to over 2 GB; save the sheet as CSV")
    file.seek(0)
    book = fastexcel.read_excel(file.read())
    if name is not None and name not in book.sheet_names:
        raise InputError(f"there is no sheet {name!r}; choose among {_listed(book.sheet_names)}")
    sheets = (
        book.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
        for each in ([name] if name else book.sheet_names)
    )
    tables = [sheet for sheet in sheets if name or (sheet.visible == "visible" and sheet.width > 1)]
    if not tables:
        raise InputError("no sheet holds a table")
    if len(tables) > 1:
        names = _listed([sheet.name for sheet in tables])
        raise InputError(f"several sheets hold a table; choose with --sheet among {names}")
    numbers = book.load_sheet(tables[0].name, header_row=None, skip_rows=0, dtypes="float")
    return pl.DataFrame(
        list(map(_unrounded, tables[0].to_polars(), numbers.to_polars(), strict=True))
    )


def _unrounded(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel keeps nine decimals, so that 1e-12 would be 0. Excel keeps 15 digits."""
    lost = (texts.cast(pl.Float64, strict=False) - numbers).abs() > numbers.abs() * 1e-15
    return numbers.cast(pl.String).zip_with(lost.fill_null(False), texts).alias(texts.name)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
