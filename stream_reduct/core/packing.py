"""MessagePack with NumPy arrays: the stored form of blocks and snapshots."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

_ARRAY = 1


class _StoredArray(msgspec.Struct, array_like=True):
    dtype: str
    stored: str
    shape: tuple[int, ...]
    content: memoryview
    base: int = 0


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def pack_onto(start: bytearray, value: object) -> None:
    """Append the packed value, which spares a large one a copy."""
    msgspec.msgpack.Encoder(enc_hook=_pack_array).encode_into(value, start, -1)


def unpack(data: bytes) -> Any:
    return msgspec.msgpack.decode(data, ext_hook=_unpack_array)


def _pack_array(array: NDArray[Any]) -> msgspec.msgpack.Ext:
    # Codes, counts and times mostly lie close together, so they are stored as their distance from
    # a base, in the narrowest type that fits.
    dtype, stored, base = array.dtype, array.dtype, 0
    if dtype.kind in "iu" and array.size:
        base = int(array.min()) if dtype.kind == "i" else 0
        stored = np.min_scalar_type(int(array.max()) - base)
        array = array - base if base else array
    content = np.ascontiguousarray(array, stored).reshape(-1).view(np.uint8).data
    fields = _StoredArray(dtype.str, stored.str, array.shape, content, base)
    return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(fields))


def _unpack_array(_code: int, data: memoryview) -> NDArray[Any]:
    fields = msgspec.msgpack.decode(data, type=_StoredArray)
    array = np.frombuffer(fields.content, fields.stored).reshape(fields.shape).astype(fields.dtype)
    if fields.base:
        array += fields.base
    return array
