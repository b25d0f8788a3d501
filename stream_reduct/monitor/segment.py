"""The monitor of one segment, or of a table without segments."""

from collections.abc import Iterable, Mapping
from typing import Any

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.core.kernel import Slots
from stream_reduct.core.method import Newest
from stream_reduct.core.storage.rows import Rows
from stream_reduct.monitor.clock import Clock
from stream_reduct.monitor.diagnosis import Diagnosis, importance_of
from stream_reduct.monitor.incidents import Finding, Incidents, Subject
from stream_reduct.monitor.notices import Fit, Kind, Notice
from stream_reduct.monitor.periods import PERIOD, WARM_UP
lazy from stream_reduct.monitor.table import TableMonitor

_DRIFT: tuple[Kind, ...] = ("rule-changed", "input-shifted", "label-shifted")


class SegmentMonitor:
    """Watches the rows of one segment, or of a table without segments. `TableMonitor` makes it.

    Until a period of rows has come it only counts, so that small segments cost next to nothing.
    """

    __slots__ = ("_checked", "_clock", "_diagnosis", "_significance", "_table", "incidents", "name")

    def __init__(self, name: str, table: TableMonitor, incidents: Incidents) -> None:
        self.name, self._table, self.incidents = name, table, incidents
        self._clock = Clock()
        self._diagnosis: Diagnosis | None = None
        self._significance: Mapping[str, float] = {}
        self._checked = False

    @property
    def last_number(self) -> int:
        return self.incidents.last_number

    def standing(self) -> tuple[Notice, ...]:
        return self.incidents.standing

    def fit(self) -> Fit | None:
        return self._diagnosis.fit_monitor.fit if self._diagnosis else None

    def importance(self, attribute: str) -> float:
        """The attribute's significance as a share of the top one's, now or of late."""
        recent = self._diagnosis.importance.get(attribute, 0) if self._diagnosis else 0
        return max(recent, importance_of(self._significance).get(attribute, 0))

    def add_rows(self, block: Block, seen: int) -> None:
        """Take in new rows, with or without labels. `seen` includes them."""
        if seen < PERIOD or not len(block):
            return
        diagnosis = self._diagnosis = self._diagnosis or Diagnosis(self._table.config)
        self._clock.advance(block, seen)
        if diagnosis.inputs.add(self._table.hasher.columns_of(block), self._clock):
            diagnosis.update_importance(self._significance)
            self._checked = True

    def add_labelled(self, rows: Rows, slots: Slots, newest: Newest, seen: int) -> None:
        """Take in labelled rows, before they join the earlier ones that `newest` gives."""
        if self._diagnosis is None or not self._diagnosis.fit_monitor.is_due(len(slots)):
            return
        self._clock.seen = seen
        self._diagnosis.check_fit(rows, self._significance, slots, newest, self._clock)
        self._checked = True

    def review(
        self, now: float, seen: int, significance: Mapping[str, float], memorised: str | None = None
    ) -> list[Notice]:
        """End a micro-batch at epoch second `now`, and return its notices.

        `significance` has each member of the reduct. `memorised` says how an exact reduct has
        learned its rows by heart, if it has.
        """
        self._significance, notices = significance, []
        if self._checked and self._diagnosis:
            self._checked = False
            findings, endings = self._diagnosis.findings(self._table.accounts_for)
            if self._diagnosis.fit_monitor.rule_chart.periods > WARM_UP:
                for kind in self._table.widespread_kinds(self.name, findings, seen):
                    if not self.incidents.covers((kind, None)):
                        findings.pop((kind, None), None)
            notices = self.incidents.update(_DRIFT, findings, endings, now, seen)
        if (memorised is not None) != self.incidents.covers(("memorised", None)):
            notices += self._review_memorised(memorised, now, seen)
        return notices

    def resume(self, last_number: int, standing: Iterable[Notice]) -> None:
        """Go on from what was published, after the state was lost."""
        self.incidents.resume(last_number, standing)

    def retire(self, now: float, seen: int) -> list[Notice]:
        """Stop watching, and clear the notices that stand."""
        self._table.forget(self.name)
        return self.incidents.clear_all("the segment has no rows left", now, seen)

    def reconfigure(self, config: TableConfig) -> None:
        if self._diagnosis:
            self._diagnosis.reconfigure(config)

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"significance": dict(self._significance)}
        if self.incidents.last_number and self.incidents is not self._table.incidents:
            state["incidents"] = self.incidents.state()
        if self._diagnosis:
            state |= {"diagnosis": self._diagnosis.state(), "time": self._clock.time}
        return state

    def load(self, state: dict[str, Any]) -> None:
        self._significance, self._clock.time = state.get("significance", {}), state.get("time")
        if "incidents" in state:
            self.incidents.load(state["incidents"])
        if "diagnosis" in state:
            self._diagnosis = Diagnosis(self._table.config)
            self._diagnosis.load(state["diagnosis"], self._table.config)

    def _review_memorised(self, memorised: str | None, now: float, seen: int) -> list[Notice]:
        subject: Subject = ("memorised", None)
        findings = {}
        if memorised is not None:
            message = f"{memorised}, so it may not hold for new rows; use the method auto or robust"
            self._clock.seen = seen
            findings[subject] = Finding("warning", self._clock.position(), message)
        endings = {subject: "the reduct no longer rests on rows learned by heart"}
        return self.incidents.update(["memorised"], findings, endings, now, seen)
