"""Real workers on one table of payments, as the Kafka benchmarks need them."""

import asyncio
import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from typing import Any

import psutil
from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from benchmarks.payments import payments
from scripts.servers import Servers, spawn, wait_until
from stream_reduct.config.file import load_config
from stream_reduct.config.table import TableConfig
from stream_reduct.config.write import config_text
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.schema.infer import SAMPLE_ROWS, Choices, infer_table
from stream_reduct.store.connect import connect
from stream_reduct.store.view import StoreView, TableStatus


class Deployment:
    """A fresh topic, and `table` or else what `init` would write for it."""

    def __init__(
        self,
        servers: Servers,
        folder: Path,
        table: TableConfig | None = None,
        partitions: int = 4,
        **choices: Any,
    ) -> None:
        self.folder, self.topic = folder, f"payments-{uuid.uuid4().hex[:8]}"
        table = table or infer_table(payments(SAMPLE_ROWS, 0), Choices(**choices))[0]
        table = replace(table, topic=self.topic)
        self.config_path = folder / "config.toml"
        self.config_path.write_text(
            f"{config_text(self.topic, table, servers.brokers)}[web]\nport = 0\n"
        )
        os.environ |= servers.environment
        self.config = load_config(self.config_path)
        self.redis = connect(self.config.redis)
        self._view = StoreView(self.redis, self.config)
        self.processes: list[Popen[bytes]] = []
        cluster = Cluster(self.config.kafka)
        cluster.ensure(self.topic, partitions)
        cluster.ensure_topics(())

    def reload(self) -> None:
        """Take up a config that has been rewritten."""
        self.config = load_config(self.config_path)
        self._view = StoreView(self.redis, self.config)

    def start(self, command: list[Any], **options: Any) -> Popen[bytes]:
        self.processes.append(spawn(command, cwd=self.folder, **options))
        return self.processes[-1]

    def start_workers(self, count: int) -> None:
        """Returns when each has its share of the partitions."""
        command = [
            Path(sys.executable).with_name("stream-reduct"),
            "worker",
            "--config",
            self.config_path,
        ]
        with (self.folder / "workers.log").open("ab") as log:
            for _ in range(count):
                self.start(command, stderr=log)
        admin = AdminClient({"bootstrap.servers": self.config.kafka.brokers})

        def balanced() -> bool:
            self._check_processes()
            with suppress(KafkaException):
                [answer] = admin.describe_consumer_groups([self.config.name]).values()
                members = answer.result().members
                return sum(bool(each.assignment.topic_partitions) for each in members) == count
            return False

        wait_until(balanced, "the workers to share the topic")

    def status(self) -> TableStatus:
        return asyncio.run(self._view.statuses())[0]

    def await_seen(self, count: int) -> None:
        def reached() -> bool:
            self._check_processes()
            return sum(each.seen for each in self.status().summaries) >= count

        wait_until(reached, f"{count:,} rows")

    def _check_processes(self) -> None:
        if any(each.poll() is not None for each in self.processes):
            raise RuntimeError(f"a worker has exited:\n{(self.folder / 'workers.log').read_text()}")

    def cpu_seconds(self) -> list[float]:
        """Of each started process."""
        return [sum(psutil.Process(each.pid).cpu_times()[:2]) for each in self.processes]

    def redis_cpu_seconds(self) -> float:
        used = self.redis.info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    def stage(self, messages: list[bytes], keys: list[bytes] | None = None) -> Producer:
        """Write an open transaction. Committing it shows consumers a whole backlog at once."""
        settings = {"bootstrap.servers": self.config.kafka.brokers, "transactional.id": self.topic}
        producer = Producer(settings | {"queue.buffering.max.messages": 0, "linger.ms": 50})
        producer.init_transactions()
        producer.begin_transaction()
        for number, message in enumerate(messages):
            key = keys[number] if keys else None
            producer.produce(self.topic, message, key, number % self.config.kafka.partitions)
        producer.flush()
        return producer


@contextmanager
def deployed(servers: Servers, **choices: Any) -> Iterator[Deployment]:
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(servers, Path(folder), **choices)
        try:
            yield deployment
        finally:
            for process in deployment.processes:
                process.kill()
                process.wait()
