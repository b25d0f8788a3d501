"""How the worker paces itself."""

from stream_reduct.config.table import Positive, Section


class WorkerConfig(Section, frozen=True):
    max_message_bytes: Positive = 1_048_576
