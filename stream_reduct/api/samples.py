"""The first values of each of a reducer's columns, from which its type is inferred."""

from typing import Any

import numpy as np
import polars as pl

from stream_reduct.encoding.columns import Column, is_categorical, objects_of
from stream_reduct.encoding.factorize import factorize
from stream_reduct.encoding.named import NamedColumns, copied, joined
from stream_reduct.schema.infer import SAMPLE_ROWS


class ColumnSample:
    """Up to `SAMPLE_ROWS` values of one column, whose type is inferred each time they double."""

    def __init__(self) -> None:
        self._parts: list[Column] = []
        self.rows = self._inferred_at = 0

    def is_due(self, more: int) -> bool:
        """Whether so many more values double the sample or complete it."""
        return self.rows + more >= min(2 * self._inferred_at, SAMPLE_ROWS)

    def followed_by(self, column: Column) -> Column:
        """The sample as it would be with these values added."""
        return joined([*self._parts, column[: SAMPLE_ROWS - self.rows]])

    def add(self, column: Column) -> None:
        if self.is_due(len(column)):
            self._inferred_at = self.rows + len(column)
        self.rows += len(column)
        if not isinstance(column, list | tuple):
            self._parts.append(copied(column))
        elif self._parts and isinstance(self._parts[-1], list):
            self._parts[-1] += column
        else:
            self._parts.append(list(column))

    def state(self) -> dict[str, Any]:
        column = joined(self._parts) if self._parts else []
        values, categorical = list(objects_of(column)), is_categorical(column)
        return {"values": values, "categorical": categorical, "inferred_at": self._inferred_at}

    def load(self, state: dict[str, Any]) -> None:
        column = factorize(state["values"])
        column.categorical = state["categorical"]
        self._parts, self.rows, self._inferred_at = [column], len(column), state["inferred_at"]


def with_texts_coded(columns: NamedColumns) -> NamedColumns:
    """Factorise a frame's texts once, for inferring, encoding and keeping them."""
    if columns.sparse or columns.matrix is not None:
        return columns
    coded = {
        name: factorize(each) if _holds_texts(each) else each for name, each in columns.items()
    }
    return NamedColumns(coded, columns.rows)


def _holds_texts(column: Column) -> bool:
    if isinstance(column, pl.Series):
        return column.dtype == pl.String or is_categorical(column)
    return isinstance(column, np.ndarray) and column.dtype == object
