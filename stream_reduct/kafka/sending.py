"""Sending messages, in order, and learning whether they arrived."""

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.kafka.clients import TIMEOUT_SECONDS, ClientFactory


class Sender:
    """A producer. `send` only queues a message, which is safe once `flush` has returned.

    Unless it is `idempotent`, a retry may repeat a message. In exchange it need not wait for a
    producer id, which takes a broker half a minute while its controller hangs.
    """

    def __init__(self, kafka: KafkaConfig, *, idempotent: bool = True) -> None:
        self.kafka, self._idempotent = kafka, idempotent
        self._clients = ClientFactory(kafka)
        self._failure: str | None = None
        self._producer = self._open()

    def _open(self) -> Producer:
        return self._clients.open(
            Producer,
            enable_idempotence=self._idempotent,
            max_in_flight=5 if self._idempotent else 1,  # Either way, retries keep the order.
            acks="all",
            partitioner="murmur2_random",  # A key goes where Java's producers would send it.
            compression_type="lz4",
            message_timeout_ms=30_000,
        )

    def connect(self, topic: str) -> None:
        """Looks the topic up now, so that the first message to it is not delayed."""
        with self._clients.doing(f"look up topic {topic!r}"):
            self._producer.list_topics(topic, TIMEOUT_SECONDS)

    def send(
        self,
        topic: str,
        value: bytes | None,
        key: bytes | None = None,
        headers: dict[str, str | bytes | None] | None = None,
        partition: int = -1,
    ) -> None:
        """Queue a message, waiting for room. Raises UnreachableError once a message has failed."""
        self._producer.poll(0)  # Delivery reports that pile up would cause one long stall.
        while True:
            self._raise_failure()
            try:
                return self._producer.produce(
                    topic, value, key, partition, self._on_delivery, headers=headers
                )
            except BufferError:
                self._producer.poll(0.01)
            except KafkaException as error:
                self._on_delivery(error.args[0], None)

    def flush(self) -> None:
        """Wait for every acknowledgement. Raises UnreachableError if a message did not arrive."""
        try:
            while self._producer.flush(0.5):  # In steps, so that Ctrl-C takes effect.
                pass
        except KafkaException as error:
            self._on_delivery(error.args[0], None)
        self._raise_failure()

    def _raise_failure(self) -> None:
        if cause := self._failure:
            # Drop what is queued behind the failure, so that the caller can send it all again.
            self._producer.purge()
            self._producer = self._open()
            self._failure = None
            raise self._clients.failure(f"messages were not delivered: {cause}")

    def _on_delivery(self, error: KafkaError | None, _: Message | None) -> None:
        if error is not None and self._failure is None:
            self._failure = error.str()
