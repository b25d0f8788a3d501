"""What the consumer hands to the worker: runs of messages from several partitions."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from stream_reduct.formats.messages import Bytes, ByteStrings, Integers, Messages
from stream_reduct.store.state import Offsets, Partition
from stream_reduct.worker.consumer import record_batches as fields


class Run(Struct, frozen=True, eq=False):
    """Every committed message of a partition from `start` up to `end`. There may be none."""

    partition: Partition
    start: int
    end: int
    partition_end: int
    """How far the partition went when the broker answered."""
    index: Integers
    """Where the messages lie in the fetch's buffer, as `index_records` gives it."""

    @property
    def lagging(self) -> bool:
        return self.end < self.partition_end

    def between(self, start: int, end: int) -> Run:
        """The part from one offset up to another."""
        first, last = np.searchsorted(self.index[fields.OFFSET], (start, end))
        return replace(self, start=start, end=end, index=self.index[:, first:last])


class Fetch(Struct, eq=False):
    """One answer of the consumer. A partition that was asked for may be in no part of it."""

    buffer: Bytes
    runs: list[Run] = []
    out_of_range: Offsets = {}
    """The offsets asked for that their partition's leader does not have."""
    unreadable: dict[Partition, str] = {}
    """The partitions that cannot be read at present, with the reason."""

    def __bool__(self) -> bool:
        return bool(self.runs or self.out_of_range or self.unreadable)

    def messages(self, runs: Sequence[Run]) -> Messages:
        """The messages of some runs of one topic, one run after another."""
        index = np.concatenate([run.index for run in runs], axis=1)
        numbers = np.array([run.partition[1] for run in runs], np.int32)
        return Messages(
            ByteStrings(self.buffer, index[fields.VALUE_START], index[fields.VALUE_LENGTH]),
            ByteStrings(self.buffer, index[fields.KEY_START], index[fields.KEY_LENGTH]),
            index[fields.TIMESTAMP],
            numbers.repeat([run.index.shape[1] for run in runs]),
            index[fields.OFFSET],
        )

    def clear(self) -> None:
        """Free the messages."""
        self.buffer, self.runs = np.empty(0, np.uint8), []
