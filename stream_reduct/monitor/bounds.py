"""Declared cuts and ranges that the numbers have left behind."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.core.kernel import Numbers, kernel
from stream_reduct.monitor.periods import DECAY, PERIOD

_FEWEST_VALUES = 200

_LOW, _HIGH, _VALUES, _BELOW, _ABOVE, _LEAST_BELOW, _LEAST_ABOVE, _SIDE = range(8)


class Bounds:
    """For each number with declared cuts or range, the recent shares beyond its two ends."""

    def __init__(self, config: TableConfig) -> None:
        self._what = "range" if config.compares_numbers else "cuts"
        self._lines: dict[str, int] = {}
        ends = []
        for line, name in enumerate(config.numeric):
            kind = config.attributes[name]
            if isinstance(kind, Numeric) and (declared := getattr(kind, self._what)):
                self._lines[name] = line
                # A range includes its highest value, which a last cut does not.
                high = math.nextafter(declared[-1], math.inf) if self._what == "range" else None
                ends.append((declared[0], high or declared[-1], 0, 0, 0, 1, 1, 0))
        self._columns = np.array(list(self._lines.values()), np.int64)
        self._counts = np.array(ends, np.float64).reshape(-1, 8)

    def add(self, numbers: Numbers) -> bool:
        """Take in a block's numbers. Returns whether a column left its bounds, or came back."""
        if not self._lines:
            return False
        return _count(np.ascontiguousarray(numbers[:, -4 * PERIOD :]), self._columns, self._counts)

    def messages(self) -> dict[str, str]:
        """For each column whose values mostly lie beyond one end, a sentence that says so."""
        return {
            name: (
                f"most recent values of {name!r} lie {'above' if side > 0 else 'below'} its "
                f"declared {self._what}; declare none, and they follow the rows"
            )
            for name, side in zip(self._lines, self._counts[:, _SIDE].tolist(), strict=True)
            if side
        }

    def state(self) -> dict[str, Any]:
        return dict(zip(self._lines, self._counts.tolist(), strict=True))

    def load(self, state: dict[str, Any]) -> None:
        """Take over the counts of the columns whose bounds are still the same."""
        for name, counts in zip(self._lines, self._counts, strict=True):
            if name in state and state[name][:_VALUES] == counts[:_VALUES].tolist():
                counts[:] = state[name]


@kernel
def _count(numbers: Numbers, columns: NDArray[np.int64], counts: Numbers) -> bool:
    changed = False
    for at in range(len(columns)):
        line, values, below, above = counts[at], 0, 0, 0
        for number in numbers[columns[at]]:
            values += not np.isnan(number)
            below += number < line[_LOW]
            above += number >= line[_HIGH]
        decay, side = DECAY**values, 0
        line[_VALUES] = line[_VALUES] * decay + values
        line[_BELOW] = line[_BELOW] * decay + below
        line[_ABOVE] = line[_ABOVE] * decay + above
        if line[_VALUES] < _FEWEST_VALUES:
            continue
        for sign, beyond, least in ((-1, _BELOW, _LEAST_BELOW), (1, _ABOVE, _LEAST_ABOVE)):
            share = line[beyond] / line[_VALUES]
            line[least] = min(line[least], share)
            # An end interval may be meant to hold most values. Then most of the others must follow.
            limit = min((1 + line[least]) / 2, 0.99)
            if share > (limit - (1 - limit) / 2 if line[_SIDE] == sign else limit):
                side = sign
        changed |= side != line[_SIDE]
        line[_SIDE] = side
    return changed
