"""Counts of a table's near pairs, made by scans of its index.

Each count takes two lists of attributes. Only pairs that are near on the *base* are counted, and
they are counted by which of the *probes* separate them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Counts, Slots
from stream_reduct.core.neighborhood.bitsets import TILE, with_numbers
from stream_reduct.core.neighborhood.index import Index
from stream_reduct.core.neighborhood.lookup import look_up
from stream_reduct.core.neighborhood.nearness import pairs_apart
from stream_reduct.core.neighborhood.scan import Job, scan
from stream_reduct.core.neighborhood.sums import ALONE, EACH, TOGETHER
from stream_reduct.core.storage.rows import Rows


class Tally(NamedTuple):
    """Numbers of ordered pairs that are near on the base and hold one of the rows asked about."""

    excess: int
    """Of those that a probe separates."""
    unlabelled: int
    """Of the unlabelled ones that no probe separates."""
    conflicts: int
    """Of the labelled ones that no probe separates."""
    separated: dict[int, int]
    """By probe, of those that it separates."""
    proofs: dict[int, tuple[int, int]]
    """By probe, the slots of one such pair, if there is any."""
    in_excess: Slots
    """Some of the rows asked about: each separated pair holds at least one of them."""


class Pairs:
    """Counts the near pairs that differ in label, or lack one on both sides."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._index: Index | None = None

    def changed(self, slots: Slots, deltas: Counts, base: list[int], probes: list[int]) -> Tally:
        """What `excess` and `conflicts` gained when these distinct rows changed their weights."""
        return self._tally(TOGETHER, slots, deltas, base, probes)

    def split_by_each(
        self, slots: Slots, base: list[int], probes: list[int], *, proofs: bool = False
    ) -> Tally:
        """What each probe separates. Each pair that any of them does must touch `slots`."""
        if base or proofs:
            return self._tally(EACH, slots, self.rows.weights[slots], base, probes)
        live = self.rows.live()
        index = self._holding(live)
        places = index.positions(live)
        labels, weights = self.rows.labels[live], self.rows.weights[live]
        separated = {
            each: pairs_apart(index.values[places, each], index.reaches[each], labels, weights)
            for each in probes
        }
        return Tally(0, 0, 0, separated, {}, slots)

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
        order = np.argsort(index.positions(slots))
        slots, deltas, weights = slots[order], deltas[order], self.rows.weights[slots[order]]
        queries = index.positions(slots)
        index.weights = with_numbers(index.weights, queries, weights)
        before = with_numbers(index.weights, queries, weights - deltas)
        runs = _runs(queries // TILE, self.rows.labels[slots])
        job = Job(mode, deltas, runs, index.labels, before, index.weights)
        lookup = look_up(index, queries, base, probes)
        results = scan(job, lookup, index.tiles)

        attributes = lookup.attributes.tolist()
        excess, unlabelled, conflicts = np.sum([sums.together for sums in results], axis=0).tolist()
        separated = np.sum([sums.each for sums in results], axis=0).tolist()
        proofs = {
            attribute: (int(slots[query]), int(index.slots[other]))
            for sums in results
            for attribute, (query, other) in zip(attributes, sums.proofs.tolist(), strict=True)
            if query >= 0
        }
        by_probe = dict(zip(attributes[len(base) :], separated[len(base) :], strict=True))
        return Tally(excess, unlabelled, conflicts, by_probe, proofs, slots[results[0].in_excess])


def _runs(tiles: Slots, labels: Codes) -> NDArray[np.int64]:
    """The start, stop, tile and label of each run of queries that share a tile and a label."""
    starts = np.flatnonzero(np.diff(tiles, prepend=-1) | np.diff(labels, prepend=-1))
    stops = np.append(starts, len(tiles))[1:]
    return np.column_stack((starts, stops, tiles[starts], labels[starts]))
