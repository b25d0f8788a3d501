"""The score of a grouping of rows: how probable it makes their labels.

This is the Dirichlet-multinomial marginal likelihood. Taken row by row, it is the sum of

    log (earlier rows of the class with this label + the label's prior weight)
      - log (earlier rows of the class + all prior weight)

in any order of rows. So one sweep along a column, or along time, scores every cut of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, kernel

Integers = NDArray[np.int64]

NAT = 1 << 20
"""Scores are integers in this unit, so that no order of summing can break a tie."""


class Grouping(NamedTuple):
    """Each row's class and its cell (class and label), as small numbers, with the prior."""

    classes: Integers
    cells: Integers
    class_logs: Integers
    """What a class's first, second, ... row subtracts."""
    cell_logs: Integers
    """What a cell's first, second, ... row adds: one run for each label."""
    run_start: Integers
    """For each row, where its label's run starts in `cell_logs`."""


def one_class(labels: Codes) -> Grouping:
    """All rows together, under the prior that their labels set.

    The prior is centred on the labels' overall shares, so a class of one row scores the same as
    no knowledge at all: an id column gains nothing, and a rare label is expected to be rare. It
    weighs half a row per label, as Jeffreys' prior does, with rare labels counted in part.
    """
    counts = np.bincount(labels)
    shares = np.sort(counts[counts > 0]) / len(labels)
    weight = np.exp(-(shares * np.log(shares)).sum()) / 2
    starts = np.cumsum(counts) - counts
    earlier = np.arange(len(labels))
    in_cell = earlier + np.repeat(counts * (weight / len(labels)), counts)
    return Grouping(
        classes=np.zeros(len(labels), np.int64),
        cells=(np.cumsum(counts > 0) - 1)[labels],
        class_logs=_logs(earlier + weight),
        cell_logs=_logs(in_cell - np.repeat(starts, counts)),
        run_start=starts[labels],
    )


def _logs(values: NDArray[np.float64]) -> Integers:
    return np.rint(np.log(values) * NAT).astype(np.int64)


def refined(grouping: Grouping, values: Integers) -> Grouping:
    """The classes split by one more value for each row."""
    return grouping._replace(
        classes=_paired(grouping.classes, values), cells=_paired(grouping.cells, values)
    )


def _paired(numbers: Integers, values: Integers) -> Integers:
    pairs: Integers = numbers * (values.max() + 1) + values
    if pairs.max() > len(pairs):
        return np.unique(pairs, return_inverse=True)[1]
    return pairs


def score(grouping: Grouping) -> int:
    return best_cuts(grouping, np.zeros_like(grouping.classes), 0)[0]


def best_cuts(grouping: Grouping, values: Integers, price: int) -> tuple[int, tuple[int, ...]]:
    """Cut ordered values while a cut gains more than its price: the net score, and the cuts.

    A value equal to a cut lies above it.
    """
    total, cuts = _split(grouping, values, True, price)
    return int(total), tuple(np.sort(cuts).tolist())


def score_split(grouping: Grouping, values: Integers) -> int:
    """The score of `refined(grouping, values)`, without building it."""
    return int(_split(grouping, values, False, 0)[0])


@kernel
def _split(grouping: Grouping, values: Integers, ordered: bool, price: int) -> tuple[int, Integers]:
    size = len(values)
    order, ends = _sorted(values)
    in_class = np.zeros(size + 1, np.int32)
    in_cell = np.zeros(size + 1, np.int32)
    rising, falling = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    cuts, found, total = np.empty(len(ends), np.int64), 0, 0
    if not ordered:
        for value in range(len(ends) - 1):
            if ends[value] < ends[value + 1]:
                total += _sweep(
                    grouping, order, ends[value], ends[value + 1], 1, in_class, in_cell, rising
                )
        return total, cuts[:0]
    pending = [(0, len(ends) - 1)]
    while pending:
        low, high = pending.pop()
        start, stop = ends[low], ends[high]
        whole = _sweep(grouping, order, start, stop, 1, in_class, in_cell, rising)
        best, cut = whole, 0
        if high - low > 1:
            _sweep(grouping, order, stop - 1, start - 1, -1, in_class, in_cell, falling)
        for value in range(low + 1, high):
            at = ends[value]
            if start < at < stop and rising[at - 1] + falling[at] - price > best:
                best, cut = rising[at - 1] + falling[at] - price, value
        if cut:
            cuts[found] = cut
            found += 1
            total -= price
            pending.append((low, cut))
            pending.append((cut, high))
        else:
            total += whole
    return total, cuts[:found]


@kernel
def _sorted(values: Integers) -> tuple[Integers, Integers]:
    """A counting sort: the rows in order, and where the rows of each value start."""
    starts = np.zeros(values.max() + 3, np.int64)
    for value in values:
        starts[value + 2] += 1
    for value in range(2, len(starts)):
        starts[value] += starts[value - 1]
    order = np.empty(len(values), np.int64)
    for row, value in enumerate(values):
        order[starts[value + 1]] = row
        starts[value + 1] += 1
    return order, starts[:-1]


@kernel
def _sweep(
    grouping: Grouping,
    order: Integers,
    start: int,
    stop: int,
    step: int,
    in_class: NDArray[np.int32],
    in_cell: NDArray[np.int32],
    running: Integers,
) -> int:
    """Score a run of rows, noting the score so far at each. The counts end as zeros again."""
    classes, cells, class_logs, cell_logs, run_start = grouping
    total = 0
    for position in range(start, stop, step):
        row = order[position]
        total += cell_logs[run_start[row] + in_cell[cells[row]]]
        total -= class_logs[in_class[classes[row]]]
        in_cell[cells[row]] += 1
        in_class[classes[row]] += 1
        running[position] = total
    for position in range(start, stop, step):
        in_cell[cells[order[position]]] = in_class[classes[order[position]]] = 0
    return total
