"""Questions about the near pairs of a table, answered by scans on all cores."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np

from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.neighborhood.bits import TILE, empty_sets
from stream_reduct.core.neighborhood.digits import written
from stream_reduct.core.neighborhood.index import Index
from stream_reduct.core.neighborhood.scan import ALONE, EACH, TOGETHER, Job, scan
from stream_reduct.core.neighborhood.near import Lookup
from stream_reduct.core.rows import Rows

_VISITS_PER_THREAD = 40_000
"""Meetings of a query and a tile that repay starting a thread."""


class Tally(NamedTuple):
    """Weights of ordered pairs that are near on the base and touch the rows asked about."""

    excess: int
    """Of those that a probe separates."""
    conflicts: int
    """Of the labelled ones that no probe separates."""
    separated: dict[int, int]
    """By probe, of those that it separates."""
    witnesses: dict[int, tuple[int, int]]
    """By probe, the slots of one such pair, if there is any."""
    unsettled: Slots
    """Rows asked about, among which each separated pair has one of its two."""


class Pairs:
    """Only pairs that differ in label, or lack one on both sides, are ever counted."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._index: Index | None = None

    def changed(self, slots: Slots, deltas: Counts, base: list[int], probes: list[int]) -> Tally:
        """What `excess` and `conflicts` gained when these distinct rows changed their weights."""
        return self._tally(TOGETHER, slots, deltas, base, probes)

    def split_by_each(self, slots: Slots, base: list[int], probes: list[int]) -> Tally:
        return self._tally(EACH, slots, self.rows.weights[slots], base, probes)

    def split_by_one(self, slots: Slots, base: list[int], probes: list[int]) -> Tally:
        """Like `split_by_each`, for the pairs that exactly one probe separates."""
        return self._tally(ALONE, slots, self.rows.weights[slots], base, probes)

    def _holding(self, slots: Slots) -> Index:
        if self._index is None or not self._index.take(slots):
            self._index = None  # Its memory is free before the next one is built.
            wanted = self.rows.weights > 0
            wanted[slots] = True
            self._index = Index(self.rows, np.flatnonzero(wanted).astype(np.int32))
        return self._index

    def _tally(
        self, mode: int, slots: Slots, deltas: Counts, base: list[int], probes: list[int]
    ) -> Tally:
        index = self._holding(slots)
        queries = index.positions(slots)
        order = np.argsort(queries)
        slots, queries, deltas = slots[order], queries[order], deltas[order]
        tiles = np.arange(-(-index.size // TILE))
        weights = self.rows.weights[slots]
        index.weights = written(index.weights, queries, weights)
        before = written(index.weights, queries, weights - deltas)
        # The most selective attribute goes first, so that a tile runs out of rows soonest.
        attributes = np.array(base + probes, np.uint64)
        is_probe = np.arange(len(attributes)) >= len(base)
        attributes = attributes[np.lexsort((-index.selectivity[attributes], is_probe))]
        lookup = Lookup(
            index.maybe,
            index.surely,
            index.values,
            queries.astype(np.uint64),
            index.buckets[queries].take(attributes, axis=1),
            attributes,
            index.first_set[attributes],
            index.reaches[attributes],
        )
        homes, labels = queries // TILE, self.rows.labels[slots].astype(np.int64)
        starts = np.flatnonzero(np.diff(homes, prepend=-1) | np.diff(labels, prepend=-1))
        runs = np.column_stack(
            (starts, np.append(starts, len(queries))[1:], homes[starts], labels[starts])
        )
        job = Job(mode, len(base), deltas, runs, index.labels, before, index.weights)

        threads = min(numba.config.NUMBA_NUM_THREADS, len(tiles))
        threads = max(1, min(threads, len(tiles) * len(queries) // _VISITS_PER_THREAD))
        separated = np.zeros((threads, len(attributes) + 16), np.int64)
        witnesses = np.zeros((threads, len(attributes) + 16, 2), np.int64)
        unsettled = np.zeros((threads, len(queries)), np.bool_)

        def work(part: int) -> None:
            scan(
                job,
                lookup,
                tiles[part::threads].copy(),
                separated[part],
                witnesses[part],
                unsettled[part],
                empty_sets(2),
            )

        # A pool of its own for each scan shares nothing between tables and survives a fork.
        with ThreadPoolExecutor(threads) as pool:
            others = pool.map(work, range(1, threads))
            work(0)
            list(others)
        steps = range(len(base), len(attributes)) if mode != TOGETHER else ()
        return Tally(
            int(separated[:, len(attributes)].sum()),
            int(separated[:, len(attributes) + 1].sum()),
            {int(attributes[step]): int(separated[:, step].sum()) for step in steps},
            {
                int(attributes[step]): tuple(
                    index.slots[witnesses[separated[:, step].argmax(), step]].tolist()
                )
                for step in steps
                if separated[:, step].any()
            },
            slots[unsettled.any(axis=0)],
        )
