"""The `where` setting: which rows count."""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.table import Value, WhereTest
from stream_reduct.encoding.columns import Column, numbers_of
from stream_reduct.encoding.factorize import categories_of
from stream_reduct.encoding.values import text


def matching(column: Column, test: Value | tuple[Value, ...] | WhereTest) -> NDArray[np.bool_]:
    """Which cells pass. Values are compared as text, and a missing value is within no bounds.

    >>> matching([1, "2", None, 3.0], WhereTest(not_=2, min=0)).tolist()
    [True, False, False, True]
    """
    if not isinstance(test, WhereTest):
        return _among(column, test)
    passes = np.ones(len(column), np.bool_) if test.not_ == () else ~_among(column, test.not_)
    if test.min is not None:
        passes &= numbers_of(column, {}) >= test.min
    if test.max is not None:
        passes &= numbers_of(column, {}) <= test.max
    return passes


def _among(column: Column, values: Value | tuple[Value, ...]) -> NDArray[np.bool_]:
    wanted = set(map(text, values if isinstance(values, tuple) else [values]))
    return categories_of(column, {}).where(wanted.__contains__)
