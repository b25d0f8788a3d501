"""Ids: which row a replacement, a deletion or a late label is meant for."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.table import Span
from stream_reduct.core.block import NO_TIME, Action, Block
from stream_reduct.core.grouping import groups
from stream_reduct.core.kernel import grown, kernel
from stream_reduct.table.id_index import IdIndex
from stream_reduct.table.watermark import NEVER, Watermark
from stream_reduct.table.window import Window, expire
from stream_reduct.table.window_buffer import NO_ENTRIES, SEQUENCE, TIME, WindowBuffer

Integers = NDArray[np.int64]
Positions = NDArray[np.intp]
"""Of rows within a block."""


class HasWindow(Protocol):
    @property
    def window(self) -> Window: ...


Segments = Mapping[int, HasWindow]
"""By their number, which counts from 1."""

# In place of a segment's number: an id has nothing, or only a label that waits for its row.
_NOWHERE, EARLY = 0, -1
_PUT, _DELETE = Action.PUT.value, Action.DELETE.value
_LEAST_SWEPT = 4096
_NONE: Integers = np.empty(0, np.int64)


class Edits(NamedTuple):
    """What a block with ids does to one segment."""

    removed: Integers = _NONE
    """The sequence numbers of the older rows that leave."""
    sequences: Integers = _NONE
    """Those of the rows that arrive, rising."""
    sources: Integers = _NONE
    """For each, the row whose attributes it has: itself, or one that gets a late label."""
    labels: Integers = _NONE
    """For each, the position of its late label in `texts`, or 0."""
    texts: Sequence[str] = ()
    messages: int = 0
    """How many deletions and labels found their row here."""


class Upserts:
    """Where each id's row is. A label that came on its own stays with its id.

    An id is not told when its row expires. It is checked against the windows when it comes again,
    and swept up with others from time to time.
    """

    def __init__(self) -> None:
        self._index = IdIndex()
        self._sequences = np.zeros(0, np.int64)
        self._segments, self._labels = np.zeros((2, 0), np.int32)
        self._label_texts, self._label_codes = [""], {"": 0}
        self.early = WindowBuffer()
        """The labels that wait for their row."""
        self._sweep_at = _LEAST_SWEPT

    def numbers(self, ids: Sequence[str], segments: Segments) -> Positions:
        """The ids' numbers, for `places` and `resolve`."""
        if len(self._index) > self._sweep_at:
            self._sweep(segments)
        numbers = self._index.numbers(ids)
        if len(self._index) > len(self._sequences):
            self._sequences, self._segments, self._labels = (
                grown(each, 2 * len(self._index))
                for each in (self._sequences, self._segments, self._labels)
            )
        for segment, positions, sequences in self.places(numbers):
            held = NO_ENTRIES[SEQUENCE]
            if segment == EARLY or segment in segments:
                holder = self.early if segment == EARLY else segments[segment].window
                held = holder.find(sequences)[SEQUENCE]
            if len(held) < len(sequences):
                gone = numbers[positions[~np.isin(sequences, held)]]
                self._segments[gone] = self._labels[gone] = _NOWHERE
        return numbers

    def places(self, numbers: Positions) -> Iterator[tuple[int, Positions, Integers]]:
        """Each segment that has some of these ids, with their positions and sequence numbers."""
        for segment, positions in grouped(self._segments[numbers]).items():
            yield segment, positions, self._sequences[numbers[positions]]

    def resolve(
        self,
        block: Block,
        numbers: Positions,
        segments: NDArray[np.int32],
        dropped: NDArray[np.bool_],
        first: int,
    ) -> dict[int, Edits]:
        """Apply a block whose sequence numbers begin at `first`, and whose rows go to `segments`.

        A row that is marked as `dropped` loses that mark if it corrects a row in the table.
        """
        actions = np.zeros(len(block), np.uint8) if block.actions is None else block.actions.copy()
        texts, cells = block.categories[-1], block.cells[-1]
        labels = np.array(list(map(bool, texts)), np.int32)[cells]
        if len(late := np.flatnonzero(actions == Action.LABEL)):
            used, positions = np.unique(cells[late], return_inverse=True)
            labels[late] = np.array([self._code(texts[cell]) for cell in used.tolist()])[positions]
        left, removed, found, arrived, sources, labels = _resolve(
            numbers, actions, labels, segments, dropped, first,
            self._sequences, self._segments, self._labels,
        )  # fmt: skip
        leaving, arriving, finding = grouped(left), grouped(arrived), grouped(found)
        if EARLY in leaving:
            self.early.take(removed[leaving.pop(EARLY)])
        if EARLY in arriving:
            entries = np.zeros((4, len(arriving[EARLY])), np.int64)
            entries[SEQUENCE], entries[TIME] = first + arriving.pop(EARLY), NO_TIME
            self.early.append(entries)
        edits = {}
        for segment in sorted({*leaving, *arriving, *finding, *grouped(segments)}):
            rows = arriving.get(segment, _NONE)
            edits[segment] = Edits(
                removed[leaving.get(segment, _NONE)],
                first + rows,
                sources[rows],
                labels[rows],
                self._label_texts,
                len(finding.get(segment, _NONE)),
            )
        return edits

    def expire_labels(self, wait: Span, watermark: Watermark) -> int:
        """Give up on the labels that have waited too long for their row, and count them."""
        if not len(self.early):
            return 0
        if isinstance(wait, str) and watermark.now != NEVER:
            self.early.date(watermark.now)
        return int(expire(self.early, [wait], watermark).shape[1])

    def state(self, segments: Segments) -> dict[str, Any]:
        """Only the ids that still have a row or a label."""
        held = [segment.window.entries()[SEQUENCE] for segment in segments.values()]
        held.append(self.early.entries()[SEQUENCE])
        size = len(self._index)
        kept = np.isin(self._sequences[:size], np.concatenate(held)) & (self._segments[:size] != 0)
        labels = self._labels[:size][kept]
        is_used = np.bincount(np.append(labels, 0)) > 0
        return {
            "ids": self._index.state(kept),
            "sequences": self._sequences[:size][kept],
            "segments": self._segments[:size][kept],
            "labels": (is_used.cumsum(dtype=np.int32) - 1)[labels],
            "label_texts": list(compress(self._label_texts, is_used.tolist())),
            "early": self.early.entries(),
        }

    def load(self, state: dict[str, Any]) -> None:
        self._index, self.early = IdIndex.restore(state["ids"]), WindowBuffer(state["early"])
        self._sequences, self._segments = state["sequences"], state["segments"]
        self._labels, self._label_texts = state["labels"], state["label_texts"]
        self._label_codes = {text: code for code, text in enumerate(self._label_texts)}

    def _sweep(self, segments: Segments) -> None:
        live = len(self.early) + sum(len(segment.window) for segment in segments.values())
        if 3 * live < 2 * len(self._index):
            self.load(self.state(segments))
        self._sweep_at = 2 * live + _LEAST_SWEPT

    def _code(self, label: str) -> int:
        if label not in self._label_codes:
            self._label_codes[label] = len(self._label_texts)
            self._label_texts.append(label)
        return self._label_codes[label]


def grouped(segments: NDArray[Any]) -> dict[int, Positions]:
    """The rising positions of each number but 0.

    >>> grouped(np.array([2, 0, 1, 2]))
    {1: array([2]), 2: array([0, 3])}
    """
    positions = np.flatnonzero(segments)
    return {segment: positions[rows] for segment, rows in groups(segments[positions])}


@kernel
def _resolve(
    numbers: Positions,
    actions: NDArray[np.uint8],
    labels: NDArray[np.int32],
    destinations: NDArray[np.int32],
    dropped: NDArray[np.bool_],
    first: int,
    sequence_of: Integers,
    segment_of: NDArray[np.int32],
    label_of: NDArray[np.int32],
) -> Integers:
    """Six numbers for each message.

    The segment and sequence number of the older row that it removes; the segment in which a
    deletion or label found its row; and the segment, source and late label of the row that it
    leaves in the table, unless a later message of the block removes that again.
    """
    outcome = np.zeros((6, len(numbers)), np.int64)
    for row in range(len(numbers)):
        number, action = numbers[row], actions[row]
        segment, source = segment_of[number], sequence_of[number]
        dropped[row] &= segment <= _NOWHERE
        if dropped[row]:
            continue
        if segment != _NOWHERE and source >= first:
            outcome[3, source - first] = _NOWHERE
            source = outcome[4, source - first]
        else:
            outcome[0, row], outcome[1, row] = segment, source
        if action == _PUT:
            segment, source = destinations[row], first + row
            if labels[row]:
                label_of[number] = 0
        else:
            outcome[2, row] = max(segment, _NOWHERE)
            if action == _DELETE:
                segment, label_of[number] = _NOWHERE, 0
            else:
                segment, label_of[number] = segment or EARLY, labels[row]
        segment_of[number], sequence_of[number] = segment, first + row
        outcome[3, row], outcome[4, row], outcome[5, row] = segment, source, label_of[number]
    return outcome
