"""Parquet and Feather, whose columns have types of their own. Polars reads both."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from stream_reduct.encoding.columns import columns_of, objects_of
from stream_reduct.errors import InputError
from stream_reduct.files.input_file import InputFile
from stream_reduct.files.source import FileOptions, Listener, cell_text
from stream_reduct.files.tabular import CHUNK_CELLS, Chunk, Tabular

_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, json.JSONDecodeError)
_PANDAS_INDEX = r"^__index_level_\d+__$"


class Columnar(Tabular):
    """The rows of a Polars scan."""

    def __init__(self, table: pl.LazyFrame, name: str, listener: Listener) -> None:
        super().__init__(_chunks(table, name, listener), listener)

    def messages(self) -> Iterator[list[bytes]]:
        for frame in self.frames():
            plain = {name: _for_json(pl.Series(cells)) for name, cells in columns_of(frame).items()}
            yield pl.DataFrame(plain).write_ndjson().encode().splitlines()


class Parquet(Columnar):
    """One Parquet file."""

    def __init__(self, input_file: InputFile, options: FileOptions, listener: Listener) -> None:
        file = input_file.seekable()
        with _polars_errors_explained("Parquet"):
            table = _with_pandas_categories(pl.scan_parquet(file), file)
        super().__init__(table, "Parquet", listener)


class ParquetFolder(Columnar):
    """Parquet parts as one table. The keys of `key=value` subfolders are its first columns."""

    def __init__(self, folder: Path, listener: Listener) -> None:
        if (folder / "_delta_log").exists():
            raise InputError("this is a Delta table, whose parts may hold deleted rows; export it")
        folder = folder.resolve()
        if (part := min(folder.rglob("[!._]*.parquet"), default=None)) is None:
            raise InputError("a folder must hold .parquet files; name one file instead")
        with _polars_errors_explained("Parquet"), part.open("rb") as file:
            table = pl.scan_parquet(
                folder, glob=False, hive_partitioning=True, hidden_file_prefix=(".", "_")
            )
            stored = pl.read_parquet_schema(file)
            keys = [name for name in table.collect_schema() if name not in stored]
            table = table.select(pl.selectors.by_name(keys), ~pl.selectors.by_name(keys))
            table = _with_pandas_categories(table, file)
        super().__init__(table, "Parquet", listener)


class Feather(Columnar):
    """Arrow's own format, as a file or as a stream."""

    def __init__(self, input_file: InputFile, options: FileOptions, listener: Listener) -> None:
        is_stream, file = input_file.head().startswith(b"\xff"), input_file.seekable()
        with _polars_errors_explained("Feather"):
            table = pl.read_ipc_stream(file.read()).lazy() if is_stream else pl.scan_ipc(file)
        super().__init__(table, "Feather", listener)


def _with_pandas_categories(table: pl.LazyFrame, file: IO[bytes]) -> pl.LazyFrame:
    """Parquet has no category of numbers, so pandas notes its own in the file's metadata."""
    noted = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}")).get("columns", ())
    names = [str(each["name"]) for each in noted if each["pandas_type"] == "categorical"]
    numbers = pl.selectors.by_name(names, require_all=False) & pl.selectors.numeric()
    return table.with_columns(numbers.cast(pl.String).cast(pl.Categorical))


def _chunks(table: pl.LazyFrame, name: str, listener: Listener) -> Iterator[Chunk]:
    with _polars_errors_explained(name):
        # pandas writes its row numbers last, where they would be taken for the label.
        table = table.select(pl.exclude(_PANDAS_INDEX))
        total, row = table.select(pl.len()).collect().item(), 0
        size = CHUNK_CELLS // max(len(table.collect_schema()), 1) + 1
        for frame in table.collect_batches(chunk_size=size):
            first, row = row + 1, row + len(frame)
            listener.advance(row / max(total, 1))
            yield Chunk(frame, np.arange(first, row + 1))


@contextmanager
def _polars_errors_explained(name: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise InputError(
            f"not a readable {name} file: {str(error).splitlines()[0][:200]} (it may be damaged "
            "or encrypted, or have a column of a type that Polars lacks)"
        ) from error


def _for_json(column: pl.Series) -> pl.Series:
    """What JSON has no form for goes as the text that the file itself is read as."""
    kind = column.dtype
    if kind.is_float() and not column.is_infinite().any():
        return column
    if kind.is_integer() or kind in (pl.String, pl.Boolean, pl.Categorical, pl.Enum):
        return column
    if kind in (pl.List, pl.Array):
        cells = [None if cell is None else list(map(cell_text, cell)) for cell in column.to_list()]
        return pl.Series(cells, dtype=pl.List(pl.String))
    return pl.Series(map(cell_text, objects_of(column)), dtype=pl.String)
