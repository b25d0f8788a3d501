"""Kafka's record batches, read into arrays without a Python object for each message.

The layout is that of "Message Format" in Kafka's documentation.
"""

import struct
from collections.abc import Buffer, Callable, Iterable
from typing import NamedTuple

import google_crc32c
import numpy as np
from aiokafka import codec
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from stream_reduct.core.kernel import bare_kernel
from stream_reduct.core.storage.prefetch import PREFETCH_DISTANCE, prefetch
from stream_reduct.formats.intrinsics import pointer
from stream_reduct.formats.messages import Bytes, Integers
from stream_reduct.formats.varints import varint

_PREFIX = struct.Struct(">qi4xb")  # The base offset, the length, and the version ("magic").
_HEADER = struct.Struct(">q9xIhiqqq6xi")
_LENGTH_END, _CHECKSUM_END = 12, 21
_CODEC, _LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_DECOMPRESS: dict[int, Callable[[memoryview], Buffer]] = {
    0: lambda records: records,
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}
_LEAST_RECORD_BYTES = 7

OFFSET, TIMESTAMP, KEY_START, KEY_LENGTH, VALUE_START, VALUE_LENGTH = FIELDS = range(6)
"""The rows of the array that `index_records` returns."""


class UnreadableBatchError(Exception):
    """A batch is damaged, or of a kind that cannot be read."""


class RecordBatch(NamedTuple):
    """A batch of committed messages, decompressed."""

    records: memoryview
    size: int
    base_offset: int
    base_timestamp: int
    has_own_timestamps: bool
    """If not, each record has the batch's: the time at which the broker appended it."""


class BatchReader:
    """Reads what a broker has sent of one partition, from a given offset.

    `aborted` holds the producer id and the first offset of each aborted transaction.
    """

    def __init__(self, data: bytes, offset: int, aborted: Iterable[tuple[int, int]]) -> None:
        self.offset = offset
        """The offset after the last batch that was read."""
        self._rest = memoryview(data)
        self._aborted = sorted(aborted, key=lambda each: -each[1])
        self._aborting: set[int] = set()

    def __bool__(self) -> bool:
        """Whether a whole batch is left. A broker may cut the last one short."""
        rest = self._rest
        return len(rest) >= _PREFIX.size and len(rest) >= _LENGTH_END + _PREFIX.unpack_from(rest)[1]

    def read(self, budget: int) -> list[RecordBatch]:
        """The next committed batches, until they hold `budget` bytes.

        Raises UnreadableBatchError only once the batches before the faulty one have been given.
        """
        batches = []
        before = self.offset
        while self and budget > 0:
            try:
                batch = self._next()
            except Exception as error:  # Each codec has errors of its own.
                if self.offset > before:
                    break
                raise UnreadableBatchError(str(error)) from error
            if batch:
                batches.append(batch)
                budget -= len(batch.records)
        return batches

    def _next(self) -> RecordBatch | None:
        _, length, version = _PREFIX.unpack_from(self._rest)
        whole = self._rest[: _LENGTH_END + length]
        data = whole if version >= 2 else _in_present_format(whole)
        base, checksum, flags, last, first_time, latest_time, producer, size = _HEADER.unpack_from(
            data
        )
        if checksum != google_crc32c.value(data[_CHECKSUM_END:]):
            raise ValueError("its checksum is wrong")
        batch = None
        if self._is_committed(flags, producer, base + last) and size > 0:
            records = memoryview(_DECOMPRESS[flags & _CODEC](data[_HEADER.size :]))
            if size * _LEAST_RECORD_BYTES > len(records):
                raise ValueError("it is too short for its records")
            own = not flags & _LOG_APPEND_TIME
            batch = RecordBatch(records, size, base, first_time if own else latest_time, own)
        self._rest, self.offset = self._rest[len(whole) :], max(self.offset, base + last + 1)
        return batch

    def _is_committed(self, flags: int, producer: int, last_offset: int) -> bool:
        while self._aborted and self._aborted[-1][1] <= last_offset:
            self._aborting.add(self._aborted.pop()[0])
        if flags & _CONTROL:
            # Any marker ends its transaction. Compaction may have emptied it (KAFKA-7467).
            self._aborting.discard(producer)
            return False
        return not (flags & _TRANSACTIONAL and producer in self._aborting)


def index_records(buffer: Bytes, start: int, batches: list[RecordBatch]) -> Integers:
    """Where each record's key and value lie, with its offset and timestamp.

    The batches' records lie in the buffer one after another, from `start`.
    """
    headers = np.array([(len(batch.records), *batch[1:]) for batch in batches], np.int64)
    index = np.empty((len(FIELDS), sum(batch.size for batch in batches)), np.int64)
    if not _index(buffer, start, headers.reshape(-1, len(RecordBatch._fields)), index):
        raise UnreadableBatchError("a record is malformed")
    return index


def _in_present_format(legacy: memoryview) -> memoryview:
    """A message set from before Kafka 0.11, which a topic may still hold, as a record batch."""
    batch = MemoryRecords(bytes(legacy)).next_batch()
    if not batch.validate_crc():
        raise ValueError("its checksum is wrong")
    records, builder = list(batch), DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 30)
    for record in records:
        offset = record.offset - records[0].offset
        builder.append(offset, record.timestamp or 0, record.key, record.value, [])
    return memoryview(struct.pack(">q", records[0].offset) + builder.build()[8:])


@bare_kernel
def _index(buffer: Bytes, at: int, headers: Integers, index: Integers) -> bool:
    text, record = pointer(buffer), 0
    for batch in range(len(headers)):
        length, size, base_offset, base_timestamp, has_own_timestamps = headers[batch]
        batch_end = at + length
        for _ in range(size):
            record_length, at = varint(text, at, batch_end)
            if not 0 < record_length <= batch_end - at:
                return False
            end = at + record_length
            # The next records are probably about as long.
            prefetch(buffer, at + PREFETCH_DISTANCE * (record_length + 2))
            delay, at = varint(text, at + 1, end)
            distance, at = varint(text, at, end)
            index[OFFSET, record] = base_offset + distance
            index[TIMESTAMP, record] = base_timestamp + delay * has_own_timestamps
            for field in KEY_START, VALUE_START:
                length, at = varint(text, at, end)
                if not -1 <= length < end - at:  # The count of headers follows.
                    return False
                index[field, record], index[field + 1, record] = at, length
                at += max(length, 0)
            at, record = end, record + 1
        at = batch_end
    return True
