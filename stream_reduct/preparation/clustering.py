"""Step 5: smaller hypercubes, for the rows that the labels' own leave mixed."""

import numpy as np

from stream_reduct.core.kernel import Slots, kernel
from stream_reduct.preparation.points import Cuts, Points

BLOCK_ROWS = 256
"""Clustering takes time by the square of the rows, so larger groups are halved until they fit."""


def cluster_cuts(points: Points, cuts: Cuts) -> Cuts:
    """These cuts, and cuts at the bounds of hypercubes that each hold one verdict.

    Together they settle every point, because a hypercube's bounds part it from all outside it.
    """
    mixed = points.left_by(cuts)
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
    _mark_bounds(coordinates[order], mixed.verdicts[order], np.flatnonzero(is_start), bounds)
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
def _mark_bounds(coordinates: Slots, verdicts: Slots, starts: np.ndarray, bounds: Cuts) -> None:
    # Each row joins the first cube that it can. No two cubes could merge afterwards: the earlier
    # has already refused the later one's first row.
    width = coordinates.shape[1]
    lows, highs = np.empty((BLOCK_ROWS, width), np.int32), np.empty((BLOCK_ROWS, width), np.int32)
    cube_verdicts = np.empty(BLOCK_ROWS, np.int32)
    for block in range(len(starts) - 1):
        cubes = 0
        for row in range(starts[block], starts[block + 1]):
            home = cubes
            for cube in range(cubes):
                if cube_verdicts[cube] != verdicts[row]:
                    continue
                for other in range(starts[block], starts[block + 1]):
                    if verdicts[other] == verdicts[row]:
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
                        break  # The union would hold this row of another verdict.
                else:
                    home = cube
                    break
            for column in range(width):
                own = coordinates[row, column]
                lows[home, column] = own if home == cubes else min(lows[home, column], own)
                highs[home, column] = own if home == cubes else max(highs[home, column], own)
            cube_verdicts[home] = verdicts[row]
            cubes = max(cubes, home + 1)
        for cube in range(cubes):
            for column in range(width):
                bounds[column, lows[cube, column]] = bounds[column, highs[cube, column] + 1] = True
