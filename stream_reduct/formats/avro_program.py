"""An Avro schema, and the fields to read, as a program for the kernel."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stream_reduct.formats.avro_scan import Op, Program, Step
from stream_reduct.formats.fields import WHOLE, Fields
from stream_reduct.formats.intrinsics import VECTOR
from stream_reduct.formats.logical import (
    AVRO_TYPES,
    FixedDecimal,
    LogicalType,
    connect_type,
    with_parts,
)
from stream_reduct.formats.spans import SEED, span_of

NULLS = 1
"""The cell that is filled if a record has null for any of the row's fields."""

_READS = {
    **dict.fromkeys(("int", "long", "enum"), (Op.INTEGER, 0)),
    **dict.fromkeys(("string", "bytes", "fixed"), (Op.BYTES, -1)),
    **{
        "null": (Op.BITS, 0),
        "boolean": (Op.BITS, 1),
        "float": (Op.BITS, 4),
        "double": (Op.BITS, 8),
    },
}


class Cell(NamedTuple):
    """Where the kernel puts a field's values of one type. A union has a cell for each."""

    position: int
    schema: dict[str, Any]
    logical: LogicalType | None


class Compiler:
    """Writes the program backwards, so that each step knows the one after it.

    `named` has the named types, as fastavro's `parse_schema` leaves them.

    Attributes:
        cells: By path.
        composed: The logical types that are made of an object's fields, by path.
    """

    def __init__(self, schema: Any, named: dict[str, Any], fields: Fields) -> None:
        self._named, self._fields = named, fields
        self._of_row = {*fields.row, *Fields(fields.row).parents}
        self._steps: list[Step] = []
        self._keys = b""
        self._calls: dict[str, int] = {}
        self._last_cell = NULLS
        self.cells: defaultdict[str, list[Cell]] = defaultdict(list)
        self.composed: dict[str, LogicalType] = {}
        first = self._message(schema, self._add(Step(Op.END)))
        keys = np.frombuffer(self._keys + bytes(VECTOR), np.uint8)
        self.program = Program(np.array(self._steps, np.int64), first, keys, SEED)

    def _message(self, schema: Any, end: int) -> int:
        """A message is one record, or an array of them."""
        if isinstance(schema, list):
            return self._union([self._message(branch, end) for branch in schema])

        def record(schema: Any, after: int) -> int:
            return self._value(schema, WHOLE, self._add(Step(Op.RECORD, after)))

        if isinstance(schema, dict) and schema["type"] == "array":
            return self._blocks(partial(record, schema["items"]), end)
        return record(schema, end)

    def _value(self, schema: Any, path: str | None, after: int) -> int:
        """The first step for a value. Its path is None if no field is wanted from it."""
        if isinstance(schema, list):
            return self._union([self._value(branch, path, after) for branch in schema])
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        if schema["type"] in _READS:
            op, size = _READS[schema["type"]]
            size = schema["size"] if schema["type"] == "fixed" else size
            cell = self._cell(schema, path)
            is_nothing = schema["type"] == "null" and not cell
            return after if is_nothing else self._add(Step(op, after, cell, size))
        if path is not None and (kind := self._logical(schema)) and path in self._fields.paths:
            self.composed[path] = kind
            self._fields = with_parts(self._fields, {path: kind})
        first = self._container(schema, path, after)
        is_whole_object = path == WHOLE and schema["type"] != "array"
        cell = 0 if is_whole_object else self._cell(schema, path)
        return self._add(Step(Op.BITS, first, cell)) if cell else first

    def _container(self, schema: dict[str, Any], path: str | None, after: int) -> int:
        prefix = "" if path == WHOLE else f"{path}." if path in self._fields.parents else None
        if schema["type"] == "array":
            return self._blocks(partial(self._value, schema["items"], None), after)
        if schema["type"] == "map":
            return self._blocks(partial(self._entry, schema["values"], prefix), after)
        if prefix is None:
            return self._add(Step(Op.CALL, after, target=self._subroutine(schema)))
        paths = [self._wanted(prefix + field["name"]) for field in schema["fields"]]
        for field, inner in zip(schema["fields"][::-1], paths[::-1], strict=True):
            after = self._value(field["type"], inner, after)
        return (
            self._add(Step(Op.SHAPE, after, size=secrets.randbits(62))) if None in paths else after
        )

    def _subroutine(self, record: dict[str, Any]) -> int:
        """The steps that pass a record. They are shared, as a record may contain itself."""
        if record["name"] not in self._calls:
            entry = self._calls[record["name"]] = self._add(Step(Op.SHAPE))
            after = self._add(Step(Op.RETURN))
            for field in record["fields"][::-1]:
                after = self._value(field["type"], None, after)
            self._steps[entry] = Step(Op.SHAPE, after)
        return self._calls[record["name"]]

    def _entry(self, values: Any, prefix: str | None, after: int) -> int:
        """A map's key and value."""
        other = self._value(values, None, after)
        if prefix is None:
            return self._value("string", None, other)
        first = self._add(Step(Op.OTHER_KEY, other))
        for key in self._fields.keys_under(prefix):
            span = span_of(len(self._keys), len(key.encode()))
            self._keys += key.encode()
            value = self._value(values, prefix + key, after)
            first = self._add(Step(Op.KEY, value, size=span, target=first))
        return first

    def _blocks(self, item: Callable[[int], int], after: int) -> int:
        """An array or a map. `item` writes the steps of one item, given the step after them."""
        block, again = self._add(Step(Op.BLOCK)), self._add(Step(Op.ITEM))
        first = item(again)
        self._steps[block] = Step(Op.BLOCK, after, target=first)
        self._steps[again] = Step(Op.ITEM, block, target=first)
        return block

    def _union(self, branches: list[int]) -> int:
        table = len(self._steps)
        self._steps += [Step(Op.SHAPE, first) for first in branches]
        return self._add(Step(Op.UNION, size=len(branches), target=table))

    def _wanted(self, path: str) -> str | None:
        return path if path in self._fields.paths or path in self._fields.parents else None

    def _cell(self, schema: dict[str, Any], path: str | None) -> int:
        if schema["type"] == "null" and path != WHOLE:
            return NULLS if path in self._of_row else 0
        if path is None or (path != WHOLE and path not in self._fields.paths):
            return 0
        self._last_cell += 1
        logical = self._logical(schema) if schema["type"] in _READS else None
        self.cells[path].append(Cell(self._last_cell, schema, logical))
        return self._last_cell

    def _logical(self, schema: dict[str, Any]) -> LogicalType | None:
        name = schema.get("logicalType")
        if name == "decimal":
            return FixedDecimal(int(schema.get("scale", 0)))
        if name in AVRO_TYPES:
            return AVRO_TYPES[name] if schema["type"] in ("int", "long") else None
        if not self._fields.connect_types:
            return None
        # Connect's converters give a record the logical type's name.
        name = schema.get("connect.name", schema.get("name"))
        return connect_type(name, schema.get("connect.parameters", {}))

    def _add(self, step: Step) -> int:
        self._steps.append(step)
        return len(self._steps) - 1
