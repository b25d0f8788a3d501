"""A Faust app whose agent gets whole fetches, read from offsets that Redis dictates.

This is the only file that reaches into Faust, whose version is pinned for it. Faust keeps the
group membership, the heartbeat thread and the delivery to the agent. Its per-message path, its
acknowledgements and its seeks are left out: before each fetch the worker says from where it
wants each partition, so nothing that a rebalance does to positions can matter.
"""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol

import faust
import numpy as np
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from stream_reduct.config.file import Config
from stream_reduct.errors import StreamReductError
from stream_reduct.store.state import Offsets, Partition
from stream_reduct.worker.consumer import fetching
from stream_reduct.worker.consumer.fetches import Fetch
from stream_reduct.worker.consumer.record_batches import index_records
from stream_reduct.worker.health import LoopHealth


class FetchHandler(Protocol):
    """The worker, as the consumer sees it."""

    config: Config
    loop_health: LoopHealth

    def assign(self, partitions: set[Partition] | None) -> None:
        """None while the group is rebalancing."""

    def wanted(self) -> Offsets:
        """From where to read. An assigned partition that is left out is paused."""

    def take(self, fetch: Fetch) -> None:
        """Called in a thread, for one fetch at a time."""

    def stored(self) -> Offsets:
        """What to tell Kafka, for the sake of lag tools."""


class _WithoutProducer(BootStrategy):
    enable_kafka_producer = False


class App(faust.App):
    """The Faust app of one worker. Its one agent hands each fetch to the handler."""

    BootStrategy = _WithoutProducer

    def __init__(self, handler: FetchHandler, topics: list[str]) -> None:
        super().__init__(
            handler.config.name,
            loop=asyncio.get_running_loop(),
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            value_serializer="raw",
            TableManager=_NoTables,
        )
        # Compiling this kernel at the first fetch would hold up the heartbeats.
        index_records(np.frombuffer(b"", np.uint8), 0, [])
        self.handler, self.received, self.ingesting = handler, asyncio.Event(), asyncio.Lock()
        thread = ThreadPoolExecutor(1, "ingest")  # Each further thread would take fresh memory.

        @self.agent(self.topic(*topics, acks=False))
        async def ingest(fetches: AsyncIterable[Fetch]) -> None:
            async for fetch in fetches:
                async with self.ingesting:
                    self.received.set()
                    await self.loop.run_in_executor(thread, handler.take, fetch)
                fetch.clear()  # Faust holds on to a stream's last value.

        @self.on_partitions_revoked.connect
        async def revoked(*_: object, **__: object) -> None:
            handler.assign(None)

        @self.on_partitions_assigned.connect
        async def assigned(_: object, /, *arguments: Any, **__: object) -> None:
            [partitions] = arguments
            handler.assign({(topic, number) for topic, number in partitions})

    async def run(self) -> None:
        """Until it is cancelled, or fails. `stop` then leaves the group."""
        try:
            await self.start()
            await self._crashed.wait()
        except KafkaError as error:
            self.crash_reason = error
        if isinstance(self.crash_reason, StreamReductError):
            raise self.crash_reason
        brokers = self.handler.config.kafka.brokers
        raise StreamReductError(f"Kafka at {brokers}: the consumer failed: {self.crash_reason!r}")

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self, loop=self.loop)


class _NoTables(TableManager):
    async def on_start(self) -> None:
        """As Faust's, less the second that it waits for tables to be declared."""
        await self._update_channels()
        await self.recovery.start()


class _Thread(driver.AIOKafkaConsumerThread):
    app: App
    _committing: asyncio.Task[None] | None = None

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> AIOKafkaConsumer:
        config = self.app.handler.config
        return fetching.new_consumer(config, group=config.name)

    @cached_property
    def _fetcher(self) -> fetching.Fetcher:
        return fetching.Fetcher(self._ensure_consumer())

    async def fetch(self, wanted: Offsets) -> Fetch | None:
        some_paused = len(wanted) < len(self._ensure_consumer().assignment())
        return await self._fetcher.fetch(wanted, some_paused=some_paused)

    async def commit_for_lag_tools(self, offsets: Offsets) -> None:
        """Nothing depends on it, so it is neither checked nor awaited for long."""
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self._commit_quietly(offsets))
        await asyncio.wait([self._committing], timeout=2)

    async def _commit_quietly(self, offsets: Offsets) -> None:
        with suppress(KafkaError):
            told = {TopicPartition(*partition): offset for partition, offset in offsets.items()}
            await self._ensure_consumer().commit(told)


class _Consumer(driver.Consumer):
    app: App
    _thread: _Thread

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        """At most one message, whose value is a whole Fetch."""
        app, handler = self.app, self.app.handler
        await self.can_resume_flow.wait()
        opened = time.monotonic()
        try:
            fetch = await self._in_thread(self._thread.fetch(handler.wanted()))
        except KafkaError as error:
            handler.loop_health.fail(error)
            await asyncio.sleep(1)
            return
        if fetch is None:
            return
        handler.loop_health.beat()
        partitions = [
            *(run.partition for run in fetch.runs),
            *fetch.out_of_range,
            *fetch.unreadable,
        ]
        if not (partitions and self.flow_active and partitions[0] in self._get_active_partitions()):
            return
        lagging = any(run.lagging for run in fetch.runs)
        app.received.clear()
        yield TP(*partitions[0]), self._wrapped(fetch, *partitions[0])
        with suppress(TimeoutError):  # A rebalance empties the agent's queue.
            async with asyncio.timeout(1):
                await app.received.wait()
        # Each table reports its own health while it takes the fetch.
        with handler.loop_health.health.computing(handler.loop_health.loop):
            async with app.ingesting:
                pass
        if not lagging:
            await asyncio.sleep(opened + handler.config.worker.linger_ms / 1000 - time.monotonic())

    def _wrapped(self, fetch: Any, topic: str, partition: int) -> Message:
        generation = self.app.consumer_generation_id
        return Message(
            topic, partition, 0, 0, 0, None, None, fetch, None, 1, 1, generation_id=generation
        )

    async def seek_to_committed(self) -> Mapping[TP, int]:
        return {}

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        if offsets := self.app.handler.stored():
            await self._in_thread(self._thread.commit_for_lag_tools(offsets))
        return True

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's warnings look for acknowledgements; the health checks take their place."""

    async def _in_thread[Result](self, call: Coroutine[Any, Any, Result]) -> Result:
        future = asyncio.run_coroutine_threadsafe(call, self._thread.thread_loop)
        return await asyncio.wrap_future(future)


class _Transport(driver.Transport):
    Consumer = _Consumer
