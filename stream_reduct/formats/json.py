"""The JSON format, with or without Kafka Connect's wrapper of `schema` and `payload`."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_reduct.core.grouping import groups
from stream_reduct.encoding.columns import CodedColumn
from stream_reduct.encoding.factorize import factorize_keys
from stream_reduct.encoding.values import Reason, Rejection, Unusable
from stream_reduct.formats.base import MAX_NESTING, NO_RECORD, Schema
from stream_reduct.formats.fields import Fields
from stream_reduct.formats.json_columns import JsonScanner
from stream_reduct.formats.json_scan import TOO_DEEP, Scan
from stream_reduct.formats.json_tokens import OPEN_ARRAY, first_keys
from stream_reduct.formats.logical import LogicalType, connect_type, convert_columns, with_parts
from stream_reduct.formats.messages import NULL, Bytes, ByteStrings, Integers
from stream_reduct.formats.records import Records
from stream_reduct.formats.spans import bounds, packed, strings_at, terminated

_WRAPPER = Fields(("schema", "payload"))
_SCHEMA_KEY, _PAYLOAD_KEY = (int.from_bytes(key, "little") for key in (b'"schema"', b'"payload'))
_ROW_KEY = re.compile(b'"(?:before|after)"')
_SCHEMAS_KEPT = 64


class _ConnectSchema(msgspec.Struct):
    type: str
    field: str = ""
    name: str | None = None
    parameters: dict[str, Any] | None = None
    fields: list[_ConnectSchema] | None = None


class _Layout(NamedTuple):
    """A Connect schema's name, and the logical types that it gives to the wanted fields."""

    name: str | None = None
    types: tuple[tuple[str, LogicalType], ...] = ()


class JsonFormat:
    """Reads objects, arrays of objects and JSON Lines. A JSON Schema is not checked."""

    def __init__(self, schema: Schema | None, fields: Fields) -> None:
        self._fields, self._wrapper = fields, JsonScanner(_WRAPPER)
        # A config may name its fields through the wrapper, which then stays on.
        through = [path.startswith(("schema.", "payload.")) for path in fields.row]
        self._unwraps = not (through and all(through))
        self._layout = lru_cache(_SCHEMAS_KEPT)(self._read_layout)
        self._scanner = lru_cache(_SCHEMAS_KEPT)(self._make_scanner)

    def read(self, bodies: ByteStrings, rejections: list[Rejection]) -> Iterator[Records]:
        texts, keys = terminated(bodies), np.empty(len(bodies), np.int64)
        first_keys(keys, texts.buffer, texts.starts)
        wrapped = ((keys == _SCHEMA_KEY) | (keys == _PAYLOAD_KEY)) & self._unwraps
        if wrapped.any():
            wrapped |= texts.lengths == NULL  # Tombstones then need no group of their own.
            yield from self._unwrapped(texts, np.flatnonzero(wrapped), rejections)
        if not wrapped.all():
            scanner = self._scanner(_Layout())
            scan = _scan(scanner, texts, np.flatnonzero(~wrapped), rejections)
            if len(scan.cells):
                yield scanner.records(texts.buffer, scan)

    def _unwrapped(
        self, texts: ByteStrings, messages: Integers, rejections: list[Rejection]
    ) -> Iterator[Records]:
        """The records of messages that begin as a wrapper does, schema by schema."""
        outer = _scan(self._wrapper, texts, messages, rejections)
        messages, parts = outer.records[:2]
        contents, layouts = self._contents(texts.buffer, outer)
        for code, rows in groups(layouts.codes):
            # Far apart between their schemas, the payloads would take longer to read than to copy.
            layout, copy = layouts.values[code], terminated(packed(contents.take(rows)))
            scanner = self._scanner(layout)
            records = scanner.records(copy.buffer, scanner.scan(copy))
            convert_columns(records, dict(layout.types))
            rows = rows[records.messages]
            yield replace(
                records, messages=messages[rows], parts=parts[rows], schema_name=layout.name
            )

    def _contents(self, buffer: Bytes, outer: Scan) -> tuple[ByteStrings, CodedColumn[_Layout]]:
        """Each wrapper's payload and layout. A record that is no wrapper is given whole."""
        schemas, payloads = (outer.cells[:, self._wrapper.columns[key]] for key in _WRAPPER.row)
        starts, lengths = outer.records[2:4].copy()
        codes, firsts = factorize_keys(schemas.astype(np.uint64))  # A repeat has one span.
        found = list(map(self._layout, strings_at(buffer, schemas[firsts])))
        layouts = list(dict.fromkeys([*filter(None, found), _Layout()]))
        chosen = np.array([layouts.index(each or _Layout()) for each in found], np.intp)[codes]

        first_bytes = buffer[bounds(payloads)[0]]
        wrapped = (outer.shapes == 0) & (payloads != 0) & (first_bytes != OPEN_ARRAY)
        unsure = wrapped & np.array([each is None for each in found], np.bool_)[codes]
        wrapped[unsure] = list(map(_is_change_event, strings_at(buffer, payloads[unsure])))
        chosen[~wrapped] = np.where(lengths[~wrapped] == NULL, 0, layouts.index(_Layout()))
        starts[wrapped], lengths[wrapped] = bounds(payloads[wrapped])
        lengths[wrapped & (first_bytes == ord("n"))] = NULL
        return ByteStrings(buffer, starts, lengths), CodedColumn(chosen, layouts)

    def _read_layout(self, text: bytes | None) -> _Layout | None:
        """None unless the text is a Connect schema, or null."""
        try:
            schema = msgspec.json.decode(text or b"", type=_ConnectSchema | None)
            if schema is None:
                return _Layout()
            types = tuple(self._types(schema, "")) if self._fields.connect_types else ()
            return _Layout(schema.name or "", types)
        except msgspec.DecodeError, ValueError:
            return None

    def _types(self, schema: _ConnectSchema, prefix: str) -> Iterator[tuple[str, LogicalType]]:
        for each in schema.fields or ():
            path, kind = prefix + each.field, connect_type(each.name, each.parameters or {})
            if kind and path in self._fields.paths:
                yield path, kind
            elif path in self._fields.parents:
                yield from self._types(each, f"{path}.")

    def _make_scanner(self, layout: _Layout) -> JsonScanner:
        return JsonScanner(with_parts(self._fields, dict(layout.types)))


def _is_change_event(payload: bytes | None) -> bool:
    """Such a payload is unwrapped even where its schema has been cut out."""
    return payload is not None and b'"op"' in payload and bool(_ROW_KEY.search(payload))


def plain_values(bodies: ByteStrings, rejections: list[Rejection]) -> Iterator[tuple[int, Any]]:
    """Each record as Python objects, with its message's index. Wrappers stay on."""
    texts = terminated(bodies)
    scan = _scan(JsonScanner(Fields(())), texts, np.arange(len(texts)), rejections)
    messages, _, starts, lengths, _ = scan.records
    records = ByteStrings(texts.buffer, starts, lengths)
    for message, text in zip(messages.tolist(), records, strict=True):
        try:
            yield message, json.loads(text or b"null")
        except ValueError as error:
            rejections.append(Rejection(message, Reason.NOT_JSON, str(error)))


def _scan(
    scanner: JsonScanner, texts: ByteStrings, messages: Integers, rejections: list[Rejection]
) -> Scan:
    """Scan some of the messages, and reject those that hold no record."""
    scan = scanner.scan(texts.take(messages))
    scan.records[0] = messages[scan.records[0]]
    for position in np.flatnonzero(scan.counts <= 0).tolist():
        message = int(messages[position])
        rejections.append(_fault(texts[message] or b"", scan.counts[position]).at(message))
    return scan


def _fault(text: bytes, count: int) -> Unusable:
    if count == 0:
        return NO_RECORD
    if count == TOO_DEEP:
        return Unusable(Reason.TOO_DEEP, f"the message is nested over {MAX_NESTING} levels deep")
    detail = "JSON is malformed"
    if text.startswith(b"\0"):
        detail = "not JSON; if it is Avro or Protobuf, set kafka.schema_registry"
    else:
        try:
            msgspec.json.Decoder(msgspec.Raw).decode_lines(text)
        except msgspec.DecodeError as error:
            detail = str(error)
    return Unusable(Reason.NOT_JSON, detail)
