"""What the loops of one worker share."""

import time
from dataclasses import dataclass, field

import msgspec

from stream_reduct.config.durations import start_milliseconds
from stream_reduct.config.file import Config
from stream_reduct.config.kafka import TopicName
from stream_reduct.config.table import TableConfig
from stream_reduct.errors import InputError
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.dead_letters import DeadLetterProducer
from stream_reduct.kafka.schema_registry import registry_settings
from stream_reduct.sinks.producers import ProducerPool
from stream_reduct.store.connect import Client, check_eviction, connect, reaching
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.log import Appends
from stream_reduct.store.migration import migrate
from stream_reduct.store.state import FORMAT, Meta, Offsets, StoredTable, encode_offsets
from stream_reduct.web.health import Health
from stream_reduct.web.metrics import Metrics
from stream_reduct.worker.health import LoopHealth
from stream_reduct.worker.topic_metadata import TopicMetadata, input_topics


@dataclass
class WorkerContext:
    """A worker's config, its clients, and what it reports to."""

    config: Config
    redis: Client
    cluster: Cluster
    dead_letters: DeadLetterProducer
    appends: Appends
    metadata: TopicMetadata
    """At most a second or so old, while Kafka answers."""
    producers: ProducerPool = field(default_factory=ProducerPool)
    health: Health = field(default_factory=Health)
    metrics: Metrics = field(default_factory=Metrics)

    @classmethod
    def open(cls, config: Config) -> WorkerContext:
        """Reach both servers and see to the topics. Raises UnreachableError or InputError."""
        _refuse_clashes(config)
        redis = connect(config.redis)
        with reaching(config.redis):
            check_eviction(redis)
        cluster = Cluster(config.kafka)
        topics = _input_topics(config.tables)
        # Where topics may not be created, a missing one stops only its own tables.
        cluster.ensure_topics(topics if config.kafka.create_topics else ())
        dead_letters, appends = DeadLetterProducer(config.kafka), Appends(redis, config.name)
        return cls(
            config, redis, cluster, dead_letters, appends, TopicMetadata.take(cluster, topics)
        )

    def topics(self, *tables: str) -> list[str]:
        """The input topics of these tables, or of all."""
        return _input_topics(
            {name: self.config.tables[name] for name in tables or self.config.tables}
        )

    def state(self, table: str, *, rebuilding: bool = False) -> StoredTable:
        """A table's live state in Redis, or the one that a rebuild makes beside it."""
        keys = TableKeys(self.config.name, table, rebuilding=rebuilding)
        return StoredTable(self.redis, keys, table, self.config.tables[table])

    def open_table(self, state: StoredTable) -> tuple[Meta, Offsets]:
        """Read a state for writing: one that is missing is created, and an old one migrated."""
        if (stored := state.read()) is None:
            self.begin(state)
        elif stored[0].format < FORMAT:
            migrate(state)
        else:
            return stored
        return state.require()

    def begin(self, state: StoredTable, *, rebuilding: bool = False) -> None:
        """Create a table's state at the offsets that its `start` names, unless it has one."""
        ids = {topic: self.cluster.topic(topic).id for topic in self.topics(state.name)}
        now, fields = TopicMetadata.take(self.cluster, ids), {}
        if rebuilding:
            fields = {"origin": "rebuild", "catch_up": encode_offsets(now.ends)}
            fields["earlier_configs"] = self.state(state.name).config_history()
        state.create(ids, self._starts(state.config.start, now), **fields)

    def decoders(self, table: str, config: TableConfig) -> dict[str, MessageDecoder]:
        """For each of a table's topics, that of its rows first."""
        topics = self.topics(table)
        return {
            topic: MessageDecoder(
                config,
                max_bytes=self.config.worker.max_message_bytes,
                schema_registry=registry_settings(self.config.kafka),
                labels_only=topic != topics[0],
            )
            for topic in topics
        }

    def refresh_metadata(self) -> None:
        self.metadata = TopicMetadata.take(self.cluster, self.topics())

    def loop_health(self, loop: str) -> LoopHealth:
        return LoopHealth(self.health, loop, self.config.redis)

    def _starts(self, start: str, now: TopicMetadata) -> Offsets:
        if start in ("earliest", "latest"):
            return now.firsts if start == "earliest" else now.ends
        moment = start_milliseconds(start, time.time())
        return {
            (topic, number): offset
            for topic in now.topics
            for number, offset in self.cluster.offsets_at(topic, moment).items()
        }


def _input_topics(tables: dict[str, TableConfig]) -> list[str]:
    lists = (input_topics(name, table) for name, table in tables.items())
    return list(dict.fromkeys(topic for topics in lists for topic in topics))


def _refuse_clashes(config: Config) -> None:
    for name, table in config.tables.items():
        for topic in input_topics(name, table):
            if topic in config.kafka.output_topics:
                raise InputError(f"table {name!r} would read the worker's own topic {topic!r}")
            try:
                msgspec.convert(topic, TopicName)
            except msgspec.ValidationError:
                raise InputError(f"{topic!r} cannot name a Kafka topic; set `topic`") from None
        for other in config.tables if table.segment else ():
            if other.startswith(f"{name}/"):
                raise InputError(f"table {other!r} has the name of a segment of {name!r}")
