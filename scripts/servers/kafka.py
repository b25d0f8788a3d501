"""Apache Kafka as local processes, each a broker and a KRaft controller together."""

import secrets
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from confluent_kafka.admin import AdminClient

from scripts.servers.install import java, kafka_jars
from scripts.servers.process import HOST, Command, Server, free_port, wait_until

SINGLE_NODE = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.cleaner.backoff.ms": 500,
    "log.initial.task.delay.ms": 500,
    # Tests date their messages years back, and Kafka would delete those at its next check.
    "log.retention.hours": 100 * 365 * 24,
    # After a kill, the controller refuses the new broker until the old one's session has ended.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}
_REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.num.partitions": 3,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
}
_SHORT_PAUSES = ["-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"]  # As Kafka's own start script has it.


class Quorum:
    """The id of a cluster, and the address of each node's controller."""

    def __init__(self, size: int) -> None:
        self.cluster_id = secrets.token_urlsafe(16)
        self.addresses = {node_id: f"{HOST}:{free_port()}" for node_id in range(1, size + 1)}


class KafkaServer(Server):
    """One node. `brokers` is its plaintext address; `addresses` has one for each further protocol.

    `settings` are broker properties, and `users` the arguments of `--add-scram`.
    """

    def __init__(
        self,
        settings: Mapping[str, object] = {},
        protocols: Sequence[str] = (),
        users: Sequence[str] = (),
        quorum: Quorum | None = None,
        node_id: int = 1,
    ) -> None:
        super().__init__()
        quorum = quorum or Quorum(1)
        self.node_id, self._cluster_id = node_id, quorum.cluster_id
        self.brokers = f"{HOST}:{self.port}"
        self.addresses = {name: f"{HOST}:{free_port()}" for name in protocols}
        controller = quorum.addresses[node_id]
        listeners = {"PLAINTEXT": self.brokers, "CONTROLLER": controller, **self.addresses}
        properties = {
            **SINGLE_NODE,
            "log.dirs": self.folder / "data",
            "listeners": ",".join(f"{name}://{address}" for name, address in listeners.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{'PLAINTEXT' if name == 'CONTROLLER' else name}" for name in listeners
            ),
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in quorum.addresses.items()),
            "node.id": node_id,
            **settings,
        }
        self._properties = self.folder / "server.properties"
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
        self.java = [*java([kafka_jars()]), "-Xms512m", *_SHORT_PAUSES]
        self._format_storage(users)

    def _format_storage(self, users: Sequence[str]) -> None:
        options = [f"--cluster-id={self._cluster_id}", f"--config={self._properties}"]
        options += [f"--add-scram={user}" for user in users]
        command = [*self.java, "kafka.tools.StorageTool", "format", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Kafka, which needs Java 17 or later, failed:\n{done.stderr}")

    def command(self) -> Command:
        return [*self.java, "kafka.Kafka", self._properties]

    def is_ready(self, output: str) -> bool:
        return "Kafka Server started" in output


class KafkaCluster(ExitStack):
    """Three nodes, running inside a `with` block. A topic has three replicas and needs two.

    Any one of `nodes` can be stopped, killed or frozen. `settings` are broker properties.
    """

    def __init__(self, settings: Mapping[str, object] = {}) -> None:
        super().__init__()
        quorum, settings = Quorum(3), {**_REPLICATED, **settings}
        self.nodes = [KafkaServer(settings, quorum=quorum, node_id=n) for n in quorum.addresses]
        self.brokers = ",".join(node.brokers for node in self.nodes)

    def __enter__(self) -> Self:
        # Together, since no node is ready before a majority has elected a controller.
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            list(pool.map(self.enter_context, self.nodes))
        return self

    def await_replicas(self) -> None:
        """Returns when every partition has three replicas in sync, so that any node may fail."""
        admin = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0})

        def in_sync() -> bool:
            topics = admin.list_topics(timeout=60).topics.values()
            return all(len(p.isrs) == 3 for topic in topics for p in topic.partitions.values())

        wait_until(in_sync, "the replicas to catch up")
