"""Steps 4 and 5: cuts at the bounds of hypercubes, first of whole labels and then smaller ones."""

import numpy as np

from stream_reduct.core.kernel import Codes, Numbers, Slots, kernel
from stream_reduct.preparation.classes import Flags
from stream_reduct.preparation.cuts import CutMask, Points

BLOCK_ROWS = 256
"""Clustering takes time by the square of the rows, so larger groups are halved until they fit."""


def hypercube_cuts(ranks: Slots, labels: Codes, values: Numbers) -> Flags:
    """One column's cuts: for each two labels, the ends of their overlap or the middle of their gap.

    >>> values = np.array([1.0, 2.0, 3.0, 4.0])
    >>> hypercube_cuts(np.arange(4), np.array([1, 2, 1, 2]), values).tolist()
    [False, True, False, True]
    """
    lows = np.full(labels.max() + 1, len(values), ranks.dtype)
    highs = np.full_like(lows, -1)
    np.minimum.at(lows, labels, ranks)
    np.maximum.at(highs, labels, ranks)
    sides = np.column_stack([lows, highs])[highs >= 0]
    lows, highs = sides[np.argsort(sides[:, 0])].T
    cuts = np.zeros(len(values) + 1, np.bool_)
    for later in range(1, len(lows)):
        low, high, earlier_highs = lows[later], highs[later], highs[:later]
        overlaps = earlier_highs >= low
        cuts[low] |= overlaps.any()
        cuts[np.minimum(earlier_highs[overlaps], high) + 1] = True
        below = earlier_highs[~overlaps]
        middles = np.searchsorted(values, values[below] / 2 + values[low] / 2)
        cuts[np.clip(middles, below + 1, low)] = True
    cuts[0] = False
    return cuts[:-1]


def cluster_cuts(points: Points, cuts: CutMask) -> CutMask:
    """These cuts, and cuts at the bounds of hypercubes that each hold one decision.

    Together they separate all points, since a hypercube's bounds cut it off from all outside.
    """
    mixed = points.unseparated_by(cuts)
    coordinates = np.ascontiguousarray(mixed.ranks.T)
    order = np.argsort(mixed.groups, kind="stable")
    starts = np.flatnonzero(np.diff(mixed.groups[order], prepend=-1, append=-1))
    is_start = np.zeros(len(order) + 1, np.bool_)
    is_start[starts] = True
    large = [(starts[at], starts[at + 1]) for at in np.flatnonzero(np.diff(starts) > BLOCK_ROWS)]
    while large:
        start, stop = large.pop()
        if stop - start > BLOCK_ROWS:
            middle = start + _halve(coordinates, order[start:stop])
            is_start[middle] = True
            large += [(start, middle), (middle, stop)]
    bounds = np.pad(cuts, [(0, 0), (0, 1)])
    _mark_bounds(coordinates[order], mixed.decisions[order], np.flatnonzero(is_start), bounds)
    bounds[:, 0] = False
    return bounds[:, :-1]


def _halve(coordinates: Slots, rows: np.ndarray) -> int:
    """Reorder rows about the middle of their widest column, and count those below it."""
    block = coordinates[rows]
    low, high = block.min(axis=0), block.max(axis=0)
    widest = np.argmax(high - low)
    below = block[:, widest] <= (low[widest] + high[widest]) // 2
    rows[:] = np.concatenate([rows[below], rows[~below]])
    return int(below.sum())


@kernel
def _mark_bounds(coordinates: Slots, decisions: Slots, starts: np.ndarray, bounds: CutMask) -> None:
    # Each row joins the first cube that it can. No two cubes could merge afterwards: the earlier
    # has already refused the later one's first row.
    width = coordinates.shape[1]
    lows, highs = np.empty((BLOCK_ROWS, width), np.int32), np.empty((BLOCK_ROWS, width), np.int32)
    cube_decisions = np.empty(BLOCK_ROWS, np.int32)
    for block in range(len(starts) - 1):
        cubes = 0
        for row in range(starts[block], starts[block + 1]):
            home = cubes
            for cube in range(cubes):
                if cube_decisions[cube] != decisions[row]:
                    continue
                for other in range(starts[block], starts[block + 1]):
                    if decisions[other] == decisions[row]:
                        continue
                    for column in range(width):
                        rank, own = coordinates[other, column], coordinates[row, column]
                        if (
                            not min(lows[cube, column], own)
                            <= rank
                            <= max(highs[cube, column], own)
                        ):
                            break
                    else:
                        break  # The union would hold this row of another decision.
                else:
                    home = cube
                    break
            for column in range(width):
                own = coordinates[row, column]
                lows[home, column] = own if home == cubes else min(lows[home, column], own)
                highs[home, column] = own if home == cubes else max(highs[home, column], own)
            cube_decisions[home] = decisions[row]
            cubes = max(cubes, home + 1)
        for cube in range(cubes):
            for column in range(width):
                bounds[column, lows[cube, column]] = bounds[column, highs[cube, column] + 1] = True
