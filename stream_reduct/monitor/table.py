"""The monitor of a configured table as a whole, for what belongs to no single segment."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Action, Block
from stream_reduct.monitor import widespread
from stream_reduct.monitor.clock import Clock
from stream_reduct.monitor.data_quality import DataQuality
from stream_reduct.monitor.hashing import Hasher
from stream_reduct.monitor.incidents import Findings, Incidents
from stream_reduct.monitor.input_drift import InputDrift
from stream_reduct.monitor.notices import Kind, Notice
from stream_reduct.monitor.segment import SegmentMonitor

_SEGMENTS_ASKED = 500
"""An attribute matters to the table if it does to one of this many segments."""


class TableMonitor:
    """Watches every block of a table, and makes the monitors of its segments.

    A table without segments has one such monitor too, with which this one shares its notices.
    """

    def __init__(self, name: str, config: TableConfig) -> None:
        self.name, self.config, self.incidents = name, config, Incidents(name)
        self.hasher = Hasher(config)
        self._segments: dict[str, SegmentMonitor] = {}
        self._quality = DataQuality(config)
        self._inputs = InputDrift(config) if config.segment else None
        self._widespread = widespread.Widespread()
        self._clock = Clock()
        self._checked = False

    @property
    def last_number(self) -> int:
        return self.incidents.last_number

    def segment(self, name: str) -> SegmentMonitor:
        """A new monitor for the segment with this name, or for the table if it has none."""
        incidents = self.incidents if name == self.name else Incidents(name)
        monitor = self._segments[name] = SegmentMonitor(name, self, incidents)
        return monitor

    def forget(self, segment: str) -> None:
        self._segments.pop(segment, None)

    def add_block(self, block: Block) -> None:
        """Take in a block before it is split among the segments."""
        count, rows = len(block), block
        self._quality.add_objects(block, self._clock.position())
        if block.actions is not None and block.actions.any():
            rows = block.take(np.flatnonzero(block.actions == Action.PUT))
        self._clock.advance(rows, self._clock.seen + count)
        if len(rows):
            columns = self.hasher.columns_of(rows)
            self._quality.add_rows(columns)
            if self._inputs:
                self._checked |= self._inputs.add(columns, self._clock)

    def add_losses(self, late: int = 0, expired: int = 0) -> None:
        """Count rows of the last block that were too late, and what gave up waiting during it."""
        self._quality.add_losses(late, expired)

    def review(self, now: float) -> list[Notice]:
        """End a micro-batch at epoch second `now`, after the segments, and return its notices."""
        seen, notices = self._clock.seen, []
        self.hasher.end_batch()
        if self._quality.end_batch(seen) or self.incidents.has_notice_from_lost_state():
            findings, endings = self._quality.findings(
                self._clock, self._importance, self.standing()
            )
            notices = self.incidents.update(
                ("bad-input", "new-field"), findings, endings, now, seen
            )
        if self._checked and self._inputs:
            self._checked = False
            findings, endings = self._inputs.findings(self._importance, self._is_reported_elsewhere)
            notices += self.incidents.update(["input-shifted"], findings, endings, now, seen)
        if self.config.segment:
            notices += self.incidents.update(
                widespread.KINDS, *self._widespread.findings(), now, seen
            )
        return notices

    def widespread_kinds(self, segment: str, findings: Findings, seen: int) -> list[Kind]:
        """Take in a segment's findings at its row `seen`, and say which kinds the table reports."""
        if not self.config.segment:
            return []
        return self._widespread.add(segment, findings, self._clock.seen / seen)

    def accounts_for(self, attribute: str) -> bool:
        """Whether the table's own notices speak of what has happened to an attribute."""
        alarm = self._inputs and self._inputs.chart.alarms.get(attribute)
        return self._quality.has_vanished(attribute) or bool(alarm and alarm.severity)

    def warnings(self) -> tuple[str, ...]:
        return self._quality.warnings

    def standing(self) -> tuple[Notice, ...]:
        return self.incidents.standing

    def resume(self, last_number: int, standing: Iterable[Notice]) -> None:
        """Go on from what was published, after the state was lost."""
        self.incidents.resume(last_number, standing)

    def reconfigure(self, config: TableConfig) -> None:
        self.config, self.hasher = config, Hasher(config)
        for part in (self._quality, self._inputs, *self._segments.values()):
            if part is not None:
                part.reconfigure(config)

    def state(self) -> dict[str, Any]:
        return {
            "position": list(self._clock.position()),
            "incidents": self.incidents.state(),
            "quality": self._quality.state(),
            "inputs": self._inputs and self._inputs.state(),
        } | ({"widespread": self._widespread.state()} if self.config.segment else {})

    def load(self, state: dict[str, Any]) -> None:
        self._clock = Clock(*state["position"])
        self.incidents.load(state["incidents"])
        self._quality.load(state["quality"])
        if self._inputs and state["inputs"]:
            self._inputs.load(state["inputs"], self.config)
        if "widespread" in state:
            self._widespread.load(state["widespread"])

    def load_format_1(self, losses: dict[str, Any], presences: list[dict[str, Any]]) -> None:
        """Take over the counts behind format 1's warnings: the table's, and each segment's."""
        self._clock = Clock(sum(presence["rows"] for presence in presences))
        self._quality.load_format_1(losses, presences)

    def _importance(self, attribute: str) -> float:
        asked = islice(self._segments.values(), _SEGMENTS_ASKED)
        return max((each.importance(attribute) for each in asked), default=0)

    def _is_reported_elsewhere(self, attribute: str) -> bool:
        """Whether a shift in the whole stream is for the segments to report, or as `bad-input`."""
        return len(self._segments) < widespread.MANY_SEGMENTS or self._quality.has_vanished(
            attribute
        )
