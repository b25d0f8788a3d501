"""What Faust's users report. test_servers.py has one more: no input after a broker restart."""

import re
import signal
import time
from itertools import pairwise

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, Producer

from scripts.servers import wait_until
from stream_reduct.kafka.dead_letters import read_dead_letters
from tests.faults import small


def test_an_undecodable_message_does_not_end_consumption(rig):
    rig.configure({"t": small.table(rig)}, partitions=1)
    worker = rig.start_worker()
    small.send(rig, [*small.values(8), b"{not json", *small.values(8)])
    rig.wait_for_rows("t", 16)
    small.send(rig, small.values(8))
    summary = rig.wait_for_rows("t", 24)
    assert (summary.seen, summary.rejected, summary.reduct) == (24, 1, ("a",))
    [letter] = read_dead_letters(rig.config.kafka)
    assert (letter.offset, letter.reason, letter.value) == (8, "not-json", b"{not json")
    worker.wait_for_health(200)


def test_adding_a_worker_reprocesses_nothing(rig):
    rig.configure({"t": small.table(rig)})
    first = rig.start_worker()
    small.send(rig, small.values(800), partitions=4)
    rig.wait_for_rows("t", 800)
    second = rig.start_worker()
    wait_until(lambda: [len(w.partitions) for w in rig.workers] == [2, 2], "an even split")
    small.send(rig, small.values(800), partitions=4)
    assert rig.wait_for_rows("t", 1600).seen == 1600
    wait_until(lambda: _messages(first) + _messages(second) >= 1600, "the metrics")
    assert _messages(first) + _messages(second) == 1600
    assert 0 < _messages(second) <= 800


def test_rebalances_end_however_they_overlap(rig):
    rig.configure({"t": small.table(rig)})
    for number in signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, None:
        _, leaving = rig.start_worker(), rig.start_worker()
        small.send(rig, small.values(80), partitions=4)
        wait_until(lambda worker=leaving: worker.logged("started"), "a worker to start")
        if number:
            leaving.send_signal(number)
            rig.workers.remove(leaving)
    wait_until(lambda: sorted(len(w.partitions) for w in rig.workers) == [0, 1, 1, 1, 1], "peace")
    small.send(rig, small.values(80), partitions=4)
    assert rig.wait_for_rows("t", 400).seen == 400
    for worker in rig.workers:
        worker.wait_for_health(200)


def test_an_idle_spare_takes_over(rig):
    rig.configure({"t": small.table(rig)}, partitions=1)
    workers = rig.start_worker(), rig.start_worker()
    for worker in workers:
        worker.wait_for_health(200)
    wait_until(lambda: sum(len(worker.partitions) for worker in workers) == 1, "one spare")
    small.send(rig, small.values(8))
    rig.wait_for_rows("t", 8)
    max(workers, key=lambda worker: worker.partitions).end(signal.SIGKILL)
    small.send(rig, small.values(8, "b"))
    assert set(rig.wait_for_rows("t", 16).reduct) == {"a", "b"}


def test_offset_gaps_neither_stall_commits_nor_take_memory(rig):
    rig.configure({"t": small.table(rig)}, partitions=1)
    worker = rig.start_worker()
    producer = Producer(rig.client_settings(transactional_id=rig.name, compression_type="lz4"))
    producer.init_transactions(120)

    def transact(count, end):
        producer.begin_transaction()
        for value in small.values(count):
            producer.produce(rig.name, value)
        producer.flush(120)
        end(120)

    transact(8, producer.commit_transaction)
    rig.wait_for_rows("t", 8)
    before = worker.count_objects()
    transact(90_000, producer.abort_transaction)
    transact(8, producer.commit_transaction)
    transact(8, producer.abort_transaction)
    wait_until(lambda: _committed(rig) == [90_028], "Kafka to be told of the last marker")
    assert rig.wait_for_rows("t", 16).seen == 16
    assert worker.count_objects() - before < 30_000


def test_memory_does_not_grow_while_idle(rig):
    rig.configure({"t": small.table(rig)}, linger_ms=0)
    worker = rig.start_worker(poll_seconds=0.001)  # An hour's worth of polls takes a minute.
    small.send(rig, small.values(8))
    rig.wait_for_rows("t", 8)
    counts = []
    for _ in range(5):
        time.sleep(1)
        counts.append(worker.count_objects())
    # A leak shows in every interval; caches that fill do not.
    assert min(after - before for before, after in pairwise(counts)) < 100


@pytest.mark.parametrize("failure", ["kill", "freeze"])
def test_exit_does_not_hang_after_a_store_failure(rig, failure):
    rig.configure({"t": small.table(rig)})
    worker = rig.start_worker()
    small.send(rig, small.values(8))
    rig.wait_for_rows("t", 8)
    getattr(rig.redis_server, failure)()
    small.send(rig, small.values(8))
    if failure == "kill":
        worker.wait_for_health(503, "does not answer")
    assert worker.end() == 0
    assert "Traceback" not in worker.output


def test_a_clean_stop_leaves_the_group_and_tells_kafka_the_offsets(rig):
    rig.configure({"t": small.table(rig)}, partitions=2, session_timeout_ms=300_000)
    worker = rig.start_worker()
    small.send(rig, small.values(8), partitions=2)
    rig.wait_for_rows("t", 8)
    assert worker.end() == 0
    assert rig.statuses()["t"].workers == 0
    assert rig.admin.describe_consumer_groups([rig.name])[rig.name].result().members == []
    assert _committed(rig) == [4, 4]


def _messages(worker):
    found = re.search(r"^stream_reduct_messages_total\S+ (\S+)", worker.get("/metrics")[1], re.M)
    return float(found[1]) if found else 0


def _committed(rig):
    answers = rig.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(rig.name)])
    return [partition.offset for partition in answers[rig.name].result().topic_partitions]
