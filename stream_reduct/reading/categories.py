"""Columns as category codes. Each distinct value is turned into text once, not each cell."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.reading.columns import Column, Faults, objects_of, packed_evenly, read_each
from stream_reduct.reading.values import text

SMALL = 256
"""Whole numbers from 0 up to this are their own codes, and so many texts are remembered."""

_SHORT_COLUMN = 3000  # Below this, Polars' cost per call outweighs its speed per cell.
_UNSEEN = 255
_SAFE_KEYS = frozenset({str, int, float, type(None), np.str_, np.int64, np.float64})


class Coded(NamedTuple):
    """A column as positions in a list of texts, which may repeat or go unused."""

    codes: NDArray[Any]
    texts: list[str]

    def missing(self) -> NDArray[np.bool_]:
        return np.array([not each for each in self.texts], np.bool_)[self.codes]


@cache
def digits(highest: int) -> list[str]:
    """The texts of small whole numbers that are their own codes."""
    return [str(value) for value in range(highest + 1)]


def are_small(array: NDArray[Any]) -> bool:
    """Whether the array holds only whole numbers from 0 up to `SMALL`."""
    if array.dtype.kind not in "iuf" or not array.size:
        return False
    if array.dtype.kind != "f":  # A negative number sets the sign bit, a large one a high bit.
        return 0 <= int(np.bitwise_or.reduce(array, axis=None)) < SMALL
    with np.errstate(invalid="ignore"):
        return bool((array.astype(np.uint8) == array).all())


class Coder:
    """Codes one field, batch after batch. While it has few categories, they keep their codes."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._codes: dict[object, int] = {}
        self._texts: list[str] = []
        self._byte_codes = bytearray([_UNSEEN] * 256)
        """The codes of values that MessagePack writes as one byte: small integers, flags, None."""

    def code(self, column: Column, faults: Faults) -> Coded:
        if isinstance(column, (tuple, list)):
            return self._code_objects(column, faults)
        if isinstance(column, pl.Series):
            if column.dtype.is_numeric() and not column.has_nulls():
                if column.dtype in (pl.Decimal, pl.Int128, pl.UInt128):
                    return self._code_objects(column.to_list(), faults)
                column = column.to_numpy()
            elif len(column) > _SHORT_COLUMN and (coded := _code_in_polars(column)):
                return coded
        if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
            if are_small(column):
                return Coded(column, digits(int(column.max())))
            distinct = np.unique(column)
            codes, texts = self._code_objects(objects_of(distinct), faults)
            return Coded(codes[np.searchsorted(distinct, column)], texts)
        return self._code_objects(objects_of(column), faults)

    def _code_objects(self, values: Sequence[object], faults: Faults) -> Coded:
        if len(self._codes) > SMALL:
            self._forget()
        if not values or type(values[0]) is str or not (packed := packed_evenly(values, 1)):
            return self._code_by_hash(values, faults)
        if _UNSEEN not in (codes := packed.translate(self._byte_codes)):
            return Coded(np.frombuffer(codes, np.uint8), self._texts)
        coded = self._code_by_hash(values, faults)
        if not faults and len(self._texts) < _UNSEEN:
            np.frombuffer(self._byte_codes, np.uint8)[np.frombuffer(packed, np.uint8)] = coded.codes
        return coded

    def _code_by_hash(self, values: Sequence[object], faults: Faults) -> Coded:
        codes = self._look_up(values)
        # To a dict, True is 1 and False is 0.
        if codes is None or 0 in self._codes or 1 in self._codes:
            types = set(map(type, values))
            if not types <= _SAFE_KEYS:
                values = _as_safe_keys(values, types, faults)
                codes = self._look_up(values)
        if codes is None:
            self._learn(values)
            codes = [self._codes[value] for value in values]
        if len(self._texts) <= SMALL:
            return Coded(np.frombuffer(bytearray(codes), np.uint8), self._texts)
        return Coded(np.array(codes, np.uint32), self._texts)

    def _look_up(self, values: Sequence[object]) -> Sequence[int] | None:
        try:
            if len(values) < 2:
                return [self._codes[value] for value in values]
            codes: tuple[int, ...] = itemgetter(*values)(self._codes)
        except (KeyError, TypeError):
            return None
        return codes

    def _learn(self, values: Sequence[object]) -> None:
        codes, texts = self._codes, self._texts.copy()  # Earlier blocks hold the old list.
        for value in dict.fromkeys(values):
            if value not in codes:
                category = text(value)
                codes[value] = code = codes.setdefault(category, len(texts))
                if code == len(texts):
                    texts.append(category)
        self._texts = texts


def _as_safe_keys(values: Sequence[object], types: set[type], faults: Faults) -> list[object]:
    keys = ["true" if each is True else "false" if each is False else each for each in values]
    if not types - {bool} <= _SAFE_KEYS:
        odd = [(row, key) for row, key in enumerate(keys) if type(key) not in _SAFE_KEYS]
        for (row, _), category in zip(odd, read_each(text, odd, faults), strict=True):
            keys[row] = category
    return keys


def _code_in_polars(column: pl.Series) -> Coded | None:
    """Code a column of text or whole numbers without making an object of each cell."""
    kind = column.dtype
    if isinstance(kind, pl.Enum):
        known = kind.categories
    elif isinstance(kind, pl.Categorical) and not kind.categories.is_global():
        known = kind.categories.to_series()
    elif kind in (pl.String, pl.Categorical, pl.Boolean) or kind.is_integer():
        return _code_in_polars(_with_own_categories(column))
    else:
        return None
    if len(known) > len(column):  # Left over from other columns or earlier batches.
        return _code_in_polars(_with_own_categories(column))
    codes = column.to_physical()
    if codes.has_nulls():
        codes = codes.cast(pl.UInt32).fill_null(len(known))
    return Coded(codes.to_numpy(), [*map(text, known.to_list()), ""])


def _with_own_categories(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
