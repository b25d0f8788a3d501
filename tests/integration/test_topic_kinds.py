"""Compressed, transactional and compacted topics, through one worker."""

import asyncio
import json
import random

import pytest
from aiokafka.protocol.fetch import FetchRequest
from confluent_kafka import Producer

from scripts.servers import wait_until
from stream_reduct.config.file import Config
from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.reading import TopicReader
from stream_reduct.worker.consumer.fetching import new_consumer
from tests.integration.cli import RunningWorker
from tests.reference.equivalence import conflicts, is_reduct

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
FIELDS = "abcdy"


def noisy_rows(seed, count):
    """With conflicts, whose exact number tells whether a row was lost or doubled."""
    draw = random.Random(seed).randrange
    return [
        (a, b, draw(3), draw(3), (a + b + (draw(20) == 0)) % 3)
        for a, b in ((draw(3), draw(3)) for _ in range(count))
    ]


def send(producer, topic, rows, keys=None):
    for number, row in enumerate(rows):
        value = json.dumps(dict(zip(FIELDS, row, strict=True)))
        producer.produce(topic, value, str(keys[number] if keys else number))
    assert producer.flush() == 0


def retained(kafka, topic):
    with TopicReader(kafka, topic) as reader:
        return sum(1 for _ in reader.backlog())


@pytest.fixture
def assert_reduced(write_config, name):
    def check(rows):
        table = TableConfig(
            "y", dict.fromkeys(FIELDS[:-1], Categorical()), "granularity", topic=name
        )
        with RunningWorker(write_config({"t": table})) as worker:
            summary = worker.summary_at(len(rows))
        assert (summary["seen"], summary["rejected"]) == (len(rows), 0)
        assert summary["conflicts"]["all"] == conflicts(rows, range(4))
        assert is_reduct(rows, [FIELDS.index(each) for each in summary["reduct"]])

    return check


def test_every_codec_and_only_committed_transactions(kafka, name, assert_reduced):
    Cluster(kafka).ensure(name, 2)
    rows = []
    for codec in CODECS:
        settings = {"bootstrap.servers": kafka.brokers, "compression.type": codec}
        rows += noisy_rows(codec, 500)
        send(Producer(settings), name, rows[-500:])
    committing, aborting, unfinished = producers = [
        Producer({"bootstrap.servers": kafka.brokers, "transactional.id": f"{name}-{number}"})
        for number in range(3)
    ]
    for producer in producers:
        producer.init_transactions()
    for turn in range(4):
        committing, aborting = aborting, committing
        for producer in committing, aborting:
            producer.begin_transaction()
        rows += noisy_rows(turn, 100)
        send(committing, name, rows[-100:-50])
        send(aborting, name, noisy_rows("aborted", 70))
        send(committing, name, rows[-50:])
        aborting.abort_transaction()
        committing.commit_transaction()
    unfinished.begin_transaction()
    send(unfinished, name, noisy_rows("open", 70))
    assert_reduced(rows)


def test_a_compacted_topic_with_gaps(kafka, name, assert_reduced):
    eager = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "cleanup.policy": "compact"}
    Cluster(kafka).ensure(name, 1, eager)
    producer = Producer({"bootstrap.servers": kafka.brokers, "compression.type": "zstd"})
    rows, keys = noisy_rows(0, 5000), random.Random(0).choices(range(400), k=5000)
    send(producer, name, rows, keys)
    send(producer, name, rows[:1], ["opens a segment, so that the others may be cleaned"])
    survivors = [*dict(zip(keys, rows, strict=True)).values(), rows[0]]
    wait_until(lambda: retained(kafka, name) == len(survivors), "compaction")
    assert_reduced(survivors)


def test_a_compacted_topic_whose_transaction_markers_were_emptied(kafka, name, assert_reduced):
    """The broker keeps a producer's last marker as a batch without records (KAFKA-7467)."""
    eager = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    Cluster(kafka).ensure(name, 1, eager | {"cleanup.policy": "compact"})
    settings, rows = {"bootstrap.servers": kafka.brokers}, noisy_rows(0, 50)
    transactional, plain = Producer(settings | {"transactional.id": name}), Producer(settings)
    transactional.init_transactions()
    transactional.begin_transaction()
    send(transactional, name, rows)
    Producer(settings | {"transactional.id": name}).init_transactions()  # Aborts it.

    async def first_batch():
        async with new_consumer(Config({}, kafka=kafka), group=None) as consumer:
            request = FetchRequest(0, 1, 1 << 20, 1, [(name, [(0, 0, 1 << 20)])])
            response = await consumer._client.send(consumer._client.get_random_node(), request)
            return response.topics[0][1][0][-1]

    def emptied():
        send(plain, name, rows)
        header = asyncio.run(first_batch())[:61]
        return header[22] & 0x20 and header[57:] == bytes(4)

    wait_until(emptied, "an empty control batch")
    send(plain, name, rows[:1], ["opens a segment, so that the others may be cleaned"])
    wait_until(lambda: retained(kafka, name) == len(rows) + 1, "compaction")
    assert_reduced([*rows, rows[0]])
