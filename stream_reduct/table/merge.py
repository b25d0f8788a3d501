"""Merging a table's partitions into one stream, in time order."""

from collections import deque
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.core.block import Block
from stream_reduct.core.grouping import groups
from stream_reduct.core.kernel import kernel
from stream_reduct.table.watermark import LONGEST_BURST, NEVER, Times

Partition = tuple[str, int]
"""A topic's name, and a partition's number."""

LOOKAHEAD = 2 * LONGEST_BURST
"""The last rows read of a backlog wait, since the next ones may show their times to be wrong."""

_BUFFERED_ROWS = 200_000
_SHORT_BURST = 32


class Merged(NamedTuple):
    """Rows in their final order."""

    block: Block
    keys: Times
    """The times that they were ordered by. They never fall, and wrong times are not among them."""


class Merge:
    """Buffers each partition's rows, and releases those that no unread row can precede.

    A partition's own order always holds. Of equal times, rows come before labels, and then the
    lower partition first. The result depends on the calls of `add` alone.
    """

    def __init__(self, label_topic: str | None) -> None:
        self._label_topic = label_topic
        self._queues: dict[Partition, _Queue] = {}

    def add(self, topic: str, block: Block | None, backlog: Collection[Partition]) -> Merged | None:
        """Take rows that were read from a topic. `backlog` names the partitions that have more.

        A block without `origins` is in no partition, and is released at once.
        """
        released: list[Merged] = []
        if block is not None and (block.origins is None or not len(block)):
            released.append(Merged(block, np.full(len(block), NEVER)))
            block = None
        extended = [] if block is None else self._enqueue(topic, block)
        released += self._release(backlog)
        for queue in extended:
            if queue.blocks:  # A few waiting rows must not keep a whole fetch in memory.
                queue.blocks[-1] = queue.blocks[-1].copy()
        if len(released) < 2:
            return released[0] if released else None
        keys = np.concatenate([part.keys for part in released])
        order = keys.argsort(kind="stable")
        return Merged(Block.join([part.block for part in released], order), keys[order])

    def ahead(self) -> list[Partition]:
        """The partitions that should not be read for now. The merge waits for none of them."""
        most = max(_BUFFERED_ROWS // max(len(self._queues), 1), LOOKAHEAD)
        return [partition for partition, queue in self._queues.items() if len(queue.keys) > most]

    def state(self) -> list[Any]:
        return [
            (*partition, [block.to_bytes() for block in queue.blocks], queue.keys)
            for partition, queue in self._queues.items()
        ]

    def load(self, state: list[Any]) -> None:
        for topic, number, blocks, keys in state:
            queue = self._queues[topic, number] = _Queue()
            for block in blocks:
                queue.append(Block.from_bytes(block))
            queue.keys = keys

    def _enqueue(self, topic: str, block: Block) -> list[_Queue]:
        """Gives the queues that got rows."""
        assert block.origins is not None
        extended, start = [], 0
        for partition, rows in groups(block.origins):
            together = rows[-1] - rows[0] == len(rows) - 1
            own = block.take(slice(rows[0], rows[-1] + 1) if together else rows)
            extended.append(self._queues.setdefault((topic, partition), _Queue()))
            extended[-1].append(own.with_counts_of(part_of(block, start, start + len(rows))))
            start += len(rows)
        return extended

    def _release(self, backlog: Collection[Partition]) -> list[Merged]:
        limit = None
        for partition in backlog:
            queue = self._queues.get(partition)
            if queue is None or len(queue.keys) <= LOOKAHEAD:
                return []
            reached = int(queue.keys[-LOOKAHEAD - 1]), self._rank(partition)
            limit = min(limit or reached, reached)
        released = []
        for partition in sorted(self._queues, key=self._rank):
            queue = self._queues[partition]
            count = len(queue.keys)
            if limit:
                last_key = limit[0] if self._rank(partition) <= limit[1] else limit[0] - 1
                count = int(queue.keys.searchsorted(last_key, "right"))
            released += queue.take(count)
            if not queue.blocks:
                del self._queues[partition]
        return released

    def _rank(self, partition: Partition) -> tuple[bool, int]:
        return partition[0] == self._label_topic, partition[1]


class _Queue:
    """The buffered rows of one partition."""

    def __init__(self) -> None:
        self.blocks: deque[Block] = deque()
        self._times = self.keys = np.empty(0, np.int64)

    def append(self, block: Block) -> None:
        self.blocks.append(block)
        times = np.full(len(block), NEVER) if block.times is None else block.times
        self._times = np.concatenate([self._times, times])
        self.keys = ordering_keys(self._times)

    def take(self, count: int) -> list[Merged]:
        taken = []
        while count:
            block = self.blocks.popleft()
            if len(block) > count:
                self.blocks.appendleft(part_of(block, count, len(block)))
                block = part_of(block, 0, count)
            size = len(block)
            taken.append(Merged(block, self.keys[:size]))
            self._times, self.keys, count = self._times[size:], self.keys[size:], count - size
        return taken


def part_of(block: Block, start: int, end: int) -> Block:
    """Some rows, with their share of the rejected objects. The first part has the other counts."""
    part = block.take(slice(start, end))
    part = part if start else part.with_counts_of(block)
    if not (block.rejected and len(block)):
        return part
    rejected = block.rejected * end // len(block) - block.rejected * start // len(block)
    return replace(part, rejected=rejected)


@kernel
def ordering_keys(times: Times) -> Times:
    """For a partition's rows, times that never fall.

    The longest subsequence of times that never falls is believed, and is found by patience
    sorting. Any other row gets the time of the next believed one, so it delays nothing.

    >>> ordering_keys(np.array([10, 20, 999, 30, 0, 40])).tolist()
    [10, 20, 30, 30, 40, 40]
    """
    tails: NDArray[np.int64] = np.empty(len(times), np.int64)  # The last row for each length.
    previous = np.empty(len(times), np.int64)
    longest = length = 0
    for row, time in enumerate(times):
        if time == NEVER:
            continue
        low, length = 0, longest
        while low < length and time < times[tails[length - 1]]:
            middle = (low + length) // 2
            if times[tails[middle]] <= time:
                low = middle + 1
            else:
                length = middle
        tails[length], previous[row] = row, tails[length - 1] if length else -1
        longest = max(longest, length + 1)
    keys = np.full(len(times), NEVER)
    if not longest:
        return keys
    # Near the end, few good rows may follow a burst of wrong times. The last row then decides.
    believed = tails[length if length and length >= longest - _SHORT_BURST else longest - 1]
    key = times[believed]
    for row in range(len(times) - 1, -1, -1):
        if row == believed:
            key, believed = times[row], previous[row]
        keys[row] = key
    return keys
