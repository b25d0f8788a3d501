"""Reading the stored tables for `status` and the page, without disturbing the workers."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from stream_reduct.config.file import Config
from stream_reduct.errors import InputError
from stream_reduct.monitor.notices import FitPoint, Notice, timestamp
from stream_reduct.store.connect import Client, reaching
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.log import height
from stream_reduct.store.reports import Reports, TableReport
from stream_reduct.store.state import StoredTable, SupersededError, as_dict
from stream_reduct.table.announced import TableWide
from stream_reduct.table.events import ReductChanged, Summary
lazy from stream_reduct.store.loading import Loaded, load

_LOAD_ATTEMPTS = 5
_CATCHING_UP = "catching up with Kafka; changes are announced again once it has"

# Each is one script, so that its parts belong to the same moment.
_STATUS = """#!lua flags=no-writes
local meta, summaries, rejections, fit_histories = unpack(KEYS, 1, 4)
local queued = {}
for i = 5, #KEYS do table.insert(queued, redis.call('XLEN', KEYS[i])) end
return {redis.call('HMGET', meta, 'head', 'applied', 'halted', 'catch_up', 'updated', 'table_wide'),
        redis.call('HVALS', summaries), redis.call('HGETALL', rejections), queued,
        ARGV[1] == '1' and redis.call('HGETALL', fit_histories) or {}}
"""

_SUMMARY = """#!lua flags=no-writes
local meta, summaries, fit_histories = unpack(KEYS)
return {redis.call('HGET', summaries, ARGV[1]), redis.call('HGET', fit_histories, ARGV[1]),
        redis.call('HGET', meta, 'table_wide')}
"""

_decode_summary = msgspec.json.Decoder(Summary).decode
_decode_event = msgspec.json.Decoder(ReductChanged).decode


class TableStatus(msgspec.Struct, frozen=True):
    """The state of one configured table, and of the workers that read it."""

    name: str
    summaries: list[Summary]
    """Its own, or one for each of its segments. Empty before the first commit."""
    rejections: dict[str, int]
    """How many objects were unusable, by reason."""
    waiting_blocks: int
    workers: int
    """How many workers have reported on it in the last ten seconds."""
    lag: int | None
    """Offsets in Kafka that are not yet read. None unless a running worker knows."""
    problems: list[str]
    """Why the table is paused or stopped, if it is."""
    table_wide: TableWide = TableWide()
    """What belongs to no one segment, and is in none of the summaries."""
    updated: str | None = None
    """When an owner last wrote the summaries, by Redis's clock."""
    undelivered: dict[str, int] = {}
    """For each of its webhooks, how many announcements wait."""


class StoreView:
    """Read-only access to a config's tables. Every method raises UnreachableError without Redis.

    A `name` is that of a configured table, and a `table` is that or one of its segments.
    """

    def __init__(self, redis: Client, config: Config) -> None:
        self._redis, self._config = redis, config
        self._read_status = redis.register_script(_STATUS)
        self._read_summary = redis.register_script(_SUMMARY)
        self._reports = Reports(redis, config.name)
        self._last_changes: dict[str, dict[str, ReductChanged]] = {}

    async def statuses(self) -> list[TableStatus]:
        """Every table's status, in the config's order, without the history of its fit."""
        reports = await self._call(self._reports.read)
        statuses = (self._status(name, reports, histories=False) for name in self._config.tables)
        return await self._call(list, statuses)

    async def status(self, name: str) -> TableStatus:
        """One table's status, with the history of each summary's fit."""
        reports = await self._call(self._reports.read)
        return await self._call(self._status, name, reports, histories=True)

    async def summary(self, name: str, table: str) -> Summary | None:
        """One whole summary, with its fit's history and what is table-wide, if one is stored."""
        keys = TableKeys(self._config.name, name)
        stored, history, table_wide = await self._call(
            self._read_summary, [keys.meta, keys.summaries, keys.fit_histories], [table]
        )
        if stored is None:
            return None
        return _table_wide(table_wide).added_to(_with_history(_decode_summary(stored), history))

    async def history(self, name: str, table: str, newest: int) -> list[ReductChanged]:
        """The last change events, oldest first."""
        key = TableKeys(self._config.name, name).history(table)
        return await self._newest(key, newest, ReductChanged)

    async def notices(self, name: str, table: str, newest: int) -> list[Notice]:
        """The last notices, oldest first. The table-wide ones are those of `name` itself."""
        return await self._newest(TableKeys(self._config.name, name).notices(table), newest, Notice)

    async def last_changes(self, status: TableStatus) -> dict[str, ReductChanged]:
        """The newest change event of each of its tables. Only those of new versions are read."""
        known, summaries = self._last_changes.get(status.name, {}), status.summaries
        last = {
            each.table: known[each.table]
            for each in summaries
            if each.table in known and known[each.table].version == each.version
        }
        if unread := [each.table for each in summaries if each.version and each.table not in last]:
            keys, reads = TableKeys(self._config.name, status.name), self._redis.pipeline(False)
            for table in unread:
                reads.zrange(keys.history(table), -1, -1)
            stored = zip(unread, await self._call(reads.execute), strict=True)
            last |= {table: _decode_event(newest[0]) for table, newest in stored if newest}
        self._last_changes[status.name] = last
        return last

    async def load(self, name: str) -> Loaded:
        """A copy of a table with its rows. Raises InputError if none can be made."""
        keys = TableKeys(self._config.name, name)
        state = StoredTable(self._redis, keys, name, self._config.tables[name])
        for _ in range(_LOAD_ATTEMPTS):
            with suppress(SupersededError):
                return await self._call(load, state)
        raise InputError("the rows change faster than they can be loaded")

    async def _newest[T](self, key: str, count: int, kind: type[T]) -> list[T]:
        stored: Any = await self._call(self._redis.zrange, key, -count, -1)
        return [msgspec.json.decode(each, type=kind) for each in stored]

    async def _call[**P, T](
        self, read: Callable[P, T], *arguments: P.args, **options: P.kwargs
    ) -> T:
        with reaching(self._config.redis):
            return await asyncio.to_thread(read, *arguments, **options)

    def _status(
        self, name: str, reports: list[dict[str, TableReport]], *, histories: bool
    ) -> TableStatus:
        keys = TableKeys(self._config.name, name)
        webhooks = [webhook for webhook, each in self._config.webhooks.items() if each.covers(name)]
        read = [keys.meta, keys.summaries, keys.rejections, keys.fit_histories]
        meta, stored, rejections, queued, fits = self._read_status(
            [*read, *map(keys.webhook, webhooks)], [int(histories)]
        )
        head, applied, halted, catch_up, updated, wide = ((field or b"").decode() for field in meta)
        summaries, fits = sorted(map(_decode_summary, stored), key=lambda s: s.table), as_dict(fits)
        reported = [report[name] for report in reports if name in report]
        problems = {halted, catch_up and _CATCHING_UP, *(p for r in reported for p in r.problems)}
        return TableStatus(
            name,
            [_with_history(summary, fits.get(summary.table)) for summary in summaries],
            {reason: int(count) for reason, count in as_dict(rejections).items()},
            waiting_blocks=height(head) - height(applied) if head else 0,
            workers=len(reported),
            lag=min((each.lag for each in reported if each.lag is not None), default=None),
            problems=sorted(problems - {""}),
            table_wide=_table_wide(wide),
            updated=timestamp(int(updated)) if updated else None,
            undelivered=dict(zip(webhooks, queued, strict=True)),
        )


def _table_wide(stored: str | bytes | None) -> TableWide:
    return msgspec.json.decode(stored or "{}", type=TableWide)


def _with_history(summary: Summary, stored: bytes | None) -> Summary:
    if summary.fit is None or stored is None:
        return summary
    history = msgspec.json.decode(stored, type=tuple[FitPoint, ...])
    return replace(summary, fit=replace(summary.fit, history=history))
