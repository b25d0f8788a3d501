"""Machine instructions for kernels that read bytes. They check no bounds."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

type Pointer = Any
"""An array's address. Unlike an array, it is indexed with no test for a negative index."""

VECTOR = 32
"""How many bytes are compared at once. A buffer needs as many spare ones at its end."""

_intrinsic: Callable[[Any], Any] = extending.intrinsic
_BYTES = ir.VectorType(ir.IntType(8), VECTOR)
_WORD = ir.IntType(64)


@_intrinsic
def pointer(_typing: Any, array: Any) -> Any:
    """The address of a contiguous array."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@_intrinsic
def word_at(_typing: Any, text: Any, at: Any) -> Any:
    """The eight bytes from `at` on, the first in the lowest bits."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _load(builder, values[0], values[1], _WORD)

    return types.int64(text, types.int64), emit


@_intrinsic
def in_range(_typing: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    """One bit for each of the `VECTOR` bytes from `at` on: whether it lies in `low` to `high`."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        above = builder.sub(
            _load(builder, values[0], values[1], _BYTES), _repeated(builder, values[2])
        )
        width = _repeated(builder, builder.sub(values[3], values[2]))
        return _as_bits(builder, builder.icmp_unsigned("<=", above, width))

    return types.int64(text, types.int64, types.uint8, types.uint8), emit


@_intrinsic
def differing(_typing: Any, text: Any, at: Any, other: Any, start: Any) -> Any:
    """One bit for each of `VECTOR` bytes: whether it differs between the two places."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        one, another = (_load(builder, values[n], values[n + 1], _BYTES) for n in (0, 2))
        return _as_bits(builder, builder.icmp_unsigned("!=", one, another))

    return types.int64(text, types.int64, other, types.int64), emit


@_intrinsic
def trailing_zeros(_typing: Any, bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@_intrinsic
def copy_bytes(_typing: Any, target: Any, to: Any, source: Any, start: Any, length: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        addresses = builder.gep(values[0], [values[1]]), builder.gep(values[2], [values[3]])
        cgutils.raw_memcpy(builder, *addresses, values[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), emit


@_intrinsic
def multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return types.float64(types.float64, types.float64, types.float64), emit


def _load(builder: Any, text: Any, at: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(text, [at]), kind.as_pointer()), align=1)


def _as_bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(VECTOR)), _WORD)


def _repeated(builder: Any, byte: Any) -> Any:
    first = builder.insert_element(_BYTES(None), byte, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), VECTOR)(None))
