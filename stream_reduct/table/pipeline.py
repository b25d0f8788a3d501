"""Blocks in, change events and notices out. The API, the commands and the worker all run this."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from stream_reduct.config.table import TableConfig
from stream_reduct.core import packing
from stream_reduct.core.block import Block
from stream_reduct.core.rules.results import RULES_SHOWN, Rules
from stream_reduct.errors import InputError
from stream_reduct.monitor.notices import Notice
from stream_reduct.monitor.table import TableMonitor
from stream_reduct.table.announced import Announced, Announcement, TableWide
from stream_reduct.table.batching import Growth, micro_batches
from stream_reduct.table.changes import compare
from stream_reduct.table.events import Proof, ReductChanged, Summary
from stream_reduct.table.migration import upgraded_snapshot
from stream_reduct.table.router import Router, nobody
from stream_reduct.table.segments import SegmentTables
from stream_reduct.table.table import Detail

__all__ = ["Detail", "Pipeline"]

_WHOLE = ""
"""Among the checkpoints, that of the monitor of the whole table."""


class Pipeline:
    """One configured table, or the tables of all its segments, which are named "name/segment".

    A micro-batch is any number of `add_block` calls and then one `update_reduct`. Unless it is
    `monitored`, no table follows its fit or the shifts of its input.
    """

    def __init__(
        self,
        name: str,
        config: TableConfig,
        router: Router | None = None,
        *,
        monitored: bool = True,
    ) -> None:
        self.name, self.config = name, config
        self._router = router or Router(name, config)
        self._monitor = TableMonitor(name, config)
        self._segments = SegmentTables(self._router, self._monitor, monitored)
        self._tables = self._segments.tables
        self._touched: list[str] = []
        self._notices: list[Notice] = []
        self._retired: list[str] = []
        if router is None:
            self._segments.admit_waiting()

    @property
    def taken(self) -> int:
        """How many rows all blocks so far have had."""
        return self._router.taken

    def add_block(self, block: Block) -> None:
        """Raises CapacityError if the rows do not fit, and then takes none of them."""
        losses = self._router.add_block(block, self._segments.follower, self._monitor.add_block)
        if any(losses):
            self._monitor.add_losses(late=losses.late, expired=losses.expired)

    def add_whole(self, blocks: Iterable[Block]) -> None:
        """Add a whole file. Its cuts are then those of all its rows, in whatever order."""
        for block in blocks:
            self.add_block(block)
        for segment in self._router.segments.values():
            segment.contents.relearn_cuts()

    def update_reduct(
        self, now: float, *, quiet: bool = False, smallest_within: float | None = None
    ) -> list[ReductChanged]:
        """End a micro-batch at epoch second `now`. With `quiet`, announce nothing yet.

        With `smallest_within`, exact methods search so many seconds for their smallest reduct.
        """
        segments = self._segments
        retired = {} if quiet else segments.retire_empty(now)
        segments.admit_waiting()
        self._touched = [*retired, *segments.behind]
        if quiet:
            return []
        self._retired += retired
        events = [event for event, _ in retired.values()]
        self._notices += [notice for _, notices in retired.values() for notice in notices]
        seconds_left = None if smallest_within is None else _countdown(smallest_within)
        for table in segments.behind.values():
            events.append(table.update_reduct(now, seconds_left))
            self._notices += table.review(now)
        self._notices += self._monitor.review(now)
        segments.behind.clear()
        return [event for event in events if event]

    def judge(self, now: float) -> None:
        """Bring the `memorised` notices up to date. Micro-batches do so only now and then."""
        for table in self._tables.values():
            self._notices += table.judge(now)

    def take_notices(self) -> list[Notice]:
        """Those that were raised or cleared since the last call."""
        notices, self._notices = self._notices, []
        return notices

    def take_retired(self) -> list[str]:
        """The segments that have run empty since the last call."""
        retired, self._retired = self._retired, []
        return [name for name in retired if name not in self._tables]

    def announcements(
        self,
        blocks: Iterable[Block],
        batch: int | Growth | None,
        clock: Callable[[], float] = time.time,
    ) -> Iterator[Announcement]:
        """Take blocks in micro-batches of `batch` rows, or with None in one, and give the news."""
        if batch is None:
            self.add_whole(blocks)
            yield from self._news(clock())
            return
        for block in micro_batches(blocks, self.config, batch):
            self.add_block(block)
            yield from self._news(clock())

    def run(
        self, blocks: Iterable[Block], batch: int | None, clock: Callable[[], float] = time.time
    ) -> Iterator[ReductChanged]:
        """The change events among the `announcements`."""
        news = self.announcements(blocks, batch, clock)
        return (each for each in news if isinstance(each, ReductChanged))

    def summaries(
        self,
        now: float,
        detail: Detail = Detail.QUICK,
        *,
        touched_only: bool = False,
        table_wide: bool = True,
    ) -> list[Summary]:
        """Of all tables, or only of the segments that the last micro-batch touched.

        With `table_wide`, each segment's summary also has what `table_wide()` gives.
        """
        if detail >= Detail.EXACT:
            self.judge(now)
        segmented = self.config.segment is not None
        names = self._touched if touched_only and segmented else self._tables
        summaries = [self._tables[n].summary(now, detail) for n in names if n in self._tables]
        if segmented and not table_wide:
            return summaries
        return list(map(self._table_wide().added_to, summaries))

    def table_wide(self) -> TableWide:
        """What belongs to no segment. It is empty for a table that has none."""
        return TableWide() if self.config.segment is None else self._table_wide()

    def warnings(self) -> tuple[str, ...]:
        """What is doubtful about the input as a whole."""
        if not (waiting := self._segments.waiting):
            return self._monitor.warnings()
        crowded = f"{waiting:,} segments past limits.segments keep their rows but get no reduct"
        return *self._monitor.warnings(), crowded

    def proofs(self, attribute: str) -> list[Proof]:
        """One for each table whose exact reduct holds the attribute."""
        return [proof for table in self._tables.values() if (proof := table.proof(attribute))]

    def rules(self, limit: int | None = RULES_SHOWN, min_rows: int = 1) -> list[Rules]:
        """For each table, the `limit` rules that cover most rows, or with None all."""
        return [table.rules(limit, min_rows) for table in self._tables.values()]

    def reconfigure(self, config: TableConfig, *, hide_added: bool = True) -> list[str]:
        """Go on under another config, with the same rows and versions. Says what has changed.

        Raises InputError, and changes nothing, if that would need the input again. Without
        `hide_added`, the older rows count as really missing an added attribute.
        """
        in_place, obstacles = compare(self.config, config)
        if obstacles:
            raise InputError("; ".join(obstacles))
        self.config = config
        self._router.reconfigure(config, hide_added=hide_added)
        self._monitor.reconfigure(config)
        self._segments.reconfigure(config)
        return in_place

    def adopt(self, name: str, announced: Announced) -> bool:
        """Go on from what subscribers know of a table, so that no number is used twice.

        False, with no effect, if that is where the table stands anyway.
        """
        if name != self.name or self.config.segment is None:
            return self._segments.adopt(name, announced)
        if differs := announced.number != self._monitor.last_number:
            self._monitor.resume(announced.number, announced.notices)
        return differs

    def checkpoints(self) -> dict[str, bytes]:
        """The small state of the whole, and of each table that the last micro-batch touched."""
        return {name: packing.pack(each) for name, each in self._checkpoints(self._touched).items()}

    def snapshot(self) -> bytes:
        """The packed `state`."""
        return packing.pack(self.state())

    def state(self) -> dict[str, Any]:
        """The whole state, between micro-batches."""
        for segment in self._router.segments.values():
            if not segment.contents.rows.weights.all():
                segment.contents.compact()
        checkpoints = self._checkpoints([*self._tables, *self._segments.retired])
        return {"router": self._router.state(), "checkpoints": checkpoints}

    @classmethod
    def restore(
        cls,
        name: str,
        config: TableConfig,
        snapshot: bytes | None,
        steps: Iterable[Block | TableConfig],
        checkpoints: dict[str, bytes],
        *,
        monitored: bool = True,
    ) -> Self:
        """From a snapshot under this config, the steps since, and the newest checkpoints.

        No search runs, and no limit applies.
        """
        state = upgraded_snapshot(packing.unpack(snapshot), config) if snapshot else {}
        router = Router.restore(name, config, state["router"]) if state else Router(name, config)
        for step in steps:
            if isinstance(step, Block):
                router.add_block(step, nobody, limited=False)
            else:
                router.reconfigure(step)
        pipeline = cls(name, router.config, router, monitored=monitored)
        newest = {table: packing.unpack(data) for table, data in checkpoints.items()}
        stored = state.get("checkpoints", {}) | newest
        if _WHOLE in stored:
            pipeline._monitor.load(stored.pop(_WHOLE))
        elif "format_1_quality" in state:
            pipeline._monitor.load_format_1(*state["format_1_quality"])
        pipeline._segments.resume(stored)
        return pipeline

    def _news(self, now: float) -> list[Announcement]:
        return [*self.update_reduct(now), *self.take_notices()]

    def _checkpoints(self, names: Iterable[str]) -> dict[str, Any]:
        return {_WHOLE: self._monitor.state()} | self._segments.checkpoints(names)

    def _table_wide(self) -> TableWide:
        router, early = self._router, len(self._router.upserts.early)
        notices = () if self.config.segment is None else self._monitor.standing()
        return TableWide(router.rejected, early, router.labels_expired, self.warnings(), notices)


def _countdown(seconds: float) -> Callable[[], float]:
    deadline = time.monotonic() + seconds
    return lambda: deadline - time.monotonic()
