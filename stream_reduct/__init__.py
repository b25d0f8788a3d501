"""Which few features determine a label, kept current as rows arrive."""

from stream_reduct.errors import CapacityError, InputError, StreamReductError, UnreachableError

# Lazy, so that the command line starts without Numba, Polars or scikit-learn.
lazy from stream_reduct.api.reducer import Reducer
lazy from stream_reduct.api.river import SelectReduct as SelectReduct
lazy from stream_reduct.api.selector import ReductSelector as ReductSelector
lazy from stream_reduct.preparation.frames import Prepared, prepare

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


def __dir__() -> list[str]:
    """Without the names that need extras, since `help` loads each name that is listed."""
    return __all__
