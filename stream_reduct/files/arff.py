"""ARFF, dense and sparse, as Weka, MOA and OpenML write it, and KEEL's variant of it.

No library reads all of these: SciPy's lacks sparse rows and strings, liac-arff dates, both KEEL.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_reduct.encoding.values import brief
from stream_reduct.errors import InputError
from stream_reduct.files.input_file import PIECE_BYTES, InputFile, Lines, read_errors_explained
from stream_reduct.files.source import FileOptions, Listener
from stream_reduct.files.tabular import CHUNK_CELLS, Chunk, Tabular
from stream_reduct.schema.hints import Hints

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_DENSE_CELL = rf"""{_QUOTED}|[^,\s]+(?: +[^,\s]+)*"""
_SPARSE_CELL = rf"""{_QUOTED}|[^,\s{{}}]+"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)\s*(.*)", re.IGNORECASE)
_NUMERIC = ("numeric", "real", "integer")
_DATE_FIELDS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "'": ""}


class _Attribute(NamedTuple):
    name: str
    kind: str
    """Its type in lower case, or "{" for a nominal one."""
    detail: str
    """A nominal attribute's first value, or a date's pattern."""


class Arff(Tabular):
    """An ARFF or KEEL file, whose header declares each column's type."""

    def __init__(self, input_file: InputFile, options: FileOptions, listener: Listener) -> None:
        self._input, self._lines, self._row = input_file, Lines(input_file, options.encoding), 0
        self._attributes, label = self._read_header()
        numeric = [each.name for each in self._attributes if each.kind in _NUMERIC]
        self.hints = Hints(label=label, numeric=numeric)
        super().__init__(self._read_data(listener), listener)

    @read_errors_explained()
    def _read_header(self) -> tuple[list[_Attribute], str | None]:
        attributes: dict[str, _Attribute] = {}
        label = None
        for data in iter(lambda: self._lines.read(0), b""):
            self._row += 1
            line = data.decode().strip()
            if line.lower().startswith("@data") and attributes:
                return list(attributes.values()), label
            if output := re.fullmatch(r"@outputs?\s+([^,]+)", line, re.IGNORECASE):
                label = _unquoted(output[1])
            elif declared := _ATTRIBUTE.fullmatch(line):
                name, kind = _unquoted(declared[1]), declared[2].lower()
                if name in attributes or kind not in (*_NUMERIC, "{", "string", "date"):
                    raise InputError(f"line {self._row:,} repeats a name or has the type {kind!r}")
                detail = re.match(rf"{_QUOTED}|[^,}}]*", declared[3])
                attributes[name] = _Attribute(name, kind, _unquoted(detail[0] if detail else ""))
            elif line and not re.match(r"%|@(relation|input|output)", line, re.IGNORECASE):
                raise InputError(f"line {self._row:,} is not ARFF's @attribute: {brief(line)}")
        raise InputError("an ARFF file needs @attribute lines and then @data")

    def _read_data(self, listener: Listener) -> Iterator[Chunk]:
        while data := self._lines.read(PIECE_BYTES):
            listener.advance(self._input.share_read)
            with read_errors_explained():
                texts = data.decode().removesuffix("\n").split("\n")
            lines = pl.DataFrame({"text": texts}).with_row_index("row", self._row + 1)
            self._row += len(lines)
            lines = lines.with_columns(pl.col("text").str.strip_chars())
            lines = lines.filter(pl.col("text").str.contains("^[^%]"))
            yield from map(self._chunk, lines.iter_slices(CHUNK_CELLS // len(self._attributes) + 1))

    def _chunk(self, lines: pl.DataFrame) -> Chunk:
        width, text = len(self._attributes), pl.col("text")
        sparse = text.str.starts_with("{")
        pattern = pl.when(sparse | ~text.str.contains(",")).then(pl.lit(_SPARSE_CELL))
        lines = lines.with_columns(
            sparse=sparse, cells=text.str.extract_all(pattern.otherwise(pl.lit(_DENSE_CELL)))
        )
        cells = lines["cells"].explode(empty_as_null=False)
        counts, is_sparse = lines["cells"].list.len().to_numpy(), lines["sparse"].to_numpy()
        line = np.arange(len(lines)).repeat(counts)
        place = np.arange(len(cells)) - (counts.cumsum() - counts).astype(np.intp)[line]
        # A sparse line holds pairs of a column's position and its value.
        paired = np.flatnonzero(is_sparse[line] & (place % 2 == 1))
        place[is_sparse[line]] = -1
        place[paired] = cells.gather(paired - 1).cast(pl.UInt32, strict=False).fill_null(width)
        fits = np.where(is_sparse, counts % 2 == 0, counts == width)
        fits[line[place >= width]] = False

        # What a sparse line leaves out is 0, or a nominal attribute's first value.
        defaults = [each.detail if each.kind == "{" else "0" for each in self._attributes]
        values = pl.concat([pl.Series(defaults), _values(cells)], rechunk=True)
        positions = np.arange(width, dtype=np.uint32)[:, None].repeat(len(lines), axis=1)
        given = np.flatnonzero(fits[line] & (place >= 0))
        positions[place[given], line[given]] = width + given
        columns = list(
            map(_typed, self._attributes, map(values.gather, positions[:, fits]), strict=True)
        )
        rows = lines["row"].to_numpy().astype(np.intp)
        reason = f"its values do not match the {width} attributes"
        return Chunk(pl.DataFrame(columns), rows[fits], [(r, reason) for r in rows[~fits].tolist()])


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if re.fullmatch(_QUOTED, token) else token.strip()


def _values(cells: pl.Series) -> pl.Series:
    quoted = cells.filter(cells.str.contains("^['\"]")).unique().to_list()
    return cells.replace({"?": None, "<null>": None} | {each: _unquoted(each) for each in quoted})


def _typed(attribute: _Attribute, cells: pl.Series) -> pl.Series:
    cells = cells.alias(attribute.name)
    if attribute.kind == "date" and attribute.detail:
        pattern = re.sub("|".join(_DATE_FIELDS), lambda f: _DATE_FIELDS[f[0]], attribute.detail)
        with suppress(pl.exceptions.PolarsError):  # Under any other pattern the cells stay text.
            times = cells.str.to_datetime(pattern, strict=False)
            return times.dt.to_string("iso:strict").fill_null(cells)
    return cells.cast(pl.Categorical) if attribute.kind in ("{", "string") else cells
