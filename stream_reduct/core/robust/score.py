"""The score of a grouping of rows: how probable it makes their labels.

This is the Dirichlet-multinomial marginal likelihood. Taken row by row, it is the sum of

    log (earlier rows of the class with this label + the label's prior weight)
      - log (earlier rows of the class + all prior weight)

in any order of rows. So one sweep along a column, or along time, scores every cut of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Counts, Words, inlined, kernel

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


class Sorted(NamedTuple):
    """The rows in the order of some value, and where the rows of each value start."""

    order: Integers
    starts: Integers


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
    logs: Integers = np.rint(np.log(values) * NAT).astype(np.int64)
    return logs


def paired(numbers: Integers, values: Integers | Codes) -> Integers:
    """For each row, a number of at most the row count that stands for both of these."""
    width = int(values.max()) + 1
    pairs: Integers = numbers * width + values
    if pairs.max() > len(pairs):
        return np.unique(pairs, return_inverse=True)[1]
    return pairs


def score(grouping: Grouping) -> int:
    return int(score_split(grouping, np.zeros_like(grouping.classes)))


def left_out(grouping: Grouping) -> Integers:
    """For each row, the log chance of its label given all the other rows."""
    in_class = np.bincount(grouping.classes)[grouping.classes] - 1
    in_cell = np.bincount(grouping.cells)[grouping.cells] - 1
    added: Integers = grouping.cell_logs[grouping.run_start + in_cell]
    return added - grouping.class_logs[in_class]


def best_cuts(grouping: Grouping, values: Sorted, price: int) -> tuple[int, tuple[int, ...]]:
    """Cut ordered values where a cut gains more than its price: the net score, and the cuts.

    A value equal to a cut lies above it.
    """
    order, starts = values
    running = np.empty((2, len(order)), np.int64)
    counts = np.zeros((2, len(order) + 1), np.int32)

    def best_cut(low: int, high: int) -> tuple[int, int]:
        return _best_cut(grouping, order, starts, low, high, price, counts, running)

    # Each interval is cut in two while that pays.
    bounds, total, index = [0, len(starts) - 1], 0, 0
    while index + 1 < len(bounds):
        whole, cut = best_cut(bounds[index], bounds[index + 1])
        if cut:
            bounds.insert(index + 1, cut)
        else:
            index, total = index + 1, total + whole
    if len(bounds) <= 3:
        return total - price * (len(bounds) - 2), tuple(bounds[1:-1])
    # An early cut was placed without knowing the later ones, so each is placed again or given up.
    index = 1
    while index + 1 < len(bounds):
        _, cut = best_cut(bounds[index - 1], bounds[index + 1])
        bounds[index : index + 1] = [cut] if cut else []
        index += bool(cut)
    total = _score_each_value(grouping, order, starts[bounds])
    return total - price * (len(bounds) - 2), tuple(bounds[1:-1])


@kernel
def score_fields(
    grouping: Grouping, words: Words, word: Words, shift: Words, mask: Words
) -> Integers:
    """`score_split` by each of these fields of packed rows."""
    scores, values = np.empty(len(word), np.int64), np.empty(len(words), np.int64)
    for field in range(len(word)):
        for row, packed in enumerate(words[:, word[field]]):
            values[row] = (packed >> shift[field]) & mask[field]
        scores[field] = score_split(grouping, values)
    return scores


@kernel
def score_split(grouping: Grouping, values: Integers) -> int:
    """The score once each class is split by these values."""
    width, height = _bound(values), max(_bound(grouping.classes), _bound(grouping.cells))
    if width * height > 16 * len(values):  # Too many to give each a counter.
        return _score_each_value(grouping, *sort_rows(values))
    counts, total = np.zeros((2, width * height), np.int32), 0
    for row, value in enumerate(values):
        group, cell = grouping.classes[row] * width + value, grouping.cells[row] * width + value
        total += _count(grouping, np.uint64(row), np.uint64(group), np.uint64(cell), counts)
    return total


@inlined
def _bound(values: Integers) -> int:
    highest = 0
    for index in range(len(values)):  # Unlike `values.max()`, this vectorises.
        highest = max(highest, values[index])
    return highest + 1


@inlined
def _count(
    grouping: Grouping, row: np.uint64, group: np.uint64, cell: np.uint64, counts: Counts
) -> int:
    """Add a row to its class and cell, and return what it adds to the score."""
    added = grouping.cell_logs[np.uint64(grouping.run_start[row] + counts[1, cell])]
    gain: int = added - grouping.class_logs[np.uint64(counts[0, group])]
    counts[0, group] += 1
    counts[1, cell] += 1
    return gain


@kernel
def sort_rows(values: Integers) -> tuple[Integers, Integers]:
    starts = np.zeros(_bound(values) + 2, np.int64)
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
def _score_each_value(grouping: Grouping, order: Integers, starts: Integers) -> int:
    counts, running = np.zeros((2, len(order) + 1), np.int32), np.empty(len(order), np.int64)
    total = 0
    for value in range(len(starts) - 1):
        total += _sweep(grouping, order, starts[value], starts[value + 1], 1, counts, running)
    return total


@kernel
def _best_cut(
    grouping: Grouping,
    order: Integers,
    starts: Integers,
    low: int,
    high: int,
    price: int,
    counts: Counts,
    running: Integers,
) -> tuple[int, int]:
    """The score of the values from `low` up to `high`, and their best cut, or 0 if none pays."""
    start, stop = starts[low], starts[high]
    whole = _sweep(grouping, order, start, stop, 1, counts, running[0])
    _sweep(grouping, order, stop - 1, start - 1, -1, counts, running[1])
    best, cut = whole + price, 0
    for value in range(low + 1, high):
        at = starts[value]
        if start < at < stop and running[0, at - 1] + running[1, at] > best:
            best, cut = running[0, at - 1] + running[1, at], value
    return whole, cut


@inlined
def _sweep(
    grouping: Grouping,
    order: Integers,
    start: int,
    stop: int,
    step: int,
    counts: Counts,
    running: Integers,
) -> int:
    """Score a run of rows, noting the score so far at each. The counts end as zeros again."""
    total = 0
    for position in range(start, stop, step):
        row = np.uint64(order[position])
        group, cell = np.uint64(grouping.classes[row]), np.uint64(grouping.cells[row])
        total += _count(grouping, row, group, cell, counts)
        running[position] = total
    for position in range(start, stop, step):
        row = np.uint64(order[position])
        counts[0, np.uint64(grouping.classes[row])] = counts[1, np.uint64(grouping.cells[row])] = 0
    return total
