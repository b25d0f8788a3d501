"""Step 2, and the last step: remove every cut that can go."""

import numpy as np

from stream_reduct.core.kernel import Slots, kernel
from stream_reduct.preparation.classes import Flags, leaders, refine
from stream_reduct.preparation.points import Cuts, Points, intervals


def remove_cuts(points: Points, cuts: Cuts) -> Cuts:
    """Try the last column's cuts first and each column's from the lowest.

    The cuts must settle all the points. One pass is enough: a cut that is needed stays needed
    while others go.
    """
    # Classes on the columns before and after the one in hand give those on all the others,
    # so the work grows with the number of columns and not with its square.
    before = [(-1, points.groups)]
    for column in np.flatnonzero(cuts.any(axis=1)).tolist():
        classes = before[-1][1]
        if leaders(classes).all():
            break  # The earlier columns tell all rows apart, so no later cut is needed.
        before.append((column, refine(classes, intervals(cuts[column], points.ranks[column]))))
    kept = np.zeros_like(cuts)
    after = np.zeros_like(points.groups)
    while len(before) > 1:
        column, _ = before.pop()
        ranks = points.ranks[column]
        places = intervals(cuts[column], ranks)
        others = refine(before[-1][1], after)
        needed = _needed(np.argsort(places), places, others, points.verdicts)
        if needed.any():
            kept[column, np.flatnonzero(cuts[column])[np.flatnonzero(needed) - 1]] = True
            after = refine(after, intervals(kept[column], ranks))
    return kept


@kernel
def _needed(order: np.ndarray, places: Slots, others: Slots, verdicts: Slots) -> Flags:
    """For each interval, whether it must stay apart from the run of merged intervals below it."""
    needed = np.zeros(places[order[-1]] + 1, np.bool_)
    latest = np.zeros(len(order), np.int32)  # 1 + the highest row so far of each class
    run_start = 0
    for row in order:
        below = latest[others[row]] - 1
        if below >= 0 and verdicts[below] != verdicts[row] and places[below] >= run_start:
            run_start = int(places[row])
            needed[run_start] = True
        latest[others[row]] = row + 1
    return needed
