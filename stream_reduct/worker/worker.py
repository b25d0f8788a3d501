"""One worker's tables: which partitions it reads for them, and which of them it owns."""

import logging
import secrets
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from redis.exceptions import RedisError

from stream_reduct.errors import InputError
from stream_reduct.store.connect import CONNECTION_ERRORS, reaching
from stream_reduct.store.reports import Reports, TableReport
from stream_reduct.store.state import Offsets, Partition
from stream_reduct.worker.consumer.fetches import Fetch
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.health import LoopHealth
from stream_reduct.worker.ingest.ingest import Ingest
from stream_reduct.worker.owner.owner import Owner
from stream_reduct.worker.owner.pool import OwnerPool

log = logging.getLogger(__name__)

_ROUND_SECONDS = 1.0
_TURN_SECONDS = 0.5


class Worker:
    """Runs the tables of a config on a fixed number of threads.

    A table that cannot start is reported, and the others run. Raises InputError if none can.
    """

    def __init__(self, context: WorkerContext) -> None:
        self._context, self.config = context, context.config
        _refuse_if_no_table_starts(context)
        self._stopping, self._refresh_due = threading.Event(), threading.Event()
        self._ingests = {
            name: Ingest(context, context.state(name), self._refresh_due.set)
            for name in self.config.tables
        }
        self._owners = {name: Owner(context, context.state(name)) for name in self.config.tables}
        self._pool = OwnerPool(self._owners, context.appends)
        self.loop_health, self._kafka, self._redis = map(
            context.loop_health, ("consumer", "Kafka", "Redis")
        )
        self._id, self._reports = secrets.token_hex(8), Reports(context.redis, self.config.name)
        self._assigned: set[Partition] | None = None
        self._appointing = threading.Lock()
        loops: list[Callable[[], None]] = [
            self._refresh_ingests,
            partial(self._pool.run, self._stopping),
            partial(self._repeat, self._kafka, self._refresh_metadata),
            partial(self._repeat, self._redis, self._report),
        ]
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]

    def start(self) -> None:
        self.loop_health.start()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Blocks until each owner has ended its micro-batch."""
        self._stopping.set()
        self._update_owners()
        for ingest in self._ingests.values():
            ingest.assign(set())
        for thread in self._threads:
            thread.join()
        with suppress(RedisError, *CONNECTION_ERRORS):  # The report would expire by itself.
            self._reports.withdraw(self._id)

    def assign(self, partitions: set[Partition] | None) -> None:
        """Take over these partitions. None means that the group is rebalancing."""
        self._assigned = partitions
        for ingest in self._ingests.values():
            ingest.assign(partitions or set())
        self._update_owners()
        if partitions is not None:
            names = sorted(f"{topic}:{number}" for topic, number in partitions)
            log.info("assigned", extra={"partitions": names})

    def owned(self) -> list[str]:
        """The tables that this worker owns at present."""
        return [name for name, owner in self._owners.items() if owner.owning]

    def wanted(self) -> Offsets:
        """Tables that share a topic but stand at different offsets take turns until they meet."""
        turn = int(time.monotonic() / _TURN_SECONDS)
        needs = _distinct(ingest.wanted() for ingest in self._ingests.values())
        return {partition: offsets[turn % len(offsets)] for partition, offsets in needs.items()}

    def stored(self) -> Offsets:
        """For each assigned partition, the offset of the table that is furthest behind."""
        found = _distinct(ingest.offsets for ingest in self._ingests.values())
        return {p: offsets[0] for p, offsets in found.items() if p in (self._assigned or ())}

    def take(self, fetch: Fetch) -> None:
        """Offer a fetch to every table. One table's failure does not keep it from the others."""
        for ingest in self._ingests.values():
            with ingest.loop_health.surviving():
                ingest.take(fetch)

    def _refresh_ingests(self) -> None:
        ingests = self._ingests.values()
        for ingest in ingests:
            ingest.loop_health.start()
        while not self._stopping.is_set():
            self._refresh_due.clear()
            for ingest in ingests:
                if ingest.due <= time.monotonic() and not self._stopping.is_set():
                    with ingest.loop_health.surviving():
                        ingest.refresh()
            self._refresh_due.wait(min(ingest.due for ingest in ingests) - time.monotonic())

    def _update_owners(self) -> None:
        """A table's owner is whoever has one certain partition of its topic."""
        with self._appointing:
            assigned = set() if self._stopping.is_set() else self._assigned
            for name, owner in self._owners.items():
                topic = self._ingests[name].topics[0]
                known = self._context.metadata.topics.get(topic)
                deciding = known and (topic, zlib.crc32(name.encode()) % known.partitions)
                owner.appoint(None if assigned is None else deciding in assigned)
        self._pool.wake(self._owners)

    def _repeat(self, loop_health: LoopHealth, step: Callable[[], None]) -> None:
        loop_health.start()
        while not self._stopping.is_set():
            with loop_health.surviving():
                step()
                loop_health.beat()
            self._stopping.wait(_ROUND_SECONDS)

    def _refresh_metadata(self) -> None:
        self._context.refresh_metadata()
        self._update_owners()

    def _report(self) -> None:
        metrics, report = self._context.metrics, {}
        lags: Offsets = {}
        for name, ingest in self._ingests.items():
            owner = self._owners[name]
            loops = ingest.loop_health, owner.loop_health, self.loop_health, self._kafka
            known = bool(ingest.offsets) and self._kafka.problem is None
            report[name] = TableReport(
                lag=sum(ingest.lags().values()) if known else None,
                problems=[loop_health.problem for loop_health in loops if loop_health.problem],
            )
            if owner.owning:
                metrics.backlog.labels(name).set(ingest.status.waiting)
            lags |= {p: max(lag, lags.get(p, 0)) for p, lag in ingest.lags().items()}
        metrics.lag.clear()
        for partition in lags.keys() & (self._assigned or ()):
            metrics.lag.labels(*partition).set(lags[partition])
        self._reports.write(self._id, report)


def _refuse_if_no_table_starts(context: WorkerContext) -> None:
    refusals = []
    for name in context.config.tables:
        try:
            with reaching(context.config.redis):
                if context.state(name).read() is None:
                    for topic in context.topics(name):
                        context.cluster.topic(topic)
            return
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _distinct(each_table: Iterable[Offsets]) -> dict[Partition, list[int]]:
    """For each partition, the offsets at which tables stand, lowest first."""
    found = defaultdict(set)
    for offsets in each_table:
        for partition, offset in offsets.items():
            found[partition].add(offset)
    return {partition: sorted(offsets) for partition, offsets in found.items()}
