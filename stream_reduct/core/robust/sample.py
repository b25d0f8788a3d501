"""The rows on which one decision rests, and the grids that are laid over them."""

import math

import numpy as np

from stream_reduct.core.kernel import Slots
from stream_reduct.core.robust import score
from stream_reduct.core.robust.score import NAT, Grouping, Integers
from stream_reduct.core.rows import Rows

Cuts = tuple[int, ...]
Grid = dict[int, Cuts]
"""Attributes in their order of selection. A number has the codes at which it is cut."""


class Sample:
    """Labelled rows, the newest last."""

    def __init__(self, rows: Rows, slots: Slots) -> None:
        self.attributes = rows.attributes
        self.layout = rows.layout
        self.words = rows.words.take(slots, axis=0)
        self.labels = rows.labels[slots]
        self.undivided = score.one_class(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def column(self, attribute: int) -> Integers:
        word, shift, mask = self.layout.word, self.layout.shift, self.layout.mask
        return ((self.words[:, word[attribute]] >> shift[attribute]) & mask[attribute]).view(
            np.int64
        )

    def grouped(self, grid: Grid) -> Grouping:
        grouping = self.undivided
        for attribute, cuts in grid.items():
            values = self.column(attribute)
            if intervals := self.attributes[attribute].intervals:
                values = np.searchsorted(cuts, np.arange(intervals + 1), "right")[values]
            grouping = score.refined(grouping, values)
        return grouping

    def score(self, grid: Grid) -> int:
        """The score of a grid's classes, less the price of its cuts."""
        return score.score(self.grouped(grid)) - self.price_of_cuts(grid)

    def split(self, grouping: Grouping, attribute: int) -> tuple[int, Cuts]:
        """The best that an attribute makes of these classes, less the price of its own cuts."""
        if self.attributes[attribute].intervals:
            return score.best_cuts(grouping, self.column(attribute), self._cut_price(attribute))
        return score.score_split(grouping, self.column(attribute)), ()

    def price_of_cuts(self, grid: Grid) -> int:
        return sum(len(cuts) * self._cut_price(attribute) for attribute, cuts in grid.items())

    def _cut_price(self, attribute: int) -> int:
        # What it takes to say where the cut is.
        return round(NAT * math.log(self.attributes[attribute].intervals or 1))
