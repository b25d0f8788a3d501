"""From Kafka to a reduct in Redis: messages per CPU second, one 25-field object a message.

Each contender has its own topic of four partitions. They take turns, so that a slow spell of the
machine falls on all of them, and each turn drains the same backlog. A short first turn warms them
and does not count. CPU time is the whole process's, snapshots included; the broker's is left out.

The workers have the default settings and the config that `init` writes. Nearly all rows differ
and the table has no window, unless a figure names one. With four workers each reads one
partition, so what the busiest spends beyond the others' mean is the single reducing step.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np

from benchmarks.deployment import Deployment, deployed
from benchmarks.harness import Figure, peer_python
from benchmarks.payments import as_messages, payments
from scripts.servers import Servers, throwaway_servers

TURNS = [30_000, *[250_000] * 4]
RATE = "messages per CPU second"
SLIDING = {"window": 5000, "batch": 1000}
"""Without `batch`, a backlog would pass in micro-batches larger than the window."""
METHODS: list[tuple[str, dict[str, Any], float]] = [
    ("granularity, window of 100,000", {"window": 100_000}, 0),
    ("positive-region", {"method": "positive-region"}, 0),
    ("robust, 5% wrong labels", {"method": "robust"}, 0.05),
    ("robust, 5% wrong, window 5,000, batch 1,000", {"method": "robust", **SLIDING}, 0.05),
    ("neighborhood, window 5,000, batch 1,000", {"method": "neighborhood", **SLIDING}, 0),
]
"""A name, the table's settings and the share of wrong labels."""


def run() -> Iterator[Figure]:
    with throwaway_servers() as servers:
        yield from beside_peers(servers)
        yield from each_method(servers)


class Contender:
    """Workers on one table."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._sent = self._counted = 0
        self._spent: Any = 0

    def await_total(self, count: int) -> None:
        self.deployment.await_seen(count)

    def take_turn(self, messages: list[bytes]) -> None:
        staged = self.deployment.stage(messages)
        before = self._clocks()
        staged.commit_transaction()
        self.await_total(self._sent + len(messages))
        if self._sent:
            self._spent += self._clocks() - before
            self._counted += len(messages)
        self._sent += len(messages)

    def _clocks(self) -> Any:
        return np.array([self.deployment.redis_cpu_seconds(), *self.deployment.cpu_seconds()])

    @property
    def costs(self) -> Any:
        """Each process's CPU seconds per message."""
        return self._spent[1:] / self._counted

    @property
    def redis_cost(self) -> float:
        return self._spent[0] / self._counted

    @property
    def rate(self) -> float:
        return 1 / self.costs.sum()


class Peer(Contender):
    def __init__(self, deployment: Deployment, kind: str) -> None:
        super().__init__(deployment)
        python = peer_python("quixstreams", "quixstreams==3.28.1")
        script = Path(__file__).parent / "peers" / "kafka_counters.py"
        arguments = [kind, deployment.config.kafka.brokers, deployment.topic]
        command = [python, "-W", "ignore", script, *arguments, *map(str, accumulate(TURNS))]
        self._counts = deployment.start(command, stdin=PIPE, stdout=PIPE).stdout

    def await_total(self, count: int) -> None:
        assert int(self._counts.readline()) == count


def beside_peers(servers: Servers) -> Iterator[Figure]:
    with ExitStack() as stack:
        quix, bare = (Peer(stack.enter_context(deployed(servers)), k) for k in ("quix", "bare"))
        teams = {count: Contender(stack.enter_context(deployed(servers))) for count in (1, 2, 4)}
        for count, team in teams.items():
            team.deployment.start_workers(count)
        for seed, size in enumerate(TURNS, 1):
            messages = as_messages(payments(size, seed))
            for contender in quix, bare, *teams.values():
                contender.take_turn(messages)
    one = teams[1]
    yield Figure("one worker", one.rate, RATE)
    yield Figure("Quix Streams, decoding and counting", quix.rate, RATE)
    yield Figure("a bare confluent-kafka consumer, decoding nothing", bare.rate, RATE)
    yield Figure("one worker beside Quix Streams", one.rate / quix.rate, "times", at_least=2)
    yield Figure("one worker beside the bare consumer", one.rate / bare.rate, "times")
    for count in 2, 4:
        name = f"CPU per message of {count} workers beside one"
        yield Figure(name, one.rate / teams[count].rate, "times", at_most=1.3)
    *others, owner = sorted(teams[4].costs)
    yield Figure(
        "reading and decoding", 1e6 * len(teams[4].costs) * np.mean(others), "µs a message"
    )
    yield Figure("the reducing step", 1e6 * (owner - np.mean(others)), "µs a message")
    yield Figure("Redis", 1e6 * teams[4].redis_cost, "µs a message")


def each_method(servers: Servers) -> Iterator[Figure]:
    for name, settings, wrong_labels in METHODS:
        with deployed(servers, **settings) as deployment:
            deployment.start_workers(1)
            contender = Contender(deployment)
            for seed, count in enumerate(TURNS[:3], 1):
                contender.take_turn(as_messages(payments(count, seed, wrong_labels)))
        yield Figure(f"one worker, {name}", contender.rate, RATE)
