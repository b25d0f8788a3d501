"""Bringing a table back from Redis: its snapshot, the records since, and its checkpoints."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from stream_reduct.config.table import TableConfig
from stream_reduct.core import packing
from stream_reduct.core.block import Block
from stream_reduct.store.log import Log, LogRecord, height
from stream_reduct.store.state import (
    Meta,
    StoredTable,
    SupersededError,
    as_dict,
    decode_config,
    encode_config,
)
from stream_reduct.table.batching import Batcher, Piece
from stream_reduct.table.merge import Merge
from stream_reduct.table.migration import block_of_format_1
from stream_reduct.table.pipeline import Pipeline

_BEGIN = """#!lua flags=no-writes
local meta, checkpoints, rejections, snapshot = unpack(KEYS)
return {redis.call('HGETALL', meta), redis.call('HGETALL', checkpoints),
        redis.call('HGETALL', rejections), redis.call('LLEN', snapshot)}
"""

_MARK, _LENGTH_BYTES = b"\x02", 8  # A snapshot of format 1 begins with a MessagePack map.


class LogFollower:
    """Turns a log's records into the pipeline's input: in time order, and in micro-batches.

    What it gives depends on the records alone, so every owner gets the same.
    """

    def __init__(self, config: TableConfig) -> None:
        self.config = config
        self.merge, self._batcher = Merge(config.label_topic), Batcher()

    def steps(self, record: LogRecord) -> Iterator[Piece | TableConfig]:
        """The rows that the record releases, or the config that it brings."""
        if record.config:
            yield from self._batcher.flush()
            self.config = decode_config(record.config)
            yield self.config
            return
        if record.topic is None:
            block: Block | None = block_of_format_1(record.block, self.config)
        else:
            block = Block.from_bytes(record.block) if record.block else None
        if merged := self.merge.add(record.topic or "", block, record.backlog):
            yield from self._batcher.add(merged, self.config)
        if not record.backlog:
            yield from self._batcher.flush()

    def snapshot(self, pipeline: Pipeline) -> bytearray:
        """The state of this, and of a pipeline that has taken all its steps."""
        own = packing.pack([encode_config(self.config), self.merge.state(), self._batcher.state()])
        snapshot = bytearray(_MARK + len(own).to_bytes(_LENGTH_BYTES) + own)
        packing.pack_onto(snapshot, pipeline.state())
        return snapshot

    @classmethod
    def restore(cls, snapshot: bytes, first_config: TableConfig) -> tuple[LogFollower, Any]:
        """A follower, and the pipeline's part of the snapshot, which may be all of it or none."""
        if not snapshot.startswith(_MARK):
            return cls(first_config), snapshot or None
        rest = memoryview(snapshot)[len(_MARK) :]
        end = _LENGTH_BYTES + int.from_bytes(rest[:_LENGTH_BYTES])
        config, merge, batcher = packing.unpack(bytes(rest[_LENGTH_BYTES:end]))
        follower = cls(decode_config(config))
        follower.merge.load(merge)
        follower._batcher.load(batcher)
        return follower, rest[end:]


class Loaded(NamedTuple):
    """A table as of its last commit."""

    meta: Meta
    pipeline: Pipeline
    follower: LogFollower
    rejections: dict[str, int]
    snapshot_bytes: int
    log_bytes: int
    """Of the blocks since the snapshot."""


def load(state: StoredTable) -> Loaded:
    """Read a table. It writes nothing, so it may run beside the owner.

    Raises SupersededError if the snapshot is replaced meanwhile.
    """
    redis, keys = state.redis, state.keys
    fields, checkpoints, rejections, chunks = redis.register_script(_BEGIN)(
        [keys.meta, keys.checkpoints, keys.rejections, keys.snapshot]
    )
    if not fields:
        raise SupersededError("Redis has lost the table")
    meta = state.checked(as_dict(fields))
    parts: Any = (redis.lindex(keys.snapshot, index) or b"" for index in range(chunks))
    snapshot = b"".join(parts)
    records = _applied_records(Log(state), meta)
    if redis.hget(keys.meta, "snapshot_stamp") != meta.snapshot_stamp.encode():
        raise SupersededError("the snapshot was replaced while it was read")
    follower, rows = LogFollower.restore(snapshot, decode_config(meta.first_config or meta.config))
    steps = (step for record in records for step in follower.steps(record))
    inputs = (step.block if isinstance(step, Piece) else step for step in steps)
    pipeline = Pipeline.restore(state.name, follower.config, rows, inputs, as_dict(checkpoints))
    counts = {reason: int(count) for reason, count in as_dict(rejections).items()}
    log_bytes = sum(len(record.block) for record in records)
    return Loaded(meta, pipeline, follower, counts, len(snapshot), log_bytes)


def _applied_records(log: Log, meta: Meta) -> list[LogRecord]:
    applied, position = [], meta.snapshot_at
    while position != meta.applied:
        records = log.read(position)[: max(height(meta.applied) - height(position), 0)]
        if not records:
            raise SupersededError("the log does not lead to the last commit")
        applied += records
        position = records[-1].position
    return applied
