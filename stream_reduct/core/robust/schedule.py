"""When to look for a change, and on how many rows to decide. It counts labelled rows, not time."""

from enum import Enum, auto

from msgspec import Struct

from stream_reduct.core.robust.change import ChangePoint
from stream_reduct.core.robust.constants import (
    CONFIRMING_ROWS,
    FEWEST_SCANNED,
    LONGEST_PAUSE,
    SCAN_ROWS,
)


class Task(Enum):
    """The occasions on which attributes are selected anew."""

    CONFIRM = auto()
    """Decide on the rows since a suspected change, which have stayed steady."""
    ANSWER = auto()
    """Give a first answer on the few rows since a suspected change."""
    REVIEW = auto()
    """Decide on all valid rows."""
    CHECK = auto()
    """Look quickly at the newest rows, for a change that leaves the set's own fit as it was."""


class Suspicion(Struct):
    """A change that was noticed, until `CONFIRMING_ROWS` steady rows have followed it."""

    rows_since: int
    severe: bool
    answered: bool = False
    alarms: int = 1
    """How many changes were noticed in a row, since the last that was announced."""
    rows_since_first: int = 0


class Schedule(Struct):
    """Counts the rows since each kind of work, and says which is due."""

    held: int = 0
    """The labelled rows in the table."""
    age: int = 0
    """The rows that are still valid: those since the last accepted change, or since the start."""
    basis: int = 0
    """The rows of the largest decision since then."""
    provisional: bool = False
    """Whether the set was chosen on few rows, and no full decision has followed."""
    unordered: int = 0
    """How many of the valid rows came in the first batch, which may be a file in any order."""
    suspicion: Suspicion | None = None
    unscanned: int = 0
    unchecked: int = 0
    pause: int = CONFIRMING_ROWS
    """The value of `unchecked` at which to check."""
    unreviewed: int = 0
    due: int = 0
    """The value of `unreviewed` at which to review."""
    seen: int = 0
    """The table's count of input objects at the last review."""

    @property
    def alarms(self) -> int:
        return self.suspicion.alarms if self.suspicion else 0

    @property
    def is_drifting(self) -> bool:
        """Whether changes have followed each other for longer than a gradual one takes."""
        last = self.suspicion
        return last is not None and last.rows_since_first - last.rows_since > 2 * self._confirming

    @property
    def _confirming(self) -> int:
        return min(CONFIRMING_ROWS, self.held)

    def advance(self, arrived: int, left: int) -> None:
        moved = max(arrived, left)  # Deletions alone also change what the rows say.
        self.age += arrived
        self.unscanned += moved
        self.unchecked += moved
        self.unreviewed += moved
        if self.suspicion:
            self.suspicion.rows_since += moved
            self.suspicion.rows_since_first += moved

    def end_batch(self, rows: int) -> None:
        """The table has so many labelled rows at the end of a micro-batch."""
        if not self.basis and not self.due:  # The first review is of all rows.
            self.age = self.unordered = self.unreviewed = rows
        if rows < self.basis * 2 / 3:
            self.basis, self.due = rows, 0
        self.held = rows

    def rows_to_scan(self) -> int:
        """How many of the newest rows to scan for a change now. Every task follows a scan."""
        if self.unscanned < min(SCAN_ROWS, self.held // 4) and not self.task():
            return 0
        steady = self.suspicion.rows_since if self.suspicion else self.age
        rows, self.unscanned = max(CONFIRMING_ROWS, self.unscanned + 2 * SCAN_ROWS), 0
        return min(rows, steady, self.held)

    def task(self) -> tuple[Task, int] | None:
        """What is due, and on how many of the newest rows. A small table shortens each wait."""
        held, confirming, due = self.held, self._confirming, self.due
        if suspicion := self.suspicion:
            # The first rows are left out, since they may hold the end of a gradual change.
            if (steady := suspicion.rows_since - confirming // 6) >= confirming:
                return Task.CONFIRM, min(steady, held)
            if suspicion.rows_since >= min(SCAN_ROWS, held) and not suspicion.answered:
                return Task.ANSWER, min(suspicion.rows_since, held)
            # A review would mix two rules, so it waits. But continuous drift must not stall it.
            longest = max(LONGEST_PAUSE, held // 4)
            due = min(due, longest) if self.is_drifting else self.unreviewed + 1
        if self.unreviewed >= due:
            return Task.REVIEW, min(self.age, held)
        checked = min(2 * SCAN_ROWS, held)
        if self.unchecked >= max(self.pause * confirming / CONFIRMING_ROWS, checked):
            return Task.CHECK, checked
        return None

    def suspect(self, change: ChangePoint, *, answered: bool = False) -> None:
        last, self.suspicion = self.suspicion, Suspicion(*change, answered)
        self.suspicion.rows_since_first = last.rows_since_first if last else change.rows_since
        if last:
            self.suspicion.severe |= last.severe
            self.suspicion.alarms += last.alarms
            # Under continuous drift, few alarms are worth the work of an answer.
            self.suspicion.answered |= self.is_drifting and not change.severe

    def is_conclusive(self, task: Task, rows: int) -> bool:
        """Whether a decision rests on enough rows, or on all that a small table will ever have."""
        is_full = rows >= CONFIRMING_ROWS or rows < 1.5 * self.basis
        return task is Task.CONFIRM or (task is Task.REVIEW and is_full)

    def finish(self, task: Task, rows: int, seen: int, *, changed: bool) -> None:
        """A task was done on so many rows, and has `changed` the set or not."""
        # Whether the older rows stop being valid. A review has found no point at which they would.
        suspicion, outdates = self.suspicion, changed and task is not Task.REVIEW
        if suspicion and task is Task.CONFIRM:
            outdates, self.suspicion = changed or suspicion.severe, None
            self.due = max(self.due, self.unreviewed + self._confirming)
        elif suspicion and task is Task.ANSWER:
            suspicion.answered = True
            if changed:
                suspicion.alarms, suspicion.rows_since_first = 1, rows
        elif task is Task.CHECK:  # Checks grow rarer while nothing happens.
            self.unchecked, self.pause = 0, min(self.pause * 3 // 2, LONGEST_PAUSE)
        if task is Task.CONFIRM or (changed and self.basis):  # One change often hides another.
            self.check_after(2 * SCAN_ROWS)
        if changed or self.is_conclusive(task, rows):
            self.provisional = changed and rows < CONFIRMING_ROWS
        if outdates:
            self.age, self.basis, self.unordered = rows, rows, 0
        if outdates or task is Task.REVIEW:  # The next comes when the valid rows have doubled.
            self.basis = max(self.basis, rows)
            self.due = min(self.age, max(8 * LONGEST_PAUSE, self.held))
            if self.provisional or rows < FEWEST_SCANNED:
                self.due = rows
            self.unreviewed, self.unchecked, self.seen = 0, 0, seen

    def check_after(self, pause: int) -> None:
        self.unchecked, self.pause = 0, pause

    def began(self, task: Task, rows: int, seen: int) -> int:
        """About the value of `seen` at which a change began that the newest rows show."""
        if task is Task.REVIEW:  # No break was found, and the last review saw no change yet.
            return self.seen
        pace = (seen - self.seen) / max(self.unreviewed, 1)  # Not every object is a row.
        rows = self.suspicion.rows_since if self.suspicion else rows
        return max(seen - round(rows * pace), 0)
