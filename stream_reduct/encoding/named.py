"""Named columns: the one form in which files, frames and messages reach the encoder."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.encoding.columns import CodedColumn, Column, plain_numbers
from stream_reduct.encoding.factorize import as_small, factorize


class NamedColumns(Mapping[str, Column]):
    """Users' values, column by column, with what their source knows about each row.

    >>> rows = NamedColumns({"sky": ["sun", "rain"]}, 2)
    >>> rows.names, rows.column("wind")
    (('sky',), [None, None])

    Attributes:
        rows: The length of every column.
        sparse: Whether the rows were dicts or messages, which may leave fields out.
        matrix: The columns as one array of shape (rows, columns), if they came as one.
        actions: Each row's `Action`, for a table with ids.
        timestamps: Each row's time of arrival, in epoch milliseconds.
        origins: Each row's Kafka partition.
        unchanged: For some columns, the rows whose cell keeps the value that their id had.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        rows: int,
        *,
        sparse: bool = False,
        actions: NDArray[np.uint8] | None = None,
        timestamps: NDArray[np.int64] | None = None,
        origins: NDArray[np.int32] | None = None,
        unchanged: dict[str, NDArray[np.bool_]] | None = None,
    ) -> None:
        self._columns, self.names = columns, tuple(columns)
        self.rows, self.sparse = rows, sparse
        self.matrix: NDArray[Any] | None = None
        self.actions, self.timestamps, self.origins = actions, timestamps, origins
        self.unchanged = unchanged or {}

    @classmethod
    def of_matrix(cls, names: tuple[str, ...], matrix: NDArray[Any]) -> Self:
        """The columns of one array, which is much quicker to encode whole."""
        columns, small = cls({}, len(matrix)), as_small(matrix)
        columns.names, columns.matrix = names, matrix if small is None else small
        return columns

    def __getitem__(self, name: str) -> Column:
        if self.matrix is not None and not self._columns:
            self._columns = dict(zip(self.names, np.asfortranarray(self.matrix).T, strict=True))
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def column(self, name: str) -> Column:
        """The column of this name, or else one in which every value is missing."""
        try:
            return self[name]
        except KeyError:
            return [None] * self.rows

    def first_row(self, names: tuple[str, ...]) -> list[object]:
        """These fields of the first of some dicts or messages."""
        columns = self._columns
        return [columns[name][0] if name in columns else None for name in names]

    def renamed(self, names: tuple[str, ...]) -> Self:
        """The same values under other names."""
        if self.matrix is not None:
            return self.of_matrix(names, self.matrix)
        return type(self)(dict(zip(names, self.values(), strict=True)), self.rows)


def copied(column: Column) -> Column:
    """A copy that is quick to read again, and that the caller's buffers cannot change."""
    if (numbers := plain_numbers(column)) is not None:
        return numbers.copy()
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return column.copy()
    return factorize(column)


def joined(parts: Sequence[Column]) -> Column:
    """One column of several, with every value as it was."""
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, list | tuple) for part in parts):
        return list(chain.from_iterable(parts))
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(arrays) == len(parts) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays)
    columns = list(map(factorize, parts))
    starts = np.cumsum([0, *(len(each.values) for each in columns[:-1])])
    codes = [each.codes + start for each, start in zip(columns, starts, strict=True)]
    values = factorize(list(chain.from_iterable(each.values for each in columns)))
    categorical = any(each.categorical for each in columns)
    return CodedColumn(values.codes[np.concatenate(codes)], values.values, categorical)
