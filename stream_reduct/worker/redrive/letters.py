"""The dead letters that a redrive has yet to look at, in batches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stream_reduct.formats.messages import Messages
from stream_reduct.kafka.dead_letters import DeadLetter, decode_dead_letter
from stream_reduct.kafka.reading import read_ranges
from stream_reduct.store.receipts import Receipts
from stream_reduct.store.state import StoredTable
from stream_reduct.worker.context import WorkerContext

_BATCH_LETTERS, _BATCH_BYTES = 10_000, 8 << 20


class LetterBatch(NamedTuple):
    """A table's letters in one stretch of the dead-letter topic. All came from one input topic."""

    cursor: tuple[str, int]
    """The entry in the table's offsets that says how far this partition was redriven."""
    start: int
    end: int
    letters: list[DeadLetter]
    without_receipt: int
    """How many more of the table's letters lie there, which have no valid receipt."""


class PendingLetters:
    """A table's letters from its cursors to the topic's present end. It can be iterated again."""

    def __init__(self, context: WorkerContext, state: StoredTable) -> None:
        self._kafka, self._table = context.config.kafka, state.name
        self._topic = context.cluster.topic(self._kafka.dead_letter_topic)
        self._ranges = context.cluster.offsets(self._topic.name)
        # In this order: a letter whose offset the table has passed has its final receipt.
        meta, self._offsets = state.require()
        self._receipts = Receipts(state, meta.generation)
        self.generation = meta.generation

    def __iter__(self) -> Iterator[LetterBatch]:
        for partition in self._ranges:
            yield from self._batches(partition)

    def _batches(self, partition: int) -> Iterator[LetterBatch]:
        cursor = self._topic.id, partition
        start = end = self._offsets.get(cursor, 0)
        letters: list[DeadLetter] = []
        size = without_receipt = 0
        for offset, letter in self._letters(partition, start):
            full = len(letters) >= _BATCH_LETTERS or size >= _BATCH_BYTES
            if letters and (full or letter.topic != letters[0].topic):
                yield LetterBatch(cursor, start, end, letters, without_receipt)
                start, letters, size, without_receipt = end, [], 0, 0
            if self._receipts.is_valid(letter.receipt):
                letters.append(letter)
                size += len(letter.value or b"")
            else:
                without_receipt += 1
            end = offset + 1
        if start < end:
            yield LetterBatch(cursor, start, end, letters, without_receipt)

    def _letters(self, partition: int, start: int) -> Iterator[tuple[int, DeadLetter]]:
        """The table's letters with their offsets, until one whose rejection is uncommitted."""
        first, end = self._ranges[partition]
        unread = {partition: (max(first, start), end)}
        for message in read_ranges(self._kafka, self._topic.name, unread):
            if (letter := decode_dead_letter(message)).table == self._table:
                if self._is_undecided(letter):
                    return
                yield message.offset() or 0, letter

    def _is_undecided(self, letter: DeadLetter) -> bool:
        unread = letter.offset >= self._offsets.get((letter.topic, letter.partition), 0)
        return unread and self._receipts.is_of_this_state(letter.receipt)


def originals(letters: Sequence[DeadLetter]) -> tuple[Messages, dict[int, list[int]]]:
    """The rejected messages and, for each that was rejected only in part, those objects' places."""
    messages = Messages.of(
        [letter.value for letter in letters],
        [letter.key for letter in letters],
        [letter.timestamp for letter in letters],
        [letter.partition for letter in letters],
        [letter.offset for letter in letters],
    )
    parts = {
        i: list(map(int, each.parts.split(","))) for i, each in enumerate(letters) if each.parts
    }
    return messages, parts
