"""Liveness and readiness of a worker, from what its loops report."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client.core import GaugeMetricFamily

STALL_SECONDS = 30.0


class Health:
    """A worker is alive unless a loop hangs, and ready while every loop does its work.

    Liveness fails only for what a restart mends: a loop that has gone silent although the servers
    answer. A loop that reports why it cannot go on fails only readiness.

    Each loop may report from its own thread. Loop names and reasons are served without a token,
    so they must hold no secret and no users' data.
    """

    def __init__(
        self, stall: float = STALL_SECONDS, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._stall = stall
        self._clock = clock
        self._last_turn: dict[str, float] = {}
        self._last_outage = -math.inf
        self._starting: set[str] = set()
        self._blocked: dict[str, str] = {}
        self._computing: Counter[str] = Counter()

    def expect(self, loop: str) -> None:
        """Start watching a loop. The worker is not ready until its first turn."""
        self._last_turn[loop] = self._clock()
        self._starting.add(loop)

    def beat(self, loop: str) -> None:
        """Record a successful turn: the loop did its work, or learned that there is none."""
        self._last_turn[loop] = self._clock()
        self._starting.discard(loop)
        self._blocked.pop(loop, None)

    def block(self, loop: str, reason: str, *, outage: bool = False) -> None:
        """Record that a loop cannot go on until its next beat. An `outage` may stall others too."""
        self._blocked[loop] = reason
        if outage:
            self._last_outage = self._clock()

    def forget(self, loop: str) -> None:
        """Stop watching a loop that ended on purpose, as when its table moved to another worker."""
        self._last_turn.pop(loop, None)
        self._starting.discard(loop)
        self._blocked.pop(loop, None)

    @contextmanager
    def computing(self, loop: str) -> Iterator[None]:
        """Mark work that waits for no server. It may take long, as a restart would repeat it."""
        self._computing[loop] += 1
        try:
            yield
        finally:
            if loop in self._last_turn:
                self._last_turn[loop] = self._clock()
            self._computing[loop] -= 1

    def why_not_alive(self) -> list[str]:
        """One line for each loop that is silent for no known reason. Empty when alive."""
        in_outage = self._clock() - self._last_outage <= self._stall
        return [] if in_outage else self._silent()

    def why_not_ready(self) -> list[str]:
        """One line for each loop that is blocked or silent, or else has yet to complete a turn."""
        blocked = [f"{loop}: {reason}" for loop, reason in self._blocked.copy().items()]
        if stuck := blocked + self._silent():
            return stuck
        if not self._last_turn:
            return ["starting"]
        return [f"{loop}: starting" for loop in sorted(self._starting)]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Liveness, readiness and the blocked loops as Prometheus gauges."""
        alive, ready = not self.why_not_alive(), not self.why_not_ready()
        yield GaugeMetricFamily("stream_reduct_alive", "1 while /healthz passes.", alive)
        yield GaugeMetricFamily("stream_reduct_ready", "1 while /readyz passes.", ready)
        meaning, labels = "1 for each loop that cannot go on.", ["loop", "reason"]
        blocked = GaugeMetricFamily("stream_reduct_blocked", meaning, labels=labels)
        for loop_and_reason in self._blocked.copy().items():
            blocked.add_metric(loop_and_reason, 1)
        yield blocked

    def _silent(self) -> list[str]:
        now = self._clock()
        return [
            f"{loop}: no progress for {now - last:.0f} s"
            for loop, last in self._last_turn.copy().items()
            if now - last > self._stall and not self._computing[loop] and loop not in self._blocked
        ]
