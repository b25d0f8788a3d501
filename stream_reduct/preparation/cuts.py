"""Choosing among cuts: removing those that are not needed, and picking the strongest."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots, kernel
from stream_reduct.preparation.classes import CodeColumn, Flags, in_boundary, is_first, refine

Ranks = NDArray[np.int32]
"""Shape (numeric columns, rows): each number's place among its column's distinct values, from 0."""
CutMask = Flags
"""Shape (numeric columns, ranks): whether a cut lies just below this rank. Never below rank 0."""
Integers = NDArray[np.int64]

_BY_ENTROPY = 64
"""So many cuts are picked for the entropy that they remove, and the rest for the conflicts.

Entropy finds where the label changes, but in noise it peels off a few rows at a time.
"""
_GROWTH = 16
"""A round picks one more cut for each so many picked before, which keeps the rounds few."""
_BIT = 1 << 20  # Entropy in whole units, so that sums do not depend on their order.


def intervals(cuts: Flags, ranks: CodeColumn) -> Slots:
    """The interval of each rank of one column, from 0."""
    return np.cumsum(cuts, dtype=np.int32)[ranks]


class Points(NamedTuple):
    """Rows that cuts must separate: any two of one group whose decisions differ."""

    ranks: Ranks
    groups: Slots
    """The classes on what no cut can change, such as the categories."""
    decisions: Slots

    @classmethod
    def to_separate(cls, ranks: Ranks, groups: Slots, decisions: CodeColumn) -> Self:
        """Of these rows, those whose group holds more than one decision."""
        rows = in_boundary(groups, decisions)
        kept = groups[rows]
        return cls(
            np.compress(rows, ranks, 1), refine(kept, kept), decisions[rows].astype(np.int32)
        )

    def unseparated_by(self, cuts: CutMask) -> Self:
        """The points that these cuts do not separate, grouped by their intervals as well."""
        groups = self.groups
        for column in np.flatnonzero(cuts.any(axis=1)):
            groups = refine(groups, intervals(cuts[column], self.ranks[column]))
        return self.to_separate(self.ranks, groups, self.decisions)


def remove_cuts(points: Points, cuts: CutMask) -> CutMask:
    """Try the last column's cuts first and each column's from the lowest.

    The cuts must separate all the points. One pass is enough: a cut that is needed stays needed
    while others go.
    """
    # Classes on the columns before and after the one in hand give those on all the others,
    # so the work grows with the number of columns and not with its square.
    before = [(-1, points.groups)]
    for column in np.flatnonzero(cuts.any(axis=1)).tolist():
        classes = before[-1][1]
        if is_first(classes).all():
            break  # The earlier columns tell all rows apart, so no later cut is needed.
        before.append((column, refine(classes, intervals(cuts[column], points.ranks[column]))))
    kept = np.zeros_like(cuts)
    after = np.zeros_like(points.groups)
    while len(before) > 1:
        column, _ = before.pop()
        ranks = points.ranks[column]
        places = intervals(cuts[column], ranks)
        others = refine(before[-1][1], after)
        needed = _needed(np.argsort(places), places, others, points.decisions)
        if needed.any():
            kept[column, np.flatnonzero(cuts[column])[np.flatnonzero(needed) - 1]] = True
            after = refine(after, intervals(kept[column], ranks))
    return kept


@kernel
def _needed(order: np.ndarray, places: Slots, others: Slots, decisions: Slots) -> Flags:
    """For each interval, whether it must stay apart from the run of merged intervals below it."""
    needed = np.zeros(places[order[-1]] + 1, np.bool_)
    latest = np.zeros(len(order), np.int32)  # 1 + the highest row so far of each class
    run_start = 0
    for row in order:
        below = latest[others[row]] - 1
        if below >= 0 and decisions[below] != decisions[row] and places[below] >= run_start:
            run_start = int(places[row])
            needed[run_start] = True
        latest[others[row]] = row + 1
    return needed


def strongest_cuts(points: Points, candidates: CutMask) -> CutMask:
    """Pick candidates until all points are separated. All of them together must be enough.

    This comes before the last removal, which alone would clear column after column and leave the
    first with very many cuts.
    """
    ranks, groups, decisions = points
    positions = [np.flatnonzero(column) for column in candidates]
    places = np.array([intervals(*column) for column in zip(candidates, ranks, strict=True)])
    orders = np.argsort(places, axis=1).astype(np.int32)
    places = np.take_along_axis(places, orders, 1)
    rows = np.arange(len(groups))
    sizes = np.arange(len(groups) + 1)
    entropy_steps = np.diff(np.rint(sizes * np.log2(np.maximum(sizes, 1)) * _BIT)).astype(np.int64)
    conflict_steps: Integers = np.diff(sizes * sizes)

    chosen, count = np.zeros_like(candidates), 0
    while len(rows):
        cells = refine(groups, decisions)
        steps = entropy_steps if count < _BY_ENTROPY else conflict_steps
        gains, columns, numbers = _best_candidates(orders, places, groups, cells, steps).T
        best = np.argsort(-gains, kind="stable")[: 1 + count // _GROWTH]
        count += len(best)
        for column in np.unique(columns[best]):
            cuts = np.sort(positions[column][numbers[best[columns[best] == column]]])
            chosen[column, cuts] = True
            groups = refine(groups, np.searchsorted(cuts, ranks[column, rows], "right"))
        left = in_boundary(groups, decisions)
        if not left.all():
            renamed = np.cumsum(left, dtype=np.int32) - 1
            stay = left[orders]
            orders = renamed[orders[stay]].reshape(len(ranks), -1)
            places = places[stay].reshape(len(ranks), -1)
            rows, groups, decisions = rows[left], renamed[groups[left]], decisions[left]
    return chosen


@kernel
def _best_candidates(
    orders: Ranks, places: Ranks, groups: Slots, cells: Slots, steps: Integers
) -> Integers:
    """The gain, column and number of the best candidate in each stretch that groups span.

    Both costs are a sum of f(size) over the groups less that over their cells, and `steps`
    holds f(n + 1) - f(n). Cuts in different stretches of a column split different groups.
    """
    found, count = np.empty((orders.size // 2, 3), np.int64), 0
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
            elif new_stretch or gain > found[count - 1, 0]:
                count, new_stretch = count + new_stretch, False
                found[count - 1, 0], found[count - 1, 1] = gain, column
                found[count - 1, 2] = (place + following - 1) // 2
    return found[:count]
