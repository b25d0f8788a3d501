"""How hot loops (*kernels*) are compiled by Numba, and the array types that they pass around."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from zlib import crc32

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numpy.typing import NDArray

Slots = NDArray[np.int32]
"""Positions of distinct rows in `Rows`."""
Indexes = NDArray[np.uint32]
"""Unsigned, which spares a kernel the test for a negative index at every use."""
Counts = NDArray[np.int32]
Codes = NDArray[np.uint32]
Words = NDArray[np.uint64]
Numbers = NDArray[np.float64]


_checksums: dict[str, int] = {}


def kernel[Function: Callable[..., Any]](
    function: Function, *, allocates: bool = True, reorders: bool = False
) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that heartbeats go on."""
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    compiled = numba.njit(nogil=True, fastmath=reorders and {"reassoc"}, **options)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def bare_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that cannot allocate. Its threads then share no reference counts."""
    return kernel(function, allocates=False)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A bare kernel whose sums and products of floats may be reordered, so that they vectorise."""
    return kernel(function, allocates=False, reorders=True)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A small function that Numba copies into each kernel that calls it."""
    _checksum(function)
    return cast(Function, numba.njit(inline="always")(function))


def bare_inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inlined`, but it cannot allocate, and outside a kernel it is plain Python."""
    _checksum(function)
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of one kernel, with two changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._checksum = _checksum(function)

    def _index_key(self, *arguments: Any) -> Any:
        # Numba watches only the kernel's own file, and would miss a change to what it inlines.
        return super()._index_key(*arguments), self._checksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy: a third of a short command's time.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _checksum(function: Callable[..., Any]) -> int:
    """Of the function's file, and of the files from which that imports compiled functions."""
    if function.__module__ not in _checksums:
        modules = (getattr(each, "__module__", "") for each in function.__globals__.values())
        imported = sorted({_checksums.get(module, 0) for module in modules})
        source = Path(function.__code__.co_filename).read_bytes()
        _checksums[function.__module__] = crc32(source + str(imported).encode())
    return _checksums[function.__module__]


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A longer copy. Its zeros take no memory until they are written."""
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class _CompileMessage(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal, once, why the first run is slow. The core's only output."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("stream_reduct.")
        if ours and not self.shown and sys.__stderr__ and sys.__stderr__.isatty():
            self.shown = True
            print("Compiling for this machine, which takes a few seconds...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileMessage())
