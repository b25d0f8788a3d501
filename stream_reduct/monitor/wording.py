"""What the change of a column's signals means, in words."""

import numpy as np

from stream_reduct.core.kernel import Numbers
from stream_reduct.monitor.chart import Chart
from stream_reduct.monitor.signals import (
    CONSTANT,
    FIRST_BIT,
    MISSING,
    NEGATIVE,
    NEGATIVE_SIZE,
    POSITIVE_SIZE,
)


def describe(chart: Chart, column: int, now: Numbers) -> str:
    """Say how a column's signals differ from the usual, by the plainest of those that moved."""
    name, usual, deviations = chart.names[column], chart.usual(column), chart.deviations(column)
    moved = (np.abs(deviations) >= 0.5) & ~np.isnan(now)
    before, after = (1 - np.cos(usual)) / 2, (1 - np.cos(now)) / 2
    if moved[MISSING]:
        return f"{name} is missing in {_change(before[MISSING], after[MISSING])}"
    if now[CONSTANT] == 1:
        return f"{name} has the same value in every recent row"
    if sides := [side for side in (POSITIVE_SIZE, NEGATIVE_SIZE) if moved[side]]:
        side = max(sides, key=lambda each: abs(deviations[each]))
        return f"{name} is {_size(2.0 ** np.clip(now[side] - usual[side], -1000, 1000))}"
    if moved[NEGATIVE]:
        return f"{name} is negative in {_change(before[NEGATIVE], after[NEGATIVE])}"
    bit = FIRST_BIT + np.nan_to_num(np.abs(now - usual)[FIRST_BIT:]).argmax()
    shares = (before[bit], after[bit]) if before[bit] <= 0.5 else (1 - before[bit], 1 - after[bit])
    return f"{name} has another mix of values: part of them now make up {_change(*shares)}"


def _change(before: float, after: float) -> str:
    return f"{after:.0%} of the rows, {'up' if after > before else 'down'} from {before:.0%}"


def _size(ratio: float) -> str:
    """A ratio in words, to two digits.

    >>> _size(0.0102), _size(1.25)
    ('about 98 times smaller than before', 'about 25% larger than before')
    """
    if 0.5 < ratio < 2:
        percent = float(f"{abs(ratio - 1) * 100:.2g}")
        return f"about {percent:g}% {'larger' if ratio > 1 else 'smaller'} than before"
    times = float(f"{max(ratio, 1 / ratio):.2g}")
    return f"about {times:,g} times {'as large as' if ratio > 1 else 'smaller than'} before"
