"""Where, among rows in their order of arrival, the rule behind the labels last changed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import kernel
from stream_reduct.core.robust import score
from stream_reduct.core.robust.sample import Grid, Sample, without
from stream_reduct.core.robust.score import NAT

_PRICE = 14 * NAT
_CLEAR_GAIN = 0.3 * NAT
_SUSPICIOUS = 3.3
"""In standard errors."""


class Shift(NamedTuple):
    """The place at which a series' mean most plainly steps, and the means on either side."""

    standard_errors: float
    place: int
    older: float
    newer: float


def rows_since_change(sample: Sample, grid: Grid) -> int:
    """All the rows, unless the grid explains the newest ones differently from the rest."""
    if _shift(_agreement(sample, grid), 0).standard_errors < _SUSPICIOUS:
        return len(sample)
    time = score.Sorted(np.arange(len(sample)), np.arange(len(sample) + 1))
    grouping = sample.grouped(grid)
    total, cuts = score.best_cuts(grouping, time, _PRICE)
    # Classes that say nothing gain from any cut, so the cut must also beat having no classes.
    if not cuts or total <= -sample.uncertainty:
        # Many small classes cannot each pay for a cut. Pooled, their hits and misses can.
        gains = score.left_out(grouping) - score.left_out(sample.undivided)
        outcomes = np.digitize(gains, (-_CLEAR_GAIN, _CLEAR_GAIN)).astype(np.uint32)
        _, cuts = score.best_cuts(score.one_class(outcomes), time, _PRICE)
    return len(sample) - max(cuts, default=0)


def rows_of_even_worth(sample: Sample, grid: Grid) -> int:
    """All the rows, unless some attribute helps the older ones far more, or less, than the newer.

    This is the finer test: it finds the last traces of a gradual change.
    """
    fits, start = score.left_out(sample.grouped(grid)), 0
    for attribute in grid:
        gains = (fits - score.left_out(sample.grouped(without(grid, attribute)))) / NAT
        shift = _shift(gains, len(sample) // 8)
        less, more = sorted((shift.older, shift.newer))
        # The more rows a cut would discard, the surer it must be.
        if shift.standard_errors > _SUSPICIOUS + shift.place / len(sample) and less < more / 3:
            start = max(start, shift.place)
    return len(sample) - start


def _agreement(sample: Sample, grid: Grid) -> NDArray[np.float64]:
    """For each row, the share of its class that backs its label. Far cheaper than a score."""
    classes = sample.classes(grid)
    cells = score.paired(classes, sample.labels)
    return (np.bincount(cells)[cells] - 1) / np.bincount(classes)[classes]


@kernel
def _shift(series: NDArray[np.float64], margin: int) -> Shift:
    size, total, squares = len(series), 0.0, 0.0
    for value in series:
        total, squares = total + value, squares + value * value
    mean = total / size
    best, at, excess, found = 0.0, 0, 0.0, 0.0
    for place in range(1, size - margin):
        excess += series[place - 1] - mean
        if place > margin and excess * excess > best * place * (size - place):
            best, at, found = excess * excess / (place * (size - place)), place, excess
    variance = max(squares / size - mean * mean, 1e-12)
    return Shift(
        (best * size / variance) ** 0.5, at, mean + found / max(at, 1), mean - found / (size - at)
    )
