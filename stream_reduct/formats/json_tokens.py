"""Kernel steps for JSON's tokens. Each `past_` step checks one and gives the position after it.

A message ends with a zero byte, which JSON never holds, so every loop stops there.
"""

import numpy as np

from stream_reduct.core.kernel import bare_inlined, bare_kernel, kernel
from stream_reduct.core.storage.prefetch import PREFETCH_DISTANCE, prefetch
from stream_reduct.formats.intrinsics import (
    VECTOR,
    Pointer,
    copy_bytes,
    in_range,
    pointer,
    trailing_zeros,
    word_at,
)
from stream_reduct.formats.messages import Bytes, Integers
from stream_reduct.formats.spans import Spans, bounds, head

MALFORMED = -1
"""In place of a position."""

QUOTE, _BACKSLASH, PLUS, MINUS, POINT, ZERO, NINE, _E, _U = b'"\\+-.09eu'
OPEN_OBJECT, OPEN_ARRAY, CLOSE_OBJECT, CLOSE_ARRAY, COLON, COMMA = b"{[}]:,"
TO_CLOSER = CLOSE_OBJECT - OPEN_OBJECT  # The same for arrays.
_SPACE = ord(" ")
_IS_SPACE = np.isin(np.arange(256), list(b" \t\n\r"))
_LOWER_CASE = 0x20
_TRUE, _FALSE, NULL_WORD, NAN_WORD, _INFINITY = (
    int.from_bytes(word, "little") for word in (b"true", b"false", b"null", b"NaN", b"Infinity")
)
_ESCAPED = np.zeros(256, np.int64)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX = np.full(256, -1)
_HEX[list(b"0123456789abcdef")] = _HEX[list(b"0123456789ABCDEF")] = range(16)


@bare_inlined
def past_space(text: Pointer, at: int) -> int:
    while text[at] <= _SPACE and _IS_SPACE[text[at]]:  # The first test is quicker.
        at += 1
    return at


@bare_inlined
def past_plain(text: Pointer, at: int) -> int:
    """The position of the next quote, backslash or control character."""
    while True:
        stops = in_range(text, at, QUOTE, QUOTE) | in_range(text, at, _BACKSLASH, _BACKSLASH)
        stops |= in_range(text, at, 0, _SPACE - 1)
        if stops:
            return int(at + trailing_zeros(stops))
        at += VECTOR


@bare_inlined
def past_string(text: Pointer, at: int) -> int:
    at = past_plain(text, at + 1)
    while text[at] == _BACKSLASH:
        if text[at + 1] == _U and _code_unit(text, at) >= 0:
            at = past_plain(text, at + 6)
        elif _ESCAPED[text[at + 1]]:
            at = past_plain(text, at + 2)
        else:
            return MALFORMED
    return at + 1 if text[at] == QUOTE else MALFORMED


@bare_inlined
def past_word(text: Pointer, at: int) -> int:
    """A number, `true`, `false`, `null`, or the `NaN` and `Infinity` that Python writes."""
    short = head(text, at, 4)
    is_false = head(text, at, 5) == _FALSE
    if (short == _TRUE) | (short == NULL_WORD) | is_false:
        return at + 4 + is_false
    start = at + (text[at] == MINUS)
    others = ~in_range(text, at, ZERO, NINE)
    end = _past_digits(text, start, others, at)
    if end == MALFORMED:
        if head(text, start, 8) == _INFINITY:
            return int(start + 8)
        return at + 3 if head(text, at, 3) == NAN_WORD else MALFORMED
    if (text[start] == ZERO) & (end > start + 1):  # No digit may follow a leading zero.
        return int(start + 1)
    if text[end] == POINT:
        end = _past_digits(text, end + 1, others, at)
    if end != MALFORMED and text[end] | _LOWER_CASE == _E:
        sign = (text[end + 1] == MINUS) | (text[end + 1] == PLUS)
        end = _past_digits(text, end + 1 + sign, others, at)
    return end


@bare_inlined
def _past_digits(text: Pointer, start: int, others: int, first: int) -> int:
    """`others` has a bit for each of the `VECTOR` bytes from `first` on that is no digit."""
    at = start + trailing_zeros(others >> min(start - first, VECTOR))
    if at - first >= VECTOR:
        while ZERO <= text[at] <= NINE:
            at += 1
    return int(at) if at > start else MALFORMED


@bare_inlined
def _code_unit(text: Pointer, at: int) -> int:
    """The number in an escape such as `\\u00e9`. It is negative unless there are four digits."""
    unit = 0
    for digit in range(at + 2, at + 6):
        unit = unit << 4 | _HEX[text[digit]]
    return unit


@bare_kernel
def unescape(text: Pointer, at: int, end: int, target: Pointer) -> int:
    """Write the inside of a valid string as UTF-8. Returns its length."""
    length = 0
    while at < end:
        point, more = text[at], 0
        if point != _BACKSLASH:
            at += 1
        elif text[at + 1] != _U:
            point, at = _ESCAPED[text[at + 1]], at + 2
        else:
            point, at = _code_unit(text, at), at + 6
            escape_follows = (text[at] == _BACKSLASH) & (text[at + 1] == _U)
            low = _code_unit(text, at) - 0xDC00 if escape_follows else -1
            if (point >> 10 == 0xD800 >> 10) & (low >> 10 == 0):  # A surrogate pair.
                point, at = 0x10000 + (point - 0xD800 << 10) + low, at + 6
            more = int(point > 0x7F) + int(point > 0x7FF) + int(point > 0xFFFF)
        target[length] = 0xFF80 >> more | point >> 6 * more if more else point
        for byte in range(1, more + 1):
            target[length + byte] = 0x80 | point >> 6 * (more - byte) & 0x3F
        length += more + 1
    return length


@bare_kernel
def first_keys(keys: Integers, buffer: Bytes, starts: Integers) -> None:
    """Fill in eight bytes from where each message's first key would have its opening quote."""
    text = pointer(buffer)
    for message in range(len(starts)):
        prefetch(buffer, starts[min(message + PREFETCH_DISTANCE, len(starts) - 1)])
        at = past_space(text, starts[message])
        at = past_space(text, at + (text[at] == OPEN_ARRAY))
        keys[message] = word_at(text, past_space(text, at + 1)) if text[at] == OPEN_OBJECT else 0


@kernel
def as_array(buffer: Bytes, spans: Spans) -> Bytes:
    """Tokens as a JSON array, with `null` for an empty one, and with containers emptied."""
    size = 2
    for row in range(len(spans)):
        size += bounds(spans[row])[1] + 5
    array = np.empty(size, np.uint8)
    text, target, filled = pointer(buffer), pointer(array), 1
    for row in range(len(spans)):
        at, length = bounds(spans[row])
        if not length:
            length = 4
            for byte in range(length):
                target[filled + byte] = NULL_WORD >> 8 * byte
        elif (text[at] == OPEN_OBJECT) | (text[at] == OPEN_ARRAY):
            target[filled], target[filled + 1], length = text[at], text[at] + TO_CLOSER, 2
        else:
            copy_bytes(target, filled, text, at, length)
        target[filled + length] = COMMA
        filled += length + 1
    filled = max(filled, 2)
    target[0], target[filled - 1] = OPEN_ARRAY, CLOSE_ARRAY
    return array[:filled]
