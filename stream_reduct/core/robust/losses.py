"""What a model predicts for each row, and how wrong that is, for each kind of label."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Indexes, summing_kernel
from stream_reduct.core.robust.bins import Integers
from stream_reduct.core.robust.constants import LEAST_DISPERSION
from stream_reduct.core.robust.sample import Sample

Singles = NDArray[np.float32]

UNIT = 1 << 13
"""Gradients are whole multiples of 1 / UNIT, so that their sums are exact."""
LANES = 4
"""A model has one output, or a multiple of so many. Spare ones have no gradient."""
_ONE, _TINY = np.float32(1), np.float32(1e-7)
_NOISE = 0.2
"""The part of a measurement's spread that counts as noise even if a model could explain it."""


class Loss(ABC):
    """Starts from the model that knows no attribute.

    Its arrays have the shape (rows, outputs). None is changed in place, so copies may share them.
    """

    residuals: Singles
    variances: Singles
    """What the model expects of each squared residual."""
    dispersion = 1.0
    """The squared residuals of the last `gradients`, as a part of what the model expected."""

    @abstractmethod
    def add(self, steps: Singles, classes: Indexes) -> None:
        """Move each row's prediction by the step of its class."""

    @abstractmethod
    def nats(self) -> float:
        """The uncertainty that is left."""

    def gradients(self) -> Integers:
        """Residual and variance in one integer, so that a single addition sums both."""
        gradients = np.empty(self.residuals.shape, np.int64)
        self.dispersion = _pack(self.residuals.ravel(), self.variances.ravel(), gradients.ravel())
        return gradients


class BinaryLoss(Loss):
    """The log-loss of two labels, which need only one output."""

    def __init__(self, labels: Integers) -> None:
        self._labels = labels.astype(np.float32)[:, None]
        share = np.float32(np.count_nonzero(labels) / len(labels))
        self._predict(np.full((len(labels), 1), share / (1 - share)))

    def add(self, steps: Singles, classes: Indexes) -> None:
        self._predict(self._odds * np.exp(steps).take(classes, axis=0))

    def nats(self) -> float:
        return -float(np.log(_ONE + _TINY - np.abs(self.residuals)).sum())

    def _predict(self, odds: Singles) -> None:
        self._odds, chances = odds, odds / (odds + _ONE)
        self.residuals, self.variances = self._labels - chances, chances - chances * chances


class MulticlassLoss(Loss):
    """The log-loss, with an output for each label."""

    def __init__(self, labels: Integers) -> None:
        outputs = (int(labels.max()) // LANES + 1) * LANES
        shares = (np.bincount(labels, minlength=outputs) / len(labels)).astype(np.float32)
        self._labels, self._chances = labels, np.tile(shares, (len(labels), 1))
        # The outputs depend on each other. Scaled so, their sum is at first Pearson's chi-square.
        self._scale = _ONE / (_ONE - shares)
        self.add(np.zeros((1, outputs), np.float32), np.zeros(len(labels), np.uint32))

    def add(self, steps: Singles, classes: Indexes) -> None:
        chances = self._chances * np.exp(steps).take(classes, axis=0)
        self._chances = chances
        self.residuals, self.variances = np.empty_like(chances), np.empty_like(chances)
        _normalise(chances, self._labels, self._scale, self.residuals, self.variances)

    def nats(self) -> float:
        own = self._chances[np.arange(len(self._labels)), self._labels]
        return -float(np.log(own + _TINY).sum())


class SquaredLoss(Loss):
    """On the logits of the label's ranks, which no outlier and no skew can upset."""

    def __init__(self, ranks: Integers) -> None:
        counts = np.bincount(ranks)
        below = (np.cumsum(counts) - counts / 2) / len(ranks)
        scores = np.log(below / (1 - below)).astype(np.float32)[ranks, None]
        self.variances = np.ones_like(scores)
        self._leave((scores - scores.mean()) / scores.std())

    def add(self, steps: Singles, classes: Indexes) -> None:
        self._leave(self._errors - (steps * self._spread).take(classes, axis=0))

    def nats(self) -> float:
        return len(self._errors) * float(np.log(self._spread / _NOISE))

    def _leave(self, errors: Singles) -> None:
        self._errors, self._spread = errors, np.sqrt(np.square(errors).mean() + _NOISE**2)
        # The bound keeps the sum of a sample's gradients within 32 bits.
        self.residuals = (errors / self._spread).clip(-7, 7)


def loss_of(sample: Sample) -> Loss:
    if sample.numeric_label:
        return SquaredLoss(sample.labels)
    return BinaryLoss(sample.labels) if sample.labels.max() == 1 else MulticlassLoss(sample.labels)


@summing_kernel
def _pack(residuals: Singles, variances: Singles, gradients: Integers) -> float:
    """Write the gradients, divided by the dispersion, and return that."""
    squares, expected = 0.0, 1e-7
    for place in range(len(gradients)):
        squares += residuals[place] * residuals[place]
        expected += variances[place]
    dispersion = squares / expected if squares < expected else 1.0
    scale = np.float32(UNIT / (dispersion if dispersion > LEAST_DISPERSION else LEAST_DISPERSION))
    for place in range(len(gradients)):
        residual = np.int32(np.rint(residuals[place] * scale))
        gradients[place] = (residual << 32) + np.int32(variances[place] * scale + np.float32(0.5))
    return dispersion


@summing_kernel
def _normalise(
    chances: Singles, labels: Integers, scale: Singles, residuals: Singles, variances: Singles
) -> None:
    """Make each row's chances sum to 1, and write the derivatives that follow from them."""
    for row in range(len(labels)):
        total = np.float32(0)
        for output in range(len(scale)):
            total += chances[row, output]
        factor = _ONE / total
        for output in range(len(scale)):
            chances[row, output] = chance = chances[row, output] * factor
            residuals[row, output] = -chance
            variances[row, output] = chance * (_ONE - chance) * scale[output]
        residuals[row, labels[row]] += _ONE
