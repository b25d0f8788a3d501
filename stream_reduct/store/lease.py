"""The writes that only a table's owner may make.

Each one replaces the state's stamp, and succeeds only if it finds the stamp that the same owner
left last. Another owner's claim, a rebuild, or a Redis that lost writes all show as a different
stamp. Stamps are random, as a counter would be rolled back with everything else.
"""

import secrets
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace
from redis.exceptions import OutOfMemoryError

from stream_reduct.monitor.notices import FitPoint
from stream_reduct.store.results import Results
from stream_reduct.store.state import StoredTable, SupersededError
from stream_reduct.table.events import Summary

_CHUNK_BYTES = (1 << 20) - 64  # With Redis's own header, exactly one of the allocator's sizes.

_CLAIM = """#!lua flags=allow-oom
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
redis.call('HSET', KEYS[1], 'stamp', ARGV[1])
return 1
"""

# A full Redis stops the input. What has come in is still applied and announced: that is bounded.
_FENCE = """#!lua flags=allow-oom
local meta = table.remove(KEYS, 1)
local expected, stamp = table.remove(ARGV, 1), table.remove(ARGV, 1)
local found = redis.call('HGET', meta, 'stamp')
if found == stamp then return 1 end
if found ~= expected then return 0 end
%s
redis.call('HSET', meta, 'stamp', stamp)
return 1
"""

# After the five keys come the retired segments' histories. Checkpoints are binary, which Redis's
# MessagePack cannot read, so each is an argument of its own.
_COMMIT = """
local log, checkpoints, summaries, fit_histories, outbox = unpack(KEYS, 1, 5)
local new = cmsgpack.unpack(ARGV[1])
local function set(key, fields)
    for field, value in pairs(fields) do redis.call('HSET', key, field, value) end
end
if new.position ~= redis.call('HGET', meta, 'applied')
        and #redis.call('XRANGE', log, new.position, new.position) == 0 then return 0 end
redis.call('HSET', meta, 'applied', new.position, 'updated', redis.call('TIME')[1])
set(meta, new.fields)
for _, name in ipairs(new.retired) do
    redis.call('HDEL', summaries, name)
    redis.call('HDEL', fit_histories, name)
end
for i = 6, #KEYS do redis.call('UNLINK', KEYS[i]) end
for i, name in ipairs(new.checkpoints) do redis.call('HSET', checkpoints, name, ARGV[i + 1]) end
set(summaries, new.summaries)
set(fit_histories, new.fit_histories)
for _, announcement in ipairs(new.announcements) do redis.call('RPUSH', outbox, announcement) end
"""

_DISCARD_DRAFT = "redis.call('UNLINK', KEYS[1])"
_EXTEND_DRAFT = "redis.call('RPUSH', KEYS[1], ARGV[1])"

_INSTALL_DRAFT = """
local draft, snapshot, checkpoints, log = unpack(KEYS)
local position, outdated = unpack(ARGV)
if outdated == 'checkpoints' then redis.call('UNLINK', checkpoints) end
redis.call('UNLINK', snapshot)
redis.call('RENAME', draft, snapshot)
redis.call('XTRIM', log, 'MINID', string.format('%d', position:match('^%d+') + 1))
redis.call('HSET', meta, 'snapshot_at', position, 'snapshot_stamp', stamp)
"""


class Lease:
    """Exclusive write access to one table in Redis.

    Creating a lease invalidates all earlier ones, whose methods then raise SupersededError.
    """

    def __init__(self, state: StoredTable) -> None:
        self._redis, self._keys = state.redis, state.keys
        self._stamp, self._commits = secrets.token_hex(8), 0
        self._fit_histories: dict[str, tuple[FitPoint, ...]] = {}
        if not self._redis.register_script(_CLAIM)([self._keys.meta], [self._stamp]):
            raise SupersededError("the table has no state in Redis")

    def check(self) -> None:
        """Raises SupersededError if the lease is no longer valid."""
        if self._redis.hget(self._keys.meta, "stamp") != self._stamp.encode():
            raise _superseded()

    def commit(self, position: str, fields: dict[str, str], results: Results) -> None:
        """Record, all at once, what came of applying the log up to a position.

        `fields` go into the state's `meta` hash, and the announcements into the outbox.
        """
        self._commits += 1
        keys = self._keys
        content = {
            "position": position,
            "fields": fields | {"table_wide": as_json(results.table_wide)},
            "retired": results.retired,
            "checkpoints": list(results.checkpoints),
            "summaries": {name: as_json(_brief(each)) for name, each in results.summaries.items()},
            "fit_histories": self._changed_fit_histories(results),
            "announcements": list(map(as_json, results.announcements)),
        }
        histories = [key(name) for name in results.retired for key in (keys.history, keys.notices)]
        self.write(
            _COMMIT,
            [
                keys.log,
                keys.checkpoints,
                keys.summaries,
                keys.fit_histories,
                keys.outbox,
                *histories,
            ],
            [msgspec.msgpack.encode(content), *results.checkpoints.values()],
        )

    def replace_snapshot(
        self, snapshot: bytes | bytearray, position: str, replaced_bytes: int
    ) -> Iterator[None]:
        """Store the table as of the last commit, which was at `position`, and trim the log.

        Each step sends one chunk, and the owner may commit between steps. The snapshot is put in
        place only when whole. Raises OutOfMemoryError if Redis has no room for it.
        """
        keys, content, commits = self._keys, memoryview(snapshot), self._commits
        # A snapshot that frees more than it takes may be all that can relieve a full Redis.
        fence = _FENCE if 2 * len(snapshot) < replaced_bytes else _FENCE.replace("allow-oom", "")
        self.write(_DISCARD_DRAFT, [keys.draft])
        try:
            for start in range(0, len(content), _CHUNK_BYTES):
                if start:
                    yield
                chunk = content[start : start + _CHUNK_BYTES]
                self.write(_EXTEND_DRAFT, [keys.draft], [chunk], fence)
        except OutOfMemoryError:
            self.write(_DISCARD_DRAFT, [keys.draft])
            raise
        arguments = [position, "checkpoints" if commits == self._commits else ""]
        self.write(
            _INSTALL_DRAFT, [keys.draft, keys.snapshot, keys.checkpoints, keys.log], arguments
        )

    def write(
        self,
        body: str,
        keys: Sequence[str],
        arguments: Sequence[bytes | memoryview | str | int] = (),
        fence: str = _FENCE,
    ) -> None:
        """Run the body of a Lua script, if the lease is still valid."""
        stamp = secrets.token_hex(8)
        script = self._redis.register_script(fence % body)
        if not script([self._keys.meta, *keys], [self._stamp, stamp, *arguments]):
            raise _superseded()
        self._stamp = stamp

    def _changed_fit_histories(self, results: Results) -> dict[str, str]:
        """A history is several times the size of its summary, and changes far less often."""
        for name in results.retired:
            self._fit_histories.pop(name, None)
        changed = {
            name: summary.fit.history
            for name, summary in results.summaries.items()
            if summary.fit and summary.fit.history != self._fit_histories.get(name)
        }
        self._fit_histories |= changed
        return {name: as_json(history) for name, history in changed.items()}


def as_json(value: object) -> str:
    """As text, which a script can take out of MessagePack."""
    return msgspec.json.encode(value).decode()


def _brief(summary: Summary) -> Summary:
    return replace(summary, fit=replace(summary.fit, history=())) if summary.fit else summary


def _superseded() -> SupersededError:
    return SupersededError("another worker has taken the table, or Redis has lost writes")
