"""The block log: decoded rows and changes of config, in the order in which every owner takes them.

A record's position is its height in the log and the microsecond of its arrival. If Redis loses
its last records and others take their heights, the positions still differ; and since each record
names the one before it, a position stands for the whole history that leads to it.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec

from stream_reduct.core.block import Block
from stream_reduct.store.connect import Client
from stream_reduct.store.state import (
    Meta,
    Offsets,
    StoredTable,
    SupersededError,
    decode_offsets,
    encode_config,
    fingerprint,
    offset_field,
    offsets_as_texts,
    parse_partition,
)
from stream_reduct.table.merge import Partition

PAGE = 32
"""The most records that one read gives."""

_UNLESS_SUPERSEDED = """
local meta, log, offsets, rejections, receipts = unpack(KEYS)
local new = cjson.decode(ARGV[1])
local function stored(field) return redis.call('HGET', meta, field) end
local function height(field) return tonumber(stored(field):match('^%d+')) end
local function offset(partition) return redis.call('HGET', offsets, partition) or '0' end
local function add_record(...)
    local now = redis.call('TIME')
    local position = string.format('%d-%s%06d', height('head') + 1, now[1], now[2])
    redis.call('XADD', log, position, 'after', stored('head'), ...)
    redis.call('HSET', meta, 'head', position)
    return position
end
if stored('generation') ~= new.generation or stored('changed_at') ~= new.changed_at then return end
for partition, start in pairs(new.starts) do
    if offset(partition) ~= start then return end
end
"""

# In `backlog`, an end of 0 marks a partition that cannot be read, until its offset moves.
_APPEND = f"""#!lua{_UNLESS_SUPERSEDED}
local backlog, fewer = cjson.decode(stored('backlog') or '{{}}'), false
for partition, next in pairs(new.ends) do
    redis.call('HSET', offsets, partition, next)
    if backlog[partition] == '0' and next ~= new.starts[partition] then backlog[partition] = nil end
end
for partition, last in pairs(new.partition_ends) do
    local known = backlog[partition]
    if known ~= '0' and tonumber(last) > tonumber(known or offset(partition)) then
        backlog[partition] = last
    end
end
for _, partition in ipairs(new.unreadable) do
    fewer = fewer or (backlog[partition] or '0') ~= '0'
    backlog[partition] = '0'
end
for partition, last in pairs(backlog) do
    if last ~= '0' and tonumber(last) <= tonumber(offset(partition)) then
        backlog[partition], fewer = nil, true
    end
end
backlog = cjson.encode(backlog)
if backlog ~= stored('backlog') then redis.call('HSET', meta, 'backlog', backlog) end
local added = ARGV[2] ~= '' or fewer
if added then add_record('topic', new.topic, 'backlog', backlog, 'block', ARGV[2]) end
for reason, count in pairs(new.rejections) do redis.call('HINCRBY', rejections, reason, count) end
if new.receipt ~= '' then redis.call('HINCRBY', receipts, new.receipt, 1) end
if new.confirms then redis.call('HINCRBY', meta, 'confirmations', 1) end
return {{added and 1 or 0, height('head') - height('applied'), backlog, stored('held') or '[]'}}
"""

_CHANGE_CONFIG = f"""#!lua flags=allow-oom{_UNLESS_SUPERSEDED}
redis.call('HSETNX', meta, 'first_config', stored('config'))
redis.call('HSET', meta, 'changed_at', add_record('config', new.config),
    'config', new.config, 'earlier_configs', new.earlier_configs)
"""

_HALT = f"""#!lua flags=allow-oom{_UNLESS_SUPERSEDED}
redis.call('HSET', meta, 'halted', new.reason)
"""


class LogRecord(NamedTuple):
    """Either a change of config, or rows with what was then known of the partitions."""

    position: str
    config: str = ""
    topic: str | None = None
    """None in format 1."""
    block: bytes = b""
    backlog: Collection[Partition] = ()
    """The partitions that had unread messages."""


class LogStatus(NamedTuple):
    """How a log stands after an append."""

    waiting: int
    """The records that the owner has yet to take."""
    backlog: Collection[Partition]
    held: Collection[Partition]


def height(position: str) -> int:
    return int(position.partition("-")[0])


class Log:
    """One table's log. Each write takes the `Meta` last read, and fails if that is outdated."""

    def __init__(self, state: StoredTable, appends: Appends | None = None) -> None:
        self._state, self._appends = state, appends
        self._append = state.redis.register_script(_APPEND)

    def append(
        self,
        meta: Meta,
        block: Block | None = None,
        *,
        topic: str = "",
        starts: Mapping[Partition, int] = {},
        ends: Mapping[Partition, int] = {},
        partition_ends: Mapping[Partition, int] = {},
        unreadable: Collection[Partition] = (),
        rejections: Mapping[str, int] = {},
        receipt: str = "",
    ) -> LogStatus | None:
        """Add a block and move the offsets to `ends`, provided that they stand at `starts`.

        Returns None if nothing was written. So whoever appends, and however often, each offset's
        message enters the log once. The merge waits for the partitions that stand before their
        `partition_ends`, unless they are `unreadable`.
        """
        reply = self._run(
            self._append,
            meta,
            starts,
            block.to_bytes() if block is not None else b"",
            topic=topic,
            ends=offsets_as_texts(ends),
            partition_ends=offsets_as_texts(partition_ends),
            unreadable=[offset_field(*partition) for partition in unreadable],
            rejections=rejections,
            receipt=receipt,
            confirms=self._state.is_as_given,
        )
        if reply is None:
            return None
        added, waiting, backlog, held = reply
        if added and self._appends:
            self._appends.tell(self._state.name)
        return LogStatus(
            waiting, _backlog(backlog), set(map(parse_partition, msgspec.json.decode(held)))
        )

    def change_config(self, meta: Meta) -> None:
        """Make the given config the table's, from the next record on."""
        state = self._state
        earlier = dict.fromkeys([*meta.earlier_configs.split(), fingerprint(state.config)])
        fields = {"config": encode_config(state.given), "earlier_configs": " ".join(earlier)}
        self._run(state.redis.register_script(_CHANGE_CONFIG), meta, {}, b"", **fields)

    def halt(self, meta: Meta, needed: Offsets, reason: str) -> None:
        """Stop the table until it is rebuilt, if these offsets are really those that it needs."""
        self._run(self._state.redis.register_script(_HALT), meta, needed, b"", reason=reason)

    def read(self, after: str) -> list[LogRecord]:
        """Up to a page of the records that follow a position."""
        reply: Any = self._state.redis.xread({self._state.keys.log: after}, count=PAGE)
        records = []
        for position, fields in reply[0][1] if reply else ():
            if fields[b"after"].decode() != after:
                raise SupersededError("the log has changed under its reader")
            after = position.decode()
            if b"config" in fields:
                records.append(LogRecord(after, fields[b"config"].decode()))
            else:
                topic = fields[b"topic"].decode() if b"topic" in fields else None
                backlog = _backlog(fields.get(b"backlog", b"{}"))
                records.append(LogRecord(after, "", topic, fields[b"block"], backlog))
        return records

    def _run(
        self,
        script: Any,
        meta: Meta,
        starts: Mapping[Partition, int],
        block: bytes,
        **fields: object,
    ) -> Any:
        keys = self._state.keys
        expected = {"generation": meta.generation, "changed_at": meta.changed_at}
        content = msgspec.json.encode(expected | {"starts": offsets_as_texts(starts)} | fields)
        names = [keys.meta, keys.log, keys.offsets, keys.rejections, keys.receipts]
        return script(names, [content, block])


class Appends:
    """A stream of the names of tables whose logs have grown, so that one thread can wait for all.

    It only saves time: an owner also looks at its log twice a second.
    """

    def __init__(self, redis: Client, deployment: str) -> None:
        self._redis, self._key, self._last = redis, f"{deployment}:appends", "0"

    def tell(self, table: str) -> None:
        self._redis.xadd(self._key, {"table": table}, maxlen=1000)

    def wait(self, seconds: float) -> set[str]:
        """The tables told of since the last call."""
        reply: Any = self._redis.xread({self._key: self._last}, block=round(seconds * 1000))
        entries = reply[0][1] if reply else []
        self._last = entries[-1][0] if entries else self._last
        return {fields[b"table"].decode() for _, fields in entries}


def _backlog(encoded: bytes) -> list[Partition]:
    return [partition for partition, end in decode_offsets(encoded.decode()).items() if end]
