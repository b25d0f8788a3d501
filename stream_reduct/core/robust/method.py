"""Keeping the selection current while rows come and go."""

import msgspec
import numpy as np
from msgspec import Struct, field

from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.method import DEFAULT_OPTIONS, Memo, Method, Newest, Options
from stream_reduct.core.results import Evidence, Explanation
from stream_reduct.core.robust.change import ChangePoint, last_change
from stream_reduct.core.robust.constants import (
    CERTAIN_NATS,
    CONFIRMING_ROWS,
    DRASTIC,
    DRIFTING,
    OPEN,
    PROVISIONAL,
    QUICK,
    STEADY,
    SUDDEN,
    Thresholds,
)
from stream_reduct.core.robust.explanation import relevance, stand_ins
from stream_reduct.core.robust.revision import Revision
from stream_reduct.core.robust.sample import Sample, is_out_of_range, valid_rows
from stream_reduct.core.robust.schedule import Schedule, Task
from stream_reduct.core.robust.selection import Selection, select
from stream_reduct.core.storage.classes import Classes
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Rows


class RobustMemo(Struct):
    """The method's stored state. A set that is taken over has only `reduct` and perhaps `worth`."""

    reduct: list[int]
    worth: list[float] = []
    shares: list[float] = []
    """For each member, the greatest part of the label's uncertainty that it has explained."""
    unproven: bool = False
    """Whether an exact method chose the set, so that its members have yet to show any evidence."""
    schedule: Schedule = field(default_factory=Schedule)


class Robust(Method):
    """The attributes that a boosted model needs, revised only when that gains enough."""

    def __init__(self, rows: Rows, memo: Memo, options: Options = DEFAULT_OPTIONS) -> None:
        super().__init__(rows, memo, options)
        self._memo = known = msgspec.convert(memo, RobustMemo)
        known.worth = known.worth or [0.0] * len(self.reduct)
        # A member of unknown worth can be refuted by a large sample, but not by a small one.
        known.shares = known.shares or [2 * CERTAIN_NATS / CONFIRMING_ROWS] * len(self.reduct)
        self._schedule = known.schedule
        self._evidence: Evidence | None = None
        self._classes: Classes | None = None
        """Only for `costs`. Dropped once following the rows has cost more than starting anew."""
        self._unread = 0

    def count(self, slots: Slots, deltas: Counts) -> None:
        self._unread += len(slots)
        if self._unread > len(self.rows) // 2:
            self._classes = None
        if self._classes is not None:
            self._classes.follow(slots, deltas)
        labelled = deltas[self.rows.labels.take(slots) != NO_LABEL]
        arrived = int(np.count_nonzero(labelled > 0))
        self._schedule.advance(arrived, left=len(labelled) - arrived)

    def update_reduct(self, newest: Newest, seen: int) -> None:
        schedule, held = self._schedule, self.rows.labelled
        self._evidence = None
        if not held:
            return
        schedule.end_batch(held)
        self._scan(newest, schedule.rows_to_scan())
        if due := schedule.task():
            task, rows = due
            self._decide(task, self._sample(newest, rows), seen)

    def costs(self) -> tuple[int, int]:
        """Passes over the table if the set or half of the rows changed since the last call."""
        if self._classes is None:
            self._classes = Classes(self.rows, self.reduct)
        self._unread = 0
        return self._classes.conflicts, self.rows.partition.conflicts

    def significance(self) -> list[float]:
        return self._memo.worth

    def evidence(self) -> Evidence | None:
        return self._evidence

    def rows_since_change(self) -> int | None:
        return self._schedule.age if 0 < self._schedule.age < self.rows.labelled else None

    def explain(self, newest: Newest) -> Explanation:
        if not self.rows.labelled:
            return Explanation()
        sample = self._sample(
            newest, min(self._schedule.age or CONFIRMING_ROWS, self.rows.labelled)
        )
        names = [attribute.name for attribute in self.rows.attributes]
        return Explanation(
            stand_ins={
                names[member]: tuple(names[other] for other in others)
                for member, others in stand_ins(sample, self.reduct).items()
            },
            relevance={
                names[attribute]: round(nats, 1)
                for attribute, nats in relevance(sample, self._worth()).items()
            },
        )

    def memo(self) -> Memo:
        memo: Memo = msgspec.to_builtins(self._memo)
        return memo

    def _worth(self) -> dict[int, float]:
        """The members, best first."""
        pairs = zip(self.reduct, self._memo.worth, strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def _sample(self, newest: Newest, rows: int) -> Sample:
        slots = valid_rows(self.rows, newest(rows), rows)
        in_order = self._schedule.age - self._schedule.unordered
        return Sample(
            self.rows,
            slots,
            numeric_label=self.options.numeric_label,
            in_order=min(in_order, len(slots)),
        )

    def _scan(self, newest: Newest, rows: int) -> None:
        """Note the last change among the newest rows, if any."""
        while rows and (
            change := last_change(self.rows, newest(rows), list(self._worth()), self.options)
        ):
            self._schedule.suspect(change)
            rows = change.rows_since

    def _decide(self, task: Task, sample: Sample, seen: int) -> None:
        memo, schedule, thresholds = self._memo, self._schedule, self._thresholds(task, sample)
        selection = select(
            sample,
            self.reduct,
            self.options.max_attributes,
            prune=thresholds in (OPEN, PROVISIONAL),
        )
        revision = Revision(sample, selection, dict(zip(self.reduct, memo.shares, strict=True)))
        after = self._revised(revision, thresholds)
        changed = set(after) != set(self.reduct)
        if changed:
            self._evidence = self._evidence_for(
                revision, after, schedule.began(task, sample.span, seen)
            )
            self._classes = None
        if changed or (selection.uncertainty and task in (Task.REVIEW, Task.CONFIRM)):
            self._store(after, selection)
        schedule.finish(task, sample.span, seen, changed=changed)
        is_quick = task is Task.CHECK
        if is_quick and (changed or (not schedule.suspicion and revision.is_suspicious())):
            schedule.suspect(ChangePoint(sample.span, severe=False), answered=True)
        if not self.reduct:  # No scan can notice when a first rule appears.
            schedule.check_after(CONFIRMING_ROWS)

    def _thresholds(self, task: Task, sample: Sample) -> Thresholds:
        schedule = self._schedule
        if self._memo.unproven or not self.reduct:
            return OPEN
        if task is Task.CHECK:
            return DRASTIC if schedule.is_drifting else QUICK
        if task is Task.ANSWER:
            return DRASTIC if schedule.provisional or schedule.alarms > 2 else SUDDEN
        # A rare label takes many more rows to give as much evidence as a common one.
        is_thin = 0 < 1.5 * schedule.basis < sample.span and sample.effective_rows < CONFIRMING_ROWS
        if (schedule.provisional or is_thin) and schedule.is_conclusive(task, sample.span):
            return PROVISIONAL
        return DRIFTING if schedule.is_drifting else STEADY

    def _revised(self, revision: Revision, thresholds: Thresholds) -> list[int]:
        after = revision.revised(thresholds, self._schedule.basis)
        most = self.options.max_attributes
        if most is not None and len(after) > most:
            after = list(revision.selection.worth)
        leaving = set(self.reduct).difference(after)
        hidden = [each for each in leaving if is_out_of_range(self.rows, revision.sample, each)]
        # The table will cut such a number anew. Only a large sample need not wait for that.
        if hidden and (most is not None or revision.sample.span < CONFIRMING_ROWS):
            return self.reduct
        return after + sorted(hidden)

    def _store(self, members: list[int], selection: Selection) -> None:
        memo, (worth, _, uncertainty) = self._memo, selection
        shares = {} if memo.unproven else dict(zip(self.reduct, memo.shares, strict=True))
        for attribute, nats in worth.items():
            shares[attribute] = max(round(nats / uncertainty, 5), shares.get(attribute, 0))
        latest = self._worth() | worth
        self.reduct = memo.reduct = members
        memo.worth = [round(latest[each], 1) for each in members]
        memo.shares = [shares.get(each, 0.0) for each in members]
        memo.unproven = False

    def _evidence_for(self, revision: Revision, after: list[int], began: int) -> Evidence:
        (worth, explained, uncertainty), past = revision.selection, self._worth()
        nats = {each: worth[each] for each in after if each not in past}
        if not nats:
            explained = revision.explained_before if after else 0
        nats |= {each: 0 - past[each] for each in self.reduct if each not in after}
        return Evidence(
            {self.rows.attributes[each].name: round(value, 1) for each, value in nats.items()},
            explained_before=round(revision.explained_before / (uncertainty or 1), 4),
            explained_after=round(explained / (uncertainty or 1), 4),
            rows=revision.sample.span,
            began=began,
        )
