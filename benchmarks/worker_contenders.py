"""The programs that the worker's benchmark compares, and what a backlog costs each of them."""

import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import psutil

from benchmarks.deployment import Deployment
from benchmarks.harness import peer_python
from benchmarks.payments import LABEL
from benchmarks.worker_messages import Backlog
from scripts.servers.install import KAFKA_VERSION, SLF4J, maven, program

_PEERS = Path(__file__).parent / "peers"


class Contender(ABC):
    """Processes that read a topic of their own."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment, self._sent = deployment, 0
        self.costs: list[float] = []
        """For each turn, the CPU seconds per message of all its processes."""
        self.memory: list[int] = []
        """After each turn, the resident bytes of all its processes."""

    @abstractmethod
    def start(self, turn_size: int) -> None:
        """Called when the topic holds the first backlog."""

    @abstractmethod
    def await_total(self, count: int) -> None: ...

    def warm_up(self, backlog: Backlog) -> None:
        self.deployment.stage(*backlog).commit_transaction()
        self._sent = len(backlog.values)
        self.start(self._sent)
        self.await_total(self._sent)

    def take_turn(self, backlog: Backlog) -> None:
        staged = self.deployment.stage(*backlog)
        self._sent += len(backlog.values)
        before = sum(self.deployment.cpu_seconds())
        staged.commit_transaction()
        self.await_total(self._sent)
        time.sleep(0.3)  # What follows the count, such as a snapshot, is part of the cost.
        self.costs.append((sum(self.deployment.cpu_seconds()) - before) / len(backlog.values))
        self.memory.append(sum(each.memory_info().rss for each in self.processes))

    @property
    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(each.pid) for each in self.deployment.processes]

    @property
    def rate(self) -> float:
        """The median of the turns' messages per CPU second."""
        return 1 / float(np.median(self.costs))

    def cost_beside(self, other: Contender) -> float:
        """The median, over the turns, of this contender's CPU time divided by the other's."""
        return float(np.median(np.divide(self.costs, other.costs)))


class Workers(Contender):
    """Workers on the config that `init` writes from the topic, given these `flags`.

    `settings` then replace the table's; None removes one. With `tables`, the table has copies.
    """

    def __init__(
        self,
        deployment: Deployment,
        *flags: str,
        count: int = 1,
        tables: int = 1,
        **settings: Any,
    ) -> None:
        super().__init__(deployment)
        self._flags, self._count, self._tables, self._settings = flags, count, tables, settings

    def start(self, turn_size: int) -> None:
        deployment, topic = self.deployment, self.deployment.topic
        init = [Path(sys.executable).with_name("stream-reduct"), "init", "--output", "-"]
        init += ["--topic", topic, "--label", LABEL, *self._flags]
        written = subprocess.run(init, capture_output=True, text=True)
        if written.returncode:
            raise RuntimeError(f"init failed:\n{written.stderr}")
        config = msgspec.toml.decode(written.stdout)
        table = config["tables"][topic] | {"topic": topic} | self._settings
        table = {key: value for key, value in table.items() if value is not None}
        tables = {f"{topic}-{number}": table for number in range(self._tables)}
        config |= {"tables": tables, "web": {"port": 0}}
        deployment.config_path.write_bytes(msgspec.toml.encode(config))
        deployment.reload()
        deployment.start_workers(self._count)

    def await_total(self, count: int) -> None:
        self.deployment.await_seen(count)


class Peer(Contender):
    """A program that prints its count of messages after each turn."""

    def __init__(self, deployment: Deployment, command: Sequence[Any], *arguments: str) -> None:
        super().__init__(deployment)
        self._command, self._arguments = command, arguments

    def start(self, turn_size: int) -> None:
        source = [self.deployment.config.kafka.brokers, self.deployment.topic, str(turn_size)]
        command = [*self._command, *source, *self._arguments]
        self._counts = self.deployment.start(command, stdout=subprocess.PIPE).stdout

    def await_total(self, count: int) -> None:
        assert int(self._counts.readline()) == count


def kafka_streams(deployment: Deployment) -> Peer:
    """With the JVM's default compiler, collector and heap. It needs JDK 25."""
    jars = maven(f"org.apache.kafka:kafka-streams:{KAFKA_VERSION}", SLF4J)
    java = [program("java"), "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", f"{jars}/*"]
    return Peer(deployment, [*java, _PEERS / "KafkaStreamsCounter.java"])


def quix_streams(deployment: Deployment, *format: str) -> Peer:
    python = peer_python("3.14", "quixstreams[avro,protobuf]==3.28.2")
    return Peer(deployment, [python, "-W", "ignore", _PEERS / "quix_counter.py"], *format)
