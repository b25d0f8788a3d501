"""The wanted fields of Protobuf messages, as columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field

from stream_reduct.encoding.columns import CodedColumn, Column, Faults, objects_of
from stream_reduct.encoding.factorize import factorize
from stream_reduct.formats.fields import Fields
from stream_reduct.formats.logical import Ticks, VariableDecimal
from stream_reduct.formats.messages import Bytes, Integers, Mask
from stream_reduct.formats.protobuf_scan import repeated_field, single_fields
from stream_reduct.formats.records import only_where
from stream_reduct.formats.spans import Spans, decoded, factorize_cells, strings_at
from stream_reduct.formats.varints import from_zigzag

_TIMES = {
    "google.protobuf.Timestamp": Ticks(1, pl.Datetime("us", "UTC")),
    "google.protobuf.Duration": Ticks(1, pl.Duration("us")),
}
_WRAPPERS = "google/protobuf/wrappers.proto"
_DECIMAL = "confluent.type.Decimal"
_AS_TEXT = {
    "google.type.Date": "{:04}-{:02}-{:02}".format,
    "google.type.TimeOfDay": "{:02}:{:02}:{:02}".format,
    "google.type.Decimal": "{}".format,
}
_INTEGERS = {
    Field.CPPTYPE_INT32: np.int32,
    Field.CPPTYPE_UINT32: np.uint32,
    Field.CPPTYPE_INT64: np.int64,
    Field.CPPTYPE_UINT64: np.uint64,
    Field.CPPTYPE_ENUM: np.int32,
}


class _Values(NamedTuple):
    """One field in each row: a number's bits or a span, which is 0 where it was not written."""

    field: Field
    bits: Integers
    present: Mask


class ProtobufColumns:
    """Collects the columns of messages that the library has written into a buffer."""

    def __init__(self, fields: Fields, buffer: Bytes) -> None:
        self._fields, self._buffer = fields, buffer
        self.columns: dict[str, Column] = {}
        self.faults: Faults = {}
        self.unread: list[str] = []

    def add_fields(self, kind: Descriptor, messages: Spans, present: Mask, prefix: str) -> None:
        paths = self._fields.paths | self._fields.parents
        wanted = [field for field in kind.fields if prefix + field.name in paths]
        found = dict(zip(wanted, self._values(wanted, messages, present), strict=True))
        for field in kind.fields:
            path = prefix + field.name
            if field not in found:
                self.unread.append(path)
                continue
            self._add(found[field], path)
            if path in self._fields.parents and _is_map(field):
                self._add_entries(field, messages, f"{path}.")

    def _values(self, fields: Sequence[Field], messages: Spans, present: Mask) -> Iterator[_Values]:
        numbers = sorted(field.number for field in fields)
        spans = np.ascontiguousarray(messages)
        cells, filled = single_fields(self._buffer, spans, np.array(numbers, np.int64))
        by_field = cells.T.copy()
        for field in fields:
            at = numbers.index(field.number)
            yield _Values(field, by_field[at], filled[at] if field.has_presence else present)

    def _add(self, values: _Values, path: str) -> None:
        field = values.field
        if path in self._fields.paths:
            column = self._column(values)
            earlier = self.columns.setdefault(path, column)
            if earlier is not column and values.present.any():  # A map's key with dots in it wins.
                rows = zip(values.present, objects_of(column), objects_of(earlier), strict=True)
                self.columns[path] = [new if present else old for present, new, old in rows]
        if path in self._fields.parents and field.message_type and not field.is_repeated:
            self.add_fields(field.message_type, values.bits, values.present, f"{path}.")

    def _add_entries(self, field: Field, messages: Spans, prefix: str) -> None:
        rows, entries = repeated_field(self._buffer, np.ascontiguousarray(messages), field.number)
        every = np.ones(len(entries), np.bool_)
        keys, values = self._values(field.message_type.fields, entries, every)
        coded = factorize(self._column(keys._replace(present=every)))
        names = {str(key): code for code, key in enumerate(coded.values)}
        wanted = self._fields.keys_under(prefix)
        for key in wanted:
            has_key = coded.codes == names.get(key, -1)
            bits, present = np.zeros(len(messages), np.int64), np.zeros(len(messages), np.bool_)
            bits[rows[has_key]], present[rows[has_key]] = values.bits[has_key], True
            self._add(_Values(values.field, bits, present), prefix + key)
        used = {str(coded.values[code]) for code in np.unique(coded.codes).tolist()}
        self.unread += [prefix + key for key in sorted(used.difference(wanted))]

    def _column(self, values: _Values) -> Column:
        field, bits, present = values
        if field.is_repeated:
            return CodedColumn(present.view(np.uint8), [None, {} if _is_map(field) else []])
        if field.message_type is not None:
            return self._column_of_messages(field.message_type, bits, present)
        return only_where(present, self._scalars(field, bits))

    def _scalars(self, field: Field, bits: Integers) -> Column:
        if field.type == Field.TYPE_DOUBLE:
            return bits.view(np.float64)
        if field.type == Field.TYPE_FLOAT:
            return bits.astype(np.uint32).view(np.float32)
        if field.type == Field.TYPE_BOOL:
            return CodedColumn(bits.astype(np.uint8), [False, True])
        if field.cpp_type == Field.CPPTYPE_STRING:
            [(codes, distinct)] = factorize_cells(self._buffer, bits.reshape(-1, 1), [0])
            strings = strings_at(self._buffer, distinct)
            if field.type == Field.TYPE_BYTES:
                return CodedColumn(codes, list(strings))
            texts = enumerate(decoded(strings))  # Only proto2 lets a text be other than UTF-8.
            return CodedColumn(codes, [strings[n] if text is None else text for n, text in texts])
        bits = from_zigzag(bits) if field.type in (Field.TYPE_SINT32, Field.TYPE_SINT64) else bits
        numbers = bits.astype(_INTEGERS[field.cpp_type], copy=False)
        if field.enum_type is None:
            return numbers
        coded = factorize(numbers)
        names = {each.number: each.name for each in reversed(field.enum_type.values)}
        return CodedColumn(coded.codes, [names.get(each, each) for each in coded.values])

    def _column_of_messages(self, kind: Descriptor, messages: Spans, present: Mask) -> Column:
        """Some well-known types stand for one value."""
        parts = self._values(kind.fields, messages, present)
        if kind.file.name == _WRAPPERS:
            return self._column(next(parts))
        if kind.full_name in _TIMES:
            seconds, nanos = (each.bits for each in parts)
            microseconds = only_where(present, seconds * 1e6 + nanos // 1000)
            return _TIMES[kind.full_name].convert(self.faults, microseconds)
        if kind.full_name == _DECIMAL:
            named = {each.field.name: self._column(each) for each in parts}
            return VariableDecimal().convert(self.faults, named["value"], named["scale"])
        if kind.full_name in _AS_TEXT:
            columns = (objects_of(self._column(each)) for each in parts)
            rows, write = zip(*columns, strict=True), _AS_TEXT[kind.full_name]
            return [None if None in row else write(*row) for row in rows]
        return CodedColumn(present.view(np.uint8), [None, {}])


def _is_map(field: Field) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry
