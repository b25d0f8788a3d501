"""Predicts new rows' labels from earlier rows, and scores the predictions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Numbers, Slots, kernel
from stream_reduct.core.storage.rows import Rows
from stream_reduct.monitor.model import ordered_codes, subtract_predictions

_MAX_TARGETS = 8
"""More labels than this share their targets."""
_OUTLIERS = 0.01
"""The share at each end of a numeric label that is drawn in, so that one row decides nothing."""


class Score(NamedTuple):
    """How well a period's labels were predicted."""

    loss: float
    """The mean squared error."""
    baseline: float
    """That of predicting the earlier rows' average."""
    correlation: float
    sure_error: float
    """The error of the surest predictions: the lesser of that of the high and of the low ones.

    A drift of the labels' level raises only one of the two. Wrong labels raise both.
    """
    variance: float
    earlier_variance: float
    earlier_mean: float
    mean: float
    predicted_mean: float
    """The means are of the label itself, or of whether a row has the commonest one."""

    @property
    def fit(self) -> float:
        return explained(self.loss, self.baseline)

    @property
    def shift_was_predicted(self) -> bool:
        """Whether the attributes account for most of the move of the labels' mean."""
        return abs(self.mean - self.predicted_mean) <= abs(self.mean - self.earlier_mean) / 2


def explained(loss: float, baseline: float) -> float:
    return max(1 - loss / baseline, 0) if baseline else 0.0


def scores(
    rows: Rows, reduct: Sequence[int], slots: Slots, known: int, period: int, numeric: bool
) -> list[Score]:
    """Learn from the first `known` slots, and score each `period` of the others."""
    labels = rows.labels.take(slots)
    targets = _measurements(rows, labels, known) if numeric else _indicators(labels, known)
    ordered = [rows.attributes[each].cuts is not None or each in rows.raw for each in reduct]
    predictions, usual, earlier_variance = _predict(
        _codes(rows, slots, reduct, known), np.array(ordered, np.bool_), targets, known, numeric
    )
    results = []
    for start in range(known, len(slots), period):
        *measures, mean, predicted = _measure(targets, predictions, start, start + period)
        results.append(
            Score._make([*measures, earlier_variance, usual, usual + mean, usual + predicted])
        )
    return results


def _codes(rows: Rows, slots: Slots, reduct: Sequence[int], known: int) -> Codes:
    codes = rows.codes(slots, reduct)
    if raw := [line for line, attribute in enumerate(reduct) if attribute in rows.raw]:
        numbers = rows.numbers(slots, [reduct[line] for line in raw])
        codes[raw] = ordered_codes(numbers, np.sort(numbers[:, :known]))
    return codes


def _measurements(rows: Rows, labels: Codes, known: int) -> Numbers:
    """The labels' numbers, with outliers drawn in, on a scale at which squares cannot overflow."""
    values = np.nan_to_num(rows.values(-1)[labels], posinf=0, neginf=0)
    extreme = int(known * _OUTLIERS)
    low, high = np.partition(values[:known], (extreme, -1 - extreme))[[extreme, -1 - extreme]]
    return np.clip(values[None], low, high) / (high / 2 - low / 2 or abs(high) or 1)


def _indicators(labels: Codes, known: int) -> Numbers:
    """For each label, the commonest first, which rows have it. Of two labels, one says it all."""
    counts = np.bincount(labels[:known], minlength=int(labels.max()) + 1)
    ranks = (-counts).argsort(kind="stable").argsort() % _MAX_TARGETS
    present = min(int(np.count_nonzero(counts)), _MAX_TARGETS)
    return np.eye(present if present > 2 else 1, _MAX_TARGETS).take(ranks, 1).take(labels, 1)


@kernel
def _predict(
    codes: Codes, ordered: NDArray[np.bool_], targets: Numbers, known: int, numeric: bool
) -> tuple[Numbers, float, float]:
    """Take the known rows' average from `targets`, and predict what is left of the later rows.

    Also returns that average of the first target, and the known rows' variance.
    """
    means, squares = np.empty(len(targets)), 0.0
    for line in range(len(targets)):
        mean = means[line] = targets[line, :known].sum() / known
        for row in range(targets.shape[1]):
            targets[line, row] -= mean
            squares += targets[line, row] ** 2 if row < known else 0
    predictions = targets.copy()
    subtract_predictions(codes, ordered, predictions, known)
    for line in range(len(targets)):
        # A class's predicted share lies between 0 and 1.
        lowest, highest = (-np.inf, np.inf) if numeric else (-means[line], 1 - means[line])
        for row in range(known, targets.shape[1]):
            prediction = targets[line, row] - predictions[line, row]
            predictions[line, row] = min(max(prediction, lowest), highest)
    return predictions, means[0], squares / known


@kernel
def _measure(
    targets: Numbers, predictions: Numbers, start: int, stop: int
) -> tuple[float, float, float, float, float, float, float]:
    """A `Score` up to `variance`, then the first line's mean target and mean prediction.

    The earlier rows' average has been taken from both.
    """
    loss = baseline = variance = covariance = predicted_variance = mean = predicted_mean = 0.0
    sure_loss, sureness, rows = np.zeros(2), np.full(2, 1e-18), stop - start
    for line in range(len(targets) - 1, -1, -1):
        mean = targets[line, start:stop].sum() / rows
        predicted_mean = predictions[line, start:stop].sum() / rows
        for row in range(start, stop):
            target, prediction = targets[line, row], predictions[line, row]
            loss += (target - prediction) ** 2
            baseline += target**2
            variance += (target - mean) ** 2
            predicted_variance += (prediction - predicted_mean) ** 2
            covariance += (target - mean) * (prediction - predicted_mean)
            side, weight = int(prediction > 0), prediction**2
            sureness[side] += weight
            sure_loss[side] += weight * (target - prediction) ** 2
    spread = math.sqrt(variance * predicted_variance)
    correlation = max(min(covariance / spread, 1.0), -1.0) if spread > 1e-9 else 0.0
    sure_error = math.sqrt(min(sure_loss[0] / sureness[0], sure_loss[1] / sureness[1]))
    return (
        loss / rows,
        baseline / rows,
        correlation,
        sure_error,
        variance / rows,
        mean,
        predicted_mean,
    )
