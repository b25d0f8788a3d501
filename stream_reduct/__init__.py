"""Which few features determine a label, kept current as rows arrive."""

from importlib import import_module
from typing import TYPE_CHECKING

from stream_reduct.errors import CapacityError, InputError, StreamReductError, UnreachableError

if TYPE_CHECKING:
    from stream_reduct.api.reducer import Reducer
    from stream_reduct.api.river import SelectReduct as SelectReduct
    from stream_reduct.api.selector import ReductSelector as ReductSelector
    from stream_reduct.preparation.frames import Prepared, prepare

# ReductSelector and SelectReduct need extras, so `import *` leaves them out.
__all__ = [
    "CapacityError",
    "InputError",
    "Prepared",
    "Reducer",
    "StreamReductError",
    "UnreachableError",
    "prepare",
]

# Loaded on first use, so that the command line starts without Numba, Polars or scikit-learn.
_HOMES = {
    "Prepared": "preparation.frames",
    "Reducer": "api.reducer",
    "ReductSelector": "api.selector",
    "SelectReduct": "api.river",
    "prepare": "preparation.frames",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
