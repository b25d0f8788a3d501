"""Whether the worker makes progress, as its own loops report it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STALL_SECONDS = 30.0


class Health:
    """A worker is alive while each of its loops keeps completing turns.

    Silence counts as failure, so a loop that hangs or dies needs no help to be noticed.
    Each loop may report from its own thread.
    Loop names and reasons are served without a token: keep secrets and users' data out of them.
    """

    def __init__(
        self, stall: float = STALL_SECONDS, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._stall = stall
        self._clock = clock
        self._last_turn: dict[str, float] = {}
        self._starting: set[str] = set()
        self._blocked: dict[str, str] = {}
        self._computing: Counter[str] = Counter()

    def expect(self, loop: str) -> None:
        """Start watching a loop. The worker is not ready until its first turn."""
        self._last_turn[loop] = self._clock()
        self._starting.add(loop)

    def beat(self, loop: str) -> None:
        """A turn ended well: it did its work, or its servers answered that there is none."""
        self._last_turn[loop] = self._clock()
        self._starting.discard(loop)
        self._blocked.pop(loop, None)

    def block(self, loop: str, reason: str) -> None:
        """The loop cannot go on. The worker is unhealthy from now until the loop's next beat."""
        self._blocked[loop] = reason

    def forget(self, loop: str) -> None:
        """The loop ended on purpose, as when its table went to another worker."""
        self._last_turn.pop(loop, None)
        self._starting.discard(loop)
        self._blocked.pop(loop, None)

    @contextmanager
    def computing(self, loop: str) -> Iterator[None]:
        """Around work that waits for no server, however long: a restart would only repeat it."""
        self._computing[loop] += 1
        try:
            yield
        finally:
            if loop in self._last_turn:
                self._last_turn[loop] = self._clock()
            self._computing[loop] -= 1

    def why_not_alive(self) -> list[str]:
        """One line for each loop that is blocked or silent. Empty when alive."""
        now = self._clock()
        silent = {
            loop: f"no progress for {now - last:.0f} s"
            for loop, last in self._last_turn.copy().items()
            if now - last > self._stall and not self._computing[loop]
        }
        return [f"{loop}: {reason}" for loop, reason in (silent | self._blocked).items()]

    def why_not_ready(self) -> list[str]:
        """As `why_not_alive`, or else the loops that have yet to complete a turn."""
        if not self._last_turn:
            return self.why_not_alive() or ["starting"]
        return self.why_not_alive() or [f"{loop}: starting" for loop in sorted(self._starting)]
