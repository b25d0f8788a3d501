"""Whether a later message has written the same id as a dead letter.

A table remembers neither the offsets of its rows nor the ids that it has deleted, so the answer
comes from the input topics themselves.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from confluent_kafka import Message
from msgspec.structs import replace

from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.core.block import Action
from stream_reduct.formats.messages import Messages
from stream_reduct.kafka.cluster import Ranges
from stream_reduct.kafka.dead_letters import DeadLetter
from stream_reduct.kafka.reading import read_ranges
from stream_reduct.store.state import Offsets
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.redrive.letters import originals

_BATCH = 10_000

Target = tuple[str, str]
"""What a message writes: the "row" or the "label" of an id."""

_EVERYTHING: Target = ("table", "")


class _Write(NamedTuple):
    offset: int
    repeated: bool
    """Whether the same message wrote the target before."""
    timestamp: int


class LastWrites:
    """For the ids of some letters, the last message in each partition that writes them."""

    def __init__(self, context: WorkerContext, table: str, config: TableConfig) -> None:
        self._context = context
        self._decoders = context.decoders(table, _accepting_any_value(config))
        self._last: dict[Target, dict[tuple[str, int], _Write]] = {}
        self._read: Offsets = {}

    def watch(self, letters: Sequence[DeadLetter]) -> None:
        """Name letters of one topic that will be asked about. Call it before `read_until`."""
        for _, target in self._targets_of_letters(letters):
            self._last |= {target: {}, _EVERYTHING: {}}

    def read_until(self, ends: Offsets) -> None:
        """Read on in the input topics, at first from the oldest message that Kafka retains."""
        for topic in self._decoders if self._last else ():
            unread = self._unread(topic, ends)
            messages = read_ranges(self._context.config.kafka, topic, unread)
            while batch := list(islice(messages, _BATCH)):
                self._note(topic, batch)
            self._read |= {(topic, number): end for number, (_, end) in unread.items()}

    def current(self, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
        """The letters whose original Kafka still has, and whose id no later message writes."""
        targets = self._targets_of_letters(letters)
        outdated = {index for index, target in targets if not self._is_last(letters[index], target)}
        return [letter for index, letter in enumerate(letters) if index not in outdated]

    def _unread(self, topic: str, ends: Offsets) -> Ranges:
        return {
            number: (self._read.get((topic, number), first), ends.get((topic, number), 0))
            for number, (first, _) in self._context.cluster.offsets(topic).items()
        }

    def _is_last(self, letter: DeadLetter, target: Target) -> bool:
        """Whether the letter wrote the target last: by offset, or between partitions by time."""
        if target == _EVERYTHING:
            return False  # A truncation would delete the newer rows too.
        home = letter.topic, letter.partition
        own = self._last[target].get(home)
        return (own and own[:2]) == (letter.offset, False) and not any(
            write.offset > letter.offset
            if partition == home
            else write.timestamp >= letter.timestamp
            for each in (target, _EVERYTHING)
            for partition, write in self._last[each].items()
        )

    def _note(self, topic: str, batch: list[Message]) -> None:
        partitions = [each.partition() or 0 for each in batch]
        offsets = [each.offset() or 0 for each in batch]
        values, keys = [each.value() for each in batch], [each.key() for each in batch]
        messages = Messages.of(values, keys, None, partitions, offsets)
        for index, target in self._targets(topic, messages, {}):
            if (writes := self._last.get(target)) is not None:
                partition, offset = (topic, partitions[index]), offsets[index]
                repeated = partition in writes and writes[partition].offset == offset
                writes[partition] = _Write(offset, repeated, batch[index].timestamp()[1])

    def _targets_of_letters(self, letters: Sequence[DeadLetter]) -> Iterable[tuple[int, Target]]:
        return self._targets(letters[0].topic, *originals(letters)) if letters else ()

    def _targets(
        self, topic: str, messages: Messages, parts: dict[int, list[int]]
    ) -> Iterator[tuple[int, Target]]:
        """Pairs of a message's position and something that it writes."""
        # Each row takes its message's timestamp, so positions in their place say where it is from.
        numbered = replace(messages, timestamps=np.arange(len(messages)))
        block, _ = self._decoders[topic].decode(numbered, parts=parts)
        assert block.times is not None and block.actions is not None
        labels = map(block.categories[-1].__getitem__, block.cells[-1].tolist())
        rows = zip(
            block.times.tolist(), block.ids or (), block.actions.tolist(), labels, strict=True
        )
        for index, row_id, action, label in rows:
            if action == Action.TRUNCATE:
                yield index, _EVERYTHING
                continue
            if action != Action.LABEL:
                yield index, ("row", row_id)
            if label or action == Action.DELETE:
                yield index, ("label", row_id)


def _accepting_any_value(config: TableConfig) -> TableConfig:
    """The config without its tests of values, as even a rejected message outdates a letter."""
    return TableConfig(
        config.label,
        dict.fromkeys(config.attributes, Categorical()),
        label_type="categorical",
        format=config.format,
        id=config.id,
        topic=config.topic,
        label_topic=config.label_topic,
    )
