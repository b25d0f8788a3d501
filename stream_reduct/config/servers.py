"""How to reach Kafka and Redis."""

from stream_reduct.config.table import Section


class KafkaConfig(Section, frozen=True):
    brokers: str = "localhost:9092"
    changes_topic: str = "reduct-changes"
    dead_letter_topic: str = "reduct-dead-letters"
    create_topics: bool = True
    schema_registry: str | None = None


class RedisConfig(Section, frozen=True):
    url: str = "redis://localhost:6379/0"
