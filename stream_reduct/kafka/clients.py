"""Making confluent-kafka's clients, and explaining their failures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.errors import InputError, UnreachableError
from stream_reduct.kafka.settings import librdkafka_settings

TIMEOUT_SECONDS = 15.0
"""How long an operation may take, retries included, before Kafka counts as unreachable."""


class ClientFactory:
    """Makes clients, and keeps the last error that they reported in the background.

    That error is often the only sign of a failure's cause, since the calls just time out.
    """

    def __init__(self, kafka: KafkaConfig) -> None:
        self.kafka = kafka
        self.all_down = False
        self._cause: str | None = None

    def open[Client](self, kind: Callable[[dict[str, Any]], Client], **defaults: object) -> Client:
        """A new client. In `defaults`, underscores stand for the dots of librdkafka's names."""
        dotted = {name.replace("_", "."): value for name, value in defaults.items()}
        try:
            return kind(librdkafka_settings(self.kafka, dotted) | {"error_cb": self._on_error})
        except KafkaException as error:
            raise InputError(f"kafka: {error.args[0].str()}") from error

    def failure(self, problem: str) -> UnreachableError:
        """An error that names the brokers, the problem and its likely cause."""
        cause = f" ({self._cause})" if self._cause else ""
        return UnreachableError(f"Kafka at {self.kafka.brokers}: {problem}{cause}")

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        """Turn a KafkaException in the block into an UnreachableError that says "cannot `what`"."""
        try:
            yield
        except KafkaException as error:
            raise self.failure(f"cannot {what}: {error.args[0].str()}") from error

    def _on_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.all_down = True
        else:
            self._cause = error.str()
