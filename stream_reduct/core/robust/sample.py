"""The rows on which one decision rests, unpacked into a column of bins for each attribute."""

import math
from functools import cached_property

import numpy as np

from stream_reduct.core.kernel import Codes, Counts, Indexes, Numbers, Slots, bare_kernel
from stream_reduct.core.robust.bins import Flags, Integers, labels_of, ranked_columns
from stream_reduct.core.robust.constants import CONFIRMING_ROWS, PERIOD, SAMPLE_CELLS, SAMPLE_ROWS
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Rows

_CHUNK = 1 << 16
"""Millions of rows are thinned so many at a time, which keeps the work within the cache."""


class Sample:
    """Labelled rows, the newest last. Nothing in it depends on how the table numbers its codes.

    `bins` has a column for each attribute, and `sizes` how many bins that has. An `ordered`
    attribute can be split at a threshold, and a `categorical` one into all its bins. Small integers
    allow both.
    """

    def __init__(self, rows: Rows, slots: Slots, *, numeric_label: bool, in_order: int = 0) -> None:
        """The newest `in_order` rows came as a stream, rather than in a file's order."""
        self.span = len(slots)
        """How many rows the sample stands for."""
        most = min(max(SAMPLE_CELLS // len(rows.attributes), CONFIRMING_ROWS), SAMPLE_ROWS)
        if len(slots) > most:
            kept = _thinned(np.zeros_like(slots) if numeric_label else rows.labels[slots], most)
        else:
            kept = np.arange(len(slots))
        slots, ages = slots[kept], len(slots) - 1 - kept
        period = max(PERIOD, in_order // PERIOD)
        self.periods: Indexes = (np.minimum(ages, in_order) // period).astype(np.uint32)
        """For each row, the short stretch of the stream in which it came."""
        self.slots, self.numeric_label = slots, numeric_label
        self.labels = labels_of(rows, slots, numeric=numeric_label)
        self.categorical = np.array([each.cuts is None for each in rows.attributes])
        self.bins, self.sizes, self.ordered = ranked_columns(rows, slots, self.categorical)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def effective_rows(self) -> int:
        """About as many rows with two equally common labels would hold as much evidence."""
        return 2 * int(np.count_nonzero(self.labels))

    @cached_property
    def dates(self) -> Flags:
        """The attributes that stay the same for whole periods, and so mostly tell the time."""
        bins, half = self.bins, len(self) // 2
        adjacent = np.count_nonzero(bins[:, 1:] != bins[:, :-1], axis=1)
        distant = np.count_nonzero(bins[:, :half] != bins[:, len(self) - half :], axis=1)
        dates: Flags = adjacent < np.minimum(self.periods[0], distant / 10)
        return dates

    def scale(self, uncertainty: float) -> float:
        """The uncertainty up to one bit a row, lest many labels raise every bar."""
        return min(uncertainty, len(self) * math.log(2))


def is_out_of_range(rows: Rows, sample: Sample, attribute: int) -> bool:
    """Whether most of a number's recent values lie in one outer interval, which hides its worth."""
    if (highest := rows.attributes[attribute].intervals) is None:
        return False
    live = rows.live()
    usual = np.bincount(rows.codes(live, [attribute])[0], rows.weights[live])
    recent = np.bincount(rows.codes(sample.slots, [attribute])[0]) / len(sample)
    code = recent.argmax()
    return code in (1, highest) and bool(recent[code] > max(0.5, 1.5 * usual[code] / usual.sum()))


def valid_rows(rows: Rows, recent: Slots, wanted: int) -> Slots:
    """The `wanted` newest rows. A table knows only the order of its `recent` ones, so older ones
    are added only if all are wanted, and of very many only some.
    """
    if len(recent) == wanted or wanted < rows.labelled:
        return recent
    older = rows.weights.copy()
    np.subtract.at(older, recent, np.int32(1))
    count = rows.labelled - len(recent)
    step = count // (50 * SAMPLE_ROWS) + 1
    picks = np.empty(-(-count // step), np.int32)
    _pick(older, rows.labels, step, picks)
    return np.concatenate([picks, recent])


@bare_kernel
def _pick(weights: Counts, labels: Codes, step: int, picks: Slots) -> None:
    """Write the slot of every `step`-th labelled row."""
    at = rows = 0
    for slot in range(len(weights)):
        rows += weights[slot] if labels[slot] != NO_LABEL else 0
        while at < len(picks) and at * step < rows:
            picks[at] = slot
            at += 1


def _thinned(labels: Codes | Slots, most: int) -> Integers:
    """About `most` positions. Only commoner labels lose any, so a rare one keeps its evidence."""
    parts, kinds = np.array_split(labels, len(labels) // _CHUNK + 1), int(labels.max()) + 1
    counts = np.sum([np.bincount(part, minlength=kinds) for part in parts], axis=0)
    rising = np.sort(counts)
    quota = np.max((most - np.cumsum(rising) + rising) / np.arange(len(rising), 0, -1))
    chances: Numbers = quota / np.maximum(counts, 1)
    draw = np.random.default_rng(0).random
    return np.flatnonzero(np.concatenate([draw(len(part)) < chances.take(part) for part in parts]))
