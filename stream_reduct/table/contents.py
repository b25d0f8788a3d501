"""The rows of one table as they come and go, whatever the method makes of them."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import NO_TIME, Block
from stream_reduct.core.kernel import Counts, Numbers, Slots
from stream_reduct.core.registry import AUTO, AUTO_EXACT, AUTO_ROBUST, Traits, traits_of
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Rows
from stream_reduct.table.learned_cuts import LEARNING_ROWS, LearnedCuts
from stream_reduct.table.recoding import HeldRows
from stream_reduct.table.storage import Storage
from stream_reduct.table.upserts import Edits
from stream_reduct.table.watermark import Watermark
from stream_reduct.table.window import Window, in_order
from stream_reduct.table.window_buffer import (
    ADDRESS,
    NO_ENTRIES,
    SEQUENCE,
    SLOT,
    TIME,
    Entries,
    slots_of,
)

_COME_AND_GO = np.array([1, -1], np.int32)
_LEAST_CHURN = 16_384
"""Fewer departures than this are not worth a compaction's fixed cost."""


class Part(NamedTuple):
    """What a block brings to one table."""

    block: Block | None = None
    staged: Entries = NO_ENTRIES
    storage: Storage | None = None
    """The one in which the rows are staged."""
    edits: Edits | None = None


class Follower(Protocol):
    """Whoever keeps in step with the rows."""

    def preview(self, block: Block | None, slots: Slots) -> None:
        """The table's part of a block, and the rows that are about to enter the table."""

    def count(self, slots: Slots, deltas: Counts) -> None:
        """These rows have come (+1), and then those have left (-1)."""


class Contents:
    """A table's rows. Which they are, and their cuts, depend on the table's input alone.

    `rows` is replaced by a new object whenever the rows are renumbered or coded anew.
    """

    method: str
    """The one for which the rows are coded."""
    storage: Storage
    window: Window
    _traits: Traits
    _cuts: LearnedCuts

    def __init__(self, config: TableConfig) -> None:
        self._configure(config)
        self.hidden: dict[str, int] = {}
        """Added attributes that the method does not see yet, each with the first sequence
        number that can have it."""
        self._clear()
        self.seen = self.late = self.unlabelled = self.expired = 0

    def __len__(self) -> int:
        """The rows that the method sees."""
        return (
            int(self.rows.label_weights.sum())
            if self._traits.uses_unlabelled
            else self.rows.labelled
        )

    @property
    def rows(self) -> Rows:
        return self.storage.rows

    def newest(self, count: int) -> Slots:
        """The slots of up to so many of the newest rows, in their order of arrival."""
        return slots_of(self.window.rows.newest(count))

    def stage(self, block: Block, sequences: NDArray[np.int64]) -> Part:
        """Store rows without counting them, for `turn_over` or `discard`."""
        if self._cuts.names and not len(self.window):
            self._learn_cuts(block.take(_spread(len(block))))
            self._recode()
        entries = np.empty((4, len(block)), np.int64)
        entries[SEQUENCE] = sequences
        entries[TIME] = NO_TIME if block.times is None else block.times
        entries[SLOT], entries[ADDRESS] = self.storage.add(block)
        return Part(block, entries, self.storage)

    def discard(self, entries: Entries) -> None:
        """These rows have left the table, or were staged and never entered it."""
        if entries.shape[1]:
            self._churn += entries.shape[1]
            self.storage.release(entries[ADDRESS])

    def count_input(self, staged: Entries, messages: int) -> None:
        """Count staged rows as seen, with so many deletions and labels."""
        labels = self.rows.labels.take(staged[SLOT])
        self.seen += len(labels) + messages
        self.unlabelled += len(labels) - int(np.count_nonzero(labels))

    def without_late(self, part: Part, is_late: NDArray[np.bool_]) -> Part:
        """Count the staged rows that came too late, and drop them."""
        self.late += int(np.count_nonzero(is_late))
        if part.edits:  # Edits already leave them out.
            return part
        self.discard(part.staged[:, is_late])
        return part._replace(staged=part.staged[:, ~is_late])

    def turn_over(self, part: Part, watermark: Watermark, follower: Follower | None) -> None:
        """Apply the edits, let staged rows in, and expire what is too old."""
        block, arrivals, staged_in, edits = part
        if staged_in and staged_in is not self.storage:  # A new follower had the rows recoded.
            arrivals[SLOT], arrivals[ADDRESS] = self.storage.add(staged_in.read(arrivals))
        left: list[Entries] = []
        if edits:
            arrivals, left = self._edit(arrivals, edits)
        if follower:
            follower.preview(block, slots_of(arrivals))
        if edits:
            self.window.take(edits.removed)
        arrivals = self._admit(arrivals)
        expired = self.window.expire(watermark)
        self.expired += expired.unanswered.shape[1]
        self.late += expired.misdated.shape[1]
        for entries in expired:
            if entries.size:
                self.discard(entries)
                left.append(entries)

        slots = np.concatenate([entries[SLOT] for entries in (arrivals, *left)], dtype=np.int32)
        came, went = arrivals.shape[1], len(slots) - arrivals.shape[1]
        deltas = _COME_AND_GO.repeat((came, went))
        self.rows.count(slots, deltas)
        if follower:
            follower.count(slots, deltas)
        self._maintain(max(came, went))

    def show(self, method: str, hidden: dict[str, int]) -> None:
        """Code the rows for this method, with only these attributes still hidden."""
        traits = traits_of(method)
        recut = self._cuts.names and traits.intervals != self._traits.intervals
        revealed = hidden != self.hidden
        self.method, self._traits, self.hidden = method, traits, dict(hidden)
        if recut or revealed:
            self._recode()

    def with_hidden_shown(self, entries: Entries) -> tuple[Rows, Slots]:
        """Some of the rows as a table of their own, with no attribute hidden, and their slots."""
        storage = Storage(self._config, self._traits, self._cuts.scales, hidden=())
        slots, _ = storage.add(self.storage.read(entries))
        storage.rows.count(slots, np.ones(len(slots), np.int32))
        return storage.rows, slots

    def relearn_cuts(self) -> None:
        """Learn all cuts from the rows as they now are, in whatever order those came."""
        if self._cuts.names and len(self.window.rows):
            self._cuts.learn(self._sampled_numbers(LEARNING_ROWS))
            self._recode()

    def reconfigure(self, config: TableConfig, hidden_from: int | None) -> None:
        """Go on under another config. New attributes are hidden from that sequence number on."""
        old, cuts, method = self._config, self._cuts, self.method
        self._configure(config)
        if config.method == old.method:
            self.method, self._traits = method, traits_of(method)
        self.hidden = {
            name: first for name, first in self.hidden.items() if name in config.attributes
        }
        if hidden_from is not None and self.rows.weights.any():
            self.hidden |= dict.fromkeys(
                config.attributes.keys() - old.attributes.keys(), hidden_from
            )

        held = HeldRows.of(self.storage, self.window)
        needs_values = old.attributes.keys() & set(self._cuts.names).difference(cuts.names)
        if config.window is not None or needs_values:
            held = held.all_in_order()
        if config.time != old.time:
            held.entries[TIME] = NO_TIME
        self._learn_cuts(self.storage.read(held.entries[:, _spread(held.entries.shape[1])]))
        self._cuts.keep_from(cuts)
        self._recode(held)

    def compact(self) -> None:
        """Give back the memory of the rows and categories that have left."""
        self.window.renumber(self.storage.compact())
        self._churn = 0

    def state(self) -> dict[str, Any]:
        entries = self.window.entries()
        return self.storage.state() | {
            "method": self.method,
            "hidden": self.hidden,
            "cuts": self._cuts.state(),
            # One by one, so that each is stored in its own narrowest type.
            "entries": [entries[SEQUENCE], entries[SLOT], entries[TIME]],
            "values": self.storage.kept.get(entries[ADDRESS]).T,
            "counts": [self.seen, self.late, self.unlabelled, self.expired],
        }

    @classmethod
    def restore(cls, config: TableConfig, state: dict[str, Any]) -> Self:
        contents = cls(config)
        contents.method, contents._traits = state["method"], traits_of(state["method"])
        contents.hidden = state["hidden"]
        contents._cuts.load(state["cuts"])
        contents._clear()
        storage = contents.storage
        storage.load(state)
        sequences, slots, times = state["entries"]
        addresses = storage.kept.put(state["values"].T) if storage.keeps_values else 0 * slots
        contents._admit(np.stack([sequences, slots, times, addresses]))
        contents.seen, contents.late, contents.unlabelled, contents.expired = state["counts"]
        return contents

    def _configure(self, config: TableConfig) -> None:
        methods = [AUTO_EXACT, AUTO_ROBUST] if config.method == AUTO else [config.method]
        self._config, self.method, self._traits = config, methods[0], traits_of(methods[0])
        self._cuts = LearnedCuts(config.learned, [traits_of(each).intervals for each in methods])

    def _clear(self) -> None:
        self.storage = Storage(self._config, self._traits, self._cuts.scales, self.hidden)
        self.window = Window(self._config, self.storage.keeps_values)
        self._churn = 0

    def _admit(self, arrivals: Entries) -> Entries:
        """Put rows into the window, and give those that it took."""
        waits = None
        labels = self.rows.labels.take(arrivals[SLOT])
        if not self._traits.uses_unlabelled and np.count_nonzero(labels) < len(labels):
            if self._config.keyed:
                waits = labels == NO_LABEL
            else:  # With no id, no label can follow.
                self.discard(arrivals[:, labels == NO_LABEL])
                arrivals = arrivals[:, labels != NO_LABEL]
        self.window.admit(arrivals, waits)
        return arrivals

    def _edit(self, staged: Entries, edits: Edits) -> tuple[Entries, list[Entries]]:
        """The rows that now arrive, relabelled ones among them, and the older rows that leave."""
        if not len(edits.removed) and np.array_equal(edits.sources, staged[SEQUENCE]):
            arrivals, left = staged, []
        else:
            left = [self.window.find(edits.removed)]
            candidates = in_order([*left, staged])
            chosen = candidates[SEQUENCE].searchsorted(edits.sources)
            arrivals = candidates.take(chosen, axis=1)
            self.discard(np.delete(candidates, chosen, axis=1))
        arrivals[SEQUENCE] = edits.sequences
        if len(labelled := np.flatnonzero(edits.labels)):
            used, positions = np.unique(edits.labels[labelled], return_inverse=True)
            codes = self.storage.vocabulary.label_codes(edits.texts[at] for at in used.tolist())
            words = self.rows.words[arrivals[SLOT, labelled]]
            arrivals[SLOT, labelled] = self.rows.intern_packed(words, codes[positions])
            self._churn += len(labelled)
        return arrivals, left

    def _maintain(self, moved: int) -> None:
        """Follow the numbers, and compact. Both look seldom enough to cost the same per row."""
        if self._cuts.names and self._cuts.follow(
            moved, len(self.window.rows), self._sampled_numbers, self._newest_numbers
        ):
            self._recode()
        elif self._churn >= max(len(self.rows) // 2, _LEAST_CHURN):
            self._churn = 0
            if np.count_nonzero(self.rows.weights) < 0.75 * len(self.rows):
                self.compact()

    def _learn_cuts(self, sample: Block) -> None:
        self._cuts.learn(sample.with_columns((), self._cuts.names).numbers)

    def _sampled_numbers(self, count: int) -> Numbers:
        return self.storage.learned_numbers(self.window.rows.sample(count)[ADDRESS])

    def _newest_numbers(self, count: int) -> Numbers:
        return self.storage.learned_numbers(self.window.rows.newest(count)[ADDRESS])

    def _recode(self, held: HeldRows | None = None) -> None:
        """Move the rows to a new storage, under the present config, cuts and method."""
        held = held or HeldRows.of(self.storage, self.window)
        self._clear()
        entries = held.move_to(self.storage, with_unlabelled=self._traits.uses_unlabelled)
        slots = slots_of(self._admit(entries))
        self.rows.count(slots, np.ones(len(slots), np.int32))


def _spread(rows: int) -> slice:
    """As many of these rows as cuts are learned from, spread evenly."""
    return slice(None, None, rows // LEARNING_ROWS + 1)
