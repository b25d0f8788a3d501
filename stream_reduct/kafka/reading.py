"""Reading a topic's committed messages, outside any consumer group."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Self

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.errors import InputError
from stream_reduct.kafka.clients import TIMEOUT_SECONDS, ClientFactory
from stream_reduct.kafka.cluster import Cluster, Ranges

_STALL_SECONDS = 2 * TIMEOUT_SECONDS  # Long enough for Kafka to abort an abandoned transaction.


class TopicReader:
    """Reads a topic without committing offsets. Use it in a `with` block.

    `ranges` says where each partition's backlog starts and ends. By default the backlog is all
    that is committed now. If an end lies past an open transaction, reading waits for its outcome.
    """

    def __init__(self, kafka: KafkaConfig, topic: str, ranges: Ranges | None = None) -> None:
        ranges = Cluster(kafka).offsets(topic) if ranges is None else ranges
        self._topic = topic
        self._unreached_ends = {p: end for p, (start, end) in ranges.items() if start < end}
        self._clients = ClientFactory(kafka)
        self._consumer = self._clients.open(
            Consumer,
            group_id="stream-reduct-reader",  # Required, but never joined.
            enable_auto_commit=False,
            enable_partition_eof=True,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            queued_max_messages_kbytes=2048,  # It bounds a fetch, which must fit a short timeout.
            fetch_wait_max_ms=100,
            fetch_queue_backoff_ms=10,
        )
        self._await_metadata()  # Without it, an assignment takes effect up to a second later.
        self._consumer.assign([TopicPartition(topic, p, start) for p, (start, _) in ranges.items()])

    def backlog(self) -> Iterator[Message]:
        """The backlog, and perhaps some later messages. Raises UnreachableError if it stalls."""
        deadline = time.monotonic() + _STALL_SECONDS
        while self._unreached_ends:
            if (message := self._poll()) is not None:
                yield message
                deadline = time.monotonic() + _STALL_SECONDS
            elif time.monotonic() > deadline:
                raise self._clients.failure(f"cannot read {self._topic!r} to its end")

    def follow(self) -> Iterator[Message]:
        """Every message not yet read, without end. Raises UnreachableError if Kafka stays away."""
        while True:
            if (message := self._poll()) is not None:
                yield message

    def gather(self, seconds: float) -> Iterator[Message]:
        """The messages that arrive within this time. Raises as `follow` does."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if (message := self._poll(left)) is not None:
                yield message

    def _poll(self, seconds: float = 0.2) -> Message | None:
        with self._clients.doing(f"read {self._topic!r}"):
            message = self._consumer.poll(seconds)
        if message is None:
            if self._clients.all_down:
                self._clients.all_down = False
                self._await_metadata()
            return None
        partition, offset = message.partition() or 0, message.offset() or 0
        error = message.error()
        if error is not None and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            return None  # The client looks up its group, which we need no right to.
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            raise self._clients.failure(f"cannot read {self._topic!r}: {error.str()}")
        # Transaction markers and compaction leave gaps, so the last offset may never be a message.
        position = offset + 1 if error is None else offset
        if position >= self._unreached_ends.get(partition, 0):
            self._unreached_ends.pop(partition, None)
        return message if error is None else None

    def _await_metadata(self) -> None:
        with self._clients.doing(f"read {self._topic!r}"):
            self._consumer.list_topics(self._topic, TIMEOUT_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()


def read_ranges(kafka: KafkaConfig, topic: str, ranges: Ranges) -> Iterator[Message]:
    """Exactly the committed messages in these ranges. If all are empty, no client is made."""
    if unread := {p: (start, end) for p, (start, end) in ranges.items() if start < end}:
        with TopicReader(kafka, topic, unread) as reader:
            for message in reader.backlog():
                if (message.offset() or 0) < unread[message.partition() or 0][1]:
                    yield message


def sample_messages(kafka: KafkaConfig, topic: str, count: int) -> list[Message]:
    """Up to `count` of the newest messages, tombstones too, drawn evenly from the partitions."""
    retained = Cluster(kafka).offsets(topic)
    share = _share(sorted(end - first for first, end in retained.values()), count)
    newest = {p: (max(first, end - share), end) for p, (first, end) in retained.items()}
    with TopicReader(kafka, topic, newest) as reader:
        messages = list(islice(reader.backlog(), count))
    if not any(message.value() for message in messages):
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
