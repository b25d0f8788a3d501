"""How far a table's partitions go. Its merge waits for those that are not read to their ends."""

import time
from collections.abc import Iterable
from contextlib import suppress

from stream_reduct.errors import StreamReductError
from stream_reduct.store.state import Offsets
from stream_reduct.worker.consumer.fetches import Run
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.topic_metadata import TopicMetadata

_SURGE_MESSAGES, _SURGE_FACTOR = 1000, 10
_FRESH_SECONDS = 3.0


class PartitionEnds:
    """The ends of all a table's partitions, also of those that other workers read.

    Attributes:
        limits: If set, the offsets at which the partitions count as ending.
    """

    def __init__(self, context: WorkerContext, topics: list[str]) -> None:
        self._context, self._topics = context, topics
        self.limits: Offsets | None = None
        self._metadata: TopicMetadata | None = None
        self._ends: Offsets = {}
        self._last_growth = 0

    def known(self) -> Offsets:
        """At most a second or so old, while Kafka answers."""
        if self._metadata is not (metadata := self._context.metadata):
            self._metadata = metadata
            self._ends = {p: end for p, end in metadata.ends.items() if p[0] in self._topics}
        return self._ends if self.limits is None else self.limits

    def clipped(self, run: Run) -> int:
        """The end of the part of a run that lies within the limits."""
        return run.end if self.limits is None else min(run.end, self.limits.get(run.partition, 0))

    def update(self, runs: Iterable[Run]) -> None:
        """Learn from a fetch. If it shows a sudden backlog, other partitions may have one too."""
        if self.limits is not None or not runs:
            return
        known = self.known()
        heard = {run.partition: run.partition_end for run in runs}
        growth = sum(max(end - known.get(partition, 0), 0) for partition, end in heard.items())
        kafka_answers = time.monotonic() - self._context.metadata.time < _FRESH_SECONDS
        if growth > _SURGE_MESSAGES + _SURGE_FACTOR * self._last_growth and kafka_answers:
            with suppress(StreamReductError):
                heard |= TopicMetadata.take(self._context.cluster, self._topics).ends
        self._last_growth = growth
        self._ends = known | {p: end for p, end in heard.items() if end > known.get(p, 0)}
