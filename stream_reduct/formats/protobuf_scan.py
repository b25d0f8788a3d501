"""Kernels that find the fields of Protobuf messages, as the library itself has written them.

Such messages are valid, and hold a field at most once unless it is repeated.
"""

import numpy as np

from stream_reduct.core.kernel import bare_inlined, kernel
from stream_reduct.formats.intrinsics import Pointer, pointer
from stream_reduct.formats.messages import Bytes, Integers, Mask
from stream_reduct.formats.spans import Spans, bounds, head, span_of
from stream_reduct.formats.varints import unsigned_varint, varint

_VARINT, _FIXED_64, WITH_LENGTH, _GROUP, _GROUP_END, _FIXED_32 = range(6)  # The wire types.


@kernel
def type_indexes(buffer: Bytes, starts: Integers, lengths: Integers) -> Spans:
    """The varints that name each message's type: a count, and as many indexes. 0 if cut off."""
    spans = np.zeros(len(starts), np.int64)
    for row, start in enumerate(starts):
        end = start + lengths[row]
        count, at = varint(pointer(buffer), start, end)
        while count > 0 and at <= end:
            count, at = count - 1, varint(pointer(buffer), at, end)[1]
        if count == 0 and at <= end:
            spans[row] = span_of(start, at - start)
    return spans


@kernel
def single_fields(buffer: Bytes, messages: Spans, numbers: Integers) -> tuple[Spans, Mask]:
    """For each message and each of the ascending field numbers: the value, and whether it is there.

    A value is a number's bits, or the span of a text or a message.
    """
    cells = np.zeros((len(messages), len(numbers)), np.int64)
    filled = np.zeros((len(numbers), len(messages)), np.bool_)
    for row, message in enumerate(messages):
        at, length = bounds(message)
        end, column = at + length, 0
        while at < end and len(numbers):
            number, value, at = _field(pointer(buffer), at, end)
            column *= numbers[column] <= number  # Fields mostly come in the order of their numbers.
            while numbers[column] < number and column + 1 < len(numbers):
                column += 1
            if numbers[column] == number:
                cells[row, column], filled[column, row] = value, True
    return cells, filled


@kernel
def repeated_field(buffer: Bytes, messages: Spans, wanted: int) -> tuple[Integers, Spans]:
    """For each item of a field that holds messages: its own message's row, and its span."""
    rows, items = [], []
    for row, message in enumerate(messages):
        at, length = bounds(message)
        end = at + length
        while at < end:
            number, value, at = _field(pointer(buffer), at, end)
            if number == wanted:
                rows.append(row)
                items.append(value)
    return np.array(rows), np.array(items)


@bare_inlined
def _field(text: Pointer, at: int, end: int) -> tuple[int, int, int]:
    """A field's number, its value, and the position after it."""
    tag, value, at = _token(text, at, end)
    if tag & 7 == _GROUP:
        start, depth = at, 1
        while depth:
            value = span_of(start, at - start)
            inner, _, at = _token(text, at, end)
            depth += int(inner & 7 == _GROUP) - int(inner & 7 == _GROUP_END)
    return tag >> 3, value, at


@bare_inlined
def _token(text: Pointer, at: int, end: int) -> tuple[int, int, int]:
    """A tag, the value that follows it, and the position after that."""
    tag, at = unsigned_varint(text, at, end)
    wire_type = tag & 7
    if (wire_type == _VARINT) | (wire_type == WITH_LENGTH):
        value, at = unsigned_varint(text, at, end)
        return (tag, value, at) if wire_type == _VARINT else (tag, span_of(at, value), at + value)
    size = 8 * (wire_type == _FIXED_64) + 4 * (wire_type == _FIXED_32)
    return tag, head(text, at, size), at + size
