"""Attributes ranked by discernibility frequency.

Each pair of rows with different labels shares one point among the attributes that separate it.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots
from stream_reduct.core.results import Ranking
from stream_reduct.core.storage.rows import Rows

MAX_COMPARISONS = 20_000_000
"""Pairs times attributes. A table that would need more has its pairs sampled."""
_TILE_COMPARISONS = 100_000


def rank(rows: Rows, separates: Callable[[Slots, Slots], NDArray[np.bool_]]) -> Ranking:
    """`separates` is an exact method's. Pairs are made a tile at a time, never all at once."""
    slots = rows.live_labelled()
    slots = slots[np.argsort(rows.labels[slots], kind="stable")]
    labels, weights = rows.labels[slots], rows.weights.astype(np.float64)
    # Pairs are numbered row by row: each row with all the rows of the labels before its own.
    partners = np.searchsorted(labels, labels)
    pair_ends = np.cumsum(partners)
    total = int(partners.sum())

    width = len(rows.attributes)
    examined = min(total, MAX_COMPARISONS // width)
    tile = max(_TILE_COMPARISONS // width, 1)
    random = np.random.default_rng(0)
    frequency = np.zeros(width)
    for start in range(0, examined, tile):
        numbers = np.arange(start, min(start + tile, examined))
        if examined < total:
            numbers = np.sort(random.integers(total, size=len(numbers)))
        row = np.searchsorted(pair_ends, numbers, side="right")
        left, right = slots[row], slots[pair_ends[row] - 1 - numbers]
        separated = separates(left, right)
        shares = weights[left] * weights[right] / np.maximum(separated.sum(axis=0), 1)
        frequency += np.einsum("ap,p->a", separated, shares)
    frequency = np.round(frequency * total / max(examined, 1), 6)
    order = np.argsort(-frequency, kind="stable")
    named = {rows.attributes[each].name: float(frequency[each]) for each in order}
    return Ranking(named, examined, sampled=examined < total)
