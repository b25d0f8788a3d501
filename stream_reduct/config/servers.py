"""The former home of the servers' settings, until every import has moved."""

from stream_reduct.config.connection import Tls
from stream_reduct.config.kafka import KafkaConfig, TopicName
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.sasl import Sasl

__all__ = ["KafkaConfig", "RedisConfig", "Sasl", "Tls", "TopicName"]
