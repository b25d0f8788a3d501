"""Step 4: cuts from comparing the labels' ranges."""

import numpy as np

from stream_reduct.core.kernel import Codes, Numbers, Slots
from stream_reduct.preparation.classes import Flags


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
