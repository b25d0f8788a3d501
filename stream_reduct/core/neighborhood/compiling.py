"""How the scan and its steps are compiled."""

from typing import cast

import numba
from numba.extending import register_jitable

from stream_reduct.core.kernel import Function

# Without Numba's runtime nothing can be allocated, and threads share no reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def bare_kernel(function: Function) -> Function:
    """Like `kernel`, for code that allocates nothing."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def part(function: Function) -> Function:
    """A step that LLVM inlines into kernels. Outside one it stays a Python function."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
