"""JSON messages to columns, with no Python object for a message, a number or a repeated value."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_reduct.encoding.columns import CodedColumn, Column, Faults, spread_faults
from stream_reduct.encoding.values import Reason, Unusable
from stream_reduct.formats import json_scan
from stream_reduct.formats.base import MAX_NESTING
from stream_reduct.formats.fields import WHOLE, Fields, parents_of
from stream_reduct.formats.intrinsics import VECTOR
from stream_reduct.formats.json_keys import ROOT, Route, key_tree
from stream_reduct.formats.json_numbers import read_numbers
from stream_reduct.formats.json_scan import MEMBER_FIELDS, UNREAD_KEYS, Scan
from stream_reduct.formats.json_tokens import OPEN_OBJECT, as_array
from stream_reduct.formats.messages import NULL, Bytes, ByteStrings
from stream_reduct.formats.records import RecordKind, Records
from stream_reduct.formats.spans import Spans, bounds, factorize_cells, room_for

_DECODER = msgspec.json.Decoder(list[Any])


class JsonScanner:
    """Reads the same fields from any JSON messages."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        routes = {path: list(_routes(path)) for path in fields.paths}
        every = {
            keys[:end] for each in routes.values() for keys in each for end in range(len(keys) + 1)
        }
        self._nodes = {keys: node for node, keys in enumerate(sorted({(), *every}), ROOT)}
        self._tree = key_tree(self._nodes)
        candidates = {path: [self._nodes[keys] for keys in each] for path, each in routes.items()}
        self.columns = {path: nodes[-1] for path, nodes in candidates.items()}
        """Where a scan's cells have each path."""
        self._overrides = [
            (node, each[-1]) for each in candidates.values() for node in each[-2::-1]
        ]
        """Pairs of nodes for one path. A value at the first takes the place of the second's."""
        self._row_columns = [self.columns[path] for path in reversed(fields.row)]
        parents = {self._tree.parents[node] for path in fields.row for node in candidates[path]}
        self._row_parents = parents - {ROOT}

    def scan(self, texts: ByteStrings) -> Scan:
        """Find the values in messages that `terminated` gave."""
        rows, nodes = len(texts), len(self._tree.parents)
        while True:
            room = room_for(rows)
            out = Scan(
                cells=np.empty((room, nodes), np.int64),
                records=np.empty((5, room), np.int64),
                shapes=np.empty(room, np.int64),
                counts=np.empty(len(texts), np.int64),
                stack=np.empty((MAX_NESTING, 3), np.int64),
                members=np.zeros((2 * (nodes + UNREAD_KEYS), len(MEMBER_FIELDS)), np.int64),
                found=np.zeros(nodes, np.bool_),
                key=np.empty(texts.lengths.max(initial=0) + VECTOR, np.uint8),
            )
            rows = json_scan.scan(texts.buffer, texts.starts, texts.lengths, self._tree, out)
            if rows < room:
                break
        cells = out.cells[:rows]
        for node, column in self._overrides:
            if out.found[node]:
                np.copyto(cells[:, column], cells[:, node], where=cells[:, node] != 0)
        return out._replace(cells=cells, records=out.records[:, :rows], shapes=out.shapes[:rows])

    def records(self, buffer: Bytes, scan: Scan) -> Records:
        messages, parts, starts, lengths, first_bytes = scan.records
        objects = first_bytes == OPEN_OBJECT
        kinds = np.where(objects, np.uint8(RecordKind.OBJECT), np.uint8(RecordKind.NOT_AN_OBJECT))
        kinds[self._foreign(buffer, scan.cells, np.flatnonzero(objects))] = (
            RecordKind.NO_KNOWN_FIELDS
        )
        kinds[lengths == NULL] = RecordKind.TOMBSTONE
        places = self.columns | ({WHOLE: ROOT} if (kinds == RecordKind.NOT_AN_OBJECT).any() else {})
        numeric = {path: places[path] for path in self._fields.numeric}
        columns: dict[str, Column] = dict(_numbers(buffer, scan.cells, numeric))
        faults: Faults = {}
        for path in self._fields.distinct:
            columns[path] = _values(buffer, scan.cells[:, places[path]].copy(), faults)
        others = {path: column for path, column in places.items() if path not in columns}
        columns |= _coded(buffer, scan.cells, others, faults)
        shapes, texts = scan.shapes.view(np.uint64), ByteStrings(buffer, starts, lengths)

        def unread(shape: int) -> list[str]:
            example = texts[int(np.argmax(shapes == shape))] if shape else None
            text = (example or b"{}").decode(errors="replace")
            return list(self._fields.unread(json.loads(text, parse_int=str)))

        return Records(messages, parts, kinds, columns, faults, shapes, unread)

    def _foreign(self, buffer: Bytes, cells: Spans, rows: Any) -> Any:
        """Those objects with none of the row's fields. `{"a": null}` has `a.b`, as missing."""
        for column in self._row_columns:
            rows = rows[cells[:, column][rows] == 0]
            if not len(rows):
                return rows
        for node in self._row_parents:
            starts, lengths = bounds(cells[rows, node])
            rows = rows[(lengths == 0) | (buffer[starts] == OPEN_OBJECT)]
        return rows


def _routes(path: str) -> Iterator[Route]:
    """The ways in which a record can hold a path. A key that has the dots in it comes first.

    >>> list(_routes("a.b.c"))
    [('a.b.c',), ('a', 'b.c'), ('a', 'b', 'c')]
    """
    for depth in range(len(parents_of(path)) + 1):
        yield tuple(path.split(".", depth))


def _numbers(buffer: Bytes, cells: Spans, columns: dict[str, int]) -> Iterator[tuple[str, Column]]:
    """As floats, those of the columns that hold nothing but numbers."""
    rows = len(cells)
    table = np.empty((len(columns), room_for(rows)))
    read_numbers(table, buffer, cells, np.array(list(columns.values()), np.int64))
    for (path, column), numbers in zip(columns.items(), table[:, :rows], strict=True):
        if len(rest := np.isinf(numbers).nonzero()[0]):
            values = _values(buffer, cells[rest, column], {})
            if not all(map(_fits_a_float, values)):
                continue
            numbers[rest] = values
        yield path, numbers


def _fits_a_float(value: object) -> bool:
    return type(value) is float or (type(value) is int and value.bit_length() < 1000)


def _coded(
    buffer: Bytes, cells: Spans, columns: dict[str, int], faults: Faults
) -> dict[str, Column]:
    coded: dict[str, Column] = {}
    factorized = factorize_cells(buffer, cells, list(columns.values()))
    for path, (codes, distinct) in zip(columns, factorized, strict=True):
        unreadable: Faults = {}
        coded[path] = CodedColumn(codes, _values(buffer, distinct, unreadable))
        spread_faults(codes, unreadable, faults)
    return coded


def _values(buffer: Bytes, spans: Spans, faults: Faults) -> list[Any]:
    try:
        return _DECODER.decode(as_array(buffer, spans).data)
    except ValueError, msgspec.DecodeError:
        return _values_one_by_one(buffer, spans, faults)


def _values_one_by_one(buffer: Bytes, spans: Spans, faults: Faults) -> list[Any]:
    values: list[Any] = []
    for position in range(len(spans)):
        array = as_array(buffer, spans[position : position + 1]).tobytes()
        try:  # Python's own parser also reads NaN, 1e999 and half a surrogate pair.
            values += json.loads(array.decode())
        except ValueError as error:
            problem = "is not UTF-8" if isinstance(error, UnicodeError) else "has too many digits"
            faults[position] = Unusable(Reason.NOT_JSON, f"a value {problem}")
            values.append(None)
    return values
