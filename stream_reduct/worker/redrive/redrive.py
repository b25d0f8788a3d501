"""Decoding dead letters under the table's present config, and appending those that now pass.

The table's offsets hold a cursor into the dead-letter topic, which moves in the same
compare-and-set as the rows. So a letter counts once, however often a redrive is run or killed.
A letter that is rejected again goes to the end of that topic, for the next redrive.
"""

import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from stream_reduct.errors import InputError, StreamReductError
from stream_reduct.store.log import Log, height
from stream_reduct.store.state import Meta, Offsets
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.dead_letters import DeadLetterSender
from stream_reduct.worker.redrive.last_writes import LastWrites
from stream_reduct.worker.redrive.letters import LetterBatch, PendingLetters, originals

_PAUSE_SECONDS = 10
_GIVE_UP_SECONDS = 60


class Redriven(Struct, tag_field="type", tag="redrive"):
    """The outcome of a redrive: how many letters met each fate."""

    table: str
    taken: int = 0
    rejected: int = 0
    outdated: int = 0
    """A later message has the same id, or Kafka no longer has the messages that would tell."""
    skipped: int = 0
    """Repeats, letters from before a rebuild, and those that were cut short."""


class Redrive:
    """One redrive of one table, which runs beside the workers.

    Raises InputError unless the table is stored under the given config.
    """

    def __init__(self, context: WorkerContext, table: str) -> None:
        self._context, self._state = context, context.state(table)
        if self._state.read() is None:
            raise InputError(f"Redis holds no table {table!r}; start a worker first")
        if not self._state.is_as_given:
            raise InputError(
                f"table {table!r} has another config; restart the workers with this one"
            )
        context.open_table(self._state)
        config = self._state.config
        self._decoders = context.decoders(table, config)
        self._last_writes = LastWrites(context, table, config) if config.keyed else None
        self._log = Log(self._state, context.appends)
        self._sender = DeadLetterSender(context, self._state)
        self._counts = Redriven(table)

    def run(self) -> Redriven:
        pending = PendingLetters(self._context, self._state)
        if self._last_writes:
            for batch in pending:
                self._last_writes.watch(batch.letters)
            self._last_writes.read_until(self._state.require()[1])
        for batch in pending:
            self._await_room()
            self._take(batch, pending.generation)
        return self._counts

    def _await_room(self) -> None:
        """As ingest does, add no block while too many wait for the table's owner."""
        for _ in _attempts("no worker takes the blocks that wait in Redis"):
            meta = self._state.require()[0]
            waiting = height(meta.head) - height(meta.applied)
            if waiting < self._context.config.worker.max_waiting_blocks:
                return

    def _take(self, batch: LetterBatch, generation: str) -> None:
        redis, paused = self._state.redis, self._state.keys.paused
        try:
            for _ in _attempts("the workers do not pause their reading"):
                if self._last_writes:
                    # The append fails if a message has come in that `_last_writes` has not seen.
                    redis.set(paused, 1, ex=_PAUSE_SECONDS)
                meta, offsets = self._state.require()
                if (meta.generation, offsets.get(batch.cursor, 0)) != (generation, batch.start):
                    raise StreamReductError("another redrive or a rebuild has come between")
                if self._append(batch, meta, offsets):
                    return
        finally:
            redis.unlink(paused)

    def _append(self, batch: LetterBatch, meta: Meta, offsets: Offsets) -> bool:
        letters, starts = batch.letters, {batch.cursor: batch.start}
        if self._last_writes:
            self._last_writes.read_until(offsets)
            letters, starts = self._last_writes.current(letters), offsets | starts
        topic = letters[0].topic if letters else next(iter(self._decoders))
        messages, parts = originals(letters)
        block, rejections = self._decoders[topic].decode(messages, parts=parts)
        receipt = rejections and self._sender.send(meta.generation, topic, messages, rejections)
        appended = self._log.append(
            meta,
            # The rejections were counted the first time.
            replace(block, rejected=0, rejected_for={}) if len(block) else None,
            topic=topic,
            starts=starts,
            ends={batch.cursor: batch.end},
            receipt=receipt or "",
        )
        if appended is None:
            return False
        rejected = len({rejection.index for rejection in rejections})
        self._counts.taken += len(letters) - rejected
        self._counts.rejected += rejected
        self._counts.outdated += len(batch.letters) - len(letters)
        self._counts.skipped += batch.without_receipt
        return True


def _attempts(problem: str) -> Iterator[None]:
    """Yields a few times a second, until it is time to give up."""
    deadline = time.monotonic() + _GIVE_UP_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.1)
    raise StreamReductError(f"{problem}; a later redrive goes on from here")
