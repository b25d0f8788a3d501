"""A thread for each table, so that no table's long search holds up another or a heartbeat."""

import logging
import threading
import time

from stream_reduct.errors import CapacityError
from stream_reduct.store.state import State, SupersededError
from stream_reduct.worker.site import Site
from stream_reduct.worker.tenure import Tenure

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
"""Also how long an owner that was fenced has to hear from Kafka that it is one no longer."""


class Owner:
    """Reduces its table whenever this worker is the one to."""

    def __init__(self, site: Site, state: State) -> None:
        self._site, self._state = site, state
        self.pulse = site.pulse(f"reduce {state.name}")
        self._changed = threading.Condition()
        self.owning = self._certain = False

    def appoint(self, owning: bool | None) -> None:
        """With None, as during a rebalance, a tenure goes on but no new one begins."""
        with self._changed:
            self._certain = owning is not None
            self.owning = self.owning if owning is None else owning
            self._changed.notify()

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with self._changed:
                self._changed.wait_for(lambda: stopping.is_set() or self.owning)
            if self.owning:
                self._own()

    def _own(self) -> None:
        self.pulse.start()
        while self.owning:
            with self.pulse.surviving():
                if self._certain:
                    self._serve()
            self._site.metrics.drop(self._state.name)
            self._rest(_RETRY_SECONDS)
        self.pulse.end()

    def _serve(self) -> None:
        facts, began = {"table": self._state.name}, time.monotonic()
        try:
            tenure = Tenure(self._site, self._state, self.pulse.loop)
            log.info("owning", extra=facts | {"seconds": round(time.monotonic() - began, 3)})
            while self.owning:
                tenure.turn()
                self.pulse.beat()
        except SupersededError as error:
            log.warning("%s", error, extra=facts)
        except CapacityError as error:
            self.pulse.fail(error)
            self._rest(None)  # Only another config can help, and that takes a restart.

    def _rest(self, seconds: float | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.owning, seconds)
