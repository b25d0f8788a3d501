"""Whole columns as texts or numbers: the rules of `values`, applied in bulk."""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from operator import not_
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.encoding.records import flatten
from stream_reduct.encoding.values import MISSING_TEXTS, Unusable, number, text

type Column = pl.Series | NDArray[Any] | Sequence[object]
type Faults = dict[int, Unusable]
"""The rows of a column that could not be read. They are given a missing value."""
type Floats = NDArray[np.float64]
type NumberRule = Callable[[object], float]

_NUMBER_TYPES = frozenset({float, int, np.float64, np.int64})
_TICKS_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}
DAY, YEAR_1, YEAR_10000 = 86_400, -62_135_596_800, 253_402_300_800  # In epoch seconds.
NUMPY_TYPES = frozenset(
    {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Float32, pl.Float64}
    | {pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
)


class CodedColumn[Value](Sequence[Value]):
    """A column as positions in a list of values, which may repeat or go unused.

    >>> list(CodedColumn(np.array([1, 0, 1]), ["no", "yes"]))
    ['yes', 'no', 'yes']

    `categorical` says that the user's own type for it is a category, as in pandas.
    """

    def __init__(self, codes: NDArray[Any], values: list[Value], categorical: bool = False) -> None:
        self.codes, self.values, self.categorical = codes, values, categorical

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice | np.ndarray):
            return CodedColumn(self.codes[rows], self.values, self.categorical)
        return self.values[self.codes[rows]]

    def __iter__(self) -> Iterator[Value]:
        return map(self.values.__getitem__, self.codes.tolist())

    def missing(self: CodedColumn[str]) -> NDArray[np.bool_]:
        """For each row of a column of texts, whether its text is empty."""
        return self.where(not_)

    def where(self, test: Callable[[Value], object]) -> NDArray[np.bool_]:
        """For each row, whether its value passes a test."""
        return np.fromiter(map(test, self.values), np.bool_, len(self.values)).take(self.codes)

    def read[Result](self, rule: Callable[[Column, Faults], Result], faults: Faults) -> Result:
        """Apply a rule to the values. A value's fault is that of each row that holds it."""
        unusable: Faults = {}
        result = rule(self.values, unusable)
        spread_faults(self.codes, unusable, faults)
        return result


def spread_faults(codes: NDArray[Any], of_values: Faults, of_rows: Faults) -> None:
    """Give each row of a coded column the fault of its value."""
    if of_values:
        rows = np.flatnonzero(np.isin(codes, list(of_values)))
        causes = map(of_values.__getitem__, codes[rows].tolist())
        of_rows.update(zip(rows.tolist(), causes, strict=True))


def columns_of(frame: pl.DataFrame) -> dict[str, Column]:
    """A frame's columns by name, with the fields of a struct under dotted paths."""
    return dict(flatten(_nested(frame)))


def _nested(frame: pl.DataFrame) -> dict[str, object]:
    columns = (
        each.ext.storage() if isinstance(each.dtype, pl.BaseExtension) else each for each in frame
    )
    return {
        each.name: _nested(each.struct.unnest()) if isinstance(each.dtype, pl.Struct) else each
        for each in columns
    }


def objects_of(column: Column) -> Sequence[object]:
    """The column's values as Python objects."""
    if isinstance(column, pl.Series):
        if column.dtype == pl.Float32:
            return objects_of(column.to_numpy())
        return _time_objects(column) if column.dtype.is_temporal() else column.to_list()
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "f" and column.dtype != np.float64:
            return list(column)  # These scalars print as they were written.
        if column.dtype.kind in "mM":
            return _time_objects(_time_series(column))
        objects: list[object] = column.tolist()
        return objects
    return list(column) if isinstance(column, CodedColumn) else column


def is_categorical(column: Column) -> bool:
    """Whether the column's own type is a category."""
    if isinstance(column, pl.Series):
        return column.dtype in (pl.Categorical, pl.Enum)
    return isinstance(column, CodedColumn) and column.categorical


def plain_numbers(column: Column) -> NDArray[Any] | None:
    """The column as an array of integers or floats, if that is what it holds."""
    if isinstance(column, np.ndarray):
        return column if column.dtype.kind in "iuf" and column.itemsize <= 8 else None
    if isinstance(column, pl.Series) and (kind := type(column.dtype)) in NUMPY_TYPES:
        # Nulls turn into NaN, and so would make floats of integers.
        return column.to_numpy() if kind.is_float() or not column.has_nulls() else None
    return None


def read_each[Result](
    read: Callable[[object], Result], cells: Iterable[tuple[int, object]], faults: Faults
) -> list[Result]:
    """Apply a rule of `values` to cells given with their rows."""
    results = []
    for row, value in cells:
        try:
            results.append(read(value))
        except Unusable as fault:
            faults[row] = fault.with_traceback(None)
            results.append(read(None))
    return results


def texts_of(column: Column, faults: Faults) -> list[str]:
    """The text of every cell."""
    values: Sequence[Any] = objects_of(column)
    with suppress(TypeError):  # Unless all are text.
        if "".join(values).isascii():
            texts = list(map(str.strip, values))
            if MISSING_TEXTS.isdisjoint(texts):
                return texts
    if set(map(type, values)) == {int}:
        with suppress(ValueError):  # Unless one has thousands of digits.
            return list(map(str, values))
    return read_each(text, enumerate(values), faults)


def numbers_of(column: Column, faults: Faults, rule: NumberRule = number) -> Floats:
    """The column's numbers. NaN is missing."""
    numbers = unbounded_numbers_of(column, faults, rule)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def unbounded_numbers_of(column: Column, faults: Faults, rule: NumberRule = number) -> Floats:
    """Like `numbers_of`, but it may leave infinities in, and may return the column itself."""
    if isinstance(column, CodedColumn):
        return column.read(partial(unbounded_numbers_of, rule=rule), faults).take(column.codes)
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iu" or column.dtype == np.float64:
            return column.astype(np.float64, copy=False)
        if column.dtype.kind in "mM":
            return _seconds(_time_series(column))
        if column.dtype == np.float32:
            column = pl.Series(column)
    if isinstance(column, pl.Series):
        if column.dtype.is_integer() or column.dtype == pl.Float64:
            return column.cast(pl.Float64).to_numpy()
        if column.dtype.is_temporal():
            return _seconds(column)
        # Through their digits, a 32-bit 0.7 and a decimal 0.7 fall on the same side of a cut.
        if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return _parse(column.cast(pl.String), faults, rule)
    return _convert(objects_of(column), faults, rule)


def _parse(texts: pl.Series, faults: Faults, rule: NumberRule) -> Floats:
    parsed = texts.cast(pl.Float64, strict=False)
    if parsed.null_count() == texts.null_count():
        return parsed.to_numpy()
    numbers = parsed.to_numpy(writable=True)
    rows = np.flatnonzero(np.isnan(numbers))
    rest = texts.gather(rows).to_list()
    distinct = list(set(rest))
    bad: Faults = {}
    known = dict(zip(distinct, read_each(rule, enumerate(distinct), bad), strict=True))
    numbers[rows] = [known[each] for each in rest]
    if unusable := {distinct[position]: fault for position, fault in bad.items()}:
        cells = zip(rows.tolist(), rest, strict=True)
        faults.update({row: unusable[each] for row, each in cells if each in unusable})
    return numbers


def _convert(values: Sequence[object], faults: Faults, rule: NumberRule) -> Floats:
    types = set(map(type, values))
    if str in types and types <= {str, type(None)}:
        with suppress(UnicodeError):
            return _parse(pl.Series(values, dtype=pl.String), faults, rule)
    if not types <= _NUMBER_TYPES:
        values = [math.nan if value is None else value for value in values]
    if not types - {type(None)} <= _NUMBER_TYPES:
        odd = [(row, value) for row, value in enumerate(values) if type(value) is not float]
        values = list(values)
        for (row, _), value in zip(odd, read_each(rule, odd, faults), strict=True):
            values[row] = value
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except OverflowError, struct.error:  # A whole number beyond any float.
        return np.array(read_each(rule, enumerate(values), faults))


def _time_series(times: NDArray[Any]) -> pl.Series:
    return pl.Series(times.astype(f"{times.dtype.kind}8[us]"))


def _seconds(times: pl.Series) -> Floats:
    ticks: Floats = times.to_physical().cast(pl.Float64).to_numpy()
    if times.dtype == pl.Date:
        return ticks * DAY
    return ticks / _TICKS_PER_SECOND[getattr(times.dtype, "time_unit", "ns")]


def _time_objects(times: pl.Series) -> list[object]:
    """Python has no object for a time beyond the years 1 to 9999, so that one is its seconds."""
    seconds, margin = _seconds(times), DAY * bool(getattr(times.dtype, "time_zone", None))
    far = np.flatnonzero((seconds < YEAR_1 + margin) | (seconds >= YEAR_10000 - margin))
    objects: list[object] = times.clone().scatter(far, None).to_list()
    for row in far:
        objects[row] = float(seconds[row])
    return objects
