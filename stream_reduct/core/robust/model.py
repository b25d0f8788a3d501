"""A sum of small partitions, fitted by boosting, in which an attribute pays on its first use."""

import math
from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np
from msgspec.structs import replace

from stream_reduct.core.kernel import Numbers
from stream_reduct.core.robust.bins import Integers
from stream_reduct.core.robust.constants import (
    DEPTH,
    FULL_ROUND,
    LEARNING_RATE,
    LEAST_SHARE,
    ROUNDS,
)
from stream_reduct.core.robust.histograms import EACH_BIN
from stream_reduct.core.robust.interactions import suggestions
from stream_reduct.core.robust.losses import loss_of
from stream_reduct.core.robust.partition import Partition
from stream_reduct.core.robust.sample import Sample
from stream_reduct.core.robust.splits import Split, coarse_split

_SPLIT_PRICE = 1.0


class Model:
    """Predicts the labels of a sample, which must have at least two different ones."""

    def __init__(self, sample: Sample) -> None:
        """The model that uses no attribute."""
        self.width = len(sample.sizes)
        self._sample, self._loss = sample, loss_of(sample)
        self._root = Partition.whole(sample, self._loss.gradients())
        self._prices: Numbers = np.empty(0)
        self._optimism: dict[frozenset[Split], float] = {}
        """By partition, the nats that fitting it would seem to explain of pure noise."""
        self._excluded: list[int] = []
        self._remove_time_trend()
        self.uncertainty = self._loss.nats()
        """What there is to explain: the label's entropy times the rows."""
        self.scale = sample.scale(self.uncertainty)
        self.explained = 0.0
        """In nats, less the optimism, as in Akaike's criterion."""
        self.gains: dict[int, float] = {}
        """The evidence that each used attribute has brought, in their order of first use."""

    def fitted(self, prices: Numbers) -> Self:
        """This model and all further partitions that pay. An infinite price bars an attribute."""
        model = copy(self)
        model._loss, model._prices = copy(self._loss), prices.copy()
        model._optimism, model.gains = self._optimism.copy(), self.gains.copy()
        for attribute in self._excluded:
            model._prices[attribute] = math.inf
        for attribute in self.gains:
            model._prices[attribute] = 0
        if allowed := np.count_nonzero(model._prices < math.inf):
            model._boost(model._prices.argsort(kind="stable")[:allowed])
        return model

    def worth(self) -> dict[int, float]:
        """The used attributes, best first, each with its part of what is explained."""
        part = self.explained / (sum(self.gains.values()) or 1)
        ranked = sorted(self.gains, key=self.gains.__getitem__, reverse=True)
        return {each: part * self.gains[each] for each in ranked}

    def evidence(self) -> Numbers:
        """For each attribute, how much of what the model still gets wrong it explains alone."""
        gains: Numbers = np.full(self.width, -math.inf)
        self._root.best_split(np.arange(self.width), np.zeros(self.width), gains)
        return gains + self._root.evidence

    def _boost(self, allowed: Integers) -> None:
        candidates, negligible = allowed, LEAST_SHARE * self.scale
        for number in range(1, ROUNDS + 1):
            partition, gains = self._grown(self._root, candidates)
            if (profit := self._profit(partition)) <= negligible:
                if len(candidates) < len(allowed):
                    partition, gains = self._grown(self._root, allowed)
                if self._profit(partition) <= negligible:
                    partition = max([partition, *self._interactions(allowed)], key=self._profit)
                profit = self._profit(partition)
            used = len(self.gains)
            if profit > 0:
                self._add(partition)
            if profit <= negligible and len(self.gains) == used:
                break
            # Most rounds try only the attributes in use, and those that have just come close.
            is_close = gains + gains > self._prices
            is_close[list(self.gains)] = True
            candidates = is_close.nonzero()[0] if number % FULL_ROUND else allowed
        left = self._loss.nats() + sum(self._optimism.values())
        self.explained = max(self.uncertainty - left, 0.0)

    def _remove_time_trend(self) -> None:
        """Take out the label's ups and downs over time, or a date would seem to explain them.

        Unless they are most of the label: then the rows were sorted by it.
        """
        periods = self._root.by_period()
        if periods.evidence > 0 and periods.evidence < self._loss.nats() / 3:
            for _ in range(2):
                self._loss.add(periods.steps()[0], periods.classes)
                self._root = Partition.whole(self._sample, self._loss.gradients())
                periods = self._root.by_period()
            self._excluded = self._sample.dates.nonzero()[0].tolist()

    def _profit(self, partition: Partition) -> float:
        prices = sum(map(self._prices.item, dict(partition.splits)))
        return sum(partition.gains) - _SPLIT_PRICE * len(partition.splits) - prices

    def _grown(self, start: Partition, candidates: Integers) -> tuple[Partition, Numbers]:
        """The best partition that greedy splits give, and the most that each attribute offered.

        Until a split pays, it goes on, since a later one may pay for both.
        """
        prices, gains = self._prices.copy(), np.zeros(self.width)
        best, partition = self._root, start
        most, profit = 0.0, self._profit(start) if start.splits else 0.0
        for depth in range(len(start.splits) + 1, DEPTH + 1):
            split, evidence = partition.best_split(candidates, prices, gains)
            attribute, threshold = split
            profit += evidence - partition.evidence - _SPLIT_PRICE - prices.item(attribute)
            if profit <= most and (best.splits or depth == DEPTH or evidence == -math.inf):
                break
            partition = partition.split(split, evidence)
            prices[attribute] = math.inf if threshold <= EACH_BIN else 0
            if profit > most:
                best, most = partition, profit
        return self._trimmed(best), gains

    def _interactions(self, allowed: Integers) -> Iterator[Partition]:
        """Partitions that start from the strongest attribute, or from a screened pair or triple."""
        sample = self._sample
        if self.gains:
            strongest = max(self.gains, key=self.gains.__getitem__)
            yield self._grown(self._root.split(coarse_split(sample, strongest)), allowed)[0]
        if len(self.gains) < len(allowed):
            for splits in suggestions(sample, self._loss.residuals, allowed):
                yield self._trimmed(self._root.split_by(splits))

    def _trimmed(self, partition: Partition) -> Partition:
        """Without the splits that are not worth their price even together with the others."""
        splits = partition.splits
        prices = [self._prices.item(attribute) for attribute, _ in splits]
        if all(map(float.__lt__, prices, partition.gains, strict=True)):
            return partition
        others = [splits[:at] + splits[at + 1 :] for at in range(len(splits))]
        losses = [partition.evidence - self._root.evidence_after(each) for each in others]
        margins = [loss - price for loss, price in zip(losses, prices, strict=True)]
        if min(margins) <= 0:
            return self._trimmed(self._root.split_by(others[margins.index(min(margins))]))
        part = sum(partition.gains) / sum(losses)
        return replace(partition, gains=tuple(part * loss for loss in losses))

    def _add(self, partition: Partition) -> None:
        steps, parameters = partition.steps()
        self._loss.add(LEARNING_RATE * steps, partition.classes)
        # Steps in the same classes share their parameters.
        key, optimism = frozenset(partition.splits), parameters * self._loss.dispersion
        earlier = self._optimism.get(key, 0)
        self._optimism[key] = earlier + LEARNING_RATE * max(optimism - earlier, 0)
        self._root = Partition.whole(self._sample, self._loss.gradients())
        for (attribute, _), gain in zip(partition.splits, partition.gains, strict=True):
            self._prices[attribute] = 0
            self.gains[attribute] = self.gains.get(attribute, 0) + gain
