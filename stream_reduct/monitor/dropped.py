"""Input that never becomes a labelled row: rejected, too late, or left waiting in vain."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from stream_reduct.config.table import TableConfig
from stream_reduct.monitor.clock import Position
from stream_reduct.monitor.incidents import Endings, Finding, Findings, Subject
from stream_reduct.monitor.notices import Severity
from stream_reduct.monitor.periods import DECAY

Cause = Literal["rejected", "late", "expired"]


class _Threshold(NamedTuple):
    share: float
    """The share of recent objects from which the loss is an incident."""
    message: str
    ending: str


_THRESHOLDS: dict[Cause, _Threshold] = {
    "rejected": _Threshold(0.1, "of recent objects were rejected", "objects are accepted again"),
    "late": _Threshold(
        0.1,
        "of recent rows were too late for the window: check their times, or allow more grace",
        "rows are on time again",
    ),
    "expired": _Threshold(
        0.25,
        "of recent rows and labels gave up waiting for each other: check their ids, or label_wait",
        "labels find their rows again",
    ),
}
_FEWEST_LOST = 20
_QUIET_OBJECTS = 500
"""An incident ends after this many objects without it."""
_LONGEST_QUIET = 20_000
"""One that returns within this many objects comes in bursts, and then takes longer to end."""


class _Loss(Struct, array_like=True):
    recent: float = 0
    began: Position = Position()
    share: float = 0
    """During an incident, the share of recent objects as last seen. Otherwise 0."""
    quiet: int = _LONGEST_QUIET
    """The objects since the share was last too high."""
    quiet_needed: int = _QUIET_OBJECTS


class DroppedInput:
    """The recent share of each kind of loss."""

    def __init__(self) -> None:
        self._objects = 0.0
        self._losses: dict[Cause, _Loss] = {}
        self._reason = ""

    def add_objects(self, count: int) -> None:
        """Count objects that came, whatever became of them."""
        decay = DECAY**count
        self._objects = self._objects * decay + count
        for loss in self._losses.values():
            loss.recent *= decay
            loss.quiet += count

    def add(self, cause: Cause, count: int, before: Position) -> None:
        """Count losses that happened since the position `before`."""
        loss, limit = self._losses.setdefault(cause, _Loss()), _THRESHOLDS[cause].share
        if not loss.share and loss.recent <= self._objects * limit / 10:
            loss.began = before
        loss.recent += count
        share = loss.recent / max(self._objects, loss.recent)
        if loss.recent >= _FEWEST_LOST and share >= (limit / 2 if loss.share else limit):
            if not loss.share and loss.quiet < _LONGEST_QUIET:
                loss.quiet_needed = max(loss.quiet_needed, 2 * loss.quiet)
            loss.share, loss.quiet = share, 0

    def end_incidents(self) -> bool:
        """End those that have been quiet for long enough, and say whether there were any."""
        ended = False
        for loss in self._losses.values():
            if loss.share and loss.quiet >= loss.quiet_needed:
                loss.share, loss.recent, ended = 0, 0, True
        return ended

    def name_reason(self, counts: Mapping[str, int]) -> None:
        """Note why objects were rejected."""
        for reason, _ in Counter(counts).most_common(1):
            self._reason = reason

    def warnings(self) -> Iterator[str]:
        rejected, late = (self._losses.get(cause, _Loss()).recent for cause in ("rejected", "late"))
        if rejected > self._objects / 2:
            yield "most recent objects were rejected"
        if late > (self._objects - rejected) / 2:
            yield "most recent rows were too late for the window"

    def findings(self, config: TableConfig) -> tuple[Findings, Endings]:
        """The incidents, and what to say of each kind of loss once it is none."""
        fields = {
            "rejected": None,
            "late": config.time or "timestamp",
            "expired": config.id or "id",
        }
        findings, endings = {}, {}
        for cause, loss in self._losses.items():
            subject: Subject = ("bad-input", fields[cause])
            endings[subject] = _THRESHOLDS[cause].ending
            if loss.share:
                message = f"{loss.share:.0%} {_THRESHOLDS[cause].message}"
                if cause == "rejected" and self._reason:
                    message += f", mostly as {self._reason}"
                severity: Severity = "critical" if loss.share > 0.5 else "warning"
                findings[subject] = Finding(severity, loss.began, message)
        return findings, endings

    def state(self) -> list[Any]:
        return [self._objects, msgspec.to_builtins(self._losses), self._reason]

    def load(self, state: list[Any]) -> None:
        self._objects, losses, self._reason = state
        self._losses = msgspec.convert(losses, dict[Cause, _Loss])

    def load_format_1(self, state: dict[str, Any]) -> None:
        used, rejected, late = state["recent"].tolist()
        self._objects = used + rejected + late
        self._losses = {"rejected": _Loss(rejected), "late": _Loss(late)}
