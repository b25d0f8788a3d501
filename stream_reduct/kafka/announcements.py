"""Reading the changes topic and the notices topic."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Self

import msgspec
from confluent_kafka import Message

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.errors import InputError
from stream_reduct.kafka.reading import TopicReader
from stream_reduct.monitor.notices import Notice
from stream_reduct.table.announced import Announced, Announcement
from stream_reduct.table.events import SCHEMA, ReductChanged

NAME_HEADER = "stream-reduct-name"
"""Names the config whose worker sent a message, since several may share a topic."""

_GATHER_SECONDS = 0.05

_decoder: msgspec.json.Decoder[Announcement] = msgspec.json.Decoder(Announcement)


def topics_by_type(kafka: KafkaConfig) -> dict[type[Announcement], str]:
    """Where each type of announcement is published. Notices may have no topic."""
    if kafka.notices_topic is None:
        return {ReductChanged: kafka.changes_topic}
    return {ReductChanged: kafka.changes_topic, Notice: kafka.notices_topic}


def announcement_topics(kafka: KafkaConfig, *, notices: bool) -> list[str]:
    """The topics to read. Raises InputError if notices are wanted and have none."""
    if notices and not kafka.notices_topic:
        raise InputError("notices are published only if the config sets kafka.notices_topic")
    return list(topics_by_type(kafka).values()) if notices else [kafka.changes_topic]


def announcements_in(messages: Iterable[Message], name: str) -> Iterator[Announcement]:
    """The announcements that workers of this name sent. Raises InputError for an unreadable one."""
    header = (NAME_HEADER, name.encode())
    return (_decode(message) for message in messages if header in (message.headers() or ()))


class Subscription:
    """Each table's change events, and its notices if asked, in order and without repeats.

    Use it in a `with` block.
    """

    def __init__(self, kafka: KafkaConfig, name: str, *, notices: bool = False) -> None:
        self._name = name
        self._announced: defaultdict[str, Announced] = defaultdict(Announced)
        topics = announcement_topics(kafka, notices=notices)
        with ExitStack() as opened:
            self._readers = [opened.enter_context(TopicReader(kafka, topic)) for topic in topics]
            self._opened = opened.pop_all()

    def past(self) -> Iterator[Announcement]:
        """The announcements that Kafka already has and that are not yet read."""
        return self._merged(reader.backlog() for reader in self._readers)

    def present(self) -> list[Announcement]:
        """Each table's newest event, and then the notices that stand."""
        newest = {each.table: each for each in self.past() if isinstance(each, ReductChanged)}
        standing = (notice for table in self._announced.values() for notice in table.notices)
        return [*newest.values(), *standing]

    def coming(self) -> Iterator[Announcement]:
        """The unread announcements, without end. Raises UnreachableError if Kafka stays away."""
        if len(self._readers) == 1:
            yield from self._merged([self._readers[0].follow()])
        while True:
            # A transaction ends in each topic at a slightly different moment: gather, then merge.
            batches: list[list[Message]] = [[] for _ in self._readers]
            for reader, batch in 2 * [*zip(self._readers, batches, strict=True)]:
                batch += reader.gather(_GATHER_SECONDS)
            yield from self._merged(batches)

    def _merged(self, topics: Iterable[Iterable[Message]]) -> Iterator[Announcement]:
        streams = (announcements_in(messages, self._name) for messages in topics)
        for announcement in heapq.merge(*streams, key=lambda each: (each.time, each.seen)):
            table = self._announced[announcement.table]
            if not table.includes(announcement):
                self._announced[announcement.table] = table.after(announcement)
                yield announcement

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()


def _decode(message: Message) -> Announcement:
    where = f"offset {message.offset()} of {message.topic()!r}"
    try:
        announcement = _decoder.decode(message.value() or b"")
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"{where} is not a change event or a notice: {error}") from error
    if announcement.schema != SCHEMA:
        raise InputError(f"{where} has schema {announcement.schema}; this version reads {SCHEMA}")
    return announcement
