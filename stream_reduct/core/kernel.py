"""How hot loops are compiled, and the array types that they pass around."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.int32]
"""Positions of distinct rows in `Rows`."""
Indexes = NDArray[np.uint32]
"""Unsigned, which spares a kernel the test for a negative index at every use."""
Counts = NDArray[np.int32]
Codes = NDArray[np.uint32]
Words = NDArray[np.uint64]
Numbers = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that heartbeats go on.

    Numba's cache watches only the kernel's own file: after editing a kernel that another file's
    kernel calls, touch that file too.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A small step that kernels share."""
    return cast(Function, numba.njit(inline="always")(function))


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A longer copy. Its zeros take no memory until they are written."""
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
