"""What subscribers have been told of a table, and what a segmented table says of itself."""

from msgspec import Struct
from msgspec.structs import replace

from stream_reduct.monitor.notices import Notice
from stream_reduct.table.events import ReductChanged, Summary

Announcement = ReductChanged | Notice


class Announced(Struct, frozen=True, omit_defaults=True):
    """A table or segment as its change events and notices describe it."""

    version: int = 0
    reduct: tuple[str, ...] = ()
    method: str = ""
    significance: dict[str, int | float] = {}
    number: int = 0
    """Of the last notice."""
    notices: tuple[Notice, ...] = ()
    """Those that were raised and not cleared."""

    def includes(self, announcement: Announcement) -> bool:
        if isinstance(announcement, Notice):
            return announcement.number <= self.number
        return announcement.version <= self.version

    def leads_to(self, announcement: Announcement) -> bool:
        """False for one that is included, and for one from a history that was rolled back."""
        if isinstance(announcement, Notice):
            return announcement.number == self.number + 1
        before = {*announcement.reduct, *announcement.removed} - {*announcement.added}
        return announcement.version == self.version + 1 and before == {*self.reduct}

    def after(self, announcement: Announcement) -> Announced:
        if isinstance(announcement, Notice):
            others = [each for each in self.notices if each.incident != announcement.incident]
            standing = (*others, announcement) if announcement.state == "raised" else (*others,)
            return replace(self, number=announcement.number, notices=standing)
        return replace(
            self,
            version=announcement.version,
            reduct=announcement.reduct,
            method=announcement.method if announcement.reduct else "",
            significance=announcement.significance,
        )


class TableWide(Struct, frozen=True, omit_defaults=True):
    """What belongs to a segmented table as a whole, and to none of its segments."""

    rejected: int = 0
    waiting: int = 0
    expired: int = 0
    warnings: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()

    def added_to(self, summary: Summary) -> Summary:
        return replace(
            summary,
            rejected=summary.rejected + self.rejected,
            waiting=summary.waiting + self.waiting,
            expired=summary.expired + self.expired,
            warnings=(*self.warnings, *summary.warnings),
            notices=(*self.notices, *summary.notices),
        )
