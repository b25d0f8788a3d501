"""The kernel that weighs near pairs: some rows, the *queries*, against tiles of the index.

A query meets the tiles before its own at their new weights, and those after it at their old ones.
That is the block Q and half of Z, so each such pair stands for two ordered ones. Its own tile it
meets at both weights, once each.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Counts, Words, inlined
from stream_reduct.core.layout import WORD_BITS
from stream_reduct.core.neighborhood.bits import (
    TILE,
    Bits,
    both,
    either,
    is_empty,
    lowest,
    store,
    used_words,
    without,
)
from stream_reduct.core.neighborhood.digits import equal_to, not_zero, total
from stream_reduct.core.neighborhood.near import Lookup, maybe_near, maybe_near_but_for_one, near
from stream_reduct.core.partition import NO_LABEL

TOGETHER, EACH, ALONE = range(3)


class Job(NamedTuple):
    mode: int
    base: int
    deltas: Counts
    runs: NDArray[np.int64]
    labels: Words
    before: Words
    after: Words


@numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def scan(
    job: Job, lookup: Lookup, tiles: NDArray[np.int64], sums, witnesses, unsettled, scratch
) -> None:
    mode, base, steps = job.mode, job.base, len(lookup.attributes)
    for tile in tiles:
        for side, weights in enumerate((job.before, job.after)):
            live, labelled = not_zero(weights, tile), not_zero(job.labels, tile)
            for run in range(len(job.runs)):
                start, stop, home, label = (
                    job.runs[run, 0],
                    job.runs[run, 1],
                    job.runs[run, 2],
                    job.runs[run, 3],
                )
                alike = equal_to(job.labels, tile, live, label)
                partners = alike if label == NO_LABEL else without(both(live, labelled), alike)
                if (home < tile if side else home > tile) or is_empty(partners):
                    continue
                for query in range(start, stop):
                    rows = maybe_near(lookup, tile, query, partners, 0, base)
                    if mode == ALONE:
                        rows = maybe_near_but_for_one(lookup, tile, query, rows, base, steps)
                    if is_empty(rows):
                        continue
                    times = job.deltas[query] * (1 if home == tile else 2)
                    for step in range(base):
                        rows = near(lookup, tile, query, rows, step, scratch)
                    if mode == TOGETHER:
                        on_all = maybe_near(lookup, tile, query, rows, base, steps)
                        for step in range(base, steps):
                            if is_empty(on_all):
                                break
                            on_all = near(lookup, tile, query, on_all, step, scratch)
                        excess = total(weights, tile, without(rows, on_all))
                        sums[steps] += times * excess
                        if label != NO_LABEL:
                            sums[steps + 1] += times * total(weights, tile, on_all)
                        unsettled[query] |= excess > 0
                        continue
                    if mode == ALONE:
                        on_all = rows
                        for step in range(base, steps):
                            close = near(lookup, tile, query, rows, step, scratch)
                            rows, on_all = either(close, on_all), both(on_all, close)
                        rows = without(rows, on_all)
                    if is_empty(rows):
                        continue
                    for step in range(base, steps):
                        far = without(rows, near(lookup, tile, query, rows, step, scratch))
                        weight = total(weights, tile, far)
                        sums[step] += times * weight
                        unsettled[query] |= weight > 0
                        if mode == ALONE and weight:
                            word = lowest(used_words(far))
                            store(scratch, 0, far)
                            witnesses[step, 0] = lookup.positions[query]
                            witnesses[step, 1] = (
                                tile * TILE
                                + np.int64(word) * WORD_BITS
                                + np.int64(lowest(scratch[0, word]))
                            )
