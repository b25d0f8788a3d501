"""The signals of a column: a few statistics of one period's values.

They come from sums over a period's rows, and depend on no cut, code or order of the rows. Which
values a column takes is summed up by hashing: for each of 8 bits, the share of values that set it.
"""

import math

import numpy as np

from stream_reduct.core.kernel import Codes, Numbers, bare_inlined, inlined, kernel
from stream_reduct.core.storage.hashing import ODD_CONSTANT
from stream_reduct.monitor.chart import Chart
from stream_reduct.monitor.hashing import Hashes, Starts
from stream_reduct.monitor.periods import WARM_UP

_BITS = 8
MISSING, NEGATIVE, POSITIVE_SIZE, NEGATIVE_SIZE, CONSTANT, FIRST_BIT = range(6)
SIGNALS = FIRST_BIT + _BITS
"""The shares of missing and of negative values, the mean log₂ size on each side of 0, whether all
values are equal, and the bits."""

# A column's sums: its values, each bit's ones, then (count, Σ log, Σ log²) above and below 0.
_VALUES, _ONES, _ABOVE, _BELOW = 0, 1, 1 + _BITS, 4 + _BITS
SUMS = 7 + _BITS

_FEWEST_VALUES = 30
"""A period with fewer values says nothing about them."""
_CAUTION = 1.5
"""Errors are widened, since among hundreds of signals one is always far out by chance."""
_LEAST_SIZE_ERROR = 1e-3
_BYTE = 255


@inlined
def _bits_of(key: np.uint64) -> np.uint64:
    """A value's 8 bits, each in a byte of its own, the first highest. One sum counts them all."""
    bits = ((key ^ (key >> np.uint64(32))) * ODD_CONSTANT) >> np.uint64(64 - _BITS)
    return (bits * np.uint64(0x8040201008040201)) >> np.uint64(7) & np.uint64(0x0101010101010101)


@kernel
def add_to_sums(
    cells: Codes,
    numbers: Numbers,
    hashes: Hashes,
    starts: Starts,
    start: int,
    stop: int,
    sums: Numbers,
) -> None:
    """Add a range of rows to `sums`, whose lines are for the first of `cells`, then `numbers`."""
    categorical = len(sums) - len(numbers)
    for first in range(start, stop, _BYTE):  # A byte can count so many rows.
        last = min(first + _BYTE, stop)
        for column in range(len(sums)):
            line, values, ones = sums[column], 0, np.uint64(0)
            if column < categorical:
                own, codes = hashes[starts[column] :], cells[column, first:last]
                for row in range(len(codes)):
                    values += own[codes[row]] != 0
                    ones += _bits_of(np.uint64(own[codes[row]]))  # A missing value has none.
            else:
                for number in numbers[column - categorical, first:last]:
                    if np.isnan(number):
                        continue
                    values += 1
                    ones += _bits_of(np.float64(number + 0.0).view(np.uint64))
                    if number != 0 and np.isfinite(number):
                        side, size = _ABOVE if number > 0 else _BELOW, math.log2(abs(number))
                        line[side] += 1
                        line[side + 1] += size
                        line[side + 2] += size * size
            line[_VALUES] += values
            for bit in range(_BITS):
                line[_ONES + bit] += ones >> np.uint64(56 - 8 * bit) & np.uint64(_BYTE)


@bare_inlined
def angle(share: float) -> float:
    """A share of n rows as an angle, whose standard error is 1/√n whatever the share."""
    return math.acos(1 - 2 * share)


@kernel
def signals_of(sums: Numbers, rows: int) -> tuple[Numbers, Numbers]:
    """A period's signals and their standard errors, each of shape (columns, `SIGNALS`)."""
    signals, errors = np.full((len(sums), SIGNALS), np.nan), np.ones((len(sums), SIGNALS))
    for column in range(len(sums)):
        line, values = sums[column], sums[column, _VALUES]
        signals[column, MISSING] = angle((rows - values) / rows)
        errors[column, MISSING] = 1 / math.sqrt(rows)
        if values < _FEWEST_VALUES:
            continue
        signals[column, NEGATIVE] = angle(line[_BELOW] / values)
        errors[column, NEGATIVE] = 1 / math.sqrt(values)
        # This signal only describes: when a column turns constant, the bits set off the alarm.
        signals[column, CONSTANT], errors[column, CONSTANT] = 1, np.inf
        for bit in range(_BITS):
            if 0 < line[_ONES + bit] < values:
                signals[column, CONSTANT] = 0
            signals[column, FIRST_BIT + bit] = angle(line[_ONES + bit] / values)
            errors[column, FIRST_BIT + bit] = 1 / math.sqrt(values)
        for signal, side in ((POSITIVE_SIZE, _ABOVE), (NEGATIVE_SIZE, _BELOW)):
            if line[side] >= _FEWEST_VALUES:
                mean = signals[column, signal] = line[side + 1] / line[side]
                variance = max(line[side + 2] / line[side] - mean**2, 0)
                errors[column, signal] = math.sqrt(variance / line[side]) + _LEAST_SIZE_ERROR
    return signals, errors * _CAUTION


def ignore_constant_columns(chart: Chart, signals: Numbers) -> None:
    """Blank the signals of a column that is constant in this period as in most, such as a date."""
    for column in (signals[:, CONSTANT] == 1).nonzero()[0].tolist():
        if chart.periods >= WARM_UP and chart.usual(column)[CONSTANT] >= 0.5:
            signals[column, NEGATIVE:CONSTANT] = signals[column, FIRST_BIT:] = np.nan
