"""The kernel that turns JSON's numbers into floats, rounded exactly as Python rounds them."""

import math

import numpy as np

from stream_reduct.core.kernel import Numbers, bare_inlined, bare_kernel
from stream_reduct.core.storage.prefetch import PREFETCH_DISTANCE, prefetch
from stream_reduct.formats.intrinsics import (
    Pointer,
    in_range,
    multiply_add,
    pointer,
    trailing_zeros,
    word_at,
)
from stream_reduct.formats.json_tokens import MINUS, NAN_WORD, NINE, NULL_WORD, PLUS, POINT, ZERO
from stream_reduct.formats.messages import Bytes, Integers
from stream_reduct.formats.spans import Spans, bounds, head

_POWERS = np.array([float(10**power) for power in range(23)])  # All that a float holds exactly.
_MAX_DIGITS = 18  # So many fit in 63 bits.
_TENS = 10 ** np.arange(_MAX_DIGITS + 1)


@bare_kernel
def read_numbers(numbers: Numbers, buffer: Bytes, cells: Spans, columns: Integers) -> None:
    """Fill in the numbers of valid tokens, with NaN for an empty one, `null` and `NaN`.

    Any other token, and any number that it cannot round with certainty, gets infinity.
    """
    text = pointer(buffer)
    for row in range(len(cells)):
        ahead = pointer(cells[min(row + PREFETCH_DISTANCE, len(cells) - 1)])
        for each in range(len(columns)):
            prefetch(buffer, bounds(ahead[columns[each]])[0])
            at, length = bounds(pointer(cells[row])[columns[each]])
            negative = text[at] == MINUS
            if (length > 0) & (ZERO <= text[at + negative] <= NINE):
                size = _size(text, at + negative, at + length)
                numbers[each, row] = -size if negative else size
            elif (length == 0) | (head(text, at, 4) == NULL_WORD) | (head(text, at, 3) == NAN_WORD):
                numbers[each, row] = math.nan
            else:
                numbers[each, row] = math.inf


@bare_inlined
def _size(text: Pointer, at: int, end: int) -> float:
    """A number without its sign."""
    others = ~in_range(text, at, ZERO, NINE)
    whole = trailing_zeros(others)
    has_point = text[at + whole] == POINT
    places = trailing_zeros(others >> whole + 1) * has_point
    after = at + whole + has_point + places
    if (whole + places <= 8) & (after == end):  # Without the point, the digits fit in a word.
        word = head(text, at, whole) | word_at(text, at + 1) ^ head(text, at + 1, whole)
        return float(_eight_digits(word, whole + places) / pointer(_POWERS)[places])
    if whole + places - (text[at] == ZERO) > _MAX_DIGITS:
        return math.inf
    digits = _integer(text, at, whole) * _TENS[places] + _integer(text, after - places, places)
    if after < end:
        sign = (text[after + 1] == MINUS) | (text[after + 1] == PLUS)
        count = end - after - 1 - sign
        exponent = _integer(text, end - count, count) if count <= _MAX_DIGITS else len(_POWERS) * 2
        places += exponent if text[after + 1] == MINUS else -exponent
    return _quotient(digits, _POWERS[places]) if 0 <= places < len(_POWERS) else math.inf


@bare_inlined
def _integer(text: Pointer, at: int, count: int) -> int:
    """The number that `count` digits spell."""
    number = 0
    while True:
        taken = min(count, 8)
        number = number * _TENS[taken] + _eight_digits(word_at(text, at), taken)
        if count <= 8:
            return int(number)
        at, count = at + 8, count - 8


@bare_inlined
def _eight_digits(word: int, count: int) -> int:
    """The number in a word's first `count` bytes, with no branch on their values."""
    shift = 32 - 4 * count  # Shifting by all 64 bits at once is undefined.
    word = (word & 0x0F0F0F0F0F0F0F0F) << shift << shift
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return (word * 10_000 + (word >> 32)) & 0xFFFFFFFF


@bare_inlined
def _quotient(digits: int, power: float) -> float:
    """`digits / power`, correctly rounded, or infinity if it lies too near a tie to be sure."""
    rounded = float(digits)
    quotient = rounded / power
    if digits < 1 << 53:
        return quotient
    correction = (multiply_add(-quotient, power, rounded) + (digits - int(rounded))) / power
    low, high = quotient + correction * (1 - 1e-9), quotient + correction * (1 + 1e-9)
    return low if low == high else math.inf
