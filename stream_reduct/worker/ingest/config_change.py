"""When a worker that was started with another config than the stored one changes the table."""

import time
from collections.abc import Callable
from enum import Enum, auto

from stream_reduct.store.state import Meta, StoredTable

SILENCE_SECONDS = 5.0
"""After so long without a confirmation, no running worker has the stored config."""


class Decision(Enum):
    FOLLOW = auto()
    """Go on under the stored config."""
    WAIT = auto()
    """Read nothing until it is known whether other workers have the stored config."""
    CHANGE = auto()


class ConfigChange:
    """Decides whether a worker makes its own config a table's, or follows the stored one.

    A config that the table never had is applied at once. One that it had before may belong to a
    worker that a rolling restart has yet to reach, so it is applied only once no running worker
    has the stored one. A worker that has seen its config replaced never brings it back.
    """

    def __init__(self, state: StoredTable, clock: Callable[[], float] = time.monotonic) -> None:
        self._state, self._clock = state, clock
        self._had_its_config = self._replaced = self._heard_others = False
        self._confirmations: int | None = None
        self._silent_since = self._last_look = 0.0

    def decide(self, meta: Meta) -> Decision:
        """Call it after each reading of the state."""
        if self._state.is_as_given:
            self._had_its_config = True
            return Decision.FOLLOW
        earlier = meta.has_replaced(self._state.given)
        self._replaced |= earlier and self._had_its_config
        if self._replaced:
            return Decision.FOLLOW
        if not earlier or self._others_are_gone(meta.confirmations):
            return Decision.CHANGE
        return Decision.FOLLOW if self._heard_others else Decision.WAIT

    def _others_are_gone(self, confirmations: int) -> bool:
        now = self._clock()
        self._heard_others |= self._confirmations not in (None, confirmations)
        # While Redis was away, nobody could confirm.
        if confirmations != self._confirmations or now - self._last_look > SILENCE_SECONDS / 2:
            self._silent_since = now
        self._confirmations, self._last_look = confirmations, now
        return now - self._silent_since >= SILENCE_SECONDS
