"""From fetched messages to a table's log. Every worker does this for its own partitions."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.encoding.values import Rejection
from stream_reduct.errors import StreamReductError
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.formats.messages import Messages
from stream_reduct.store.log import Log, LogStatus
from stream_reduct.store.state import (
    WAY_FORWARD,
    Meta,
    Offsets,
    Partition,
    StoredTable,
    SupersededError,
)
from stream_reduct.table.changes import compare
from stream_reduct.worker.consumer.fetches import Fetch, Run
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.dead_letters import DeadLetterSender
from stream_reduct.worker.ingest.config_change import ConfigChange, Decision
from stream_reduct.worker.ingest.partition_ends import PartitionEnds

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 1.0
_HELD_REFRESH_SECONDS = 0.03
_BACKLOG_BLOCKS = 8
"""In a backlog few blocks may wait, since the owner holds a partition back only on taking them."""


class Ingest:
    """Appends a table's messages to its log. It holds nothing that Redis does not.

    On any doubt it stops reading, and calls `wake` to have `refresh` called soon.

    Attributes:
        ends: How far the table's partitions are known to go.
        due: When `refresh` should next be called, on the monotonic clock.
    """

    def __init__(
        self, context: WorkerContext, state: StoredTable, wake: Callable[[], None] = lambda: None
    ) -> None:
        self._context, self._state, self._wake = context, state, wake
        self._log, self._dead_letters = (
            Log(state, context.appends),
            DeadLetterSender(context, state),
        )
        self._config_change = ConfigChange(state)
        self.topics = context.topics(state.name)
        self.ends = PartitionEnds(context, self.topics)
        self.loop_health = context.loop_health(f"ingest {state.name}")
        self.offsets: Offsets = {}
        self.status = LogStatus(0, (), ())
        self.due = 0.0
        self._meta: Meta | None = None
        """None while it is not reading."""
        self._config: TableConfig | None = None
        self._decoders: dict[str, MessageDecoder] = {}
        self._assigned: set[Partition] = set()
        self._unreadable: dict[Partition, str] = {}
        self._full = self._failing = False
        self._lock = threading.Lock()

    def assign(self, partitions: set[Partition]) -> None:
        """These are the worker's partitions, of any topics."""
        self._assigned = {partition for partition in partitions if partition[0] in self.topics}
        self._unreadable = {}
        self._pause()

    def wanted(self) -> Offsets:
        """From where to fetch. Partitions that are far ahead in time are left out."""
        if self._meta is None:
            return {}
        return {p: self.offsets.get(p, 0) for p in self._assigned if p not in self.status.held}

    def lags(self) -> Offsets:
        """Of all the table's partitions, whichever worker has them."""
        return {p: max(end - self.offsets.get(p, 0), 0) for p, end in self.ends.known().items()}

    def refresh(self) -> None:
        """Follow Redis, which may lose writes even while no message comes."""
        with self._lock:
            self.due = time.monotonic() + _REFRESH_SECONDS
            try:
                self._refresh()
            except Exception:
                self._meta, self._full = None, False
                raise

    def take(self, fetch: Fetch) -> int:
        """Append the messages that follow the table's offsets, and return how many they were."""
        with self._lock:
            try:
                return sum(self._take(topic, fetch) for topic in self.topics)
            except SupersededError:
                self._pause()
                return 0
            except Exception:
                self._meta, self._failing = None, True
                raise

    def _pause(self) -> None:
        self._meta, self.due = None, 0.0
        self._wake()

    def _refresh(self) -> None:
        state = self._state
        meta, offsets = self._context.open_table(state)
        self._check_topics(meta)
        if any(offset < self.offsets.get(partition, 0) for partition, offset in offsets.items()):
            log.warning("Redis is behind: reading again", extra={"table": state.name})
        self.offsets = offsets
        if (decision := self._config_change.decide(meta)) is Decision.CHANGE:
            if obstacles := compare(state.config, state.given).obstacles:
                raise state.contradiction(obstacles)
            self._log.change_config(meta)
            self._pause()
            return
        if self._config is not state.config:
            self._decoders = self._context.decoders(state.name, state.config)
            self._config = state.config
        # Appending nothing fails if Redis is full.
        status = self._log.append(meta, unreadable=self._unreadable)
        paused = decision is Decision.WAIT or state.redis.exists(state.keys.paused)
        self._meta = None if paused else meta
        self._follow_status(status)
        lags = self.lags()
        self._failing &= any(lags.get(partition) for partition in self._assigned)
        if faults := [
            f"{topic!r}, partition {n}: {why}" for (topic, n), why in self._unreadable.items()
        ]:
            self.loop_health.fail(StreamReductError(f"cannot read {'; '.join(faults)}"))
        elif not self._failing:
            self.loop_health.beat()

    def _check_topics(self, meta: Meta) -> None:
        for name, known in msgspec.json.decode(meta.topics).items():
            topic = self._context.metadata.topics.get(name)
            if topic is None or topic.id != known:
                fate = "deleted" if topic is None else "deleted and made again"
                raise StreamReductError(f"topic {name!r} was {fate}; {WAY_FORWARD}")
        if meta.halted:
            raise StreamReductError(meta.halted)

    def _follow_status(self, status: LogStatus | None) -> None:
        """Stop reading if the append was refused, or while the owner is too far behind."""
        if status is None:
            self._pause()
            return
        self.status, limit = status, self._context.config.worker.max_waiting_blocks
        limit = min(limit, _BACKLOG_BLOCKS) if status.backlog else limit
        self._full = status.waiting > limit // 2 if self._full else status.waiting >= limit
        if self._full:
            self._meta = None
        soon = time.monotonic() + _HELD_REFRESH_SECONDS
        if (self._full or self._assigned.intersection(status.held)) and soon < self.due:
            self.due = soon
            self._wake()

    def _take(self, topic: str, fetch: Fetch) -> int:
        if (meta := self._meta) is None:
            return 0
        for partition, offset in fetch.out_of_range.items():
            if partition[0] == topic and self.offsets.get(partition, 0) == offset:
                reason = f"Kafka no longer has offset {offset} of {topic!r}, partition "
                self._log.halt(meta, {partition: offset}, f"{reason}{partition[1]}; {WAY_FORWARD}")
                raise SupersededError(reason)
        self._unreadable |= {p: why for p, why in fetch.unreadable.items() if p[0] == topic}
        answered = [run for run in fetch.runs if run.partition[0] == topic]
        self.ends.update(answered)
        runs = []
        for run in answered:
            # Other tables on the topic may need other stretches.
            start, end = self.offsets.get(run.partition, 0), self.ends.clipped(run)
            if run.start <= start <= end:
                self._unreadable.pop(run.partition, None)
            if run.start <= start < end and run.partition not in self.status.held:
                runs.append(run.between(start, end))
        return self._append(meta, topic, runs, fetch.messages(runs)) if runs else 0

    def _append(self, meta: Meta, topic: str, runs: list[Run], messages: Messages) -> int:
        block, rejections = self._decode(topic, messages)
        receipt = rejections and self._dead_letters.send(
            meta.generation, topic, messages, rejections
        )
        reasons = Counter(str(rejection.reason) for rejection in rejections)
        ends = {run.partition: run.end for run in runs}
        offsets = self.offsets | ends
        status = self._log.append(
            meta,
            block if len(block) or block.rejected or block.filtered else None,
            topic=topic,
            starts={run.partition: run.start for run in runs},
            ends=ends,
            partition_ends={p: e for p, e in self.ends.known().items() if e > offsets.get(p, 0)},
            rejections=reasons,
            receipt=receipt or "",
        )
        if status is None:
            raise SupersededError("the offsets or the config have changed")
        self.offsets, self._failing = offsets, False
        self._follow_status(status)
        name, metrics = self._state.name, self._context.metrics
        metrics.messages.labels(name).inc(len(messages))
        for reason, count in reasons.items():
            metrics.rejected.labels(name, reason).inc(count)
        return len(messages)

    def _decode(self, topic: str, messages: Messages) -> tuple[Block, list[Rejection]]:
        if self._state.config.time and topic == self.topics[0]:
            # A deletion has no time field, and Kafka's timestamp may be far from its neighbours'.
            messages = replace(messages, timestamps=np.full(len(messages), -1))
        with self._context.health.computing(self.loop_health.loop):
            return self._decoders[topic].decode(messages)
