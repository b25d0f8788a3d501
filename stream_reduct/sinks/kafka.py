"""The changes topic and the notices topic, which only a table's owner can write.

Redis's fence is not enough here: a frozen owner could wake and send an event that a rolled-back
Redis has since decided otherwise. Kafka's transactions fence it too.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from stream_reduct.config.file import Config
from stream_reduct.errors import StreamReductError
from stream_reduct.kafka.announcements import NAME_HEADER, announcements_in, topics_by_type
from stream_reduct.kafka.clients import TIMEOUT_SECONDS, ClientFactory
from stream_reduct.kafka.cluster import Cluster, Topic
from stream_reduct.kafka.reading import read_ranges
from stream_reduct.sinks.base import Sink
from stream_reduct.sinks.producers import ProducerPool
from stream_reduct.table.announced import Announcement

Marks = dict[str, dict[int, int]]
"""By topic id and partition, the offset before which all of a table's announcements are known."""


class FencedError(StreamReductError):
    """Another worker has taken over the table's publishing."""


class KafkaSink(Sink):
    """Sends one table's announcements in transactions: all of a call's, or none.

    Call `take_over` first. After any failure the sink is of no further use.
    """

    def __init__(
        self, config: Config, table: str, cluster: Cluster, producers: ProducerPool
    ) -> None:
        super().__init__(share_values=config.tables[table].share_values)
        self._config, self._table = config, table
        self._cluster, self._producers = cluster, producers
        self._clients = ClientFactory(config.kafka)
        cluster.ensure_topics(())
        names = topics_by_type(config.kafka)
        self._topics = {kind: cluster.topic(name) for kind, name in names.items()}
        self.marks: Marks = {}

    def take_over(self, marks: Marks) -> list[Announcement]:
        """Fence the table's earlier sinks, and give what Kafka has of it beyond the marks."""
        self.marks = {topic.id: dict(marks.get(topic.id, {})) for topic in self._topics.values()}
        self._producers.keep(self._table, self._open())
        return self._read_beyond_marks()

    def _write(self, announcements: Sequence[Announcement]) -> None:
        routed = [(self._topics[type(a)], a) for a in announcements if type(a) in self._topics]
        if not routed:
            return
        producer = self._producers.take(self._table) or self._reopen()
        with self._transacting("publish"):
            producer.begin_transaction()
            for count, (topic, announcement) in enumerate(routed, 1):
                producer.produce(
                    topic.name,
                    msgspec.json.encode(announcement),
                    announcement.table.encode(),
                    headers={NAME_HEADER: self._config.name},
                    on_delivery=partial(_note_delivery, self.marks[topic.id]),
                )
                if count % 10_000 == 0:  # The producer's queue is bounded.
                    producer.flush(TIMEOUT_SECONDS)
            producer.commit_transaction(TIMEOUT_SECONDS)
        self._producers.keep(self._table, producer)

    def _open(self) -> Producer:
        """A new producer. It fences the table's earlier ones, and ends their open transaction."""
        table = quote(self._table, safe="").replace(".", "%2E")
        producer = self._clients.open(
            Producer,
            transactional_id=f"{self._config.name}.{table}",
            transaction_timeout_ms=round(TIMEOUT_SECONDS * 1000),
            partitioner="murmur2_random",
            linger_ms=0,
            retry_backoff_ms=10,
            message_max_bytes=16 << 20,  # Only the topic's own limit should apply.
        )
        with self._transacting("begin publishing"):
            # Connected first, it finds its coordinator at once, and the first event is quick.
            for topic in self._topics.values():
                producer.list_topics(topic.name, TIMEOUT_SECONDS)
            producer.init_transactions(TIMEOUT_SECONDS)
        return producer

    def _reopen(self) -> Producer:
        """A producer in place of one that the pool has closed.

        Kafka could not fence this sink meanwhile, so look for another owner's announcements.
        """
        producer = self._open()
        if self._read_beyond_marks():
            raise FencedError
        return producer

    def _read_beyond_marks(self) -> list[Announcement]:
        return [each for topic in self._topics.values() for each in self._read(topic)]

    def _read(self, topic: Topic) -> list[Announcement]:
        marks = self.marks[topic.id]
        # Another table's open transaction hides what follows it, so look for the very end.
        offsets = self._cluster.offsets(topic.name, uncommitted=True)
        ranges = {p: (max(first, marks.get(p, 0)), end) for p, (first, end) in offsets.items()}
        marks.update((partition, end) for partition, (_, end) in ranges.items())
        ours = filter(self._is_of_table, read_ranges(self._config.kafka, topic.name, ranges))
        return list(announcements_in(ours, self._config.name))

    def _is_of_table(self, message: Message) -> bool:
        key, table = message.key() or b"", self._table.encode()
        segmented = self._config.tables[self._table].segment is not None
        return key == table or (segmented and key.startswith(table + b"/"))

    @contextmanager
    def _transacting(self, what: str) -> Iterator[None]:
        with self._clients.doing(what):
            try:
                yield
            except KafkaException as error:
                if error.args[0].code() == KafkaError._FENCED:
                    raise FencedError from error
                raise


def _note_delivery(marks: dict[int, int], error: KafkaError | None, message: Message) -> None:
    """Move a mark. As a method, it would let an undelivered message keep its producer alive."""
    if error is None:
        marks[message.partition() or 0] = (message.offset() or 0) + 1
