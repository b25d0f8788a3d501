"""The transactional producers that a worker keeps open."""

import threading

from confluent_kafka import Producer


class ProducerPool:
    """Keeps the producers of the tables that announced something last, and closes the others.

    Each table needs a producer of its own, by which Kafka fences its earlier owners, and each
    producer has several threads. With a pool, the threads do not grow with the tables.
    """

    def __init__(self, size: int = 8) -> None:
        self._size = size
        self._idle: dict[str, Producer] = {}
        self._lock = threading.Lock()

    def take(self, table: str) -> Producer | None:
        """Remove the table's producer from the pool, if it is still there."""
        with self._lock:
            return self._idle.pop(table, None)

    def keep(self, table: str, producer: Producer) -> None:
        """Put the table's producer into the pool, and close the oldest if that is then too full."""
        with self._lock:
            self._idle[table] = producer
            surplus = [self._idle.pop(oldest) for oldest in list(self._idle)[: -self._size]]
        surplus.clear()  # Closing waits for a producer's threads, so it is done outside the lock.
