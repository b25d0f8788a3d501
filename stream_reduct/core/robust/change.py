"""Where, among rows in their order of arrival, the rule behind the labels last changed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_reduct.core.kernel import Indexes, Numbers, Slots, bare_kernel, summing_kernel
from stream_reduct.core.method import Options
from stream_reduct.core.robust.bins import columns_of, labels_of
from stream_reduct.core.robust.constants import ALARM, MOST_LABELS, SAMPLE_ROWS, SCAN_ROWS
from stream_reduct.core.robust.histograms import EACH_BIN, close_gaps, subdivide
from stream_reduct.core.storage.rows import Rows

_MARGIN = SCAN_ROWS // 10


class ChangePoint(NamedTuple):
    rows_since: int
    severe: bool
    """Whether the older rows' rule lost half of its fit, so that they would mislead."""


def last_change(
    rows: Rows, slots: Slots, members: Sequence[int], options: Options
) -> ChangePoint | None:
    """A point after which the members, best first, explain the labels differently."""
    if len(slots) <= 2 * _MARGIN or not members:
        return None
    stride = -(-len(slots) // SAMPLE_ROWS)
    slots = slots[::stride]
    (classes, count), (labels, kinds) = (
        _classes(rows, slots, members),
        _labels(rows, slots, options),
    )
    series = np.empty(len(slots))
    _agreement(classes, labels, np.zeros((count + 1, kinds + 1)), series)
    standard_errors, place, older, newer = _step(series)
    if standard_errors < ALARM:
        return None
    return ChangePoint((len(slots) - place) * stride, min(older, newer) < max(older, newer) / 2)


def _labels(rows: Rows, slots: Slots, options: Options) -> tuple[Indexes, int]:
    """A few kinds of label, and their number. A measurement is high or low."""
    if options.numeric_label:
        ranks = labels_of(rows, slots, numeric=True)
        return (ranks > ranks.mean()).astype(np.uint32), 2
    if len(rows.label_weights) > MOST_LABELS:
        return labels_of(rows, slots, numeric=False).astype(np.uint32), MOST_LABELS
    return rows.labels.take(slots), len(rows.label_weights)


def _classes(rows: Rows, slots: Slots, members: Sequence[int]) -> tuple[Indexes, int]:
    """One partition by as many members as leave a few rows in each class. Some may be empty."""
    most, columns = len(slots) // 2, columns_of(rows, slots, members)
    ways = min(max(int((most // 2 / 4) ** (1 / len(members))), 3), 16)
    classes, count, start = np.zeros(len(slots), np.uint32), 1, 0
    for member, column, size in zip(members, columns.bins, columns.sizes.tolist(), strict=True):
        bins, codes, start = column, columns.codes[start : start + size], start + size
        if size > ways and rows.attributes[member].intervals:
            bins = (codes.argsort().argsort() * ways // size).astype(np.uint16).take(column)
        used = size if bins is column else ways
        if count * used > most:
            count = close_gaps(classes, np.zeros(count, np.uint32))
        if count == 1 or count * used <= most:
            subdivide(classes, count, bins, EACH_BIN)
            count *= used
    return classes, count


@bare_kernel
def _agreement(classes: Indexes, labels: Indexes, table: Numbers, series: Numbers) -> None:
    """For each row, how much more than usual the other rows of its class share its label.

    `table` has zeros by class and label, and a last row and column for their sums.
    """
    count, kinds = table.shape[0] - 1, table.shape[1] - 1
    for row in range(len(labels)):
        table[classes[row], labels[row]] += 1
    for own in range(count):
        for label in range(kinds):
            table[own, kinds] += table[own, label]
            table[count, label] += table[own, label]
    for own in range(count):
        for label in range(kinds):
            others, share = table[own, kinds] - 1, table[count, label] / len(labels)
            table[own, label] = (table[own, label] - 1 - others * share) / (others + 1)
    for row in range(len(labels)):
        series[row] = table[classes[row], labels[row]]


@summing_kernel
def _step(series: Numbers) -> tuple[float, int, float, float]:
    """The plainest step in a series' mean: its standard errors, its place, and both means."""
    size, total, squares = len(series), 0.0, 0.0
    for row in range(size):
        total, squares = total + series[row], squares + series[row] * series[row]
    mean = total / size
    best, at, excess, found = 0.0, _MARGIN, 0.0, 0.0
    for row in range(size - _MARGIN - 1):
        place, excess = row + 1, excess + (series[row] - mean)
        score = excess * excess / (place * (size - place))
        if score > best and place >= _MARGIN:
            best, at, found = score, place, excess
    variance = squares / size - mean * mean + 1e-4
    return (best * size / variance) ** 0.5, at, mean + found / at, mean - found / (size - at)
