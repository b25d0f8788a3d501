"""A quick model of the label from the reduct's attributes, by which the fit is measured.

It is a sum of group means: first of each attribute alone, which suits many weak attributes, then
of the first two, three and more attributes together, which suits lookups. Each grouping is fitted
to what the earlier ones left unexplained.
"""

import math

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Numbers, kernel
from stream_reduct.monitor.signals import angle

_BINS = 20
"""A number is grouped into at most this many intervals."""
_MAX_GROUPS = 4096
_MAX_COMBINATIONS = 32_768


@kernel
def subtract_predictions(
    codes: Codes, ordered: NDArray[np.bool_], residuals: Numbers, known: int
) -> None:
    """Learn from the first `known` rows, and subtract the predictions from every row's targets.

    `codes` has a line for each attribute, the most significant first, and `residuals` has one
    for each target. Both are overwritten.
    """
    sizes = np.empty(len(codes), np.int64)
    for attribute in range(len(codes)):
        groups = codes[attribute]
        sizes[attribute] = _bin(groups, known) if ordered[attribute] else _fold(groups)
        _subtract_means(groups, sizes[attribute], residuals, known)
    size = sizes[0] if len(codes) else 0
    for attribute in range(1, len(codes)):
        if size > known // 2 or size * sizes[attribute] > _MAX_COMBINATIONS:
            break
        size = _combine(codes[0], size, codes[attribute], sizes[attribute])
        _subtract_means(codes[0], size, residuals, known)


@kernel
def ordered_codes(numbers: Numbers, known: Numbers) -> Codes:
    """Codes for raw numbers, as fine as `_bin` needs. `known` has each column's sample, sorted.

    A number that equals a cut has a code of its own, since it may fill most of the rows.
    """
    codes = np.zeros(numbers.shape, np.uint32)
    for column in range(len(numbers)):
        present = np.count_nonzero(~np.isnan(known[column]))
        for step in range(1, _BINS):
            cut = known[column, int(present * (1 - math.cos(math.pi * step / _BINS)) / 2)]
            for row in range(numbers.shape[1]):
                number = numbers[column, row]
                codes[column, row] += np.uint32(number >= cut) + np.uint32(number > cut)
        for row in range(numbers.shape[1]):
            codes[column, row] += not np.isnan(numbers[column, row])
    return codes


@kernel
def _fold(codes: Codes) -> int:
    """Bring category codes into a small range, and return its size."""
    highest = np.uint32(0)
    for row in range(len(codes)):
        codes[row] &= np.uint32(_MAX_GROUPS - 1)
        highest = max(highest, codes[row])
    return int(highest) + 1


@kernel
def _bin(codes: Codes, known: int) -> int:
    """Join neighbouring codes into intervals. Missing stays apart, as 0.

    The intervals at the ends hold fewer rows, since that is where rare labels tend to lie.
    """
    size = int(codes.max()) + 1
    if size <= _BINS + 1:
        return size
    counts = np.zeros(size, np.int64)
    for row in range(known):
        counts[codes[row]] += 1
    bins, below, present = np.zeros(size, np.uint32), 0, known - counts[0]
    for code in range(1, size):
        quantile = (below + counts[code] / 2) / (present + 1)
        bins[code] = 1 + int(_BINS * angle(quantile) / math.pi)
        below += counts[code]
    for row in range(len(codes)):
        codes[row] = bins[codes[row]]
    return _BINS + 1


@kernel
def _combine(groups: Codes, size: int, others: Codes, other_size: int) -> int:
    """Split `groups` by `others` in place, and return how many groups there are."""
    numbers, count = np.zeros((size, other_size), np.uint16), 0
    for row in range(len(groups)):
        if numbers[groups[row], others[row]] == 0:
            count += 1
            numbers[groups[row], others[row]] = count
        groups[row] = numbers[groups[row], others[row]] - 1
    return count


@kernel
def _subtract_means(groups: Codes, size: int, residuals: Numbers, known: int) -> None:
    """Subtract each group's mean, shrunken as in a random-effects analysis of variance.

    So a grouping that explains no more than chance would is left out.
    """
    counts, sums = np.zeros(size), np.zeros((len(residuals), size))
    total = between = 0.0
    for target in range(len(residuals)):
        own_sums, own_residuals = sums[target], residuals[target]
        counts[:] = 0  # Counting again in the same pass costs less than a pass of its own.
        for row in range(known):
            counts[groups[row]] += 1
            own_sums[groups[row]] += own_residuals[row]
            total += own_residuals[row] ** 2
        for group in range(size):
            between += own_sums[group] ** 2 / max(counts[group], 1)
    used = np.count_nonzero(counts)
    if not 1 < used < known:
        return
    noise = max(total - between, 0) / (known - used)
    signal = (between - used * noise) / known
    if signal <= 0:
        return
    for target in range(len(residuals)):
        for group in range(size):
            sums[target, group] /= max(counts[group] + noise / signal, 1)
        for row in range(len(groups)):
            residuals[target, row] -= sums[target, groups[row]]
