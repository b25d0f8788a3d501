"""Reporting a loop's progress and failures to the health checks, the log and `status`."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka.errors import KafkaError
from redis.exceptions import OutOfMemoryError, RedisError, ResponseError

from stream_reduct.config.redis import RedisConfig
from stream_reduct.errors import CapacityError, StreamReductError, UnreachableError
from stream_reduct.store.connect import reaching
from stream_reduct.web.health import Health

log = logging.getLogger(__name__)

# The health checks are public, so they get only the kind of a failure.
_KINDS: dict[type[Exception], str] = {
    OutOfMemoryError: "Redis is full",
    RedisError: "Redis refuses",
    KafkaError: "Kafka refuses",
    UnreachableError: "a server does not answer",
    CapacityError: "a limit is reached",
    StreamReductError: "stopped",
}


class LoopHealth:
    """One loop's reports to `Health`. `problem` says in full why it cannot go on, if it cannot."""

    def __init__(self, health: Health, loop: str, redis: RedisConfig) -> None:
        self.health, self.loop, self._redis = health, loop, redis
        self.problem: str | None = None

    def start(self) -> None:
        self.health.expect(self.loop)

    def end(self) -> None:
        self.problem = None
        self.health.forget(self.loop)

    def beat(self) -> None:
        if self.problem is not None:
            log.info("going on", extra={"loop": self.loop})
        self.problem = None
        self.health.beat(self.loop)

    def fail(self, error: Exception) -> None:
        """Make the worker unready until the next beat. A failure that repeats is logged once."""
        cause = error.__cause__ if isinstance(error.__cause__, ResponseError) else error
        kind = next((text for type_, text in _KINDS.items() if isinstance(cause, type_)), None)
        if isinstance(error, StreamReductError):
            problem = str(error)
        else:
            problem = f"{kind or type(error).__name__}: {error}"
        if problem != self.problem:
            log.error(problem, exc_info=None if kind else error, extra={"loop": self.loop})
        self.problem = problem
        outage = isinstance(cause, UnreachableError | KafkaError)
        self.health.block(self.loop, kind or "internal error", outage=outage)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Report and swallow any failure in the block, so that the loop can try again."""
        try:
            with reaching(self._redis):
                yield
        except Exception as error:
            self.fail(error)
            _clear_frames(error)


def _clear_frames(error: BaseException | None) -> None:
    """A traceback in a cycle would keep a whole table in memory while it is loaded again."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
