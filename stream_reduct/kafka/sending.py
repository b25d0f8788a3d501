"""Sending messages, in order, and learning whether they arrived."""

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from stream_reduct.config.servers import KafkaConfig
from stream_reduct.kafka.link import Link


class Sender:
    """`send` only queues a message: it is safe once `flush` has returned."""

    def __init__(self, kafka: KafkaConfig) -> None:
        self.kafka = kafka
        self._link = Link(kafka)
        self._failure: str | None = None
        self._producer = self._open()

    def _open(self) -> Producer:
        return self._link.open(
            Producer,
            enable_idempotence=True,
            partitioner="murmur2_random",  # A key goes where Java's producers would send it.
            compression_type="lz4",
            message_timeout_ms=30_000,
        )

    def send(
        self,
        topic: str,
        value: bytes | None,
        key: bytes | None = None,
        headers: dict[str, str | bytes | None] | None = None,
        partition: int = -1,
    ) -> None:
        """Blocks while the queue is full. Raises UnreachableError once a message has failed."""
        self._producer.poll(0)  # Left to pile up, the reports would be heard in one long stall.
        while True:
            self._raise_failure()
            try:
                return self._producer.produce(
                    topic, value, key, partition, self._note, headers=headers
                )
            except BufferError:
                self._producer.poll(0.01)
            except KafkaException as error:
                self._note(error.args[0], None)

    def flush(self) -> None:
        """Wait for every acknowledgement. Raises UnreachableError if a message did not arrive."""
        try:
            while self._producer.flush(0.5):  # In steps, so that Ctrl-C is heard.
                pass
        except KafkaException as error:
            self._note(error.args[0], None)
        self._raise_failure()

    def _raise_failure(self) -> None:
        if cause := self._failure:
            # Drop what is queued behind the failure, so that the caller can send it all again.
            self._producer.purge()
            self._producer = self._open()
            self._failure = None
            raise self._link.failure(f"messages were not delivered: {cause}")

    def _note(self, error: KafkaError | None, _: Message | None) -> None:
        if error is not None and self._failure is None:
            self._failure = error.str()
