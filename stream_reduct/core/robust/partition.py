"""A sample's rows in classes, with the evidence that a model errs differently in each."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from msgspec import Struct

from stream_reduct.core.kernel import Indexes, Numbers
from stream_reduct.core.robust.bins import Integers
from stream_reduct.core.robust.evidence import evidence_of, shifts_of
from stream_reduct.core.robust.histograms import close_gaps, histogram, subdivide, ways_of
from stream_reduct.core.robust.losses import Singles
from stream_reduct.core.robust.sample import Sample
from stream_reduct.core.robust.splits import Split, best_split, most_cells


class Partition(Struct, frozen=True):
    """`classes` has each row's class, of `size` in all, and `gradients` the model's errors."""

    sample: Sample
    gradients: Integers
    classes: Indexes
    size: int
    evidence: float
    splits: tuple[Split, ...] = ()
    gains: tuple[float, ...] = ()
    """What each split adds to the evidence."""

    @classmethod
    def whole(cls, sample: Sample, gradients: Integers) -> Partition:
        """All rows in one class."""
        evidence, _ = evidence_of(np.einsum("ij->j", gradients))
        return cls(sample, gradients, np.zeros(len(gradients), np.uint32), 1, max(evidence, 0.0))

    def by_period(self) -> Partition:
        """The rows by the stretch of the stream in which they came."""
        classes = self.sample.periods
        size = int(classes[0]) + 1
        evidence, _ = evidence_of(self._totals(classes, size))
        return Partition(self.sample, self.gradients, classes, size, evidence)

    def best_split(
        self, candidates: Integers, prices: Numbers, gains: Numbers
    ) -> tuple[Split, float]:
        """The split that leaves most after its attribute's price, and the evidence of its result.

        `prices` and `gains` are by attribute. A candidate's gain rises to what it could add here.
        """
        sample, (rows, outputs) = self.sample, self.gradients.shape
        scratch = np.empty(2 * most_cells(rows, self.size) * outputs, np.int64)
        attribute, threshold, evidence = best_split(
            sample.bins, sample.sizes, sample.ordered, sample.categorical,
            self.gradients, self.classes, self.size, self.evidence,
            candidates, prices, gains, np.empty(rows, np.uint32), scratch,
        )  # fmt: skip
        return (attribute, threshold), evidence

    def split(self, split: Split, evidence: float | None = None) -> Partition:
        """Split every class. `evidence` is that of the result, if it is known."""
        classes, size = self._divided([split])
        size = close_gaps(classes, np.zeros(size, np.uint32))
        if evidence is None:
            evidence, _ = evidence_of(self._totals(classes, size))
        gains = (*self.gains, evidence - self.evidence)
        return Partition(
            self.sample, self.gradients, classes, size, evidence, (*self.splits, split), gains
        )

    def split_by(self, several: Iterable[Split]) -> Partition:
        return reduce(Partition.split, several, self)

    def evidence_after(self, several: Sequence[Split]) -> float:
        """That of `split_by`, at less cost."""
        return evidence_of(self._totals(*self._divided(several)))[0] if several else self.evidence

    def steps(self) -> tuple[Singles, float]:
        """How far to move the prediction in each class, and how many free parameters that takes."""
        totals = self._totals(self.classes, self.size)
        steps = np.empty(len(totals), np.float32)
        parameters = shifts_of(totals, evidence_of(totals)[1], steps)
        return steps.reshape(self.size, -1), parameters

    def _divided(self, several: Iterable[Split]) -> tuple[Indexes, int]:
        """The classes after these splits, and their number. Some may be empty."""
        sample, classes, size = self.sample, self.classes.copy(), self.size
        for attribute, threshold in several:
            subdivide(classes, size, sample.bins[attribute], threshold)
            size *= ways_of(sample.sizes.item(attribute), threshold)
            if size > len(classes):
                size = close_gaps(classes, np.zeros(size, np.uint32))
        return classes, size

    def _totals(self, classes: Indexes, size: int) -> Integers:
        totals = np.empty(size * self.gradients.shape[1], np.int64)
        histogram(self.gradients, classes, totals)
        return totals
