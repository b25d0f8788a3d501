"""Turns what is found wrong, again and again, into notices that are raised and cleared once."""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from stream_reduct.core.rules.results import Group
from stream_reduct.monitor.clock import Position
from stream_reduct.monitor.notices import SCHEMA, SEVERITIES, Kind, Notice, Severity, timestamp

Subject = tuple[Kind, str | None]
"""A kind of trouble, and the column that has it, if there is one."""

_MESSAGES_JOINED = 3
_ROWS_TO_CONFIRM = 2500
"""How long a notice from before a loss of state stands while nothing is found to support it."""


class Finding(NamedTuple):
    """Something that is wrong at present."""

    severity: Severity
    began: Position
    message: str
    reduct: tuple[str, ...] = ()
    """The attributes to name if the subject is no single column."""
    groups: tuple[Group, ...] | None = None

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity)


Findings = dict[Subject, Finding]
Endings = dict[Subject, str]
"""For subjects that may have been among the findings, why they no longer are."""


class Incidents:
    """The notices that stand for one table or segment, and the number of its last notice."""

    __slots__ = ("_resumed", "_support_due", "_table", "last_number", "standing")

    def __init__(self, table: str) -> None:
        self._table = table
        self.last_number = self._resumed = 0
        self._support_due: int | None = None
        self.standing: tuple[Notice, ...] = ()

    def update(
        self, kinds: Collection[Kind], findings: Findings, endings: Endings, now: float, seen: int
    ) -> list[Notice]:
        """The notices that bring those of these kinds in line with the findings."""
        if not (findings or self.standing):
            return []
        new, notices = dict(findings), []
        for notice in (each for each in self.standing if each.kind in kinds):
            subjects = _subjects(notice)
            found = [new.pop(subject) for subject in subjects if subject in new]
            worst = max(found, key=attrgetter("rank"), default=None)
            if worst is None and not self._awaits_support(notice, seen):
                notices.append(_cleared(notice, [endings.get(each) for each in subjects]))
            elif worst is not None and worst.rank > SEVERITIES.index(notice.severity):
                notices.append(replace(notice, severity=worst.severity, message=worst.message))
        notices += (self._raised(together) for together in _grouped(new))
        return [self._record(notice, now, seen) for notice in notices]

    def clear_all(self, message: str, now: float, seen: int) -> list[Notice]:
        return [self._record(_cleared(each, [message]), now, seen) for each in self.standing]

    def covers(self, subject: Subject) -> bool:
        return bool(self.standing) and any(subject in _subjects(each) for each in self.standing)

    def has_notice_from_lost_state(self) -> bool:
        """Whether a notice stands that was raised before the state was lost."""
        return self._resumed > 0 and any(each.number <= self._resumed for each in self.standing)

    def resume(self, last_number: int, standing: Iterable[Notice]) -> None:
        self.last_number, self.standing = last_number, tuple(standing)
        self._resumed, self._support_due = last_number, None

    def state(self) -> list[Any]:
        standing = msgspec.to_builtins(self.standing)
        return [self.last_number, self._resumed, self._support_due, standing]

    def load(self, state: list[Any]) -> None:
        self.last_number, self._resumed, self._support_due, standing = state
        self.standing = msgspec.convert(standing, tuple[Notice, ...])

    def _awaits_support(self, notice: Notice, seen: int) -> bool:
        if notice.number > self._resumed:
            return False
        if self._support_due is None:
            self._support_due = seen + _ROWS_TO_CONFIRM
        return seen < self._support_due

    def _raised(self, findings: Findings) -> Notice:
        (kind, _), first = min(findings.items(), key=lambda item: item[1].began.seen)
        return Notice(
            schema=SCHEMA,
            table=self._table,
            number=0,
            time="",
            kind=kind,
            state="raised",
            severity=first.severity,
            attributes=tuple(name for _, name in findings if name is not None) or first.reduct,
            seen=0,
            began=first.began.seen,
            began_at=first.began.timestamp(),
            message=_joined([finding.message for finding in findings.values()]),
            groups=first.groups,
        )

    def _record(self, notice: Notice, now: float, seen: int) -> Notice:
        self.last_number += 1
        notice = replace(notice, number=self.last_number, time=timestamp(now), seen=seen)
        others = tuple(each for each in self.standing if each.incident != notice.incident)
        self.standing = (*others, notice) if notice.state == "raised" else others
        return notice


def _subjects(notice: Notice) -> list[Subject]:
    if notice.kind in ("rule-changed", "memorised") or not notice.attributes:
        return [(notice.kind, None)]
    return [(notice.kind, name) for name in notice.attributes]


def _grouped(findings: Findings) -> Iterable[Findings]:
    """Columns that go wrong together, equally badly, are one incident. The worst come first."""
    groups: dict[tuple[Kind, Severity, bool], Findings] = {}
    for (kind, name), finding in sorted(findings.items(), key=lambda item: -item[1].rank):
        groups.setdefault((kind, finding.severity, name is None), {})[kind, name] = finding
    return groups.values()


def _cleared(notice: Notice, endings: Sequence[str | None]) -> Notice:
    message = (
        _joined([ending for ending in endings if ending])
        or "this is no longer watched, or now counts as usual"
    )
    return replace(notice, state="cleared", message=message, groups=None)


def _joined(messages: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(messages))
    shown, more = "; ".join(distinct[:_MESSAGES_JOINED]), len(distinct) - _MESSAGES_JOINED
    return f"{shown}; and {more:,} more" if more > 0 else shown
