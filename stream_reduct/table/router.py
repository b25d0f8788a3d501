"""Takes a block's rows to their segments, by their id and event time."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig
from stream_reduct.core import packing
from stream_reduct.core.block import Action, Block
from stream_reduct.core.grouping import groups
from stream_reduct.errors import CapacityError
from stream_reduct.table import limits
from stream_reduct.table.changes import concerns_rows
from stream_reduct.table.contents import Contents, Follower, Part
from stream_reduct.table.unchanged import filled
from stream_reduct.table.upserts import Edits, Positions, Upserts
from stream_reduct.table.watermark import Watermark, WatermarkTracker
from stream_reduct.table.window import Window
from stream_reduct.table.window_buffer import SEQUENCE

_NO_WATERMARK = Watermark()

Followers = Callable[[str, Contents], Follower | None]
"""Gives whoever follows the contents of the table with this name."""


class Segment(NamedTuple):
    """A segment that has rows. Its number is never used again, even if the name returns."""

    number: int
    name: str
    contents: Contents

    @property
    def window(self) -> Window:
        return self.contents.window


class Losses(NamedTuple):
    """How many rows came too late, and how many rows and labels waited in vain."""

    late: int
    expired: int


class Router:
    """The rows of a configured table: its one segment, or those of all its segments.

    What it does depends on the blocks alone, so taking them again restores the same rows.
    """

    def __init__(self, name: str, config: TableConfig) -> None:
        self._name, self.config = name, config
        self.segments: dict[str, Segment] = {}
        self._by_number: dict[int, Segment] = {}
        self.upserts = Upserts()
        self.taken = self.rejected = self.labels_expired = self._last_number = 0
        """`taken` counts the rows of all blocks, and so is the next sequence number."""
        self._tracker = WatermarkTracker(config) if config.timed else None
        self._now = _NO_WATERMARK.now
        if config.segment is None:
            self._register(Segment(1, name, Contents(config)))

    def add_block(
        self,
        block: Block,
        followers: Followers,
        accepted: Callable[[Block], None] | None = None,
        *,
        limited: bool = True,
    ) -> Losses:
        """Raises CapacityError if the rows do not fit, and then takes none of them.

        Otherwise `accepted` is shown the block before any follower is shown its part.
        """
        ids = None if block.ids is None else self.upserts.numbers(block.ids, self._by_number)
        if ids is not None and block.unchanged is not None:
            contents = {number: each.contents for number, each in self._by_number.items()}
            block = filled(block, ids, self.upserts, contents)
        puts = np.arange(len(block)) if block.actions is None else _with(block, Action.PUT)
        routes = self._routes(block, puts)
        if limited and block.segments is not None:
            limits.check_segments(self.config, len(self.segments) + self._count_new(routes))
        parts = self._stage(block, routes)
        crowded = limited and self._check_sizes(block, parts)
        if accepted:
            accepted(block)

        for segment in parts:
            self._register(segment)
        first, self.taken = self.taken, self.taken + len(block)
        self.rejected += block.rejected
        late, watermark = np.zeros(len(block), np.bool_), _NO_WATERMARK
        if self._tracker:
            late[puts] = self._tracker.advance(block, puts)
            watermark = self._tracker.watermark(self.taken)
            self._now = watermark.now
        edits = {} if ids is None else self._edits(block, ids, routes, late, first)
        if self.config.segment is None:
            self._by_number[1].contents.seen += len(block) - len(puts)
        for number, edit in edits.items():
            segment = self._by_number[number]
            parts[segment] = parts.get(segment, Part())._replace(edits=edit)
        too_late = int(np.count_nonzero(late))
        for segment, part in parts.items():
            messages = part.edits.messages if part.edits and self.config.segment else 0
            segment.contents.count_input(part.staged, messages)
            if too_late:
                is_late = late[part.staged[SEQUENCE] - first]
                parts[segment] = segment.contents.without_late(part, is_late)
        misdated, expired = self._turn_over(parts, watermark, followers)
        for segment in parts if crowded else ():
            segment.contents.compact()
        return Losses(too_late + misdated, expired)

    def reconfigure(self, config: TableConfig, *, hide_added: bool = True) -> None:
        """Go on under a config that differs only as `changes.py` allows."""
        old, tracker, self.config = self.config, self._tracker, config
        if not concerns_rows(old, config):
            return
        self._tracker = WatermarkTracker(config) if config.timed else None
        if self._tracker and tracker and config.time == old.time:
            self._tracker.load(tracker.state())
        else:
            self._now = _NO_WATERMARK.now
        for segment in self.segments.values():
            segment.contents.reconfigure(config, self.taken if hide_added else None)
        parts = dict.fromkeys(self.segments.values(), Part())
        self._turn_over(parts, Watermark(self._now), nobody)

    def state(self) -> dict[str, Any]:
        return {
            "counts": [self.taken, self.rejected, self.labels_expired, self._last_number],
            "now": self._now,
            "upserts": self.upserts.state(self._by_number),
            "watermark": self._tracker and self._tracker.state(),
            "segments": [
                [number, name, contents.state()]
                for number, name, contents in self.segments.values()
            ],
        }

    @classmethod
    def restore(cls, name: str, config: TableConfig, state: dict[str, Any]) -> Self:
        router = cls(name, config)
        for number, segment, contents in state["segments"]:
            router._register(Segment(number, segment, Contents.restore(config, contents)))
        router.taken, router.rejected, router.labels_expired, router._last_number = state["counts"]
        router._now = state["now"]
        router.upserts.load(state["upserts"])
        if router._tracker:
            router._tracker.load(state["watermark"])
        return router

    def _register(self, segment: Segment) -> None:
        self.segments[segment.name] = self._by_number[segment.number] = segment
        self._last_number = max(self._last_number, segment.number)

    def _count_new(self, routes: dict[Segment, Positions]) -> int:
        return sum(segment.number > self._last_number for segment in routes)

    def _routes(self, block: Block, puts: Positions) -> dict[Segment, Positions]:
        """Each segment that gets new rows, with their positions. A new one is not registered."""
        if block.segments is None:
            return {self._by_number[1]: puts} if len(puts) else {}
        # A block may list a name twice.
        places: dict[str, int] = {}
        unique = [places.setdefault(name, len(places)) for name in block.segment_names]
        by_place = groups(np.array(unique, np.intp)[block.segments[puts]])
        values, routes, number = list(places), {}, self._last_number
        for place, rows in sorted(by_place, key=lambda group: group[1][0]):
            name = f"{self._name}/{values[place]}"
            if (segment := self.segments.get(name)) is None:
                segment = Segment(number := number + 1, name, Contents(self.config))
            routes[segment] = puts[rows]
        return routes

    def _stage(self, block: Block, routes: dict[Segment, Positions]) -> dict[Segment, Part]:
        if routes and min(map(len, routes.values())) < len(block):
            block = replace(block, ids=None).take(np.concatenate(list(routes.values())))
        parts, start = {}, 0
        for segment, rows in routes.items():
            own = block if len(routes) == 1 else block.take(slice(start, start + len(rows)))
            parts[segment] = segment.contents.stage(own, self.taken + rows)
            start += len(rows)
        return parts

    def _check_sizes(self, block: Block, parts: dict[Segment, Part]) -> bool:
        """True if the rows fit only thanks to those that they replace or make expire."""
        try:
            for segment, part in parts.items():
                limits.check_size(self.config, segment.contents, part.staged.shape[1])
            return False
        except CapacityError:
            trial = self.restore(
                self._name, self.config, packing.unpack(packing.pack(self.state()))
            )
        try:
            trial.add_block(block, nobody, limited=False)
            for segment in trial.segments.values():
                segment.contents.compact()
                limits.check_size(self.config, segment.contents)
        except CapacityError:
            for segment, part in parts.items():
                segment.contents.discard(part.staged)
            raise
        return True

    def _edits(
        self,
        block: Block,
        ids: Positions,
        routes: dict[Segment, Positions],
        late: NDArray[np.bool_],
        first: int,
    ) -> dict[int, Edits]:
        """By segment. A late row loses that mark if it corrects one in the table."""
        segments = np.zeros(len(block), np.int32)
        for segment, rows in routes.items():
            segments[rows] = segment.number
        if block.actions is None or not len(truncations := _with(block, Action.TRUNCATE)):
            return self.upserts.resolve(block, ids, segments, late, first)
        start, self.upserts = int(truncations[-1]) + 1, Upserts()
        rest = block.take(slice(start, None))
        ids = self.upserts.numbers(rest.ids or (), self._by_number)
        edits = self.upserts.resolve(rest, ids, segments[start:], late[start:], first + start)
        return {
            number: edits.get(number, Edits())._replace(removed=contents.window.entries()[SEQUENCE])
            for number, _, contents in self.segments.values()
        }

    def _turn_over(
        self, parts: dict[Segment, Part], watermark: Watermark, followers: Followers
    ) -> Losses:
        config, late = self.config, 0
        expired = self.upserts.expire_labels(config.label_wait, watermark)
        self.labels_expired += expired
        if config.timed:  # Time passes for the segments that got no rows, too.
            due = [each for each in self.segments.values() if each.window.is_due(watermark)]
            parts = dict.fromkeys(due, Part()) | parts
        for segment, part in parts.items():
            contents = segment.contents
            late, expired = late - contents.late, expired - contents.expired
            contents.turn_over(part, watermark, followers(segment.name, contents))
            late, expired = late + contents.late, expired + contents.expired
            if config.segment and (config.keyed or config.timed) and not len(contents.window):
                del self.segments[segment.name], self._by_number[segment.number]
        return Losses(late, expired)


def _with(block: Block, action: Action) -> Positions:
    return np.flatnonzero(block.actions == action)


def nobody(_name: str, _contents: Contents) -> None:
    """As `Followers`: no table has one."""
