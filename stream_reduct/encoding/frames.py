"""Rows as Python code holds them: frames, arrays and lists of dicts."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.encoding.columns import (
    NUMPY_TYPES,
    CodedColumn,
    Column,
    columns_of,
    objects_of,
)
from stream_reduct.encoding.factorize import factorize
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.encoding.records import record_columns
from stream_reduct.encoding.values import brief
from stream_reduct.errors import InputError

_SHAPES = "a pandas or Polars frame, a list of dicts or a 2-D array"


def named_columns(table: Any) -> NamedColumns:
    """The columns of a pandas or Polars frame, a list of dicts or a 2-D array."""
    if isinstance(table, list | tuple):
        return _of_rows(table)
    if isinstance(table, np.ndarray):
        return _of_array(table)
    if isinstance(table, NamedColumns):
        return table
    if isinstance(table, pl.DataFrame):
        return _of_polars(table)
    if _is_pandas(table, "DataFrame"):
        return _of_pandas(table)
    raise InputError(f"X must be {_SHAPES}, not {type(table).__name__}")


def _of_rows(rows: Sequence[Any]) -> NamedColumns:
    types = set(map(type, rows))
    if types == {dict} or all(issubclass(each, Mapping) for each in types):
        return NamedColumns(record_columns(rows), len(rows), sparse=True)
    if not types <= {list, tuple, np.ndarray} or len(set(map(len, rows))) > 1:
        raise InputError(f"X must be {_SHAPES}; its rows must all be dicts or equally long")
    return _of_array(np.array(rows, object))


def _of_array(array: NDArray[Any]) -> NamedColumns:
    if array.ndim != 2:
        raise InputError(f"X must be {_SHAPES}, not an array of shape {array.shape}")
    return NamedColumns.of_matrix(positional_names(array.shape[1]), _plain(array))


def _of_polars(frame: pl.DataFrame) -> NamedColumns:
    types = set(map(type, frame.dtypes))
    if len(types) == 1 and (only := types.pop()) in NUMPY_TYPES:
        matrix = frame.to_numpy()
        if (matrix.dtype.kind == "f") == only.is_float():  # No null became NaN.
            return NamedColumns.of_matrix(tuple(frame.columns), matrix)
    return NamedColumns(columns_of(frame), frame.height)


def _of_pandas(frame: Any) -> NamedColumns:
    names = tuple(map(str, frame.columns.tolist()))
    if len(set(names)) < len(names):
        raise InputError(f"X has two columns named {brief(Counter(names).most_common(1)[0][0])}")
    types = set(frame.dtypes.tolist())
    if len(types) == 1 and isinstance(only := types.pop(), np.dtype) and only.kind in "biuf":
        return NamedColumns.of_matrix(names, frame.to_numpy())
    columns = (_pandas_column(column) for _, column in frame.items())
    return NamedColumns(dict(zip(names, columns, strict=True)), len(frame))


@cache
def positional_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


def column_of(values: Any, name: str = "y") -> Column:
    """A list, an array or a series as a column."""
    if type(values) is list:
        return values
    if _is_pandas(values, "Series", "Index"):
        return _pandas_column(values)
    if is_frame(values):
        if values.shape[1] != 1:
            raise InputError(f"{name} must be one column, not {values.shape[1]}")
        return next(iter(named_columns(values).values()))
    if isinstance(values, np.ndarray):
        if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
            raise InputError(f"{name} must be one column, not an array of shape {values.shape}")
        return _plain(values).reshape(-1)
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, an array or a series, not {brief(values)}")
    return list(values)


def check_paired(X: Any, y: Any) -> None:
    """Rows and labels are paired by position, so refuse pandas indexes that say otherwise."""
    if (
        _is_pandas(X, "DataFrame")
        and _is_pandas(y, "Series", "DataFrame")
        and len(X) == len(y)
        and not X.index.equals(y.index)
        and X.index.isin(y.index).all()
    ):
        raise InputError(
            "y has X's index in another order; pass y.loc[X.index] to pair them by index, "
            "or y.to_numpy() to pair them by position"
        )


def _plain(array: NDArray[Any]) -> NDArray[Any]:
    if type(array) is np.ndarray:
        return array
    objects = np.array(array, object)
    objects[np.ma.getmaskarray(array)] = None
    return objects


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame) or _is_pandas(value, "DataFrame")


def _is_pandas(value: object, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")  # Whoever has such an object has imported pandas.
    return pandas is not None and isinstance(value, attrgetter(*classes)(pandas))


def _pandas_column(series: Any) -> Column:
    kind = series.dtype
    column: Column
    if isinstance(kind, np.dtype):
        column = series.to_numpy()
    elif getattr(kind, "storage", None) == "pyarrow" and kind.type in (str, date):
        column = pl.Series(series)
    elif kind.name in ("str", "string"):
        column = np.asarray(series.array, object)
    elif kind.name == "category" and len(kind.categories) <= len(series):
        values = objects_of(_pandas_column(kind.categories))
        column = CodedColumn(series.array.codes.astype(np.int32) + 1, [None, *values], True)
    elif kind.name.startswith(("category", "dictionary")):
        column = factorize(_objects(series))
        column.categorical = True
    elif kind.name.startswith("period"):
        column = series.array.to_timestamp().to_numpy()
    elif kind.kind == "f":
        column = series.to_numpy(getattr(kind, "numpy_dtype", float), na_value=np.nan)
    elif kind.kind in "iu" and not series.hasnans:
        column = series.to_numpy()
    elif kind.kind == "M":
        column = series.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
    else:
        column = _objects(series)
    return column


def _objects(series: Any) -> NDArray[Any]:
    objects: NDArray[Any] = np.where(series.isna(), np.array(None), series.astype(object))
    return objects
