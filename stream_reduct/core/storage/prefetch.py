"""Asking the processor for memory before a kernel needs it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PREFETCH_DISTANCE = 16
"""How many steps ahead a loop asks for its memory."""


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Ask for a cache line early, which hides most of what a large table's misses cost."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        number = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        prefetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(prefetch, [address, number(0), number(3), number(1)])

    return types.void(array, position), build
