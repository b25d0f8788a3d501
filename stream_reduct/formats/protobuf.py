"""The Protobuf format.

The library parses a whole fetch in one call, as the items of one message, and writes that again.
So it checks the messages and resolves their repeats, and kernels then only pick values out.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError

from stream_reduct.core.grouping import groups
from stream_reduct.encoding.values import Rejection
from stream_reduct.formats.base import Schema
from stream_reduct.formats.fields import Fields
from stream_reduct.formats.intrinsics import VECTOR
from stream_reduct.formats.messages import Bytes, ByteStrings, Integers
from stream_reduct.formats.protobuf_columns import ProtobufColumns
from stream_reduct.formats.protobuf_scan import WITH_LENGTH, repeated_field, type_indexes
from stream_reduct.formats.protobuf_schema import ITEMS, file_descriptor, list_class, message_type
from stream_reduct.formats.records import RecordKind, Records
from stream_reduct.formats.spans import (
    bounds,
    factorize_cells,
    packed,
    span_of,
    strings_at,
    terminated,
)
from stream_reduct.formats.varints import varint

_LENGTH_BYTES = 5


class ProtobufFormat:
    """Reads messages that begin with the indexes of their type in the schema."""

    def __init__(self, schema: Schema, fields: Fields) -> None:
        self._schema, self._fields, self._file = schema, fields, file_descriptor(schema)
        self._type = lru_cache(self._find_type)

    def read(self, bodies: ByteStrings, rejections: list[Rejection]) -> Iterator[Records]:
        texts = terminated(bodies)
        indexes = type_indexes(texts.buffer, texts.starts, texts.lengths)
        [(codes, distinct)] = factorize_cells(texts.buffer, indexes[:, None].copy(), [0])
        accepted = np.zeros(len(texts), np.bool_)
        for code, rows in groups(codes):
            if kind := self._type(strings_at(texts.buffer, distinct[code : code + 1])[0]):
                contents = texts.take(rows).without_first(bounds(distinct[code])[1])
                buffer, valid = _rewritten(list_class(kind), contents)
                accepted[rows[valid]] = True
                yield self._records(kind, buffer, rows[valid])
        rejections += map(self._schema.misfit().at, np.flatnonzero(~accepted).tolist())

    def _find_type(self, varints: bytes) -> Descriptor | None:
        numbers, at = [], 0
        while at < len(varints):
            number, at = varint(varints, at, len(varints))
            numbers.append(number)
        # A count of 0 is short for the schema's first type.
        return message_type(self._file, numbers[1:] or [0]) if numbers else None

    def _records(self, kind: Descriptor, buffer: Bytes, messages: Integers) -> Records:
        _, spans = repeated_field(buffer, np.array([span_of(0, len(buffer) - VECTOR)]), ITEMS)
        found, count = ProtobufColumns(self._fields, buffer), len(messages)
        found.add_fields(kind, spans, np.ones(count, np.bool_), "")
        is_foreign = found.columns.keys().isdisjoint(self._fields.row)
        return Records(
            messages=messages,
            parts=np.zeros(count, np.int64),
            kinds=np.full(
                count, RecordKind.NO_KNOWN_FIELDS if is_foreign else RecordKind.OBJECT, np.uint8
            ),
            columns=found.columns,
            faults=found.faults,
            shapes=np.full(count, bool(found.unread), np.uint64),
            unread=lambda _: found.unread,
            schema_name=kind.full_name,
        )


def _rewritten(list_type: Any, contents: ByteStrings) -> tuple[Bytes, Integers]:
    """The valid messages as the library writes a list of them, and their positions."""
    items = packed(contents, gap=1 + _LENGTH_BYTES)
    starts = items.starts - 1 - _LENGTH_BYTES
    items.buffer[starts] = ITEMS << 3 | WITH_LENGTH
    for byte in range(_LENGTH_BYTES):  # A varint may be longer than it needs to be.
        more = 0x80 * (byte < _LENGTH_BYTES - 1)
        items.buffer[starts + 1 + byte] = items.lengths >> 7 * byte & 0x7F | more
    data, ends, valid = items.buffer.data, items.starts + items.lengths, np.ones(len(items), bool)

    def rewrite(first: int, last: int) -> bytes:
        try:
            parsed = list_type.FromString(data[starts[first] : ends[last]])
        except DecodeError:
            if first == last:
                valid[first] = False
                return b""
            middle = (first + last) // 2
            return rewrite(first, middle) + rewrite(middle + 1, last)
        parsed.DiscardUnknownFields()
        return bytes(parsed.SerializePartialToString())

    written = rewrite(0, len(items) - 1) + bytes(VECTOR)
    return np.frombuffer(written, np.uint8), np.flatnonzero(valid)
