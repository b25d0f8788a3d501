"""The one test behind every notice of drift: a self-starting CUSUM control chart.

A stream is looked at in periods of consecutive rows, and each period gives a few signals for each
column, such as its share of missing values. Real streams have daily cycles and seasons, so a
signal is judged by how much it has varied between this stream's own periods. Deviations beyond an
allowance add up, and an alarm stands while their sum is high.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from stream_reduct.core.kernel import Numbers, bare_inlined, kernel
from stream_reduct.monitor.clock import Position
from stream_reduct.monitor.notices import Severity
from stream_reduct.monitor.periods import WARM_UP
from stream_reduct.monitor.rearranging import rearranged

_MEMORY = 200
"""About how many periods make up what is usual."""
_ALLOWANCE = 1.5
"""In standard deviations: a smaller deviation adds nothing to the sum."""
_LIMIT = 4.0
"""The sum that sets off an alarm."""
_GROSS = 6.0
"""In standard deviations: a deviation that no ordinary swing explains."""
_LASTING_PERIODS = 40
"""A change that lasts this long, and for a whole window, becomes what is usual."""
_LASTING_ROWS = 100_000
"""Stands in for a window that is no number of rows."""
_ENDS_KEPT = 16

_COUNT, _MEAN, _VARIANCE, _SUM, _RUN = range(5)


class Alarm(Struct, array_like=True):
    """A column that is not as usual."""

    began: Position
    is_new: bool = True
    """Whether it went off in this micro-batch. If so it stands to its end, and is reported."""
    periods: int = 0
    """Since it went off, or turned gross."""
    gross_periods: int = 0
    message: str = ""
    """What was seen when the alarm went off, or turned gross."""
    severity: Severity | None = None
    """None until it has been reported."""
    suppressed: bool = False
    """Whether another notice accounts for it."""

    @property
    def is_gross(self) -> bool:
        """It takes two periods, since a change that begins within one shows only in part."""
        return self.gross_periods >= 2


class Chart:
    """What is usual for each signal of some named columns, and the columns in alarm."""

    def __init__(self, names: Sequence[str], signals: int, *, confirm: bool) -> None:
        """With `confirm`, no single period sets off an alarm."""
        self.names = list(names)
        self.alarms: dict[str, Alarm] = {}
        self._largest_step = _LIMIT * (0.75 if confirm else 2)
        self._statistics = np.zeros((len(names), signals, 5), np.float32)
        self._ends: list[Position] = []

    @property
    def periods(self) -> int:
        """How many periods were observed, up to a few."""
        return len(self._ends)

    def observe(
        self, values: Numbers, errors: Numbers, end: Position, lasting_rows: int
    ) -> tuple[list[int], dict[str, str]]:
        """Take in a period's signals, of shape (columns, signals), and their standard errors.

        NaN is a signal that the period lacks. A signal is taken to vary by at least its error.
        Returns the columns whose alarm went off or grew gross, and for each name whose alarm
        ended, the rest of a sentence that says why.
        """
        self._ends = [*self._ends[-_ENDS_KEPT:], end]
        alarmed = np.zeros(len(self.names), np.bool_)
        for name in self.alarms:
            alarmed[self.names.index(name)] = True
        columns = _update(self._statistics, values, errors, alarmed, self._largest_step)
        raised, ended = [], {}
        for column, total, score in columns:
            name, is_gross = self.names[column], score > _GROSS
            if (alarm := self.alarms.get(name)) is None:
                self.alarms[name] = Alarm(self._began(column), gross_periods=2 * is_gross)
                raised.append(column)
            elif is_gross and not alarm.is_gross:
                # This is a change on top of a milder one, and has to last by itself.
                alarm.gross_periods, alarm.periods = alarm.gross_periods + 1, 0
                raised.append(column)
            else:
                alarm.periods += 1
                if not alarm.is_gross:
                    alarm.gross_periods = 0
                if alarm.is_new:
                    continue
                lasted = end.seen - alarm.began.seen
                if total < _LIMIT / 4:
                    ended[name] = "is as usual again"
                    del self.alarms[name]
                elif alarm.periods >= _LASTING_PERIODS and lasted >= lasting_rows:
                    ended[name] = f"has stayed so for {lasted:,} rows, and now counts as usual"
                    self.accept(column, values[column])
        return raised, ended

    def end_batch(self) -> None:
        for alarm in self.alarms.values():
            alarm.is_new = False

    def accept(self, column: int, values: Numbers) -> None:
        """End a column's alarm by taking these signals as usual from now on, unless NaN."""
        del self.alarms[self.names[column]]
        cells = self._statistics[column]
        moved = (cells[:, _SUM] != 0) & ~np.isnan(values)
        cells[moved, _MEAN], cells[moved, _COUNT] = values[moved], _LASTING_PERIODS
        cells[:, _SUM] = cells[:, _RUN] = 0

    def usual(self, column: int) -> Numbers:
        return self._statistics[column, :, _MEAN].astype(np.float64)

    def deviations(self, column: int) -> Numbers:
        """Each signal's sum, negative if it is below the usual. Beyond ±1 is an alarm."""
        return np.divide(self._statistics[column, :, _SUM], _LIMIT, dtype=np.float64)

    def is_suspect(self, name: str) -> bool:
        """Whether the column is at least half way to an alarm."""
        return bool(np.abs(self.deviations(self.names.index(name))).max() >= 0.5)

    def keep(self, names: Sequence[str], fresh: Collection[str] = ()) -> None:
        """Watch these columns from now on. New ones, and `fresh` ones, are learned anew."""
        kept = set(names).difference(fresh)
        self._statistics = rearranged(self._statistics, self.names, names, fresh)
        self.names = list(names)
        self.alarms = {name: each for name, each in self.alarms.items() if name in kept}

    def state(self) -> list[Any]:
        plain = msgspec.to_builtins([self._ends, self.alarms])
        return [self.names, self._statistics.tobytes(), *plain]

    def load(self, state: list[Any]) -> None:
        self.names, cells, ends, alarms = state
        self._statistics = (
            np.frombuffer(cells, np.float32).reshape(-1, *self._statistics.shape[1:]).copy()
        )
        self._ends = msgspec.convert(ends, list[Position])
        self.alarms = msgspec.convert(alarms, dict[str, Alarm])

    def _began(self, column: int) -> Position:
        """The end of the last period in which the signal that moved most was as usual."""
        run = int(self._statistics[column, np.abs(self.deviations(column)).argmax(), _RUN])
        return self._ends[-min(run + 1, len(self._ends))]


def lasting_rows(window: int | str | None) -> int:
    """The rows after which a change that has stayed becomes what is usual."""
    return window if isinstance(window, int) else _LASTING_ROWS


@kernel
def _update(
    statistics: NDArray[np.float32],
    values: Numbers,
    errors: Numbers,
    alarmed: NDArray[np.bool_],
    largest_step: float,
) -> list[tuple[int, float, float]]:
    """Update the sums and, outside alarms, what is usual.

    Returns the columns that are or were in alarm, each with its largest absolute sum and score.
    """
    columns = []
    for column in range(len(statistics)):
        largest_sum = largest_score = 0.0
        for signal in range(statistics.shape[1]):
            cell, deviation = statistics[column, signal], 0.0
            known = not np.isnan(values[column, signal])
            if known:
                deviation = values[column, signal] - cell[_MEAN]
            if cell[_COUNT] >= WARM_UP:
                # The variance of a few periods understates that of a stream with cycles.
                variance = cell[_VARIANCE] * (1 + 4 * WARM_UP / cell[_COUNT])
                spread = math.sqrt(variance + errors[column, signal] ** 2)
                score = deviation / spread if known else 0.0
                _accumulate(cell, score, largest_step)
                largest_sum = max(largest_sum, abs(cell[_SUM]))
                largest_score = max(largest_score, abs(score))
                # The first periods of an incident must not make it look usual.
                deviation = min(max(deviation, -2 * _ALLOWANCE * spread), 2 * _ALLOWANCE * spread)
            if known and not alarmed[column]:
                cell[_COUNT] = min(cell[_COUNT] + 1, _MEMORY)
                rate = 1 / cell[_COUNT]
                cell[_MEAN] += rate * deviation
                cell[_VARIANCE] = (1 - rate) * (cell[_VARIANCE] + rate * deviation**2)
        if alarmed[column] or largest_sum > _LIMIT:
            columns.append((column, largest_sum, largest_score))
    return columns


@bare_inlined
def _accumulate(cell: NDArray[np.float32], score: float, largest_step: float) -> None:
    """Crosier's two-sided sum: add the standard score, then shrink toward 0 by the allowance."""
    largest = largest_step + _ALLOWANCE
    total = cell[_SUM] + min(max(score, -largest), largest)
    size = min(max(abs(total) - _ALLOWANCE, 0), 2 * _LIMIT)
    cell[_SUM] = math.copysign(size, total)
    cell[_RUN] = cell[_RUN] + 1 if size else 0
