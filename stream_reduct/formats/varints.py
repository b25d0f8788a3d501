"""Whole numbers of variable length, as Kafka, Avro and Protobuf write them."""

from typing import Any

from stream_reduct.core.kernel import bare_inlined
from stream_reduct.formats.intrinsics import Pointer


@bare_inlined
def unsigned_varint(text: Pointer, at: int, end: int) -> tuple[int, int]:
    """A number's 64 bits and the position after it, which lies past `end` if it is malformed."""
    bits = shift = 0
    while (at < end) & (shift < 64):
        bits |= (text[at] & 0x7F) << shift
        if text[at] < 0x80:
            return bits, at + 1
        at, shift = at + 1, shift + 7
    return 0, end + 1


@bare_inlined
def varint(text: Pointer, at: int, end: int) -> tuple[int, int]:
    """The same for a number with a sign."""
    bits, at = unsigned_varint(text, at, end)
    return from_zigzag(bits), at


@bare_inlined
def from_zigzag(bits: Any) -> Any:
    """The number, or the array of them, whose sign is in the lowest bit."""
    return (bits >> 1 & (1 << 63) - 1) ^ -(bits & 1)
