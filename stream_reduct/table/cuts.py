"""Cuts: the thresholds that split numbers into intervals. Finding them, and applying them."""

import math

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.decimals import shortest_between
from stream_reduct.core.kernel import Codes, Numbers, bare_inlined, bare_kernel

Below = NDArray[np.int64]

_SLACK = 0.05  # The share of an interval's rows by which a cut may move to become a round number.
_TILE = 1024
_FEW_CUTS = 32


def quantile_cuts(numbers: Numbers, intervals: int) -> tuple[float, ...]:
    """Short numbers near the quantiles. A frequent value gets an interval to itself.

    >>> quantile_cuts(np.arange(1000.0), 4)
    (250.0, 500.0, 750.0)
    >>> quantile_cuts(np.array([0.0] * 90 + list(range(1, 11))), 3)
    (1.0, 6.0)
    """
    return tuple(cuts_between(*distinct_values(np.sort(numbers)), intervals).tolist())


def distinct_values(ordered: Numbers) -> tuple[Numbers, Below]:
    """The distinct values of sorted numbers; and how many lie below each, and then in all."""
    values, below = np.empty(len(ordered)), np.empty(len(ordered) + 1, np.int64)
    count = _find_distinct(ordered, values, below)
    return values[:count], below[: count + 1]


def cuts_between(values: Numbers, below: Below, intervals: int) -> Numbers:
    """`quantile_cuts` of `distinct_values`."""
    cuts = np.empty(min(len(values), 3 * intervals))
    return cuts[: _find_cuts(values, below, intervals, cuts)].copy()


@bare_kernel
def _find_distinct(ordered: Numbers, values: Numbers, below: Below) -> int:
    distinct = known = 0
    while known < len(ordered) and not math.isnan(ordered[known]):
        if not distinct or ordered[known] != values[distinct - 1]:
            values[distinct], below[distinct] = ordered[known], known
            distinct += 1
        known += 1
    below[distinct] = known
    return distinct


@bare_kernel
def _find_cuts(values: Numbers, below: Below, intervals: int, cuts: Numbers) -> int:
    share = _share(below, intervals) if len(values) > intervals else 0.0
    found = start = 0
    while start < len(values):
        # A stretch is one frequent value, or all the rarer ones up to the next.
        stop = start + 1
        if below[stop] - below[start] < share:
            while stop < len(values) and below[stop + 1] - below[stop] < share:
                stop += 1
        rows, gap = below[stop] - below[start], start + 1
        parts = round(rows / share) if stop > gap else 1
        for part in range(1, parts):
            target = below[start] + rows * part / parts
            while gap + 1 < stop and below[gap] + below[gap + 1] < 2 * target:
                gap += 1
            first = last = gap
            while first > start + 1 and below[first - 1] >= target - _SLACK * share:
                first -= 1
            while last + 1 < stop and below[last + 1] < target + _SLACK * share:
                last += 1
            cuts[found] = shortest_between(values[first - 1], values[last])
            found += not found or cuts[found] > cuts[found - 1]
        if stop < len(values):
            cuts[found] = shortest_between(values[stop - 1], values[stop])
            found += 1
        start = stop
    return found


@bare_inlined
def _share(below: Below, intervals: int) -> float:
    """The rows of one interval, once each value that would fill one has been given its own."""
    share, last = below[-1] / intervals, math.inf
    while share < last:
        rest, left = below[-1], intervals
        for value in range(len(below) - 1):
            count = below[value + 1] - below[value]
            if count >= share:
                rest, left = rest - count, left - 1
        share, last = rest / left, share
    return float(share)


@bare_kernel
def code_intervals(
    numbers: Numbers,
    all_cuts: Numbers,
    starts: NDArray[np.intp],
    targets: NDArray[np.intp],
    codes: Codes,
) -> None:
    """Write 0 for a missing number, else 1 + the count of its column's cuts at or below it.

    Column `c` of `numbers` has the cuts from `starts[c]` on, and goes to `codes[targets[c]]`.
    """
    # Both ways pass over a tile of rows without a branch, which np.searchsorted cannot do.
    for column in range(len(numbers)):
        cuts = all_cuts[starts[column] : starts[column + 1]]
        for start in range(0, numbers.shape[1], _TILE):
            source = numbers[column, start : start + _TILE]
            below = codes[targets[column], start : start + _TILE]
            for row in range(len(source)):
                below[row] = 0
            if len(cuts) <= _FEW_CUTS:
                for at in range(len(cuts)):
                    cut = cuts[at]
                    for row in range(len(source)):
                        below[row] += np.uint32(source[row] >= cut)
            else:
                span = len(cuts) + 1
                while span > 1:
                    half, last = np.uint32(span // 2), np.uint32(span // 2 - 1)
                    for row in range(len(source)):
                        below[row] += half * np.uint32(source[row] >= cuts[below[row] + last])
                    span -= span // 2
            for row in range(len(source)):
                below[row] = (below[row] + np.uint32(1)) * np.uint32(abs(source[row]) < np.inf)
