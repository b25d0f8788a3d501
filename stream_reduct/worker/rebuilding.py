"""Building a table again beside its live state, which it replaces once it has caught up."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from stream_reduct.errors import StreamReductError, UnreachableError
from stream_reduct.kafka.link import PATIENCE
from stream_reduct.store.state import State, SupersededError, decode_offsets
from stream_reduct.worker import fetching
from stream_reduct.worker.fetches import Fetch
from stream_reduct.worker.ingest import Ingest
from stream_reduct.worker.reduction import Reduction
from stream_reduct.worker.site import Site
from stream_reduct.worker.tenure import Tenure

_LOOP = "rebuild"


def rebuild(site: Site, table: str, progress: Callable[[float], None]) -> None:
    """`progress` is told the share that is done. Until the end, a failure changes nothing."""
    draft, live = site.state(table, rebuilding=True), site.state(table)
    draft.discard()
    site.begin(draft, rebuilding=True)
    reduction = Reduction(site, draft, _LOOP)
    try:
        asyncio.run(_catch_up(site, draft, reduction, progress))
    except SupersededError as error:
        raise StreamReductError(
            "another rebuild has begun, or Redis has lost writes; nothing was replaced"
        ) from error
    except BaseException:
        draft.discard()
        raise
    draft.promote(reduction.meta.generation, live.keys)
    del reduction  # The tenure loads the table anew.
    with suppress(SupersededError):  # A running worker has taken the table, and announces it.
        tenure = Tenure(site, live, _LOOP)
        while tenure.catching_up:
            tenure.turn()


async def _catch_up(
    site: Site, draft: State, reduction: Reduction, progress: Callable[[float], None]
) -> None:
    ends = decode_offsets(reduction.meta.catch_up)
    ingest = Ingest(site, draft)
    ingest.refresh()
    total = sum(end - ingest.offsets[partition] for partition, end in ends.items())
    answered = time.monotonic()
    try:
        async with fetching.new_consumer(site.config, group=None) as consumer:
            consumer.assign([TopicPartition(*partition) for partition in ends])
            while left := sum(max(end - ingest.offsets[p], 0) for p, end in ends.items()):
                progress(1 - left / total)
                if fetch := await fetching.fetch(consumer, ingest.offsets):
                    await asyncio.to_thread(_take, ingest, fetch, reduction)
                    answered = time.monotonic()
                elif time.monotonic() - answered > PATIENCE:
                    raise KafkaError("no answer")
    except KafkaError as error:
        raise UnreachableError(f"Kafka at {site.config.kafka.brokers}: {error}") from error
    reduction.commit()


def _take(ingest: Ingest, fetch: Fetch, reduction: Reduction) -> None:
    ingest.take(fetch)
    ingest.refresh()
    before = None
    while before != reduction.position:
        before = reduction.position
        reduction.advance(wait=None)
    reduction.trim(idle=False)
