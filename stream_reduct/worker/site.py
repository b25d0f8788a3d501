"""What the loops of one worker share."""

from dataclasses import dataclass, field

import msgspec

from stream_reduct.config.file import Config
from stream_reduct.config.servers import TopicName
from stream_reduct.errors import InputError
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.store.connect import Client, connect, reaching
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.state import State, encode_offsets
from stream_reduct.web.health import Health
from stream_reduct.web.metrics import Metrics
from stream_reduct.worker.pulse import Pulse
from stream_reduct.worker.survey import Survey, input_topics


@dataclass
class Site:
    config: Config
    redis: Client
    cluster: Cluster
    survey: Survey
    """At most a second or so old, while Kafka answers."""
    health: Health = field(default_factory=Health)
    metrics: Metrics = field(default_factory=Metrics)

    @classmethod
    def open(cls, config: Config) -> "Site":
        """Reach both servers and see to the topics. Raises UnreachableError or InputError."""
        _refuse_clashes(config)
        redis = connect(config.redis)
        with reaching(config.redis):
            _refuse_eviction(redis)
        site = cls(config, redis, Cluster(config.kafka), Survey({}, {}, {}))
        site.cluster.ensure_topics(site.topics())
        site.look()
        return site

    def topics(self, *tables: str) -> list[str]:
        """The input topics of these tables, or of all."""
        configs = self.config.tables
        lists = (input_topics(name, configs[name]) for name in tables or configs)
        return list(dict.fromkeys(topic for topics in lists for topic in topics))

    def state(self, table: str, *, rebuilding: bool = False) -> State:
        keys = TableKeys(self.config.name, table, rebuilding=rebuilding)
        return State(self.redis, keys, table, self.config.tables[table])

    def begin(self, state: State, *, rebuilding: bool = False) -> None:
        """Create a table's state, at the oldest offsets that Kafka has."""
        ids = {topic: self.cluster.topic(topic).id for topic in self.topics(state.name)}
        now = Survey.take(self.cluster, ids)
        fields = {"origin": "rebuild", "catch_up": encode_offsets(now.ends)} if rebuilding else {}
        state.create(ids, now.firsts, **fields)

    def look(self) -> None:
        self.survey = Survey.take(self.cluster, self.topics())

    def pulse(self, loop: str) -> Pulse:
        return Pulse(self.health, loop, self.config.redis)


def _refuse_clashes(config: Config) -> None:
    outputs = {config.kafka.changes_topic, config.kafka.dead_letter_topic}
    for name, table in config.tables.items():
        for topic in input_topics(name, table):
            if topic in outputs:
                raise InputError(f"table {name!r} would read the worker's own topic {topic!r}")
            try:
                msgspec.convert(topic, TopicName)
            except msgspec.ValidationError:
                raise InputError(f"{topic!r} cannot name a Kafka topic; set `topic`") from None
        for other in config.tables if table.segment else ():
            if other.startswith(f"{name}/"):
                raise InputError(f"table {other!r} has the name of a segment of {name!r}")


def _refuse_eviction(redis: Client) -> None:
    memory = redis.info("memory")
    policy = memory.get("maxmemory_policy", "")
    if memory.get("maxmemory") and policy.startswith("allkeys"):
        raise InputError(
            f"Redis would evict parts of the state (maxmemory-policy {policy}); set noeviction"
        )
