"""Which rows a table still holds: its window, and the rows that wait for a label."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.durations import milliseconds
from stream_reduct.config.table import Span, TableConfig
from stream_reduct.core.kernel import Slots
from stream_reduct.core.registry import traits_of
from stream_reduct.table.watermark import NEVER, Watermark
from stream_reduct.table.window_buffer import NO_ENTRIES, SEQUENCE, Entries, WindowBuffer

_MONITORED_ROWS = 5000


class Expired(NamedTuple):
    """The rows that leave a window, by cause."""

    aged: Entries
    unanswered: Entries
    """They have waited too long for a label."""
    misdated: Entries
    """Their time lies far ahead, and the stream never bore it out."""


class Window:
    """The order of a table's rows, as far as something may ask for it.

    A table whose rows never leave, and keep no values, remembers only the order of its newest.
    """

    def __init__(self, config: TableConfig, keeps_values: bool) -> None:
        self._spans = [] if config.window is None else [config.window]
        # A waiting row that is too old for the window could never be used.
        self._waits = [config.label_wait, *(each for each in self._spans if isinstance(each, str))]
        self._remembered, rows_stay = None, not (config.keyed or self._spans)
        if rows_stay and not keeps_values:
            self._remembered = max(traits_of(config.method).recent_rows, _MONITORED_ROWS)
        self.rows = WindowBuffer(only_grows=rows_stay and keeps_values)
        self.waiting = WindowBuffer()
        self._durations = [
            (buffer, milliseconds(span))
            for buffer, spans in ((self.rows, self._spans), (self.waiting, self._waits))
            for span in spans
            if isinstance(span, str)
        ]

    def __len__(self) -> int:
        return len(self.rows) + len(self.waiting)

    def admit(self, entries: Entries, waits: NDArray[np.bool_] | None) -> None:
        """Add rows, of which those marked in `waits` have no label yet."""
        if waits is not None:
            self.waiting.append(entries[:, waits])
            entries = entries[:, ~waits]
        if self._remembered is None:
            self.rows.append(entries)
        else:
            self.rows.append(entries[:, -self._remembered :])
            self.rows.take_beyond(self._remembered)

    def entries(self) -> Entries:
        """All the rows, waiting or not, in their order of arrival."""
        if not len(self.waiting):
            return self.rows.entries()
        return in_order([self.rows.entries(), self.waiting.entries()])

    def find(self, sequences: NDArray[np.int64]) -> Entries:
        return np.hstack([self.rows.find(sequences), self.waiting.find(sequences)])

    def take(self, sequences: NDArray[np.int64]) -> Entries:
        return np.hstack([self.rows.take(sequences), self.waiting.take(sequences)])

    def expire(self, watermark: Watermark) -> Expired:
        """Take out the rows whose time is up."""
        for buffer, _ in self._durations if watermark.now != NEVER else ():
            buffer.date(watermark.now)  # Rows from before there was a duration have just come.
        misdated = NO_ENTRIES
        if watermark.absurd:
            misdated = np.hstack(
                [each.take_future(*watermark.absurd) for each in dict(self._durations)]
            )
        aged = expire(self.rows, self._spans, watermark)
        return Expired(aged, expire(self.waiting, self._waits, watermark), misdated)

    def is_due(self, watermark: Watermark) -> bool:
        """False if no row can expire at this watermark. It costs next to nothing."""
        return bool(watermark.absurd) or any(
            len(buffer) and buffer.earliest <= watermark.now - duration
            for buffer, duration in self._durations
        )

    def renumber(self, new_slots: Slots) -> None:
        self.rows.renumber(new_slots)
        self.waiting.renumber(new_slots)


def in_order(parts: list[Entries]) -> Entries:
    """The entries of all parts, by sequence number."""
    entries = np.hstack(parts)
    return np.take(entries, np.argsort(entries[SEQUENCE], kind="stable"), axis=1)


def expire(buffer: WindowBuffer, spans: list[Span], watermark: Watermark) -> Entries:
    """Take out the rows that lie beyond any of these counts or durations."""
    if not (spans and len(buffer)):
        return NO_ENTRIES
    expired = []
    for span in spans:
        if isinstance(span, int):
            expired.append(buffer.take_beyond(span))
        else:
            expired.append(buffer.take_until(watermark.now - milliseconds(span)))
    return expired[0] if len(expired) == 1 else np.hstack(expired)
