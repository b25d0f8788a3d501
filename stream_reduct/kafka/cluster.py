"""Topics: creating them, and asking for their ids, partitions and offsets."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from confluent_kafka import (
    OFFSET_INVALID,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.errors import InputError
from stream_reduct.kafka.clients import TIMEOUT_SECONDS, ClientFactory

KEEP_FOREVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
"""Topic settings for events and notices, which are few. One that still holds may be years old."""

_PROPAGATION_SECONDS = 3
"""How long a broker may take to learn of a new topic."""

_FIRST_TRY_SECONDS = 1.5
_REFUSALS = re.compile("AUTHORIZATION|INVALID|POLICY|UNSUPPORTED|TOPIC_EXCEPTION")
"""Matches the names of the errors that a retry cannot mend."""

Ranges = dict[int, tuple[int, int]]
"""By partition, a first offset and the offset after the last."""


class Topic(NamedTuple):
    """A topic as Kafka describes it."""

    name: str
    id: str
    """A topic that is deleted and made again gets another."""
    partitions: int


class Cluster:
    """Kafka's admin interface. Threads may share it.

    Every call blocks, outlasts the failover of a broker, and raises UnreachableError if Kafka
    refuses or does not answer in time.
    """

    def __init__(self, kafka: KafkaConfig) -> None:
        self._kafka = kafka
        self._clients = ClientFactory(kafka)
        self._admin = self._clients.open(AdminClient)
        self._known_topics: set[str] = set()
        self._connect()

    def _connect(self) -> None:
        """Fails as soon as every broker has refused, rather than at the end of the timeout."""
        began, elapsed = time.monotonic(), 0.0
        while elapsed < TIMEOUT_SECONDS and not self._clients.all_down:
            with suppress(KafkaException):
                self._admin.list_topics(self._kafka.changes_topic, 0.2 + elapsed / 4)
                return
            self._admin.poll(0)
            elapsed = time.monotonic() - began
        raise self._clients.failure("cannot connect")

    def find(self, name: str) -> Topic | None:
        """The topic, or None if there is none."""
        # One broker may deny a new topic that another has already confirmed.
        deadline = time.monotonic() + _PROPAGATION_SECONDS
        while (topic := self._describe(name)) is None:
            if name not in self._known_topics or time.monotonic() > deadline:
                self._known_topics.discard(name)
                return None
            time.sleep(0.02)
        self._known_topics.add(name)
        return topic

    def topic(self, name: str) -> Topic:
        """The topic. Raises InputError if there is none."""
        if topic := self.find(name):
            return topic
        raise InputError(f"Kafka at {self._kafka.brokers} has no topic {name!r}")

    def offsets(self, name: str, *, uncommitted: bool = False) -> Ranges:
        """Each partition's first offset and its end.

        The end lies before the first open transaction, unless `uncommitted` is true.
        """
        specs = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
        return self._list_offsets(name, specs, uncommitted)

    def offsets_at(self, name: str, milliseconds: int) -> dict[int, int]:
        """Each partition's first offset at or after this time, or else its committed end."""
        # The end comes first, so that a message that arrives meanwhile is not skipped.
        specs = OffsetSpec.latest(), OffsetSpec.for_timestamp(max(milliseconds, 0))  # type: ignore[no-untyped-call]
        found = self._list_offsets(name, specs, uncommitted=False)
        return {p: end if offset < 0 else offset for p, (end, offset) in found.items()}

    def ensure_topics(self, inputs: Iterable[str]) -> None:
        """`ensure` these input topics and the output topics."""
        for name in inputs:
            self.ensure(name, self._kafka.partitions)
        for name in filter(None, (self._kafka.changes_topic, self._kafka.notices_topic)):
            self.ensure(name, 1, KEEP_FOREVER)
        self.ensure(self._kafka.dead_letter_topic, 1)

    def ensure(self, name: str, partitions: int, settings: Mapping[str, str] = {}) -> Topic:
        """The topic, created with default replication if it is missing and the config allows."""
        if topic := self.find(name):
            return topic
        if self._kafka.create_topics:
            self._create(NewTopic(name, partitions, config=dict(settings)))
            self._known_topics.add(name)
        return self.topic(name)

    def _describe(self, name: str) -> Topic | None:
        def request(seconds: float) -> Topic | None:
            answers = self._admin.describe_topics(TopicCollection([name]), request_timeout=seconds)
            with _ignoring(KafkaError.UNKNOWN_TOPIC_OR_PART):
                found = answers[name].result()
                return Topic(name, str(found.topic_id), len(found.partitions))
            return None

        return self._ask("describe topic", name, request)

    def _list_offsets(
        self, name: str, specs: tuple[OffsetSpec, OffsetSpec], uncommitted: bool
    ) -> dict[int, tuple[int, int]]:
        level = IsolationLevel.READ_UNCOMMITTED if uncommitted else IsolationLevel.READ_COMMITTED

        def request(seconds: float) -> dict[int, tuple[int, int]]:
            partitions = [TopicPartition(name, p) for p in range(self.topic(name).partitions)]
            first, second = (
                _offsets_in(
                    self._admin.list_offsets(
                        dict.fromkeys(partitions, spec),
                        isolation_level=level,
                        request_timeout=seconds,
                    )
                )
                for spec in specs
            )
            return {p: (first[p], second[p]) for p in sorted(first)}

        return self._ask("list the offsets of", name, request)

    def _create(self, topic: NewTopic) -> None:
        def request(seconds: float) -> None:
            with _ignoring(KafkaError.TOPIC_ALREADY_EXISTS):
                self._admin.create_topics([topic], request_timeout=seconds)[topic.topic].result()

        self._ask("create topic", topic.topic, request)

    def _ask[Answer](self, action: str, topic: str, request: Callable[[float], Answer]) -> Answer:
        """Repeats a request, which is given its timeout, until it succeeds or is refused."""
        began = time.monotonic()
        with self._clients.doing(f"{action} {topic!r}"):
            while True:
                # Short at first, to get away from a lost broker; then longer, for a slow one.
                elapsed = time.monotonic() - began
                try:
                    return request(max(min(elapsed, TIMEOUT_SECONDS - elapsed), _FIRST_TRY_SECONDS))
                except KafkaException as error:
                    self._admin.poll(0.1)  # A pause, in which to learn of the failure's cause.
                    refused = _REFUSALS.search(error.args[0].name())
                    if refused or time.monotonic() - began > TIMEOUT_SECONDS:
                        raise
                # librdkafka would go on with the controller and the leaders that it has cached.
                with suppress(KafkaException):
                    self._admin.list_topics(topic, _FIRST_TRY_SECONDS)


def _offsets_in(answers: Mapping[TopicPartition, Future[Any]]) -> dict[int, int]:
    offsets = {each.partition: answer.result().offset for each, answer in answers.items()}
    if OFFSET_INVALID in offsets.values():  # librdkafka reports no error if any leader answered.
        raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
    return offsets


@contextmanager
def _ignoring(code: int) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        if error.args[0].code() != code:
            raise
