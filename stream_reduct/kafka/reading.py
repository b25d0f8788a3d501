"""Reading a topic's committed messages, outside any consumer group."""

from collections.abc import Iterator
from itertools import islice
from typing import Self

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from stream_reduct.config.servers import KafkaConfig
from stream_reduct.errors import InputError
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.link import Link


class Reader:
    """Reads a topic from its start, or only the `newest` offsets of each partition.

    Commits nothing. Use it in a `with` block.
    """

    def __init__(self, kafka: KafkaConfig, topic: str, newest: int | None = None) -> None:
        self._cluster = Cluster(kafka)
        self._topic = topic
        offsets = self._cluster.offsets(topic)
        starts = {
            partition: first if newest is None else max(first, end - newest)
            for partition, (first, end) in offsets.items()
        }
        self._ends = {p: end for p, (_, end) in offsets.items() if starts[p] < end}
        self._link = Link(kafka)
        self._consumer = self._link.open(
            Consumer,
            group_id="stream-reduct-reader",  # Required, but never joined.
            enable_auto_commit=False,
            enable_partition_eof=True,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_wait_max_ms=100,
            fetch_queue_backoff_ms=10,
        )
        self._consumer.assign([TopicPartition(topic, *start) for start in starts.items()])

    def backlog(self) -> Iterator[Message]:
        """At least the messages that the topic held when the reader was made."""
        while self._ends:
            if (message := self._poll()) is not None:
                yield message

    def follow(self) -> Iterator[Message]:
        """Every message not yet read, without end. Raises UnreachableError if Kafka stays away."""
        while True:
            if (message := self._poll()) is not None:
                yield message

    def _poll(self) -> Message | None:
        with self._link.doing(f"read {self._topic!r}"):
            message = self._consumer.poll(0.2)
        if message is None:
            if self._link.all_down:
                self._link.all_down = False
                self._cluster.topic(self._topic)  # Waits for Kafka to return, or raises.
            return None
        partition, offset = message.partition() or 0, message.offset() or 0
        error = message.error()
        if error is not None and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            return None  # The client looks up its group, which we need no right to.
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            raise self._link.failure(f"cannot read {self._topic!r}: {error.str()}")
        # Transaction markers and compaction leave gaps, so the last offset may never be seen.
        if error is not None or offset + 1 >= self._ends.get(partition, 0):
            self._ends.pop(partition, None)
        return message if error is None else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()


def sample_messages(kafka: KafkaConfig, topic: str, count: int) -> list[Message]:
    """Up to `count` of the newest messages, drawn evenly from the partitions that have any."""
    sizes = sorted(end - first for first, end in Cluster(kafka).offsets(topic).values())
    with Reader(kafka, topic, newest=_share(sizes, count)) as reader:
        messages = [message for message in islice(reader.backlog(), count) if message.value()]
    if not messages:
        raise InputError(f"topic {topic!r} holds no messages to sample")
    return messages


def _share(sizes: list[int], count: int) -> int:
    """How many to take from each partition, given their sizes in rising order.

    >>> _share([0, 10, 500, 500], 100)
    45
    """
    for taken, size in enumerate(sizes):
        if size >= (share := -(-count // (len(sizes) - taken))):
            return share
        count -= size
    return sizes[-1]
