"""The positions that hold each value of an array."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def groups(codes: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct code, the lowest first, with its rising positions.

    >>> [(code, rows.tolist()) for code, rows in groups(np.array([7, 3, 7]))]
    [(3, [1]), (7, [0, 2])]
    """
    if not len(codes):
        return
    if codes.min() == codes.max():
        yield int(codes[0]), np.arange(len(codes))
        return
    order = codes.argsort(kind="stable")
    ordered = codes[order]
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    for start, stop in pairwise([0, *changes.tolist(), len(codes)]):
        yield int(ordered[start]), order[start:stop]
