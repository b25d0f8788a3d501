"""The rows that may have to leave a table, in their order of arrival."""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.block import NO_TIME
from stream_reduct.core.kernel import Slots

Entries = NDArray[np.int64]
"""Shape (4, rows): each row's sequence number, slot, event time and address of kept values."""
SEQUENCE, SLOT, TIME, ADDRESS = range(4)

_GONE = np.iinfo(np.int64).max
"""The time of a place that holds no row."""
_PAGE = 64
_MANY_ROWS = 1 << 15

NO_ENTRIES: Entries = np.empty((4, 0), np.int64)


def slots_of(entries: Entries) -> Slots:
    return np.array(entries[SLOT], np.int32)


class WindowBuffer:
    """Entries by rising sequence number.

    Each way of taking rows out returns them, and costs about as much as the rows taken. One that
    `only_grows` reserves far more room at a time, which takes no memory until it is written.
    """

    _entries: Entries
    _head: int
    _tail: int
    _size: int
    _dated: int
    earliest: int
    """No row's time is before this."""

    def __init__(self, entries: Entries = NO_ENTRIES, *, only_grows: bool = False) -> None:
        self._only_grows = only_grows
        self._store(entries, room=0)

    def __len__(self) -> int:
        return self._size

    def entries(self) -> Entries:
        if self._is_gapless:
            return self._entries[:, self._head : self._tail].copy()
        return self._entries.take(self._held(self._head, self._tail), axis=1)

    def sample(self, count: int) -> Entries:
        """All the rows, or else `count` drawn at random. The same rows give the same sample."""
        if count >= self._size:
            return self.entries()
        ranks = np.random.default_rng(0).integers(self._size, size=count)
        if self._is_gapless:
            return self._entries.take(self._head + ranks, axis=1)
        return self._entries.take(self._held(self._head, self._tail)[ranks], axis=1)

    def append(self, entries: Entries) -> None:
        count = entries.shape[1]
        if self._tail + count > self._entries.shape[1]:
            held = self._entries[:, self._head : self._tail]
            self._store(held if self._is_gapless else self.entries(), room=count)
        self._entries[:, self._tail : self._tail + count] = entries
        self._earliest[self._tail // _PAGE : (self._tail + count - 1) // _PAGE + 1] = -_GONE
        self.earliest = -_GONE
        self._tail += count
        self._size += count

    def newest(self, count: int) -> Entries:
        """Up to `count` rows, the newest last. They stay, and this may be a view of them."""
        count = span = min(count, self._size)
        if self._is_gapless:
            return self._entries[:, self._tail - count : self._tail]
        while len(places := self._held(max(self._tail - span, 0), self._tail)) < count:
            span *= 2
        return self._entries.take(places[len(places) - count :], axis=1)

    def begins_after(self, sequence: int) -> bool:
        """Whether every row came after the one with this sequence number."""
        stop = self._entries[SEQUENCE, : self._tail].searchsorted(sequence, "right")
        return not (self._entries[TIME, self._head : stop] != _GONE).any()

    def find(self, sequences: NDArray[np.int64]) -> Entries:
        """The rows with these sequence numbers that are here. They stay."""
        return self._entries.take(self._places(sequences), axis=1)

    def take(self, sequences: NDArray[np.int64]) -> Entries:
        """The rows with these sequence numbers that are here."""
        return self._take(self._places(sequences))

    def take_beyond(self, count: int) -> Entries:
        """All but the newest `count` rows."""
        excess = span = self._size - count
        if excess <= 0:
            return NO_ENTRIES
        if self._is_gapless:
            start, self._head = self._head, self._head + excess
            taken = self._entries[:, start : self._head].copy()
            self._entries[TIME, start : self._head], self._size = _GONE, count
            return taken
        while len(places := self._held(self._head, self._head + span)) < excess:
            span *= 2
        self._head = int(places[excess - 1]) + 1
        return self._take(places[:excess])

    def take_until(self, time: int) -> Entries:
        """The rows of that time and before, wherever they arrived."""
        if time < self.earliest:
            return NO_ENTRIES
        pages = np.flatnonzero(self._earliest <= time)
        self._entries[TIME, self._tail : self._tail + _PAGE] = _GONE  # The last page's unused rest.
        times = self._entries[TIME].reshape(-1, _PAGE)[pages]
        page, offset = np.nonzero(times <= time)
        times[page, offset] = _GONE
        self._earliest[pages] = times.min(axis=1)
        self.earliest = int(self._earliest.min())
        return self._take(pages[page] * _PAGE + offset)

    def take_future(self, time: int, before_sequence: int) -> Entries:
        """The rows later than that time that arrived before that sequence number."""
        sequences, times = self._entries[SEQUENCE, : self._tail], self._entries[TIME, : self._tail]
        return self._take(
            np.flatnonzero((times > time) & (times != _GONE) & (sequences < before_sequence))
        )

    def date(self, now: int) -> None:
        """Give this time to the rows that have come without one since the last call."""
        times = self._entries[TIME, self._dated : self._tail]
        times[times == NO_TIME] = now
        self._dated = self._tail

    def renumber(self, new_slots: Slots) -> None:
        entries = self.entries()
        entries[SLOT] = new_slots[entries[SLOT]]
        self._store(entries, room=0)

    @property
    def _is_gapless(self) -> bool:
        """Whether no row has left out of turn."""
        return self._size == self._tail - self._head

    def _held(self, start: int, stop: int) -> NDArray[np.intp]:
        return start + np.flatnonzero(self._entries[TIME, start : min(stop, self._tail)] != _GONE)

    def _places(self, sequences: NDArray[np.int64]) -> NDArray[np.intp]:
        known = self._entries[SEQUENCE, : self._tail]
        places = known.searchsorted(sequences)
        inside = places < len(known)
        places = places[inside][known[places[inside]] == sequences[inside]]
        return np.compress(self._entries[TIME, places] != _GONE, places)

    def _take(self, places: NDArray[np.intp]) -> Entries:
        taken = self._entries.take(places, axis=1)
        self._entries[TIME, places] = _GONE
        self._size -= len(places)
        return taken

    def _store(self, entries: Entries, room: int) -> None:
        self._head, self._tail = 0, entries.shape[1]
        self._size, self._dated = self._tail, 0
        growth = 8 if self._only_grows and self._size >= _MANY_ROWS else 2
        pages = growth * (self._size + room) // _PAGE + 1
        self._entries = np.empty((4, pages * _PAGE), np.int64)
        self._entries[:, : self._size] = entries
        # No row of a page is earlier than this. Pages not yet looked at claim the earliest time.
        self._earliest, self.earliest = np.full(pages, _GONE), -_GONE
        self._earliest[: -(-self._size // _PAGE)] = -_GONE
