"""The owners' threads, with stand-ins for the owners and for Redis."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

from scripts.servers import wait_until
from stream_reduct.config.redis import RedisConfig
from stream_reduct.web.health import Health
from stream_reduct.worker.health import LoopHealth
from stream_reduct.worker.owner.pool import THREADS, OwnerPool


class Owner:
    active = True

    def __init__(self, batches):
        self.batches, self.threads, self.busy = batches, set(), threading.Lock()
        self.loop_health = LoopHealth(Health(), "reduce", RedisConfig())
        self.overlapped, self.searching = False, threading.Lock()

    def turn(self):
        self.overlapped |= not self.busy.acquire(blocking=False)
        with self.searching:
            time.sleep(0.0001)
        self.threads.add(threading.get_ident())
        self.batches = max(self.batches - 1, 0)
        self.busy.release()
        return self.batches > 0


@contextmanager
def running(owners):
    stopping = threading.Event()
    appends = SimpleNamespace(wait=lambda _: time.sleep(0.001) or {*owners, "another's"})
    thread = threading.Thread(target=OwnerPool(owners, appends).run, args=[stopping])
    thread.start()
    yield
    stopping.set()
    thread.join()


def test_many_tables_share_few_threads_and_a_long_search_holds_up_no_other():
    slow, *others = owners = [Owner(20) for _ in range(100)]
    with running(dict(enumerate(owners))):
        with slow.searching:
            wait_until(lambda: not any(owner.batches for owner in others), "the other tables")
        wait_until(lambda: not slow.batches, "the slow table")
    assert len(set().union(*(owner.threads for owner in owners))) <= THREADS
    assert not any(owner.overlapped for owner in owners)
