"""Reading a table's input outside the consumer group, as a rebuild does."""

import asyncio
import time
from collections.abc import Callable

from aiokafka.errors import KafkaError

from stream_reduct.errors import StreamReductError
from stream_reduct.kafka.clients import TIMEOUT_SECONDS
from stream_reduct.store.state import Offsets
from stream_reduct.worker.consumer.fetching import Fetcher
from stream_reduct.worker.ingest.ingest import Ingest


async def read_until(
    ingest: Ingest,
    fetcher: Fetcher,
    ends: Offsets,
    reduce: Callable[[], object],
    progress: Callable[[float], None] = lambda _: None,
) -> int:
    """Append the messages up to exactly these offsets, and return how many they were.

    `reduce` is called after each fetch, and must take all that the log holds. `progress` is told
    the share that is done. Raises KafkaError if Kafka does not answer.
    """
    ingest.ends.limits = ends
    ingest.assign(set(ends))
    ingest.refresh()
    total, messages, answered = sum(ingest.lags().values()), 0, time.monotonic()
    while left := sum(ingest.lags().values()):
        progress(1 - left / total)
        wanted = {p: offset for p, offset in ingest.wanted().items() if offset < ends[p]}
        fetch = await fetcher.fetch(wanted, some_paused=True)
        if fetch:
            for (topic, number), reason in fetch.unreadable.items():
                raise StreamReductError(f"cannot read {topic!r}, partition {number}: {reason}")
            messages += await asyncio.to_thread(ingest.take, fetch)
        if fetch or not wanted:
            answered = time.monotonic()
            for step in reduce, ingest.refresh:
                await asyncio.to_thread(step)
        elif time.monotonic() - answered > 3 * TIMEOUT_SECONDS:
            raise KafkaError("no answer")
    return messages
