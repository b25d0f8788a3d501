"""Cuts and ranges that follow the numbers in a table.

They are learned anew only when they have stopped fitting. That depends on the rows alone, so a
replay of the same blocks learns the same cuts at the same rows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from stream_reduct.core.kernel import Numbers, bare_kernel
from stream_reduct.table.cuts import cuts_between, distinct_values

LEARNING_ROWS = 100_000
"""Cuts are learned from a sample of at most so many rows."""

_CHECKED_ROWS = 4096
_CHECKS_PER_TURNOVER = 8
_FEW_NEW_ROWS = 64
_RECENT_ROWS = 256
_FEW_VALUES, _ENOUGH_VALUES = 32, 4000
_QUANTILES = np.array([0.01, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 0.99])
_TOLERANCE = 0.12
"""How far the share of values below a quantile may move, in standard deviations of one row."""

Reader = Callable[[int], Numbers]
"""Gives the columns' numbers in up to so many of the table's rows."""


class Scale(Struct):
    """What was learned of one column."""

    cuts: dict[int, Numbers]
    """By their number of intervals."""
    range: tuple[float, float]
    quantiles: Numbers
    shares: Numbers
    """The share of the values that lay below each quantile, then at or below each."""
    values: int
    distinct: int
    hold: int = 0
    """For how many rows the newest ones cannot overrule it. This grows under endless drift."""
    age: int = 0
    """The rows that have come since."""


class LearnedCuts:
    """The scales of a table's numeric columns that have no declared cuts or range.

    Two checks find that one has stopped fitting. Two to eight times while the table turns over, a
    sample of it is compared with the learned quantiles. And every few hundred rows, the newest must
    still spread over the intervals, which they no longer do right after a change of unit.
    """

    def __init__(self, names: Sequence[str], intervals: Sequence[int]) -> None:
        self.names, self._intervals = tuple(names), sorted(intervals)
        nothing = np.empty(0)
        no_cuts = dict.fromkeys(self._intervals, nothing)
        self.scales = {
            name: Scale(no_cuts, (0.0, 0.0), nothing, nothing, 0, 0) for name in self.names
        }
        self._since_sample = self._since_recent = 0

    def learn(self, numbers: Numbers) -> None:
        """Learn every column from these numbers alone."""
        for name, ordered in zip(self.names, np.sort(numbers), strict=True):
            self.scales[name] = _scale_of(ordered, self._intervals)
        self._since_sample = self._since_recent = 0

    def keep_from(self, earlier: LearnedCuts) -> None:
        """Go on with the scales that an earlier config had learned for the same intervals."""
        if earlier._intervals == self._intervals:
            self.scales |= {
                name: earlier.scales[name] for name in earlier.names if name in self.scales
            }

    def follow(self, moved: int, rows: int, sample: Reader, newest: Reader) -> bool:
        """Note that `moved` rows came or left a table of `rows`. True if any scale changed."""
        self._since_sample += moved
        self._since_recent += moved
        misfits: dict[int, Numbers | None] = {}
        if self._since_recent >= _RECENT_ROWS:
            misfits |= self._crowded(np.sort(newest(_RECENT_ROWS)))
        if self._since_sample >= max(rows / _CHECKS_PER_TURNOVER, min(rows / 2, _FEW_NEW_ROWS)) > 0:
            misfits = dict.fromkeys(self._shifted(np.sort(sample(_CHECKED_ROWS)), rows)) | misfits
        numbers = sample(LEARNING_ROWS) if misfits else np.empty((0, 0))
        for column, recent in misfits.items():
            name, ordered = self.names[column], np.sort(numbers[column])
            scale = _scale_of(ordered, self._intervals, recent)
            scale.values = round(scale.values * rows / len(ordered))
            hold = self.scales[name].hold
            scale.hold = hold if recent is None else max(4 * hold, 4 * _RECENT_ROWS)
            self.scales[name] = scale
        return bool(misfits)

    def state(self) -> dict[str, Any]:
        scales = {name: asdict(scale) for name, scale in self.scales.items()}
        return {"scales": scales, "since": [self._since_sample, self._since_recent]}

    def load(self, state: dict[str, Any]) -> None:
        self.scales = {name: Scale(**scale) for name, scale in state["scales"].items()}
        self._since_sample, self._since_recent = state["since"]

    def _crowded(self, recent: Numbers) -> dict[int, Numbers]:
        """The columns whose newest numbers differ, but fall into few of the finest intervals."""
        crowded, finest = {}, self._intervals[-1]
        for column, scale in enumerate(self.scales.values()):
            scale.age += self._since_recent
            if scale.age >= scale.hold and _is_crowded(recent[column], scale.cuts[finest], finest):
                crowded[column] = recent[column]
        self._since_recent = 0
        return crowded

    def _shifted(self, sample: Numbers, rows: int) -> list[int]:
        """The columns that the sample shows to have moved, or to have outgrown their scale."""
        shifted, growing = [], []
        for column, scale in enumerate(self.scales.values()):
            values, below = distinct_values(sample[column])
            if not (known := int(below[-1])):
                continue
            in_table = known * rows / sample.shape[1]
            is_outgrown = _is_outgrown(scale, in_table, len(values), self._intervals[-1])
            if is_outgrown or _has_moved(scale, sample[column, :known]):
                shifted.append(column)
                continue
            if 2 * scale.values <= in_table < _ENOUGH_VALUES:
                growing.append(column)
            if scale.age > rows:
                scale.hold = 0
        self._since_sample = 0
        # Those that would soon be outgrown go along, so that the rows are coded anew only once.
        return shifted and shifted + growing


def _is_outgrown(scale: Scale, values: float, distinct: int, intervals: int) -> bool:
    """Whether there are now far more values, or new ones that could have their own interval."""
    if scale.values < _ENOUGH_VALUES and values >= 4 * scale.values:
        return True
    is_discrete = scale.distinct < min(max(scale.values // 2, _FEW_VALUES), intervals)
    # While a young table grows, a column of many values is bound to show new ones.
    growth = min(values, _ENOUGH_VALUES) / scale.values if scale.distinct >= _FEW_VALUES else 1
    return is_discrete and distinct >= 1.1 * math.sqrt(max(growth, 1)) * scale.distinct


def _scale_of(ordered: Numbers, intervals: list[int], recent: Numbers | None = None) -> Scale:
    """From sorted numbers. A quarter of the intervals go to the `recent` ones, if given."""
    values, below = distinct_values(ordered)
    known, cuts = ordered[: below[-1]], {}
    for count in intervals:
        if recent is None:
            cuts[count] = cuts_between(values, below, count)
        else:
            for_recent = cuts_between(*distinct_values(recent), count // 4)
            cuts[count] = np.union1d(cuts_between(values, below, count - count // 4), for_recent)
    quantiles = known[(_QUANTILES * len(known)).astype(np.intp)] if len(known) else known.copy()
    shares = _shares(known, quantiles)
    return Scale(cuts, _usual_range(values), quantiles, shares, len(known), len(values))


def _usual_range(values: Numbers) -> tuple[float, float]:
    """The lowest and the highest of rising values, less any that lie far from the others.

    >>> _usual_range(np.array([*range(20), 1e6]))
    (0.0, 19.0)
    """
    if not len(values):
        return 0.0, 0.0
    tenth = len(values) // 10
    low, high = float(values[tenth]), float(values[-1 - tenth])
    first, stop = values.searchsorted([low - (high - low), math.nextafter(2 * high - low, np.inf)])
    return float(values[first]), float(values[stop - 1])


def _shares(ordered: Numbers, quantiles: Numbers) -> Numbers:
    below = ordered.searchsorted(quantiles), ordered.searchsorted(quantiles, "right")
    return np.concatenate(below) / max(len(ordered), 1)


def _has_moved(scale: Scale, ordered: Numbers) -> bool:
    allowed = _TOLERANCE + 4 * math.sqrt(1 / len(ordered) + 1 / scale.values)
    return _differ(scale.shares, _shares(ordered, scale.quantiles), allowed)


@bare_kernel
def _differ(shares: Numbers, now: Numbers, deviations: float) -> bool:
    for at in range(len(shares)):
        variance = shares[at] * (1 - shares[at])
        variance = variance if variance > _QUANTILES[0] else _QUANTILES[0]
        if abs(now[at] - shares[at]) > deviations * math.sqrt(variance):
            return True
    return False


def _is_crowded(ordered: Numbers, cuts: Numbers, intervals: int) -> bool:
    values, _ = distinct_values(ordered)
    codes = cuts.searchsorted(values, "right")
    occupied = 1 + np.count_nonzero(codes[1:] != codes[:-1])
    return bool(4 * occupied <= min(len(values), intervals))
