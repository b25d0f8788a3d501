"""Factorising: a column as codes for its distinct values, so that each value is read once."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Words, kernel
from stream_reduct.core.storage.hashing import ODD_CONSTANT
from stream_reduct.encoding.columns import (
    CodedColumn,
    Column,
    Faults,
    is_categorical,
    objects_of,
    plain_numbers,
    texts_of,
)

SMALL = 256
"""Whole numbers within a range of this size are coded by their place in it."""

# To a dict, True is 1 and a whole number is the float nearest to it. As categories they differ.
_COMPARABLE = [{str, type(None), number} for number in (int, float, bool)]
_SLAB_CELLS = 1 << 16
_FEW_TEXTS = 1000  # A dict codes so many in the time that Polars' calls take.
_SEED = secrets.randbits(63)  # So that nobody can choose texts whose hashes collide.


def categories_of(column: Column, faults: Faults) -> CodedColumn[str]:
    """The column as codes for the texts of its values. The text of a missing value is empty."""
    numbers = plain_numbers(column)
    if numbers is not None and numbers.dtype.kind != "f" and len(numbers):
        lowest, highest = int(numbers.min()), int(numbers.max())
        if highest - lowest < SMALL:
            return CodedColumn((numbers - lowest).astype(np.uint8), digits(lowest, highest))
    coded = factorize(column)
    return CodedColumn(coded.codes, coded.read(texts_of, faults))


@lru_cache(4 * SMALL)
def digits(lowest: int, highest: int) -> list[str]:
    """The texts of a range of whole numbers."""
    return [str(value) for value in range(lowest, highest + 1)]


def as_small(array: NDArray[Any]) -> NDArray[np.uint8] | None:
    """The array as bytes, column by column, if it holds only whole numbers from 0 up to `SMALL`."""
    if array.dtype.kind not in "iuf" or not array.size:
        return None
    if array.dtype == np.uint8:
        return np.asfortranarray(array)
    small = np.empty(array.shape, np.uint8, "F")
    # Slab by slab, each value is fetched from memory once, and a large one ends the work early.
    source, target = (array.T, small.T) if array.flags.f_contiguous else (array, small)
    step = _SLAB_CELLS // source.shape[1] + 1
    for start in range(0, len(source), step):
        slab = source[start : start + step]
        with np.errstate(invalid="ignore"):
            narrow = slab.astype(np.uint8)
        if array.dtype.kind == "f":
            fits = bool((narrow == slab).all())
        else:  # A negative number sets the sign bit, a large one a high bit.
            fits = 0 <= int(np.bitwise_or.reduce(slab, axis=None)) < SMALL
        if not fits:
            return None
        target[start : start + step] = narrow
    return small


def factorize(column: Column) -> CodedColumn[Any]:
    """The column as codes for its values, which stay as they are."""
    if isinstance(column, CodedColumn):
        return column
    if (numbers := plain_numbers(column)) is not None:
        codes, firsts = factorize_keys(numbers.astype(f"{numbers.dtype.kind}8").view(np.uint64))
        return CodedColumn(codes, list(objects_of(numbers[firsts])))
    if isinstance(column, pl.Series) and _is_worth_hashing(column):
        # Quicker than a cast to Categorical. The hash finds the repeats, and equality decides.
        codes, firsts = factorize_keys(column.hash(_SEED).to_numpy(writable=True))
        if (distinct := column[firsts])[codes].equals(column):
            return CodedColumn(codes, list(objects_of(distinct)), is_categorical(column))
    if not (isinstance(column, np.ndarray) and column.dtype == object):
        values = objects_of(column)
        if by_value := _by_value(values):
            return by_value
        column = np.fromiter(values, object, len(values))
    return _by_address(column)


@kernel
def factorize_keys(keys: Words) -> tuple[Codes, Codes]:
    """Number the distinct keys as they appear. Returns each row's code and each code's first row.

    >>> [each.tolist() for each in factorize_keys(np.array([7, 7, 3, 7], np.uint64))]
    [[0, 0, 1, 0], [0, 2]]
    """
    bits = int(np.log2(len(keys) + 1)) + 2
    table = np.zeros(1 << bits, np.uint32)  # A bucket holds a first row + 1.
    codes, firsts, found = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32), 0
    shift, last = np.uint64(64 - bits), np.uint64(len(table) - 1)
    for row in range(len(keys)):
        bucket = (keys[row] ^ keys[row] >> np.uint64(32)) * ODD_CONSTANT >> shift
        while table[bucket]:
            first = table[bucket] - np.uint64(1)
            if keys[first] == keys[row]:
                codes[row] = codes[first]
                break
            bucket = (bucket + np.uint64(1)) & last
        else:
            table[bucket], codes[row], firsts[found] = row + 1, found, row
            found += 1
    return codes, firsts[:found]


def _is_worth_hashing(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return len(column) > _FEW_TEXTS
    return not (column.dtype.is_nested() or column.dtype.is_object())


def _by_address(objects: NDArray[Any]) -> CodedColumn[Any]:
    # Readers of files reuse one object for equal cells, so most repeats show in the addresses.
    codes, firsts = factorize_keys(np.frombuffer(objects.tobytes(), np.uint64).copy())
    values = objects[firsts].tolist()
    if len(values) > SMALL and (merged := _by_value(values)):
        return CodedColumn(merged.codes.take(codes), merged.values)
    return CodedColumn(codes, values)


def _by_value(values: Sequence[object]) -> CodedColumn[Any] | None:
    if len(values) < 2 or not any(map(set(map(type, values)).issubset, _COMPARABLE)):
        return None
    positions: defaultdict[object, int] = defaultdict(count().__next__)
    codes = itemgetter(*values)(positions)
    if len(positions) <= SMALL:  # The codes fit in bytes, which are much quicker to make.
        return CodedColumn(np.frombuffer(bytes(codes), np.uint8), list(positions))
    return CodedColumn(np.fromiter(codes, np.uint32, len(codes)), list(positions))
