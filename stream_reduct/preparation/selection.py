"""Before the last removal: keep the strongest cuts, until they are enough.

Removal alone would clear column after column and leave the first with very many cuts.
"""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots, kernel
from stream_reduct.preparation.classes import refine, unsettled
from stream_reduct.preparation.points import Cuts, Points, Ranks, intervals

Whole = NDArray[np.int64]

_BY_ENTROPY = 64
"""So many cuts are picked for the entropy that they remove, and the rest for the conflicts.

Entropy finds where the label changes, but in noise it peels off a few rows at a time.
"""
_GROWTH = 16
"""A round picks one more cut for each so many picked before, which keeps the rounds few."""
_BIT = 1 << 20  # Entropy in whole units, so that sums do not depend on their order.


def strongest_cuts(points: Points, candidates: Cuts) -> Cuts:
    """Pick candidates until no point is left unsettled. All of them together must be enough."""
    ranks, groups, verdicts = points
    offered = [np.flatnonzero(column) for column in candidates]
    places = np.array([intervals(*column) for column in zip(candidates, ranks, strict=True)])
    orders = np.argsort(places, axis=1).astype(np.int32)
    places = np.take_along_axis(places, orders, 1)
    rows = np.arange(len(groups))
    sizes = np.arange(len(groups) + 1)
    entropy_steps = np.diff(np.rint(sizes * np.log2(np.maximum(sizes, 1)) * _BIT)).astype(np.int64)
    conflict_steps: Whole = np.diff(sizes * sizes)

    chosen, count = np.zeros_like(candidates), 0
    while len(rows):
        cells = refine(groups, verdicts)
        steps = entropy_steps if count < _BY_ENTROPY else conflict_steps
        gains, columns, numbers = _offers(orders, places, groups, cells, steps).T
        best = np.argsort(-gains, kind="stable")[: 1 + count // _GROWTH]
        count += len(best)
        for column in np.unique(columns[best]):
            cuts = np.sort(offered[column][numbers[best[columns[best] == column]]])
            chosen[column, cuts] = True
            groups = refine(groups, np.searchsorted(cuts, ranks[column, rows], "right"))
        left = unsettled(groups, verdicts)
        if not left.all():
            renamed = np.cumsum(left, dtype=np.int32) - 1
            stay = left[orders]
            orders = renamed[orders[stay]].reshape(len(ranks), -1)
            places = places[stay].reshape(len(ranks), -1)
            rows, groups, verdicts = rows[left], renamed[groups[left]], verdicts[left]
    return chosen


@kernel
def _offers(orders: Ranks, places: Ranks, groups: Slots, cells: Slots, steps: Whole) -> Whole:
    """The gain, column and number of the best candidate in each stretch that groups span.

    Both costs are a sum of f(size) over the groups less that over their cells, and `steps`
    holds f(n + 1) - f(n). Cuts in different stretches of a column split different groups.
    """
    offers, count = np.empty((orders.size // 2, 3), np.int64), 0
    # For a group's name, its rows below and above the sweep; then the same for a cell's name.
    sizes = np.zeros((len(groups), 4), np.int32)
    for row in range(len(groups)):
        sizes[groups[row], 1] += 1
        sizes[cells[row], 3] += 1
    for column in range(len(orders)):
        sides = sizes.copy()
        gain = spanning = 0
        new_stretch = True
        for position in range(len(groups) - 1):
            group, cell = groups[orders[column, position]], cells[orders[column, position]]
            sides[group, 1] -= 1
            sides[cell, 3] -= 1
            gain += steps[sides[group, 1]] - steps[sides[group, 0]]
            gain -= steps[sides[cell, 3]] - steps[sides[cell, 2]]
            spanning += int(sides[group, 0] == 0) - int(sides[group, 1] == 0)
            sides[group, 0] += 1
            sides[cell, 2] += 1
            place, following = places[column, position], places[column, position + 1]
            if place == following:
                continue
            if spanning == 0:
                new_stretch = True
            elif new_stretch or gain > offers[count - 1, 0]:
                count, new_stretch = count + new_stretch, False
                offers[count - 1, 0], offers[count - 1, 1] = gain, column
                offers[count - 1, 2] = (place + following - 1) // 2
    return offers[:count]
