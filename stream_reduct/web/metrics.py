"""Every Prometheus metric of a worker."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stream_reduct.monitor.notices import Notice
from stream_reduct.store.results import Results
from stream_reduct.table.announced import Announcement
from stream_reduct.web.table_metrics import TableMetrics

BATCH_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    """What one worker has done, and the tables that it owns. Each instance has its own registry."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.messages = self._counter(
            "messages", "Kafka messages committed to the store, rejected ones included.", "table"
        )
        self.rejected = self._counter(
            "rejected", "Messages, or objects in them, that could not be used.", "table", "reason"
        )
        self._published = self._counter("published", "Change events delivered to Kafka.", "table")
        self._raised = self._counter("raised", "Notices raised.", "table", "kind", "severity")
        self.webhook_requests = self._counter(
            "webhook_requests", "Requests to a webhook's endpoint.", "webhook", "outcome"
        )
        self.webhook_backlog = self._gauge(
            "webhook_backlog", "Notices and events that wait for a webhook.", "webhook"
        )
        self.lag = self._gauge(
            "lag",
            "Offsets of an assigned partition that have yet to be read.",
            "topic",
            "partition",
        )
        self.backlog = self._gauge(
            "backlog", "Blocks of rows that wait in Redis for the reducing step.", "table"
        )
        self.batch_seconds = Histogram(
            "stream_reduct_batch_seconds",
            "Time to apply and commit one micro-batch.",
            ["table"],
            buckets=BATCH_BUCKETS,
            registry=self.registry,
        )
        self._tables = TableMetrics()
        self.registry.register(self._tables)
        ProcessCollector(registry=self.registry)

    def show(self, table: str, results: Results) -> None:
        """Report what a commit changed in a configured table that this worker owns."""
        self._tables.update(table, results)

    def drop(self, table: str) -> None:
        """Stop reporting a configured table, so that only its new owner does."""
        self._tables.drop(table)
        self.backlog.remove_by_labels({"table": table})

    def count(self, table: str, announcements: Iterable[Announcement]) -> None:
        """Count these as published for a configured table."""
        for each in announcements:
            if not isinstance(each, Notice):
                self._published.labels(table).inc()
            elif each.state == "raised":
                self._raised.labels(table, each.kind, each.severity).inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"stream_reduct_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"stream_reduct_{name}", meaning, labels, registry=self.registry)
