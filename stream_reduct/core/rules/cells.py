"""A table's labelled rows on a few attributes, in the form that a tree splits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Numbers, Slots
from stream_reduct.core.rules.domain import Domain, Flags, Positions, ranked, ranked_categories
from stream_reduct.core.rules.results import Condition
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Rows

Sums = Numbers
"""Shape (..., periods, 1 + outcomes): a number of rows, then how many of them have each label, or
the sum of a numeric label."""

Tests = dict[int, Flags]
"""For some of the attributes, which ranks of their `Domain` pass."""

_MOST_LABELS = 32
"""Sums count so many labels apart, and the rarer ones together."""


class Cells:
    """Weighted rows, each of which belongs to one period. A *cell* is a position among them."""

    def __init__(
        self,
        rows: Rows,
        attributes: Sequence[int],
        periods: Sequence[tuple[Slots, NDArray[np.integer]]],
        numeric_label: bool,
        most_ranks: int | None = None,
    ) -> None:
        """Each period is given as slots and their weights."""
        slots, weights = map(np.concatenate, zip(*periods, strict=True))
        period_of = np.repeat(np.arange(len(periods)), [len(each) for each, _ in periods])
        labels = rows.labels[slots]
        labelled = ~np.isnan(rows.values(-1)[labels]) if numeric_label else labels != NO_LABEL
        slots = slots[labelled]
        self.weights: Numbers = weights[labelled].astype(np.float64)
        self.periods, self.period_of = len(periods), period_of[labelled]

        self.domains: list[Domain] = []
        self.ranks = np.empty((len(attributes), len(slots)), np.intp)
        for position, attribute in enumerate(attributes):
            domain, self.ranks[position] = ranked(rows, attribute, slots, most_ranks)
            self.domains.append(domain)

        self.numeric_label = numeric_label
        if numeric_label:
            self.numbers: Numbers = rows.values(-1)[rows.labels[slots]]
            self._scaled = _standardised(self.numbers, self.weights)
        else:
            self.label_texts, self.labels = ranked_categories(rows, -1, rows.labels[slots])

    def __len__(self) -> int:
        return len(self.weights)

    def sums(self, members: Positions, bins: Positions, count: int) -> Sums:
        """Add each member to its bins, which have shape (any, members) and are below `count`."""
        weights, bins = self.weights[members], bins * self.periods + self.period_of[members]

        def summed(bins: Positions, amounts: Numbers, width: int = 1) -> Sums:
            amounts = np.broadcast_to(amounts, bins.shape).ravel()
            flat: NDArray[Any] = np.bincount(bins.ravel(), amounts, count * self.periods * width)
            return flat.reshape(count, self.periods, width)

        if self.numeric_label:
            return np.dstack([summed(bins, weights), summed(bins, weights * self._scaled[members])])
        totals = np.bincount(self.labels[members], weights)
        outcomes = min(int(np.count_nonzero(totals)), _MOST_LABELS)
        outcome_of = np.argsort(np.argsort(-totals, kind="stable")).clip(max=outcomes - 1)
        counts = summed(bins * outcomes + outcome_of[self.labels[members]], weights, outcomes)
        return np.dstack([counts.sum(axis=2), counts])

    def total(self, members: Positions) -> Sums:
        sums: Sums = self.sums(members, np.zeros_like(members), 1)[0]
        return sums

    def score(self, sums: Sums) -> Numbers:
        """In nats: the labels' log-likelihood, or how much it gains from telling periods apart."""
        if self.periods == 1:
            return self._log_likelihood(sums[..., 0, :])
        pooled = self._log_likelihood(sums[..., 0, :] + sums[..., 1, :])
        return np.asarray(self._log_likelihood(sums).sum(axis=-1) - pooled)

    def meeting(self, tests: Tests) -> Positions:
        """The cells that pass all the tests."""
        meets = np.ones(len(self), np.bool_)
        for attribute, passes in tests.items():
            meets &= passes[self.ranks[attribute]]
        return np.flatnonzero(meets)

    def simplified(self, tests: Tests, members: Positions) -> Tests:
        """Tests that are shorter to read, and that the same cells pass: `members`."""
        return {
            attribute: self.domains[attribute].simplified(passes, self.seen(attribute, members))
            for attribute, passes in tests.items()
        }

    def conditions(self, tests: Tests) -> tuple[Condition, ...]:
        return tuple(self.domains[each].condition(passes) for each, passes in tests.items())

    def seen(self, attribute: int, members: Positions) -> Flags:
        """Which ranks of an attribute these cells have."""
        ranks = self.ranks[attribute, members]
        return np.bincount(ranks, minlength=self.domains[attribute].size) > 0

    def label_shares(self, members: Positions) -> Numbers:
        totals = np.bincount(self.labels[members], self.weights[members], len(self.label_texts))
        return np.asarray(totals / totals.sum())

    def mean(self, members: Positions) -> float:
        weights = self.weights[members]
        return float(self.numbers[members] @ (weights / weights.sum()))

    def rows(self, members: Positions | Flags) -> int:
        return int(self.weights[members].sum())

    def _log_likelihood(self, sums: Sums) -> Numbers:
        rows, outcomes = np.maximum(sums[..., 0], 1), sums[..., 1:]
        if self.numeric_label:  # Under a normal distribution of variance 1, but for a constant.
            return np.asarray(outcomes[..., 0] ** 2 / (2 * rows))
        each = np.einsum("...o,...o->...", outcomes, np.log(np.maximum(outcomes, 1)))
        return np.asarray(each - rows * np.log(rows))


def _standardised(numbers: Numbers, weights: Numbers) -> Numbers:
    numbers = numbers / (np.abs(numbers).max(initial=0) or 1)  # So that no square overflows.
    shares = weights / weights.sum()
    centred = numbers - numbers @ shares
    return np.asarray(centred / (math.sqrt(centred**2 @ shares) or 1))
