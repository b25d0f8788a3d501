"""An attribute's values, and tests of them. A test has a flag for each value: whether it passes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.decimals import shortest_between
from stream_reduct.core.kernel import Codes, Numbers, Slots
from stream_reduct.core.numerals import numbers_in
from stream_reduct.core.rules.results import Condition
from stream_reduct.core.storage.rows import Rows

Flags = NDArray[np.bool_]
Positions = NDArray[np.intp]

MISSING = 0
"""The rank of a missing value."""


class Domain(NamedTuple):
    """An attribute's values in their natural order. A value's position here is its *rank*."""

    name: str
    size: int
    texts: list[str] | None = None
    """For categories, the text of each rank."""
    numbers: Numbers | None = None
    """For numbers, and for categories that all spell numbers, the lowest value of each rank."""
    highest: Numbers | None = None
    """For raw numbers, the highest value of each rank. A threshold may lie anywhere in a gap."""

    def is_interval(self, passes: Flags) -> bool:
        """Whether a test is best read as bounds rather than as a list of values."""
        if self.texts is None or self.numbers is None:
            return self.texts is None
        ranks = np.flatnonzero(passes[1:])
        return 1 < len(ranks) < self.size - 2 and bool(ranks[-1] - ranks[0] < len(ranks))

    def widened(self, passes: Flags, barred: Flags, seen: Flags) -> Flags:
        """The test with more ranks, none `barred`.

        An interval's end moves to the last rank `seen` before a barred one, or drops if none is.
        """
        wider = passes | ~barred
        if not self.is_interval(passes):
            return wider
        inside = np.flatnonzero(passes[1:]) + 1
        if not len(inside):
            return passes
        for outward in (np.s_[inside[0] - 1 : MISSING : -1], np.s_[inside[-1] + 1 :]):
            if barred[outward].any():
                free = np.flatnonzero(seen[outward][: barred[outward].argmax()])
                wider[outward][free.max(initial=-1) + 1 :] = False
        return wider

    def simplified(self, passes: Flags, seen: Flags) -> Flags:
        """The test without ranks that pass but are not `seen`, where that makes it shorter."""
        lists_values = not self.is_interval(passes) and seen[1:].sum() <= (~passes[1:]).sum()
        if lists_values or not seen[1:].any():
            return seen
        return np.append(seen[MISSING], passes[1:])

    def condition(self, passes: Flags) -> Condition:
        """A test as users see it."""
        missing = bool(passes[MISSING])
        passing, failing = (np.flatnonzero(each[1:]) + 1 for each in (passes, ~passes))
        if not len(passing):
            return Condition(self.name, one_of=(), missing=missing)
        if self.texts is None or self.is_interval(passes):
            low, high = self._threshold(passing[0]), self._threshold(passing[-1] + 1)
            return Condition(self.name, at_least=low, below=high, missing=missing)
        if len(failing) < len(passing):
            texts = tuple(self.texts[rank] for rank in failing)
            return Condition(self.name, none_of=texts or None, missing=missing)
        return Condition(self.name, tuple(self.texts[rank] for rank in passing), missing=missing)

    def _threshold(self, rank: int) -> float | None:
        """A number between this rank and the one below, if both exist."""
        if self.numbers is None or not 1 < rank < self.size:
            return None
        lowest = float(self.numbers[rank])
        return lowest if self.highest is None else shortest_between(self.highest[rank - 1], lowest)


def ranked(
    rows: Rows, attribute: int, slots: Slots, most_ranks: int | None
) -> tuple[Domain, Positions]:
    """An attribute's domain among these slots, and the rank of each slot.

    With `most_ranks`, neighbouring raw numbers share a rank if there are more.
    """
    name, cuts = rows.attributes[attribute].name, rows.attributes[attribute].cuts
    if attribute in rows.raw:
        (numbers,) = rows.numbers(slots, [attribute])
    elif cuts is not None:
        numbers = np.array([math.nan, -math.inf, *cuts])[rows.codes(slots, [attribute])[0]]
    else:
        texts, ranks = ranked_categories(rows, attribute, rows.codes(slots, [attribute])[0])
        lows = numbers_in(texts)
        is_ordered = (np.diff(lows[1:]) > 0).all() and len(texts) > 2
        return Domain(name, len(texts), texts, lows if is_ordered else None), ranks
    known = ~np.isnan(numbers)
    distinct = np.unique(numbers[known])
    step = 1 + len(distinct) // most_ranks if most_ranks and attribute in rows.raw else 1
    lows, highs = (np.append(math.nan, distinct[first::step]) for first in (0, step - 1))
    domain = Domain(name, len(lows), None, lows, highs if attribute in rows.raw else None)
    return domain, np.searchsorted(lows[1:], numbers, "right") * known


def ranked_categories(rows: Rows, column: int, codes: Codes) -> tuple[list[str], Positions]:
    """The texts in use, numbers first and in their order, and the rank of each of the codes."""
    texts, values = rows.texts(column), np.nan_to_num(rows.values(column), nan=math.inf)
    used = (np.flatnonzero(np.bincount(codes)[1:]) + 1).tolist()
    order = [MISSING, *sorted(used, key=lambda code: (values[code], texts[code]))]
    rank_of = np.zeros(len(texts), np.intp)
    rank_of[order] = np.arange(len(order))
    return [texts[code] for code in order], rank_of[codes]
