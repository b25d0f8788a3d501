"""One table or segment: what its method and its monitor find, as events, notices and summaries."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.core.exact.search import ExactMethod
from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.rules.induction import find_rules
from stream_reduct.core.rules.results import Rules
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.monitor.notices import Notice, timestamp
from stream_reduct.monitor.segment import SegmentMonitor
from stream_reduct.table import added_attributes, change_details
from stream_reduct.table.announced import Announced
from stream_reduct.table.checkpoint import Checkpoint
from stream_reduct.table.contents import Contents
from stream_reduct.table.events import SCHEMA, Conflicts, Proof, ReductChanged, Summary
from stream_reduct.table.selection import Selection


class Detail(IntEnum):
    """How much a summary may cost."""

    QUICK = 0
    """No pass over the table: significances are as last computed."""
    EXACT = 1
    EXPLAINED = 2
    """With the core, the stand-ins and a ranking, as far as the method has them."""


class Table:
    """The `Follower` of a table's contents. Unless `monitored`, it shows its monitor no rows."""

    def __init__(
        self,
        name: str,
        config: TableConfig,
        contents: Contents,
        checkpoint: Checkpoint,
        monitor: SegmentMonitor,
        monitored: bool,
    ) -> None:
        """The checkpoint must have been taken of the present rows, or else not be up to date."""
        self.name, self._state = name, checkpoint
        self._selection = Selection(config, contents, checkpoint)
        self.monitor, self._monitored = monitor, monitored
        monitor.load(checkpoint.monitor)
        self._arrived = 0
        """The labelled rows of this micro-batch."""

    @property
    def contents(self) -> Contents:
        return self._selection.contents

    @property
    def up_to_date(self) -> bool:
        return self._state.up_to_date

    @property
    def announced(self) -> tuple[int, tuple[str, ...], int]:
        """The last version, its reduct, and the number of the last notice."""
        return self._state.version, self._state.reduct, self.monitor.last_number

    def checkpoint(self) -> Checkpoint:
        return replace(self._state, memo=self._selection.memo(), monitor=self.monitor.state())

    def preview(self, block: Block | None, slots: Slots) -> None:
        contents, rows = self.contents, self._selection.method.rows
        labelled = slots[rows.labels.take(slots) != NO_LABEL]
        self._arrived += len(labelled)
        if self._monitored and block is not None:
            self.monitor.add_rows(block, contents.seen)
        if self._monitored and len(labelled):
            self.monitor.add_labelled(rows, labelled, contents.newest, contents.seen)

    def count(self, slots: Slots, deltas: Counts) -> None:
        self._selection.count(slots, deltas)
        self._state.up_to_date = False

    def adopt(self, announced: Announced) -> None:
        """Go on from what subscribers know, where that differs from this table's own past."""
        state = self._state
        state.version, state.reduct = announced.version, announced.reduct
        state.significance, state.up_to_date = announced.significance, False
        self.monitor.resume(announced.number, announced.notices)
        self._selection.adopt(announced.method)

    def reconfigure(self, config: TableConfig, contents: Contents) -> None:
        self._selection.reconfigure(config, contents)
        self._state.up_to_date = False

    def update_reduct(
        self, now: float, seconds_left: Callable[[], float] | None = None
    ) -> ReductChanged | None:
        """With `seconds_left`, an exact method goes on to search for the smallest reduct."""
        self._selection.update()
        if seconds_left is not None:
            self._selection.minimise(seconds_left)
        self._state.up_to_date, arrived, self._arrived = True, self._arrived, 0
        return self._change(now, arrived)

    def review(self, now: float) -> list[Notice]:
        """The notices that the micro-batch gives, once the reduct has been updated."""
        self._selection.judge(now=False)
        seen, memorised = self.contents.seen, self._selection.memorised
        return self.monitor.review(now, seen, self._state.significance, memorised)

    def judge(self, now: float) -> list[Notice]:
        """Find out at once whether the reduct is memorised, and give any notice of it."""
        return self.review(now) if self.up_to_date and self._selection.judge(now=True) else []

    def retire(self, now: float) -> tuple[ReductChanged | None, list[Notice]]:
        """The last news of a segment that has no rows left."""
        self._selection.start({"reduct": []})
        return self._change(now, 0), self.monitor.retire(now, self.contents.seen)

    def summary(self, now: float, detail: Detail) -> Summary:
        """All but what belongs to a segmented table as a whole."""
        contents, selection = self.contents, self._selection
        explanation = {}
        if detail >= Detail.EXACT and self.up_to_date:
            self._weigh()
        if detail is Detail.EXPLAINED and self.up_to_date:
            explanation = asdict(selection.method.explain(contents.newest))
        warnings = added_attributes.warnings(self._state.hidden)
        if memorised := selection.memorised:
            warnings.append(f"{memorised}, so it may not hold for new rows; try the method auto")
        return Summary(
            **self._report(now),
            **explanation,
            **selection.smallest,
            reason=selection.choice.reason or None,
            rejected=0,
            unlabelled=contents.unlabelled,
            waiting=len(contents.window.waiting),
            expired=contents.expired,
            late=contents.late,
            warnings=tuple(warnings),
            notices=self.monitor.standing(),
            fit=self.monitor.fit(),
        )

    def proof(self, attribute: str) -> Proof | None:
        """None unless the attribute is in a reduct that is exact."""
        method, is_member = self._selection.method, attribute in self._state.reduct
        if not (isinstance(method, ExactMethod) and is_member and self.up_to_date):
            return None
        left, right = method.proof(list(self._selection.config.attributes).index(attribute))
        describe = self.contents.storage.describe
        return Proof(self.name, attribute, (describe(left), describe(right)))

    def rules(self, limit: int | None, min_rows: int) -> Rules:
        method = self._selection.method
        valid = method.rows_since_change()
        return find_rules(
            self.name,
            method.rows,
            method.reduct,
            exact=isinstance(method, ExactMethod),
            numeric_label=method.options.numeric_label,
            limit=limit,
            min_rows=min_rows,
            since_change=None if valid is None else self.contents.newest(valid),
        )

    def _change(self, now: float, arrived: int) -> ReductChanged | None:
        """The event, if the method's set is not the one that was last announced."""
        state, contents, method = self._state, self.contents, self._selection.method
        before, after = state.reduct, self._selection.names(method.reduct)
        if set(after) == set(before):
            return None
        state.version, state.reduct = state.version + 1, after
        self._weigh()
        evidence = method.evidence()
        since = contents.seen - evidence.began if evidence else 0
        groups = None
        # A memorised reduct changes by chance, and in nearly every batch.
        if self._monitored and not self._selection.memorised:
            groups = change_details.groups(contents, method, before, since or arrived)
        return ReductChanged(
            **self._report(now),
            added=tuple(name for name in after if name not in before),
            removed=tuple(name for name in before if name not in after),
            evidence=evidence,
            began_at=change_details.time_before(contents, since) if since else None,
            groups=groups,
        )

    def _weigh(self) -> None:
        method = self._selection.method
        names = self._selection.names(method.reduct)
        self._state.significance = dict(zip(names, method.significance(), strict=True))

    def _report(self, now: float) -> dict[str, Any]:
        contents, method = self.contents, self._selection.method
        return {
            "schema": SCHEMA,
            "table": self.name,
            "version": self._state.version,
            "time": timestamp(now),
            "method": contents.method,
            "reduct": self._state.reduct,
            "seen": contents.seen,
            "rows": len(contents),
            "conflicts": Conflicts(*method.costs()),
            "significance": dict(self._state.significance),
            "labels": int(np.count_nonzero(contents.rows.label_weights[NO_LABEL + 1 :])),
            "dependency": method.dependency(),
            "at": change_details.time_before(contents, 1),
        }
