"""Each method, Debezium's events and late labels, as the tables of one live worker."""

import json
import random

import pytest

from stream_reduct.commands import demo_stream
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.sending import Sender
from tests.integration.cli import RunningWorker, fresh_name, published, records, write_config
from tests.reference.equivalence import boundary_size, conflicts, is_reduct
from tests.reference.nearness import NearTable

FIELDS = ["a", "b", "c", "d", "y"]
NAME = fresh_name()
LOANS = demo_stream.loans(seed=0)


def table(topic, kind=None, **settings):
    attributes = dict.fromkeys(FIELDS[:-1], kind or Categorical())
    return TableConfig("y", attributes, topic=f"{NAME}-{topic}", **settings)


TABLES = {
    "positive-region": table("positive", method="positive-region"),
    "neighborhood": table("near", Numeric(range=(0, 10)), method="neighborhood"),
    "debezium": table("debezium", format="debezium", method="granularity"),
    "late": table("late", id="id", label_topic=f"{NAME}-labels", method="granularity"),
    "robust": TableConfig(
        demo_stream.LABEL,
        dict.fromkeys(LOANS.columns[:-1], Categorical()),
        method="robust",
        topic=f"{NAME}-loans",
        window=5000,
        batch=250,
    ),
}


@pytest.fixture(scope="module")
def kafka(servers):
    return KafkaConfig(servers.brokers, f"{NAME}-changes", f"{NAME}-dead")


@pytest.fixture(scope="module")
def worker(servers, kafka, tmp_path_factory):
    path = tmp_path_factory.mktemp("worker") / "config.toml"
    config = write_config(
        path, TABLES, name=NAME, kafka=kafka, redis=RedisConfig(servers.redis_url)
    )
    with RunningWorker(config) as running:
        yield running


def send(kafka, topic, messages, partition=-1):
    """Each message is a key and a value."""
    Cluster(kafka).ensure(topic, kafka.partitions)
    sender = Sender(kafka)
    for key, value in messages:
        key, value = (each and json.dumps(each).encode() for each in (key, value))
        sender.send(topic, value, key, partition=partition)
    sender.flush()


def rows_of(seed, count, by, values=3, noisy=False):
    """Two attributes give the label. If `noisy`, half are wrong where the first of them is 0."""
    draw = random.Random(seed).randrange
    rows = [[draw(values) for _ in range(4)] for _ in range(count)]
    return [(*r, (r[by[0]] + r[by[1]] + (noisy and r[by[0]] == draw(2) == 0)) % 3) for r in rows]


def named(row):
    return dict(zip(FIELDS, row, strict=False))


def reduced(worker, name, seen):
    """The summary, and the positions of the reduct that the last event announced."""
    summary = worker.summary_at(seen, name)
    assert (summary["seen"], summary["rejected"]) == (seen, 0)
    assert set(published(worker.config, summary)[-1]["reduct"]) == set(summary["reduct"])
    return summary, [FIELDS.index(each) for each in summary["reduct"]]


def test_positive_region(worker, kafka):
    rows = rows_of(0, 3000, by=(1, 2), noisy=True)
    send(kafka, TABLES["positive-region"].topic, enumerate(map(named, rows), 1))
    summary, reduct = reduced(worker, "positive-region", len(rows))
    assert is_reduct(rows, reduct, boundary_size)
    assert not is_reduct(rows, reduct, conflicts)
    assert summary["conflicts"]["reduct"] == boundary_size(rows, reduct) > 0


def test_neighborhood_with_gaps_and_unlabelled_rows(worker, kafka):
    rows, draw = rows_of(0, 1000, by=(0, 3), values=11), random.Random(0).random
    rows = [[None if draw() < 0.05 else value for value in row] for row in rows]
    rows = [row for row in rows if row[:-1] != [None] * 4]
    send(kafka, TABLES["neighborhood"].topic, enumerate(map(named, rows), 1))
    summary, reduct = reduced(worker, "neighborhood", len(rows))
    labels = [0 if row[-1] is None else row[-1] + 1 for row in rows]
    cost, _ = NearTable([row[:-1] for row in rows], [1] * 4, labels).verify(reduct)
    assert summary["conflicts"]["reduct"] == cost


def test_robust_follows_a_change_of_rule_through_wrong_labels(worker, kafka):
    messages = [(None, row) for row in LOANS.to_dicts()]
    send(kafka, TABLES["robust"].topic, messages, partition=0)
    events = published(worker.config, worker.summary_at(len(LOANS), "robust"))
    before = [event for event in events if event["seen"] <= demo_stream.DRIFT_ROW]
    assert set(before[-1]["reduct"]) == set(demo_stream.BEFORE)
    assert set(events[-1]["reduct"]) == set(demo_stream.AFTER)


def test_debezium_updates_and_deletes_rows_by_their_keys(worker, kafka):
    def change(id, op, after):
        return {"id": id}, {"op": op, "before": None, "after": after and named(after)}

    topic, old, new = TABLES["debezium"].topic, rows_of(0, 2000, (0, 1)), rows_of(1, 1500, (2, 3))
    send(kafka, topic, (change(id, "r", row) for id, row in enumerate(old)))
    assert sorted(reduced(worker, "debezium", len(old))[1]) == [0, 1]
    messages = [change(id, "u", row) for id, row in enumerate(new)]
    for id in range(len(new), len(old)):
        messages += [change(id, "d", None), ({"id": id}, None)]
    send(kafka, topic, messages)
    summary, reduct = reduced(worker, "debezium", len(old) + len(messages))
    assert (summary["rows"], sorted(reduct)) == (len(new), [2, 3])


def test_labels_on_a_second_topic_come_before_or_after_their_rows(worker, kafka):
    late, rows = TABLES["late"], rows_of(0, 2000, by=(0, 2), noisy=True)
    labels = [(f"k{id}", {"id": id, "y": row[-1]}) for id, row in enumerate(rows)]
    send(kafka, late.label_topic, labels[:500])
    assert worker.summary_at(500, "late")["waiting"] == 500
    send(kafka, late.topic, ((None, named(row[:-1]) | {"id": id}) for id, row in enumerate(rows)))
    summary, reduct = reduced(worker, "late", 2500)
    assert summary["waiting"] == 1500
    assert is_reduct(rows[:500], reduct)
    send(kafka, late.label_topic, labels[500:])
    summary, reduct = reduced(worker, "late", 4000)
    assert (summary["rows"], summary.get("waiting", 0)) == (2000, 0)
    assert summary["conflicts"]["all"] == conflicts(rows, range(4))
    assert is_reduct(rows, reduct)
    assert records("dead-letters", "--config", worker.config) == []
