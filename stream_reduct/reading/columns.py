"""Whole columns as numbers, times or ids: the rules of `values`, applied in bulk."""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.reading.values import Reason, Unusable, brief, iso_milliseconds, number, text

Column: TypeAlias = pl.Series | NDArray[Any] | Sequence[object]
Faults: TypeAlias = dict[int, Unusable]
"""The rows of a column that could not be read. They are given a missing value."""
Floats: TypeAlias = NDArray[np.float64]

_Result = TypeVar("_Result")
_NUMBER_TYPES = frozenset({float, int, np.float64, np.int64})
_PACKED_FLOAT = np.dtype([("tag", "u1"), ("number", ">f8")])
_FLOAT_TAG = 0xCB
_pack = msgspec.msgpack.Encoder().encode

# Seconds reach the year 5138, and each finer unit begins in 1973.
_EPOCH_UNIT_LIMITS = np.array([1e11, 1e14, 1e17])
_MILLISECONDS_PER_UNIT = np.array([1e3, 1, 1e-3, 1e-6])
_LAST_MILLISECOND = 253_402_300_799_999  # of the year 9999


def columns_of(frame: pl.DataFrame) -> dict[str, Column]:
    """A frame's columns by name, with the fields of a struct under dotted paths."""
    columns: dict[str, Column] = {}
    for column in frame.get_columns():
        if column.dtype == pl.Struct:
            for name, field in columns_of(column.struct.unnest()).items():
                columns.setdefault(f"{column.name}.{name}", field)
        else:
            columns[column.name] = column
    return columns


def objects_of(column: Column) -> Sequence[object]:
    """The column's values as Python objects."""
    if isinstance(column, pl.Series):
        if column.dtype == pl.Float32:
            return objects_of(column.to_numpy())
        return column.to_list()
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "f" and column.dtype != np.float64:
            return list(column)  # These scalars print as they were written.
        objects: list[object] = (
            column.astype("datetime64[us]") if column.dtype.kind == "M" else column
        ).tolist()
        return objects
    return column


def packed_evenly(values: Sequence[object], width: int) -> bytes:
    """The values in MessagePack if they average `width` bytes each, else nothing.

    This reads a column's types and values five times as fast as `map(type, values)` its types.
    """
    try:
        packed = _pack(values)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return b""
    header = 1 if len(values) < 16 else 3 if len(values) < 65_536 else 5
    return packed[header:] if len(packed) == header + width * len(values) else b""


def read_each(
    read: Callable[[object], _Result], cells: Iterable[tuple[int, object]], faults: Faults
) -> list[_Result]:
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
    """The text of every cell, for a column whose values seldom repeat."""
    return read_each(text, enumerate(objects_of(column)), faults)


def numbers_of(column: Column, faults: Faults) -> Floats:
    """The column's numbers. NaN is missing."""
    numbers = unbounded_numbers_of(column, faults)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def unbounded_numbers_of(column: Column, faults: Faults) -> Floats:
    """Like `numbers_of`, but it may leave infinities in, and may return the column itself."""
    if isinstance(column, (tuple, list)):
        return _convert(column, faults)
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iu" or column.dtype == np.float64:
            return column.astype(np.float64, copy=False)
        if column.dtype == np.float32:
            column = pl.Series(column)
    if isinstance(column, pl.Series):
        if column.dtype.is_integer() or column.dtype == pl.Float64:
            return column.cast(pl.Float64).to_numpy()
        # Through their digits, a 32-bit 0.7 and a decimal 0.7 fall on the same side of a cut.
        if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return _parse(column.cast(pl.String), faults)
    return _convert(objects_of(column), faults)


def _parse(texts: pl.Series, faults: Faults) -> Floats:
    parsed = texts.cast(pl.Float64, strict=False)
    if parsed.null_count() == texts.null_count():
        return parsed.to_numpy()
    numbers = parsed.to_numpy(writable=True)
    rows = np.flatnonzero(np.isnan(numbers))
    rest = texts.gather(rows).to_list()
    distinct = list(set(rest))
    bad: Faults = {}
    known = dict(zip(distinct, read_each(number, enumerate(distinct), bad), strict=True))
    numbers[rows] = [known[each] for each in rest]
    if unusable := {distinct[position]: fault for position, fault in bad.items()}:
        cells = zip(rows.tolist(), rest, strict=True)
        faults.update({row: unusable[each] for row, each in cells if each in unusable})
    return numbers


def _convert(values: Sequence[object], faults: Faults) -> Floats:
    if values and type(values[0]) is float:
        packed = packed_evenly(values, _PACKED_FLOAT.itemsize)
        if packed[:: _PACKED_FLOAT.itemsize].count(_FLOAT_TAG) == len(values):
            return np.frombuffer(packed, _PACKED_FLOAT)["number"].astype(np.float64)
    types = set(map(type, values))
    if str in types and types <= {str, type(None)}:
        with suppress(UnicodeError):
            return _parse(pl.Series(values, dtype=pl.String), faults)
    if not types <= _NUMBER_TYPES:
        values = [math.nan if value is None else value for value in values]
    if not types - {type(None)} <= _NUMBER_TYPES:
        odd = [(row, value) for row, value in enumerate(values) if type(value) is not float]
        values = list(values)
        for (row, _), value in zip(odd, read_each(number, odd, faults), strict=True):
            values[row] = value
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except (OverflowError, struct.error):  # A whole number beyond any float.
        return np.array([number(value) for value in values])


def times_of(column: Column, faults: Faults) -> NDArray[np.int64]:
    """Epoch milliseconds, from ISO 8601 or from an epoch number, whose size tells its unit."""
    if isinstance(column, pl.Series) and column.dtype in (pl.Datetime, pl.Date):
        milliseconds = column.dt.epoch("ms").cast(pl.Float64).to_numpy()
    else:
        not_numbers: Faults = {}
        epochs = numbers_of(column, not_numbers)
        units = np.searchsorted(_EPOCH_UNIT_LIMITS, np.abs(epochs), side="right")
        with np.errstate(over="ignore"):
            milliseconds = epochs * _MILLISECONDS_PER_UNIT[units]
        if not_numbers:
            values = objects_of(column)
            for row in not_numbers:
                try:
                    milliseconds[row] = iso_milliseconds(values[row])
                except Unusable as fault:
                    faults[row] = fault.with_traceback(None)
    usable = np.abs(milliseconds) <= _LAST_MILLISECOND
    for row in np.flatnonzero(~usable).tolist():
        faults.setdefault(row, Unusable(Reason.BAD_TIME, f"{brief(column[row])} is not a time"))
    # Rounding to microseconds first undoes the error of binary fractions.
    return np.floor(np.where(usable, milliseconds, 0).round(3)).astype(np.int64)
