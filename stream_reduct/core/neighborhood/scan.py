"""The kernel that counts near pairs: some rows, the *queries*, against tiles of the index.

A query meets the tiles before its own at their new weights, and those after it at their old ones.
So each pair is met once, and stands for two ordered ones. Its own tile it meets at both weights,
once each.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Counts, Words, bare_inlined, bare_kernel
from stream_reduct.core.neighborhood.bitsets import (
    Bits,
    both,
    equal_to,
    is_empty,
    not_zero,
    size,
    without,
)
from stream_reduct.core.neighborhood.lookup import Lookup, maybe_near, maybe_near_but_for_one
from stream_reduct.core.neighborhood.sums import ALONE, Comparison, Sums, add_by_pairs, add_by_sets
from stream_reduct.core.storage.partition import NO_LABEL

_FEW_ROWS = 4
"""So few are compared with the query one by one, which is quicker than reading more sets."""
_COMPARISONS_PER_THREAD = 20_000
"""So many comparisons of a query with a tile repay starting a thread."""
_TASKS_PER_THREAD = 3
_COMPARISONS_PER_TASK = 1_000_000
"""A scan is cut into tasks, which evens out the threads and lets Ctrl-C end a long one."""


class Job(NamedTuple):
    """What a scan counts."""

    mode: int
    deltas: Counts
    """By query, the change of its weight."""
    runs: NDArray[np.int64]
    """The start, stop, tile and label of each run of queries that share a tile and a label."""
    labels: Words
    before: Words
    after: Words
    """As bit slices: all rows' labels, and their weights before and after the change."""


def scan(job: Job, lookup: Lookup, tiles: int) -> list[Sums]:
    """Scan on all cores. Returns the sums of each task, which covers some of the tiles."""
    queries, steps = lookup.buckets.shape
    comparisons = tiles * queries
    threads = min(numba.config.NUMBA_NUM_THREADS, 1 + comparisons // _COMPARISONS_PER_THREAD)
    tasks = 1 if threads == 1 else _TASKS_PER_THREAD * threads
    tasks += comparisons // _COMPARISONS_PER_TASK
    in_excess = np.zeros(queries, np.bool_)
    sums = [Sums.empty(steps, in_excess) for _ in range(tasks)]
    waiting = list(range(tasks))
    next_task = iter(waiting)

    def work() -> None:
        for task in next_task:
            _scan(job, lookup, np.arange(task, tiles, tasks), sums[task])

    # A pool of its own for each scan shares nothing between tables and survives a fork.
    with ThreadPoolExecutor(threads) as pool:
        helpers = [pool.submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            waiting.clear()  # After Ctrl-C, the helpers take no more.
    for helper in helpers:
        helper.result()
    return sums


@bare_kernel
def _scan(job: Job, lookup: Lookup, tiles: NDArray[np.int64], sums: Sums) -> None:
    # A tile's sets stay in the cache while all the queries pass.
    for tile in tiles:
        for is_after in range(2):
            weights = job.after if is_after else job.before
            live = not_zero(weights, tile)
            for run in range(len(job.runs)):
                start, stop, home, label = job.runs[run]
                if home < tile if is_after else home > tile:
                    continue
                partners = _partners(job.labels, tile, live, label)
                if is_empty(partners):
                    continue
                for query in range(start, stop):
                    rows = maybe_near(lookup, tile, query, partners, 0, lookup.base)
                    if job.mode == ALONE:
                        rows = maybe_near_but_for_one(lookup, tile, query, rows)
                    if is_empty(rows):
                        continue
                    times = job.deltas[query] * (1 if home == tile else 2)
                    comparison = Comparison(
                        job.mode, tile, query, label != NO_LABEL, times, weights
                    )
                    if size(rows) <= _FEW_ROWS:
                        add_by_pairs(lookup, comparison, rows, sums)
                    else:
                        add_by_sets(lookup, comparison, rows, sums)


@bare_inlined
def _partners(labels: Words, tile: int, rows: Bits, label: int) -> Bits:
    """Those of `rows` that count with a row of this label."""
    alike = equal_to(labels, tile, rows, label)
    return alike if label == NO_LABEL else without(both(rows, not_zero(labels, tile)), alike)
