"""Whether a column is a categorical attribute, a numeric one or none, judged by a sample."""

import re
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_reduct.config.table import Categorical, Numeric
from stream_reduct.encoding.columns import Column, Faults, is_categorical, numbers_of, plain_numbers
from stream_reduct.encoding.factorize import categories_of
from stream_reduct.encoding.values import CLOCK, DATE, brief

MOST_CATEGORIES = 32
"""A column with more distinct numbers than this is numeric."""
ENOUGH_ROWS = 100
"""The fewest values by which a column can be left out."""

type Inferred = tuple[Categorical | Numeric | None, str | None]

_FRACTION_OR_TIME = re.compile(r"[0-9][.:]|\.[0-9]|[0-9][eE]?-")
_LOCAL_DATE = re.compile(
    rf"(?!{DATE.pattern})(\d\d?|\d{{4}})[-/. ](\d\d?|[A-Za-z]{{3,9}})[-/. ](\d\d?|\d{{4}})(,? .*)?"
    r"|\w{3,9}\.? \d\d?, \d{4}.*"
)
_WORD = re.compile(r"(?!(?i:na[nt]?|inf(inity)?)$)[^-+.0-9]")
_EPOCH_UNITS = (1, 1e3, 1e6, 1e9)


def infer_attribute(column: Column) -> Inferred:
    """The column's type, or None to leave it out, and a remark to follow its name, if any.

    >>> infer_attribute([0.5, 2])
    (Numeric(cuts=None, range=None, radius=None), None)
    """
    if (numbers := _typed_numbers(column)) is not None:
        if numbers.dtype.kind == "f":
            numbers = numbers[np.isfinite(numbers)]
        elif len(numbers) and int(numbers.max()) - int(numbers.min()) < MOST_CATEGORIES:
            return Categorical(), None
        return _of_numbers(numbers, _count_distinct(numbers))

    nested: Faults = {}
    coded = categories_of(column, nested)
    few = len(coded.values) <= MOST_CATEGORIES
    if few and not nested and not _FRACTION_OR_TIME.search("".join(coded.values)):
        return Categorical(), None
    codes = coded.codes[~coded.missing()]
    if len(nested) > len(codes):
        return None, "holds arrays or objects instead of single values and is left out"
    counts = np.bincount(codes)
    used = np.flatnonzero(counts)
    texts, counts = [coded.values[code] for code in used.tolist()], counts[used]
    if is_categorical(column):
        return _of_texts(texts, counts)
    if len(texts) > MOST_CATEGORIES and all(map(_LOCAL_DATE.fullmatch, texts)):
        return None, (
            f"has dates such as {brief(texts[0])} and is left out; write them as in 2027-01-31, "
            "or declare it categorical"
        )
    return _of_written_numbers(texts, used.searchsorted(codes)) or _of_texts(texts, counts)


def _of_written_numbers(texts: list[str], codes: NDArray[np.intp]) -> Inferred | None:
    """The type of texts that are mostly numbers or times, or None. `codes` has each row's text."""
    some = [texts[code] for code in codes[:: len(codes) // ENOUGH_ROWS + 1].tolist()]
    if sum(map(bool, map(_WORD.match, some))) > 0.9 * len(some):  # Failing to read each is slow.
        return None
    words: Faults = {}
    values = numbers_of(texts, words)
    numbers = values[codes][~np.isnan(values[codes])]
    # Ids beyond 2^53 may tie as floats, so their texts are counted.
    distinct = len({texts[code] for code in np.flatnonzero(~np.isnan(values)).tolist()})
    dates = any(map(DATE.match, texts[:ENOUGH_ROWS]))
    if dates and len(numbers) > len(codes) / 2 and _in_order(numbers):
        return _left_out("only tells the time of its row")
    if not words:
        times = dates or any(map(CLOCK.fullmatch, texts[:ENOUGH_ROWS]))
        return (Numeric(), None) if times else _of_numbers(numbers, distinct)
    if len(numbers) > len(codes) / 2 and _of_numbers(numbers, distinct)[0] == Numeric():
        return Categorical(), (
            f"is taken as categorical because of {brief(texts[min(words)])}, though it is mostly "
            "numbers; declare it numeric to reject such rows instead"
        )
    return None


def _typed_numbers(column: Column) -> NDArray[Any] | None:
    """The column as an array, if its values are numbers already and need no look at their texts."""
    if isinstance(column, list | tuple) and set(map(type, column)) <= {float, int, NoneType}:
        numbers = numbers_of(column, {})
        return None if (np.abs(numbers) >= 2**53).any() else numbers
    if isinstance(column, pl.Series) and column.dtype.is_integer():
        column = column.drop_nulls()
    return plain_numbers(column)


def _of_numbers(numbers: NDArray[Any], distinct: int) -> Inferred:
    fractions = bool((numbers != np.floor(numbers)).any())
    if not fractions and distinct <= MOST_CATEGORIES:
        return Categorical(), None
    if _are_epoch_times(numbers) and _in_order(numbers):
        return _left_out("only tells the time of its row")
    if not fractions and distinct >= 0.98 * len(numbers) and _in_order(numbers):
        return _left_out("only numbers the rows")
    return Numeric(), None


def _of_texts(texts: list[str], counts: NDArray[np.intp]) -> Inferred:
    others = counts.sum() - counts.max(initial=0) + 1  # The commonest text may be a filler.
    if others >= max(ENOUGH_ROWS, counts.sum() / 10) and len(set(texts)) >= 0.9 * others:
        return _left_out("is different in nearly every row")
    sentences = sum(texts[code].count(" ") > 1 for code in np.flatnonzero(counts == 1).tolist())
    if sentences >= max(ENOUGH_ROWS, counts.sum() / 5):
        return _left_out("is free text")
    return Categorical(), None


def _left_out(reason: str) -> Inferred:
    return None, f"{reason} and is left out; declare it categorical or numeric to keep it"


def _are_epoch_times(numbers: NDArray[Any]) -> bool:
    """Whether they lie between the years 2001 and 2096, in seconds or a finer unit."""
    lowest, highest = float(numbers.min()), float(numbers.max())
    return any(lowest >= 1e9 * unit and highest < 4e9 * unit for unit in _EPOCH_UNITS)


def _in_order(numbers: NDArray[Any]) -> bool:
    """Whether they rise or fall with the rows: step by step, or on the whole despite jitter."""
    if len(numbers) < ENOUGH_ROWS:
        return False
    rises, falls = (numbers[1:] > numbers[:-1]).sum(), (numbers[1:] < numbers[:-1]).sum()
    if min(rises, falls) <= (rises + falls) / 10:
        return True
    return bool(abs(np.corrcoef(numbers.argsort(), np.arange(len(numbers)))[0, 1]) > 0.99)


def _count_distinct(numbers: NDArray[Any]) -> int:
    ordered = np.sort(numbers)  # Several times quicker than np.unique's hash table.
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
