"""When to look for a change, and on how many rows to decide. It counts labelled rows, not time."""

from msgspec import Struct

EARLY = 1100
"""The rows after a change on which a first answer is given."""
_RIPE = 3 * EARLY
"""The rows on which that answer is corrected."""
MATURE = 4 * EARLY
"""The rows on which the set settles, and from then on the rows between routine reviews."""
_SCAN_EVERY = 750
_PATIENCE = 2 * MATURE
_GLANCES = 15


class Schedule(Struct):
    age: int = 0
    """Rows since the last change that was noticed, or since the start."""
    has_changed: bool = False
    unscanned: int = 0
    unreviewed: int = 0
    due: int = 0
    """The value of `unreviewed` at which to review."""
    deadline: int = 0
    """Once a change is noticed, the most to which further ones may raise `due`."""
    patience: int = 0
    """Above zero while the last event is a first answer. Under endless drift it runs out."""
    glances: int = 0
    """How many routine reviews may still be cut short."""
    seen: int = 0
    """The table's count of input objects at the last review."""

    def advance(self, arrived: int, left: int) -> None:
        moved = max(arrived, left)  # Deletions alone also change what the rows say.
        self.age += arrived
        self.unscanned += moved
        self.unreviewed += moved
        self.patience = max(self.patience - moved, 0)

    def rows_to_scan(self, held: int) -> int:
        """How many of the `held` rows to scan now, if any."""
        if self.unscanned < min(_SCAN_EVERY, held // 4) and self.unreviewed < self.due:
            return 0
        rows, self.unscanned = min(self.age, MATURE + self.unscanned), 0
        return rows

    def rows_to_review(self, held: int) -> int:
        """How many of the `held` rows to decide on now, if any."""
        if self.unreviewed < self.due:
            return 0
        return min(MATURE if self.is_restless else max(self.age, EARLY), held)

    def notice_change(self, rows_since: int, held: int) -> None:
        """The next review waits for enough new rows, but endless change cannot stall it."""
        self.age, self.has_changed, self.glances = rows_since, True, 0
        self.deadline = self.deadline or self.unreviewed + MATURE
        self.due = min(self.unreviewed + min(EARLY, held) - rows_since, self.deadline)

    def note_review(self, rows: int, seen: int, *, announced: bool) -> None:
        """The next comes when the sample has doubled, or is ripe or mature."""
        if self.age >= _RIPE or rows < EARLY:  # A small table has no more to wait for.
            self.patience = 0
        elif announced and self.has_changed:
            self.patience = _PATIENCE
        milestone = _RIPE if self.patience else MATURE
        self.due = min(rows, milestone - self.age if self.age < milestone else MATURE)
        self.glances = min(self.age // MATURE - 1, _GLANCES)
        self.unreviewed, self.deadline, self.seen = 0, 0, seen

    def hasten(self) -> None:
        """For an empty set: it predicts nothing, so no scan can notice when a rule appears."""
        self.due, self.glances = min(self.due, 2 * EARLY), 0

    def note_glance(self, seen: int) -> None:
        self.glances -= 1
        self.unreviewed, self.seen = 0, seen

    def seen_before(self, rows: int, seen: int) -> int:
        """About the value of `seen` before the newest rows, since not every object is a row."""
        pace = (seen - self.seen) / max(self.unreviewed, 1)
        return max(seen - round(min(rows, self.age) * pace), 0)

    @property
    def is_restless(self) -> bool:
        """Whether changes follow so closely that it is no use waiting for a steady stretch."""
        return 0 < self.deadline <= self.unreviewed and self.age < EARLY

    @property
    def is_provisional(self) -> bool:
        return self.patience > 0 and self.age < _RIPE

    @property
    def is_settled(self) -> bool:
        """Whether the last review was on a mature sample, and nothing was noticed since."""
        return self.age - self.unreviewed >= MATURE
