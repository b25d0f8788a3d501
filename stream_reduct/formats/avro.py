"""The Avro format."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import fastavro
import numpy as np
from numpy.typing import NDArray

from stream_reduct.encoding.columns import CodedColumn, Column, Faults, spread_faults
from stream_reduct.encoding.factorize import factorize
from stream_reduct.encoding.values import Rejection
from stream_reduct.formats import avro_scan
from stream_reduct.formats.avro_program import NULLS, Cell, Compiler
from stream_reduct.formats.avro_scan import Scan
from stream_reduct.formats.base import MAX_NESTING, NO_RECORD, Schema
from stream_reduct.formats.fields import WHOLE, Fields
from stream_reduct.formats.logical import convert_columns
from stream_reduct.formats.messages import Bytes, ByteStrings
from stream_reduct.formats.records import RecordKind, Records, only_where
from stream_reduct.formats.spans import decoded, factorize_cells, room_for, strings_at, terminated

_Strings = dict[int, tuple[Any, list[Any]]]
"""For each cell of text or bytes: codes and their values, with None for invalid text."""

_CONSTANTS: dict[str, object] = {"null": None, "array": [], "map": {}, "record": {}, "error": {}}


class AvroFormat:
    """Reads only the wanted fields. Of the others it checks no more than where they end."""

    def __init__(self, schema: Schema, fields: Fields) -> None:
        self._schema, self._fields = schema, fields
        try:
            parsed, named = _parse(schema, logical_types=True)
            self._compiler = Compiler(parsed, named, fields)
            self._plain, _ = _parse(schema, logical_types=False)
        except Exception as error:  # A schema can be wrong in as many ways as it has parts.
            raise ValueError(repr(error)) from None
        self._name = parsed.get("name", "") if isinstance(parsed, dict) else ""

    def read(self, bodies: ByteStrings, rejections: list[Rejection]) -> Iterator[Records]:
        texts, cells = terminated(bodies), self._compiler.cells
        scan = self._scan(texts)
        for message in np.flatnonzero(scan.counts <= 0).tolist():
            fault = self._schema.misfit() if scan.counts[message] else NO_RECORD
            rejections.append(fault.at(message))
        if not len(scan.records):
            return

        def having(*paths: str) -> NDArray[np.bool_]:
            positions = [cell.position for path in paths for cell in cells.get(path, ())]
            return np.asarray(scan.filled[positions].any(axis=0))

        kinds = np.full(len(scan.records), RecordKind.NO_KNOWN_FIELDS, np.uint8)
        kinds[having(*self._fields.row) | scan.filled[NULLS]] = RecordKind.OBJECT
        kinds[having(WHOLE)] = RecordKind.NOT_AN_OBJECT
        faults: Faults = {}
        strings = _strings(texts.buffer, scan, list(chain.from_iterable(cells.values())))
        columns = {path: self._column(scan, strings, each, faults) for path, each in cells.items()}
        messages, parts, shapes = scan.records.T.copy()

        def unread(shape: int) -> list[str]:
            row = np.argmax(shapes.view(np.uint64) == shape)
            return self._unread(texts[messages[row]] or b"", parts[row]) if shape else []

        records = Records(
            messages, parts, kinds, columns, faults, shapes.view(np.uint64), unread, self._name
        )
        convert_columns(records, self._compiler.composed)
        yield records

    def _unread(self, body: bytes, part: int) -> list[str]:
        try:
            value: Any = fastavro.schemaless_reader(
                io.BytesIO(body), self._plain, None, handle_unicode_errors="replace"
            )
        except Exception:  # It checks more than the kernel, and what is not read must not fail.
            return []
        record = value[part] if isinstance(value, list) else value
        return list(self._fields.unread(record)) if isinstance(record, dict) else []

    def _scan(self, texts: ByteStrings) -> Scan:
        rows, program = len(texts), self._compiler.program
        while True:
            shape = NULLS + 1 + sum(map(len, self._compiler.cells.values())), room_for(rows)
            out = Scan(
                cells=np.zeros(shape[::-1], np.int64),
                filled=np.zeros(shape, np.bool_),
                records=np.empty((shape[1], 3), np.int64),
                counts=np.empty(len(texts), np.int64),
                stack=np.empty(MAX_NESTING, np.int64),
            )
            rows = avro_scan.scan(texts.buffer, texts.starts, texts.lengths, program, out)
            if rows < shape[1]:
                return out._replace(
                    cells=out.cells[:rows],
                    filled=out.filled[:, :rows],
                    records=out.records[:rows],
                )

    def _column(self, scan: Scan, strings: _Strings, cells: list[Cell], faults: Faults) -> Column:
        """One column of all the types that a field has."""
        used = [cell for cell in cells if scan.filled[cell.position].any()]
        columns = [self._values(scan, strings, cell, faults) for cell in used]
        if len(columns) == 1:
            return columns[0]
        codes, values = np.zeros(len(scan.records), np.uint32), [None]
        for cell, column in zip(used, map(factorize, columns), strict=True):
            filled = scan.filled[cell.position]
            codes[filled] = column.codes[filled] + np.uint32(len(values))
            values += column.values
        return CodedColumn(codes, values)

    def _values(self, scan: Scan, strings: _Strings, cell: Cell, faults: Faults) -> Column:
        """One type's column, which is missing in the rows that hold another."""
        filled, kind = scan.filled[cell.position], cell.schema["type"]
        bits, invalid = scan.cells[:, cell.position].copy(), []
        column: Any = bits
        if kind in ("float", "double"):
            column = bits.view(float) if kind == "double" else bits.astype("u4").view("f4")
        elif kind not in ("int", "long"):
            column = CodedColumn(*strings.get(cell.position) or _coded(bits, cell.schema))
            values = column.values if kind != "null" else ()
            invalid = [code for code, value in enumerate(values) if value is None]
        column = only_where(filled, column)
        if invalid:
            spread_faults(column.codes, dict.fromkeys(invalid, self._schema.misfit()), faults)
        return cell.logical.convert(faults, column) if cell.logical else column


def _strings(buffer: Bytes, scan: Scan, cells: list[Cell]) -> _Strings:
    cells = [cell for cell in cells if cell.schema["type"] in ("string", "bytes", "fixed")]
    factorized = factorize_cells(buffer, scan.cells, [cell.position for cell in cells])
    strings: _Strings = {}
    for cell, (codes, distinct) in zip(cells, factorized, strict=True):
        each = strings_at(buffer, distinct)
        values = decoded(each) if cell.schema["type"] == "string" else list(each)
        strings[cell.position] = codes, values
    return strings


def _coded(bits: Any, schema: dict[str, Any]) -> tuple[Any, list[Any]]:
    """Codes and their values, with None for what is not valid."""
    kind = schema["type"]
    if kind == "boolean":
        return (bits != 0).view(np.uint8), [False, True]
    if kind == "enum":
        symbols = schema["symbols"]
        return np.minimum(bits.view(np.uint64), len(symbols)).astype(np.uint32), [*symbols, None]
    return np.zeros(len(bits), np.uint8), [_CONSTANTS[kind]]


def _parse(schema: Schema, *, logical_types: bool) -> tuple[Any, dict[str, Any]]:
    def kept(members: dict[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in members.items() if logical_types or key != "logicalType"}

    named: dict[str, Any] = {}
    for text in dict.fromkeys([*schema.references.values(), schema.text]):
        parsed = fastavro.parse_schema(json.loads(text, object_hook=kept), named)
    return parsed, named
