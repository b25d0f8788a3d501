"""What a format is: a reader of some fields from many messages at once."""

from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Protocol, Self, cast

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.encoding.columns import CodedColumn, Column, Faults
from stream_reduct.encoding.factorize import factorize_keys
from stream_reduct.encoding.records import MAX_PATH_DEPTH
from stream_reduct.encoding.values import Reason, Rejection, Unusable
from stream_reduct.formats.messages import ByteStrings, Integers, Mask

MAX_NESTING = 512
"""How many objects and arrays may lie within one another."""

WHOLE = "\0"
"""The path under which a record that is not an object has its value."""

NO_RECORD = Unusable(Reason.EMPTY, "the message holds no object")


@dataclass(frozen=True)
class Fields:
    """The dotted paths to read.

    Attributes:
        row: Those of the table's row.
        extra: Any others, such as an envelope's.
        numeric: Those that should hold numbers. This affects only the speed.
        connect_types: Whether to convert Kafka Connect's decimals and times.
    """

    row: tuple[str, ...]
    extra: tuple[str, ...] = ()
    numeric: frozenset[str] = frozenset()
    connect_types: bool = True

    @cached_property
    def paths(self) -> KeysView[str]:
        return dict.fromkeys((*self.row, *self.extra)).keys()

    @cached_property
    def parents(self) -> set[str]:
        """The paths of the objects that hold the fields."""
        return {parent for path in self.paths for parent in parents_of(path)}

    def keys_under(self, prefix: str) -> list[str]:
        """The keys of an object that lead to fields, given its path and a dot.

        >>> Fields(("a.b.c", "d")).keys_under("a.")
        ['b', 'b.c']
        """
        every = sorted({*self.paths, *self.parents})
        return [path.removeprefix(prefix) for path in every if path.startswith(prefix)]

    def unread(self, record: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
        """A record's other fields. It looks only into objects that hold some of these.

        >>> list(Fields(("a.b",)).unread({"a": {"b": 1, "c": 2}, "d": {"e": 3}}))
        ['a.c', 'd']
        """
        for key, value in record.items():
            if (path := prefix + key) in self.parents:
                yield from self.unread(value, f"{path}.") if isinstance(value, dict) else ()
            elif path not in self.paths:
                yield path


def parents_of(path: str) -> list[str]:
    """The paths of the objects around a field, outermost first.

    >>> parents_of("order.customer.age")
    ['order', 'order.customer']
    """
    return [path[:at] for at, letter in enumerate(path) if letter == "."][: MAX_PATH_DEPTH - 1]


class Schema(Struct, frozen=True):
    """A schema from a registry. `references` has the texts that it needs, each after its own."""

    id: int
    type: str
    text: str
    references: dict[str, str] = {}

    def misfit(self) -> Unusable:
        return Unusable(Reason.BAD_SCHEMA, f"the message does not fit its schema {self.id}")


class Kind(IntEnum):
    """What a record is."""

    OBJECT = 0
    FOREIGN = 1
    """An object with none of the row's fields."""
    NOT_AN_OBJECT = 2
    TOMBSTONE = 3


class Records(Struct, frozen=True, eq=False):
    """The values that some messages of one schema hold. Most messages hold one record.

    Attributes:
        messages, parts: Each record's message, and its position among that message's records.
        kinds: Each record's `Kind`.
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


class Format(Protocol):
    """Reads the messages of one schema.

    It is made from the `Schema` and the `Fields`, and raises ValueError if the schema is invalid.
    """

    def read(self, bodies: ByteStrings, rejections: list[Rejection]) -> Iterator[Records]:
        """Each message's records, or else an entry in `rejections`. No message makes it raise."""


def printable_name(path: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot hold."""
    return path.encode(errors="backslashreplace").decode()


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


def groups(codes: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct code with its positions.

    >>> [(code, rows.tolist()) for code, rows in groups(np.array([7, 3, 7]))]
    [(3, [1]), (7, [0, 2])]
    """
    if len(codes) and codes.min() == codes.max():
        yield int(codes[0]), np.arange(len(codes))
        return
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else ():
        yield int(codes[rows[0]]), rows


def blame(codes: NDArray[Any], unreadable: Faults, faults: Faults) -> None:
    """Give each row of a coded column the fault of its value."""
    for row in np.flatnonzero(np.isin(codes, list(unreadable))).tolist() if unreadable else ():
        faults[row] = unreadable[codes[row]]
