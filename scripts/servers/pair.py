"""One Kafka and one Redis, by whichever means this machine has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scripts.servers.kafka import KafkaServer
from scripts.servers.redis import RedisServer


@dataclass(frozen=True)
class Servers:
    brokers: str
    redis_url: str

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point `stream-reduct` at these servers."""
        return {"STREAM_REDUCT_BROKERS": self.brokers, "STREAM_REDUCT_REDIS_URL": self.redis_url}


@contextmanager
def throwaway_servers() -> Iterator[Servers]:
    """Containers where a Docker engine answers, otherwise local processes."""
    from scripts.servers import containers  # Slow to import, and only needed here.

    if containers.engine_answers():
        with containers.kafka_container() as brokers, containers.redis_container() as url:
            yield Servers(brokers, url)
    else:
        with KafkaServer() as kafka, RedisServer() as redis:
            yield Servers(kafka.brokers, redis.url)
