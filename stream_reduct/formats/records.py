"""Records: the objects that messages hold, as columns."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, Self, cast

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.encoding.columns import CodedColumn, Column, Faults
from stream_reduct.encoding.factorize import factorize_keys
from stream_reduct.encoding.values import Rejection, Unusable
from stream_reduct.formats.messages import Integers, Mask


class RecordKind(IntEnum):
    """What a record is."""

    OBJECT = 0
    NO_KNOWN_FIELDS = 1
    """An object with none of the row's fields."""
    NOT_AN_OBJECT = 2
    TOMBSTONE = 3


class Records(Struct, frozen=True, eq=False):
    """The values that some messages of one schema hold. Most messages hold one record.

    Attributes:
        messages, parts: Each record's message, and its position among that message's records.
        kinds: Each record's `RecordKind`.
        columns: By path. An object is given as `{}` and an array as `[]`, whatever they hold.
            A path that no record has may be left out.
        faults: The records with a value that could not be read.
        shapes: Equal for records that have the same unread fields, and 0 if they have none.
        unread: Gives the paths of a shape's unread fields.
        schema_name: The schema's name, "" if it has none, and None if there is no schema.
    """

    messages: Integers
    parts: Integers
    kinds: NDArray[np.uint8]
    columns: dict[str, Column]
    faults: Faults
    shapes: NDArray[np.uint64]
    unread: Callable[[int], list[str]]
    schema_name: str | None = None

    def __len__(self) -> int:
        return len(self.messages)

    def column(self, path: str) -> Column:
        """A path's column, which is all missing if no record has it."""
        if path in self.columns:
            return self.columns[path]
        return CodedColumn(np.zeros(len(self), np.uint8), [None])

    def rejection(self, row: int, fault: Unusable | Rejection) -> Rejection:
        return Rejection(int(self.messages[row]), fault.reason, fault.detail, int(self.parts[row]))

    def distinct_shapes(self) -> list[int]:
        shapes: list[int] = self.shapes[factorize_keys(self.shapes)[1]].tolist()
        return shapes

    def take(self, rows: NDArray[np.intp]) -> Self:
        faulty = np.flatnonzero(np.isin(rows, list(self.faults))).tolist() if self.faults else []
        return replace(
            self,
            messages=self.messages[rows],
            parts=self.parts[rows],
            kinds=self.kinds[rows],
            columns={path: take(column, rows) for path, column in self.columns.items()},
            faults={row: self.faults[rows[row]] for row in faulty},
            shapes=self.shapes[rows],
        )


def places(found: Sequence[Records]) -> Integers:
    """The parts and messages of all these records, as keys for `np.lexsort`."""
    return np.concatenate([np.stack([each.parts, each.messages]) for each in found], axis=1)


def take(column: Any, rows: NDArray[np.intp]) -> Column:
    """Some of a column's cells."""
    if isinstance(column, CodedColumn):
        return CodedColumn(column.codes.take(rows), column.values)
    return [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]


def only_where(present: Mask, column: Any) -> Column:
    """An array of numbers or a coded column, with the other rows missing."""
    if present.all():
        return cast(Column, column)
    if isinstance(column, CodedColumn):
        codes = np.where(present, column.codes, np.uint32(len(column.values)))
        return CodedColumn(codes, [*column.values, None])
    if column.dtype.kind == "f":
        return np.where(present, column, np.nan)
    return pl.Series(column).set(pl.Series(~present), None)
