"""What anyone may read from Redis, without disturbing the workers."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from redis import RedisError

from stream_reduct.config.file import Config
from stream_reduct.errors import UnreachableError
from stream_reduct.store.connect import AsyncRedis
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.reports import Reports
from stream_reduct.tables.events import ReductChanged, Summary

# One script, so that the parts belong to the same moment.
_STATUS = """#!lua flags=no-writes
local meta, summaries, rejections = unpack(KEYS)
return {redis.call('HMGET', meta, 'head', 'applied'), redis.call('HVALS', summaries),
        redis.call('HGETALL', rejections)}
"""


class TableStatus(msgspec.Struct, frozen=True):
    """One configured table."""

    name: str
    summaries: list[Summary]
    """Its own, or one for each of its segments. Empty before the first commit."""
    rejections: dict[str, int]
    """How many objects were unusable, by reason."""
    waiting_blocks: int
    workers: int
    """How many workers were heard from in the last seconds."""
    lag: int | None
    """Offsets in Kafka that are not yet read. None unless a running worker knows."""
    problems: list[str]
    """Why the table is paused or stopped, if it is."""


class StoreView:
    """Every method raises UnreachableError if Redis does not answer."""

    def __init__(self, redis: AsyncRedis, config: Config) -> None:
        self._redis, self._config = redis, config
        self._status = redis.register_script(_STATUS)
        self._reports = Reports(redis, config.name)

    async def statuses(self) -> list[TableStatus]:
        """In the config's order."""
        statuses = []
        with _reaching():
            reports = await self._reports.read()
            for name in self._config.tables:
                keys = TableKeys(self._config.name, name)
                ids, stored, counts = await self._status(
                    [keys.meta, keys.summaries, keys.rejections]
                )
                head, applied = (int((each or b"0").partition(b"-")[0]) for each in ids)
                summaries = [msgspec.json.decode(each, type=Summary) for each in stored]
                heard = [report[name] for report in reports if name in report]
                statuses.append(
                    TableStatus(
                        name,
                        sorted(summaries, key=lambda summary: summary.table),
                        dict(
                            zip(map(bytes.decode, counts[::2]), map(int, counts[1::2]), strict=True)
                        ),
                        waiting_blocks=head - applied,
                        workers=len(heard),
                        lag=min((each.lag for each in heard if each.lag is not None), default=None),
                        problems=sorted({problem for each in heard for problem in each.problems}),
                    )
                )
        return statuses

    async def history(self, name: str, table: str, newest: int) -> list[ReductChanged]:
        """Oldest first, the last published events of `table`: `name` or one of its segments."""
        key = TableKeys(self._config.name, name).history(table)
        with _reaching():
            stored = await self._redis.zrange(key, -newest, -1)
        return [msgspec.json.decode(each, type=ReductChanged) for each in stored]


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise UnreachableError(f"Redis: {error}") from error
