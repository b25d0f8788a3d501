"""Fetching from whichever offsets the caller wants, over aiokafka's connections.

aiokafka's consumer keeps the group membership and the metadata. Its own fetcher, which makes an
object of each message, is stopped. Its version is pinned, since this reaches into it.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.protocol.fetch import FetchRequest

from stream_reduct.config.file import Config
from stream_reduct.errors import InputError
from stream_reduct.formats.intrinsics import VECTOR
from stream_reduct.kafka.settings import aiokafka_settings
from stream_reduct.store.state import Offsets, Partition
from stream_reduct.worker.consumer.connections import adapt_connections
from stream_reduct.worker.consumer.fetches import Fetch, Run
from stream_reduct.worker.consumer.record_batches import (
    BatchReader,
    RecordBatch,
    UnreadableBatchError,
    index_records,
)

FETCH_BYTES, MOST_FETCH_BYTES = 8 << 20, 24 << 20
"""About the most that a fetch holds once it is decompressed, with small and with large messages."""

_FETCH_MESSAGES = 50_000  # Enough to spread a fetch's fixed cost.
_POLL_SECONDS = 0.2
_SHORT_POLL_SECONDS = 0.02
_RETRY_SECONDS = 0.1
_SILENCE_SECONDS = 10
_FAULT_SECONDS = 30  # A partition that is out for less may only be getting a new leader.
_READ_COMMITTED = 1


class _Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    """Its own fetcher is stopped before it can be given a partition."""

    async def start(self) -> None:
        await super().start()
        self._fetcher._fetch_task.cancel()


def new_consumer(config: Config, group: str | None) -> AIOKafkaConsumer:
    """A consumer that is yet to be started. Raises InputError if aiokafka refuses a setting."""
    session = config.worker.session_timeout_ms
    defaults = {
        "client_id": "stream-reduct",
        "session_timeout_ms": session,
        "heartbeat_interval_ms": min(session // 4, 500),
        "rebalance_timeout_ms": session,
        "request_timeout_ms": session + 3000,
        "metadata_max_age_ms": 3000,
        "fetch_max_wait_ms": round(_POLL_SECONDS * 1000),
        "fetch_max_bytes": MOST_FETCH_BYTES,
        "max_partition_fetch_bytes": MOST_FETCH_BYTES // 2,
    }
    fixed = {"group_id": group, "enable_auto_commit": False, "auto_offset_reset": "none"}
    try:
        consumer = _Consumer(**defaults | aiokafka_settings(config.kafka) | fixed)
    except (TypeError, ValueError) as error:
        raise InputError(f"kafka.aiokafka: {error}") from error
    adapt_connections(consumer._client)
    return consumer


class _Answer(NamedTuple):
    """What a broker has said of one partition."""

    reader: BatchReader
    partition_end: int | None
    """None if the leader does not have the offset."""
    time: float


class Fetcher:
    """Fetches committed messages through a started consumer, with one request out to each broker.

    A partition that cannot be read is reported, and holds up no other.
    """

    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer, self._client, self._own = consumer, consumer._client, consumer._fetcher
        self._requests: dict[int, asyncio.Task[None]] = {}
        self._answers: dict[Partition, _Answer] = {}
        self._served: defaultdict[Partition, float] = defaultdict(float)
        self._retry_at: defaultdict[Partition, float] = defaultdict(float)
        self._unreadable: dict[Partition, tuple[float, str]] = {}
        """From when each is reported, and why."""
        self._heard, self._budget = time.monotonic(), FETCH_BYTES

    async def fetch(self, wanted: Offsets, *, some_paused: bool = False) -> Fetch | None:
        """What comes within a moment. None if the brokers have long been silent.

        With `some_paused`, brokers are not left waiting, so that a partition can resume soon.
        """
        self._consumer._coordinator.check_errors()
        wait = _SHORT_POLL_SECONDS if some_paused else self._own._fetch_max_wait_ms / 1000
        with self._consumer._subscription.fetch_context():
            self._request(wanted, wait)
            if not self._answers.keys() & wanted.keys():
                await self._await_answer(wait)
            fetch = self._collect(wanted)
            if any(run.lagging for run in fetch.runs):
                self._budget = _budget_after(fetch)
                # The broker can work while we decode.
                self._request(wanted | {run.partition: run.end for run in fetch.runs}, wait)
        if not wanted:
            self._heard = time.monotonic()
        return fetch if fetch or time.monotonic() - self._heard < _SILENCE_SECONDS else None

    async def _await_answer(self, seconds: float) -> None:
        if self._requests:
            tasks = self._requests.values()
            await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        else:
            await asyncio.sleep(min(seconds, _RETRY_SECONDS))

    def _request(self, wanted: Offsets, wait: float) -> None:
        for node in [node for node, task in self._requests.items() if task.done()]:
            self._requests.pop(node).result()
        now = time.monotonic()
        self._answers = {
            partition: answer
            for partition, answer in self._answers.items()
            if wanted.get(partition) == answer.reader.offset
            or (partition not in wanted and now - answer.time < _SILENCE_SECONDS)
        }
        by_node: defaultdict[int, Offsets] = defaultdict(dict)
        # A broker fills its answer in the order of the request.
        for partition in sorted(wanted.keys() - self._answers, key=self._served.__getitem__):
            if now < self._retry_at[partition]:
                continue
            node = self._own._select_read_replica(TopicPartition(*partition))
            if node is None or node < 0:
                self._client.add_topic(partition[0])
                self._mark_unreadable(partition, "it has no leader")
            elif node not in self._requests:
                by_node[node][partition] = wanted[partition]
        for node, offsets in by_node.items():
            self._requests[node] = asyncio.create_task(self._ask(node, offsets, wait))

    async def _ask(self, node: int, offsets: Offsets, wait: float) -> None:
        own, topics = self._own, defaultdict(list)
        for (topic, number), offset in offsets.items():
            topics[topic].append(
                (number, offset, min(own._max_partition_fetch_bytes, self._budget // 2))
            )
        sizes = own._fetch_min_bytes, min(own._fetch_max_bytes, self._budget)
        request = FetchRequest(
            round(wait * 1000), *sizes, _READ_COMMITTED, [*topics.items()], own._client_rack or ""
        )
        try:
            response = await self._client.send(node, request)
        except errors.KafkaError:
            own._invalidate_preferred_read_replica_for_node(node, request)
            self._client.force_metadata_update()
            await asyncio.sleep(_RETRY_SECONDS)
            return
        self._heard = time.monotonic()
        fields = response.SCHEMA.fields[-1].array_of.fields[-1].array_of.names
        for topic, answers in response.topics:
            for answer in answers:
                partition, facts = (
                    TopicPartition(topic, answer[0]),
                    dict(zip(fields, answer, strict=True)),
                )
                self._keep_answer(node, partition, offsets[partition], facts)

    def _keep_answer(
        self, node: int, partition: TopicPartition, offset: int, facts: dict[str, Any]
    ) -> None:
        error, end = errors.for_code(facts["error_code"]), None
        if error is errors.NoError:
            end, follower = facts["last_stable_offset"], facts.get("preferred_read_replica", -1)
            self._own._update_preferred_read_replica(partition, follower)
        else:
            self._own._preferred_read_replica.pop(partition, None)
            # A follower may merely be behind, so only the leader's word counts.
            from_leader = node == self._client.cluster.leader_for_partition(partition)
            if not (error is errors.OffsetOutOfRangeError and from_leader):
                self._mark_unreadable(partition, f"the broker answers {error.__name__}")
                return
        aborted = facts["aborted_transactions"] or ()
        reader = BatchReader(facts["message_set"] or b"", offset, aborted)
        self._answers[partition] = _Answer(reader, end, time.monotonic())

    def _mark_unreadable(self, partition: Partition, reason: str, *, lasting: bool = False) -> None:
        now = time.monotonic()
        since, _ = self._unreadable.get(partition, (now + _FAULT_SECONDS, ""))
        self._unreadable[partition] = now if lasting else since, reason
        self._retry_at[partition] = now + (_SILENCE_SECONDS if lasting else _RETRY_SECONDS)
        self._client.force_metadata_update()

    def _collect(self, wanted: Offsets) -> Fetch:
        """What exceeds a partition's share of the fetch stays for the next one."""
        arrived = [
            p for p, answer in self._answers.items() if wanted.get(p) == answer.reader.offset
        ]
        answers = {partition: self._answers.pop(partition) for partition in arrived}
        share = self._budget // max(sum(bool(answer.reader) for answer in answers.values()), 1)
        read: dict[Partition, list[RecordBatch]] = {}
        for partition, answer in answers.items():
            with self._isolated(partition):
                read[partition] = answer.reader.read(share)
        records = (batch.records for batches in read.values() for batch in batches)
        contents = b"".join([*records, bytes(VECTOR)])  # Kernels read past a message's end.
        fetch, at = Fetch(np.frombuffer(contents, np.uint8)), 0
        for partition, batches in read.items():
            reader, partition_end, _ = answers[partition]
            start, end = wanted[partition], reader.offset
            if partition_end is None:
                fetch.out_of_range[partition] = start
                continue
            with self._isolated(partition):
                run = Run(
                    partition, start, end, partition_end, index_records(fetch.buffer, at, batches)
                )
                fetch.runs.append(run.between(start, end))  # A batch may begin before `start`.
                self._unreadable.pop(partition, None)
                if reader:
                    self._answers[partition] = answers[partition]
            at += sum(len(batch.records) for batch in batches)
            if start < end:
                self._served[partition] = time.monotonic()
        for partition, (since, reason) in self._unreadable.items():
            if partition in wanted and since <= time.monotonic():
                fetch.unreadable[partition] = reason
        return fetch

    @contextmanager
    def _isolated(self, partition: Partition) -> Iterator[None]:
        try:
            yield
        except UnreadableBatchError as error:
            self._mark_unreadable(partition, f"a batch is unreadable: {error}", lasting=True)


def _budget_after(fetch: Fetch) -> int:
    message_bytes = len(fetch.buffer) // max(sum(run.index.shape[1] for run in fetch.runs), 1)
    return min(max(_FETCH_MESSAGES * message_bytes, FETCH_BYTES), MOST_FETCH_BYTES)
