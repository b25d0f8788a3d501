"""Messages that could not be used: their own key and bytes, with origin and reason in headers."""

from collections.abc import Iterator

import msgspec
from confluent_kafka import Message
from msgspec import Struct

from stream_reduct.config.servers import KafkaConfig
from stream_reduct.errors import InputError
from stream_reduct.kafka.reading import Reader
from stream_reduct.kafka.sending import Sender

HEADER_PREFIX = "stream-reduct."
_HEADERS = ("table", "topic", "partition", "offset", "reason", "detail", "size")

# Together under the megabyte that a broker takes by default, so that no dead letter is refused.
_MAX_VALUE, _MAX_KEY, _MAX_HEADER = 950_000, 10_000, 1000


class DeadLetter(Struct, frozen=True, tag_field="type", tag="dead-letter"):
    table: str
    topic: str
    partition: int
    offset: int
    reason: str
    """One of a few fixed words."""
    detail: str = ""
    key: bytes | None = None
    value: bytes | None = None
    size: int | None = None
    """The length of the original value, of which `value` may be only the start."""


def send_dead_letter(sender: Sender, letter: DeadLetter) -> None:
    """Queue the letter; the caller flushes."""
    letter = msgspec.structs.replace(letter, size=len(letter.value or b""))
    sender.send(
        sender.kafka.dead_letter_topic,
        letter.value and letter.value[:_MAX_VALUE],
        letter.key and letter.key[:_MAX_KEY],
        {
            HEADER_PREFIX + name: str(getattr(letter, name))[:_MAX_HEADER].encode(errors="replace")
            for name in _HEADERS
        },
    )


def read_dead_letters(kafka: KafkaConfig) -> Iterator[DeadLetter]:
    """The retained letters, oldest first, without the repeats that a worker's crash leaves."""
    seen = set()
    with Reader(kafka, kafka.dead_letter_topic) as reader:
        for letter in map(_decode, reader.backlog()):
            if (digest := hash(letter)) not in seen:
                seen.add(digest)
                yield letter


def _decode(message: Message) -> DeadLetter:
    headers = {
        name.removeprefix(HEADER_PREFIX): value.decode(errors="replace")
        for name, value in dict(message.headers() or ()).items()
        if name.startswith(HEADER_PREFIX) and isinstance(value, bytes)
    }
    fields = headers | {"key": message.key(), "value": message.value()}
    try:
        return msgspec.convert(fields, DeadLetter, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"offset {message.offset()} of {message.topic()!r} is not a dead letter: {error}"
        ) from error
