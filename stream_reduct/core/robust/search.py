"""Climbing to the grid with the best score, less a price for each attribute."""

from collections.abc import Iterable
from typing import NamedTuple

from stream_reduct.core.robust.interactions import suggestions
from stream_reduct.core.robust.leanings import Leanings
from stream_reduct.core.robust.sample import Grid, Sample
from stream_reduct.core.robust.score import NAT

_PRICE = 12 * NAT
_LEAST_SHARE = 1 / 200
_MEMBER_DISCOUNT = 0.25


class Fit(NamedTuple):
    grid: Grid
    score: int


class Search:
    def __init__(self, sample: Sample, members: Iterable[int], wary: bool) -> None:
        self.sample = sample
        self.members = set(members)
        self.nothing = Fit({}, sample.score({}))
        self.wary = 2.5 if wary else 1
        self.price = max(_PRICE, round(min(-self.nothing.score, len(sample) * NAT * 0.693) * _LEAST_SHARE))

    def best(self, start: Grid, *, afresh: bool) -> Fit:
        fits = [self._climb(self.fit(start))]
        if afresh and start:
            fits.append(self._climb(self.nothing))
        return max(fits, key=self._value)

    def leaning(self, grid: Grid) -> tuple[Grid, dict[int, float]]:
        worth = {}
        while True:
            leanings = Leanings(self.sample, grid)
            found = {each: leanings.of(each) for each in range(len(self.sample.attributes))}
            net = {each: found[each][0] - (self.price * (self.wary if each not in self.members else 0.5) if each not in grid else 0) for each in found}
            if max((net[each] for each in net if each not in grid), default=0) <= 0:
                return grid, worth
            best = max(net, key=net.get)
            if best not in grid:
                worth[best] = found[best][0] / NAT
            grid = grid | {best: tuple(sorted({*grid.get(best, ()), *found[best][1]}))}

    def fit(self, grid: Grid) -> Fit:
        """These attributes, with each number cut anew in turn until that gains nothing."""
        fit = Fit(grid, self.sample.score(grid))
        numbers = [each for each in grid if self.sample.attributes[each].intervals]
        while True:
            before = fit.score
            for attribute in numbers:
                (recut,) = self._additions(_without(fit.grid, attribute), [attribute])
                if recut.score > fit.score:
                    fit = Fit(fit.grid | recut.grid, recut.score)
            if fit.score == before or len(numbers) == 1:
                return fit

    def worth(self, fit: Fit) -> dict[int, float]:
        """In nats, how much lower the score would be without each attribute."""
        return {
            each: (fit.score - self.fit(_without(fit.grid, each)).score) / NAT for each in fit.grid
        }

    def explained(self, fit: Fit) -> float:
        return max(0.0, 1 - fit.score / self.nothing.score) if self.nothing.score else 0.0

    def _value(self, fit: Fit) -> int:
        members = len(self.members.intersection(fit.grid))
        return fit.score - round(self.price * ((len(fit.grid) - members) * self.wary + members * _MEMBER_DISCOUNT))

    def _climb(self, fit: Fit) -> Fit:
        while True:
            for moves in (self._drops, self._best_addition, self._interactions):
                best = max([fit, *moves(fit.grid)], key=self._value)
                if best is not fit:
                    fit = best
                    break
            else:
                return fit

    def _drops(self, grid: Grid) -> list[Fit]:
        return [self.fit(_without(grid, attribute)) for attribute in reversed(grid)]

    def _best_addition(self, grid: Grid) -> list[Fit]:
        others = [each for each in range(len(self.sample.attributes)) if each not in grid]
        additions = self._additions(grid, others)
        return [self.fit(max(additions, key=self._value).grid)] if additions else []

    def _interactions(self, grid: Grid) -> list[Fit]:
        classes = self.sample.grouped(grid).classes
        return [self.fit(each) for each in suggestions(self.sample, grid, classes)]

    def _additions(self, grid: Grid, attributes: list[int]) -> list[Fit]:
        grouping, paid = self.sample.grouped(grid), self.sample.price_of_cuts(grid)
        splits = {attribute: self.sample.split(grouping, attribute) for attribute in attributes}
        return [Fit(grid | {each: cuts}, total - paid) for each, (total, cuts) in splits.items()]


def _without(grid: Grid, attribute: int) -> Grid:
    return {each: cuts for each, cuts in grid.items() if each != attribute}
