"""When to look for a change, when to search, and what to announce."""

import math

import msgspec
import numpy as np
from msgspec import Struct

from stream_reduct.core.classes import Classes
from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.method import Memo, Method
from stream_reduct.core.partition import NO_LABEL
from stream_reduct.core.results import Evidence
from stream_reduct.core.robust import score
from stream_reduct.core.robust.interactions import ORDERED_ROWS
from stream_reduct.core.robust.sample import Grid, Sample
from stream_reduct.core.robust.search import Search
from stream_reduct.core.rows import Rows

_EARLY = 1100
_MATURE = 4400
_SCAN_EVERY = 500
_CHANGE_PRICE = 20 * score.NAT


class State(Struct):
    reduct: list[int]
    cuts: list[tuple[int, ...]] = []
    worth: list[float] = []
    basis: int = 0
    age: int = 0
    unscanned: int = 0
    wait: int = 0
    seen: int = 0
    began: int = 0
    hush: int = 0


class Robust(Method):
    recent_rows = ORDERED_ROWS

    def __init__(self, rows: Rows, memo: Memo) -> None:
        super().__init__(rows, memo)
        self.state = msgspec.convert(memo, State)
        self._evidence: Evidence | None = None
        self._classes = Classes(self.rows, self.reduct)

    def count(self, slots: Slots, deltas: Counts) -> None:
        rows, state = self.rows, self.state
        self._classes.follow(slots, deltas)
        arrived = int(deltas[(deltas > 0) & (rows.labels[slots] != NO_LABEL)].sum())
        state.age += arrived
        state.unscanned += arrived
        state.wait -= arrived
        state.hush -= arrived

    def settle(self, recent: Slots, seen: int) -> None:
        state = self.state
        self._evidence = None
        if not len(recent):
            return
        if not state.basis:
            state.age = max(state.age, len(recent))
            state.unscanned = 0
            self._review(recent if self.reduct else self._all_rows(recent))
            state.seen = seen
            return
        if state.unscanned >= min(_SCAN_EVERY, len(recent) // 4):
            watched = recent[-min(state.age, _MATURE + state.unscanned) :]
            if rows := self._rows_since_change(watched):
                state.age, state.wait = rows, min(_EARLY, len(recent)) - rows
                state.began = max(0, seen - rows * (seen - state.seen) // max(state.unscanned, 1))
            state.unscanned, state.seen = 0, seen
        if state.wait <= 0 and state.hush <= 0:
            self._review(recent[-state.age :])

    def costs(self) -> tuple[int, int]:
        return self._classes.conflicts, self.rows.partition.conflicts

    def significance(self) -> list[float]:
        return self.state.worth or [0.0] * len(self.reduct)

    def evidence(self) -> Evidence | None:
        return self._evidence

    def memo(self) -> Memo:
        return msgspec.structs.asdict(self.state)

    def _grid(self) -> Grid:
        return dict(zip(self.reduct, self.state.cuts or [()] * len(self.reduct), strict=True))

    def _all_rows(self, recent: Slots) -> Slots:
        rows = self.rows
        older = rows.weights - np.bincount(recent, minlength=len(rows))
        older[rows.labels[: len(rows)] == NO_LABEL] = 0
        return np.concatenate([np.repeat(np.arange(len(rows), dtype=np.int32), older), recent])

    def _rows_since_change(self, slots: Slots) -> int:
        grouping = Sample(self.rows, slots).grouped(self._grid())
        _, cuts = score.best_cuts(grouping, np.arange(len(slots)), _CHANGE_PRICE)
        if not cuts:
            alike = np.bincount(grouping.cells)[grouping.cells]
            most = np.zeros(len(slots) + 1, np.int64)
            np.maximum.at(most, grouping.classes, alike)
            usual = (alike == most[grouping.classes]).astype(np.uint32)
            _, cuts = score.best_cuts(score.one_class(usual), np.arange(len(slots)), 15 * score.NAT)
        return len(slots) - cuts[-1] if cuts else 0

    def _review(self, slots: Slots) -> None:
        state, before = self.state, self._grid()
        search = Search(Sample(self.rows, slots), before, wary=state.basis >= _MATURE and state.age > 2 * _MATURE - 500)
        fit = search.best(before, afresh=True)
        worth = search.worth(fit)
        grid, more = search.leaning(fit.grid)
        worth |= more
        if state.basis and len(slots) > 1.3 * _EARLY and (rows := steady_rows(search.sample, grid)) < len(slots):
            state.age = max(rows, _EARLY)
            return self._review(slots[-state.age :])
        grid = {each: grid[each] for each in [*before, *grid] if each in grid}
        fit = fit._replace(grid=grid)
        if len(slots) < state.basis and grid.keys() < before.keys() and all(
            nats * len(slots) / state.basis < 40 for each, nats in zip(before, state.worth) if each not in grid):
            state.wait = _MATURE - state.age if state.age < _MATURE else _MATURE
            return
        if fit.grid.keys() != before.keys():
            gone = dict(zip(before, self.significance(), strict=True))
            changes = {each: worth[each] for each in fit.grid if each not in before}
            changes |= {each: -gone[each] for each in before if each not in fit.grid}
            self._evidence = Evidence(
                {self.rows.attributes[each].name: round(nats, 1) for each, nats in changes.items()},
                explained_before=round(search.explained(search.fit(before)), 4),
                explained_after=round(search.explained(fit), 4),
                rows=len(slots),
                began=state.began,
            )
            if state.basis and state.age < _MATURE and state.began:
                state.hush = _MATURE - _EARLY
            self.reduct = state.reduct = list(fit.grid)
            self._classes = Classes(self.rows, self.reduct)
        state.cuts = [fit.grid[each] for each in self.reduct]
        state.worth = [round(worth[each], 1) for each in self.reduct]
        state.basis = len(slots)
        milestone = _MATURE * 4.0 ** (math.floor(math.log(state.age / _MATURE, 4)) + 1)
        state.wait = (
            min(math.ceil(milestone) - state.age, self.recent_rows)
            if state.age < _MATURE
            else _MATURE
        )


import os
Z = float(os.environ.get("Z", 3.5))
def steady_rows(sample, grid):
    def logs(grid):
        g = sample.grouped(grid)
        return (g.cell_logs[g.run_start + np.bincount(g.cells)[g.cells] - 1] - g.class_logs[np.bincount(g.classes)[g.classes] - 1]) / score.NAT
    n = len(sample)
    full = logs(grid)
    t = np.arange(n // 8, n - n // 8)
    rows = n
    for each in grid:
        d = full - logs({k: v for k, v in grid.items() if k != each})
        z = np.abs(np.cumsum(d - d.mean())[t]) / np.sqrt(t * (1 - t / n))
        if z.max() > Z * d.std():
            rows = min(rows, n - int(t[z.argmax()]))
    return rows
