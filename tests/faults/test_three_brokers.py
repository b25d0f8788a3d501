"""Any one of three brokers may die or hang, and a worker with it."""

import signal
import time
from contextlib import ExitStack, contextmanager

import pytest

from scripts.servers import KafkaCluster, wait_until
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.reading import TopicReader
from tests.faults.trial import Trial

TAKEOVER_SECONDS = 15


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three-brokers")
    with KafkaCluster() as kafka, Trial(kafka, folder, rate=1000) as made:
        yield made


@contextmanager
def killed(node):
    node.kill()
    try:
        yield
    finally:
        node.start()


@contextmanager
def frozen(node):
    node.freeze()
    try:
        yield
    finally:
        node.thaw()


def seconds_to_catch_up(trial):
    """Until every table has counted rows that were sent only after this call."""
    with trial.still:
        began, before = time.monotonic(), trial.stream.seen()
    wait_until(lambda: all(trial.seen(table) > before[table] for table in before), "progress")
    return time.monotonic() - began


def owner_of(table, trial):
    def latest_claim(worker):
        return max((e["time"] for e in worker.logged("owning") if e["table"] == table), default="")

    return max(trial.workers, key=latest_claim)


def test_a_new_topic_can_be_used_at_once(trial):
    cluster = Cluster(trial.config.kafka)
    for name in (f"new-{number}" for number in range(8)):
        cluster.ensure(name, 3)
        assert cluster.offsets(name) == dict.fromkeys(range(3), (0, 0))


def test_a_reader_leaves_a_leader_that_hangs(trial):
    kafka, topic = trial.config.kafka, "followed"
    Cluster(kafka).ensure(topic, 1)
    trial.kafka.await_replicas()
    leader = trial.admin.list_topics(topic, 60).topics[topic].partitions[0].leader
    with ExitStack() as opened:
        # Several, since one may happen to be connected to another broker too.
        readers = [opened.enter_context(TopicReader(kafka, topic, {0: (0, 1)})) for _ in range(4)]
        assert not [message for reader in readers for message in reader.gather(0.2)]
        with frozen(trial.kafka.nodes[leader - 1]):
            trial.send([(topic, 0, None, b"news")])
            assert [next(reader.backlog()).value() for reader in readers] == [b"news"] * 4


# Each node in turn, so that the controller and the coordinators are among them.
@pytest.mark.parametrize("node", range(3))
@pytest.mark.parametrize("fault", [killed, frozen])
def test_takeover_is_quick_and_nothing_is_lost_or_doubled(trial, record_property, fault, node):
    wait_until(lambda: all(worker.partitions for worker in trial.workers), "both workers to join")
    trial.kafka.await_replicas()
    cluster = Cluster(trial.config.kafka)
    topic = trial.config.tables["all"].topic
    before = cluster.offsets(topic)
    with fault(trial.kafka.nodes[node]):
        assert all(end >= before[p][1] for p, (_, end) in cluster.offsets(topic).items())
        seconds_to_catch_up(trial)
        owner_of("all", trial).end(signal.SIGKILL)
        record_property("takeover", takeover := seconds_to_catch_up(trial))
    trial.recover()
    assert trial.verify() > 0
    assert takeover < TAKEOVER_SECONDS
