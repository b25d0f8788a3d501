"""Messages that could not be used: their own key and bytes, with origin and reason in headers."""

import threading
from collections.abc import Iterable, Iterator

import msgspec
from confluent_kafka import Message
from msgspec import Struct
from msgspec.structs import replace

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.errors import InputError
from stream_reduct.kafka.reading import TopicReader
from stream_reduct.kafka.sending import Sender

HEADER_PREFIX = "stream-reduct."

# Together under the megabyte that a broker takes by default, so that no dead letter is refused.
_MAX_VALUE, _MAX_KEY, _MAX_PARTS, _MAX_TEXT = 950_000, 10_000, 20_000, 1000


class DeadLetter(Struct, frozen=True, tag_field="type", tag="dead-letter"):
    """A message that a table rejected. All but `key` and `value` travel as headers."""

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
    timestamp: int = -1
    """The original's, in epoch milliseconds."""
    parts: str = ""
    """Which of the message's objects were rejected, as in "0,3". Empty for the whole message."""
    receipt: str = ""
    """Shows `redrive` that the rejection was committed. A letter that was cut short has none."""


class DeadLetterProducer:
    """Sends dead letters for all tables and threads. It connects at once, so no letter waits."""

    def __init__(self, kafka: KafkaConfig) -> None:
        self._sender = Sender(kafka, idempotent=False)  # A producer id can take long to get.
        self._lock = threading.Lock()
        self._sender.connect(kafka.dead_letter_topic)

    def send(self, letters: Iterable[DeadLetter]) -> None:
        """Send the letters, and wait until Kafka has them all. Raises UnreachableError."""
        with self._lock:
            for letter in letters:
                send_dead_letter(self._sender, letter)
            self._sender.flush()


def send_dead_letter(sender: Sender, letter: DeadLetter) -> None:
    """Queue the letter; the caller flushes."""
    fields = msgspec.structs.asdict(_cut_to_fit(letter))
    key, value = fields.pop("key"), fields.pop("value")
    sender.send(
        sender.kafka.dead_letter_topic,
        value,
        key,
        {HEADER_PREFIX + name: str(each).encode(errors="replace") for name, each in fields.items()},
    )


def read_dead_letters(kafka: KafkaConfig) -> Iterator[DeadLetter]:
    """The retained letters, oldest first, without the repeats that a crash or a redrive leaves."""
    seen = set()
    with TopicReader(kafka, kafka.dead_letter_topic) as reader:
        for letter in map(decode_dead_letter, reader.backlog()):
            if (digest := hash(replace(letter, receipt=""))) not in seen:
                seen.add(digest)
                yield letter


def decode_dead_letter(message: Message) -> DeadLetter:
    """The dead letter that a message holds. Raises InputError if it holds none."""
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


def _cut_to_fit(letter: DeadLetter) -> DeadLetter:
    cut = replace(
        letter,
        key=letter.key and letter.key[:_MAX_KEY],
        value=letter.value and letter.value[:_MAX_VALUE],
        parts=letter.parts[:_MAX_PARTS],
    )
    return replace(
        cut,
        table=letter.table[:_MAX_TEXT],
        detail=letter.detail[:_MAX_TEXT],
        size=len(letter.value or b""),
        receipt=letter.receipt if cut == letter else "",
    )
