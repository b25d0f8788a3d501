"""Columns as category codes. Each distinct value is turned into text once, not each cell."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.reading.columns import Column, Faults, plain_numbers, texts_of
from stream_reduct.reading.distinct import indexed

SMALL = 256
"""Whole numbers from 0 up to this are their own codes."""


class Coded(NamedTuple):
    """A column as positions in a list of texts, which may repeat or go unused."""

    codes: NDArray[Any]
    texts: list[str]

    def missing(self) -> NDArray[np.bool_]:
        return np.array([not each for each in self.texts], np.bool_).take(self.codes)


def categories_of(column: Column, faults: Faults) -> Coded:
    numbers = plain_numbers(column)
    if numbers is not None and (small := as_small(numbers)) is not None:
        return Coded(small, digits(int(small.max())))
    column = indexed(column)
    return Coded(column.codes, column.read(texts_of, faults))


@cache
def digits(highest: int) -> list[str]:
    """The texts of small whole numbers that are their own codes."""
    return [str(value) for value in range(highest + 1)]


def as_small(array: NDArray[Any]) -> NDArray[np.uint8] | None:
    """The array as bytes, column by column, if it holds only whole numbers from 0 up to `SMALL`."""
    if array.dtype.kind not in "iuf" or not array.size:
        return None
    if array.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            small = array.astype(np.uint8)
        return np.asfortranarray(small) if (small == array).all() else None
    # A negative number sets the sign bit, a large one a high bit.
    if not 0 <= int(np.bitwise_or.reduce(array, axis=None)) < SMALL:
        return None
    return np.asfortranarray(array.astype(np.uint8, copy=False))
