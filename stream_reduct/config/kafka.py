"""The `[kafka]` section."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta

from stream_reduct.config.connection import ClientSettings, Tls, split_address
from stream_reduct.config.sasl import OAuth, Sasl
from stream_reduct.config.section import Positive, Section
from stream_reduct.errors import InputError

TOPIC_PATTERN = r"^[A-Za-z0-9._-]{1,249}\Z"
TopicName = Annotated[str, Meta(pattern=TOPIC_PATTERN)]

_GUARANTEED = "the delivery guarantees depend on it"
_RESERVED = {
    "librdkafka": {
        _GUARANTEED: "isolation.level transactional.id transaction.timeout.ms enable.idempotence "
        "acks request.required.acks partitioner delivery.report.only.error auto.offset.reset "
        "enable.auto.* auto.commit.* enable.partition.eof",
        "these clients join no group": "group.* session.timeout.ms heartbeat.interval.ms "
        "max.poll.interval.ms partition.assignment.strategy",
        "use `brokers`": "bootstrap.servers metadata.broker.list",
        "use `create_topics`": "allow.auto.create.topics",
        "a config cannot hold a Python object": "*_cb logger on_delivery on_commit",
    },
    "aiokafka": {
        _GUARANTEED: "isolation_level enable_auto_commit auto_commit_interval_ms",
        "a table's `start` says where to begin": "auto_offset_reset",
        "the group is the config's `name`": "group_id",
        "the worker takes whole fetches": "max_poll_records consumer_timeout_ms *_deserializer",
        "use `brokers`": "bootstrap_servers",
        "a config cannot hold a Python object": "loop ssl_context sasl_oauth_token_provider "
        "partition_assignment_strategy",
    },
}
"""The client settings that would break a guarantee or have no effect, by reason."""


class KafkaConfig(Section, frozen=True):
    """How to reach Kafka and a Schema Registry, and which topics the worker writes."""

    brokers: str = "localhost:9092"
    changes_topic: TopicName = "reduct-changes"
    notices_topic: TopicName | None = None
    dead_letter_topic: TopicName = "reduct-dead-letters"
    create_topics: bool = True
    partitions: Positive = 4
    schema_registry: str | None = None
    schema_registry_username: str | None = None
    schema_registry_oauth: OAuth | None = None
    schema_registry_tls: Tls | None = None
    sasl: Sasl | None = None
    tls: Tls | bool | None = None
    aiokafka: ClientSettings = {}  # noqa: RUF012
    librdkafka: ClientSettings = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        for broker in self.brokers.split(","):
            split_address(broker, "kafka.brokers")
        if len(set(self.output_topics)) < len(self.output_topics):
            raise InputError("changes_topic, notices_topic and dead_letter_topic must differ")
        self._check_registry()
        # librdkafka also takes a topic's properties with this prefix.
        _refuse_reserved("librdkafka", (name.removeprefix("topic.") for name in self.librdkafka))
        _refuse_reserved("aiokafka", self.aiokafka)

    def _check_registry(self) -> None:
        url, tls = self.schema_registry, self.schema_registry_tls
        logins = self.schema_registry_username, self.schema_registry_oauth
        if all(logins):
            raise InputError("set schema_registry_username or schema_registry_oauth, not both")
        if url is None and (tls or any(logins)):
            raise InputError("the registry's settings need its URL in schema_registry")
        if url and tls and not url.startswith("https://"):
            raise InputError(
                "schema_registry_tls needs a schema_registry that begins with https://"
            )

    @property
    def output_topics(self) -> list[str]:
        """The topics that the worker writes."""
        return list(filter(None, (self.changes_topic, self.notices_topic, self.dead_letter_topic)))

    @property
    def encryption(self) -> Tls | None:
        """The TLS settings in effect. A login turns TLS on, unless `tls = false`."""
        if isinstance(self.tls, Tls):
            return self.tls
        return Tls() if self.tls or (self.tls is None and self.sasl) else None

    def __repr__(self) -> str:
        return f"<Kafka at {self.brokers}>"


def _refuse_reserved(client: str, names: Iterable[str]) -> None:
    for name in names:
        for reason, patterns in _RESERVED[client].items():
            if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
                raise InputError(f"{client} does not take {name!r}: {reason}")
