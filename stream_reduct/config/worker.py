"""The `[worker]` section."""

from typing import Annotated

from msgspec import Meta

from stream_reduct.config.section import Positive, Section


class WorkerConfig(Section, frozen=True):
    """How much a worker takes in at a time, and how long it waits."""

    max_message_bytes: Positive = 1_048_576
    """A larger message is a dead letter."""
    linger_ms: Annotated[int, Meta(ge=0, le=10_000)] = 10
    """How long a micro-batch that is not full stays open."""
    max_waiting_blocks: Positive = 128
    """Reading pauses while this many blocks of a table wait for its owner."""
    session_timeout_ms: Annotated[int, Meta(ge=1000, le=300_000)] = 8000
    """How long a silent worker keeps its partitions and tables."""
