"""Publishing change events and notices through crashes, takeovers and lost writes.

Each owner here is a real Publisher on real servers. Its announcements are made up.
"""

import asyncio
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from stream_reduct.config.file import Config
from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.config.webhooks import WebhookConfig
from stream_reduct.kafka.announcements import announcements_in
from stream_reduct.kafka.reading import TopicReader
from stream_reduct.monitor.notices import Fit, FitPoint
from stream_reduct.sinks.producers import ProducerPool
from stream_reduct.store.lease import Lease
from stream_reduct.store.outbox import Outbox
from stream_reduct.store.results import Results
from stream_reduct.store.state import START, SupersededError
from stream_reduct.store.view import StoreView
from stream_reduct.store.webhook_queue import WebhookQueue
from stream_reduct.table.announced import TableWide
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.owner.publishing import Publisher
from tests.integration.publishing import GROUPS, event, notice
from tests.web.samples import summary

TABLE = TableConfig("y", {"a": Categorical()}, segment="shop")
FIRST = [event("t/x", 1, "a"), notice("t/x", 1), notice("t", 1)]
SECOND = [event("t/x", 2, "b", before=["a"]), notice("t/x", 2, state="cleared")]


@pytest.fixture
def context(name, kafka, redis_config):
    kafka = replace(kafka, notices_topic=f"{name}-notices", partitions=1)
    webhooks = {
        "all": WebhookConfig(),
        "grave": WebhookConfig(min_severity="critical", changes=False),
    }
    tables = {"t": replace(TABLE, topic=name)}
    made = WorkerContext.open(Config(tables, name, kafka, redis_config, webhooks=webhooks))
    made.begin(made.state("t"))
    yield made
    wipe(made)


class Owner:
    """An owner on a worker of its own, with its own producers."""

    def __init__(self, context, **settings):
        config = replace(context.config, tables={"t": replace(TABLE, **settings)})
        self.context = SimpleNamespace(**vars(context) | {"config": config})
        self.context.producers = ProducerPool()
        self.lease = Lease(state := context.state("t"))
        self.publisher = Publisher(self.context, state, self.lease)
        self.announced = self.publisher.recover()

    def commit(self, announcements, **fields):
        self.lease.commit(START, {}, Results(announcements, **fields))

    def announce(self, announcements, **fields):
        self.commit(announcements, **fields)
        self.publisher.publish(announcements)


def keys_of(context):
    return set(context.redis.scan_iter(f"{context.state('t').keys.prefix}:*", count=10_000))


def backup(context):
    return {key: context.redis.dump(key) for key in keys_of(context)}


def wipe(context):
    context.redis.delete(*keys_of(context))


def restore(context, dumps):
    wipe(context)
    for key, dump in dumps.items():
        context.redis.restore(key, 0, dump)


def in_kafka(context):
    """Every committed message, repeats included: first the events, then the notices."""
    kafka, found = context.config.kafka, []
    for topic in kafka.changes_topic, kafka.notices_topic:
        with TopicReader(kafka, topic, context.cluster.offsets(topic, uncommitted=True)) as reader:
            found += announcements_in(reader.backlog(), context.config.name)
    return found


def by_topic(announcements):
    return sorted(announcements, key=lambda each: hasattr(each, "number"))


def queued(context, webhook="all"):
    queue, found = WebhookQueue(context.redis, context.state("t").keys, webhook), []
    while first := queue.first():
        queue.remove(first[0])
        found.append(first[1])
    return found


def read(context, method, *arguments):
    return asyncio.run(getattr(StoreView(context.redis, context.config), method)("t", *arguments))


@pytest.mark.parametrize("step", ["committed", "published", "acknowledged"])
def test_a_crash_at_any_step_publishes_each_once(context, monkeypatch, step):
    owner = Owner(context)
    owner.announce(FIRST)
    owner.commit(SECOND)
    with monkeypatch.context() as patch:
        if step == "published":
            patch.setattr(Outbox, "acknowledge", lambda *_: None)
        if step != "committed":
            owner.publisher.publish(SECOND)
    announced = Owner(context).announced
    assert in_kafka(context) == by_topic(FIRST + SECOND)
    assert queued(context) == FIRST + SECOND
    assert read(context, "notices", "t/x", 9) == [FIRST[1], SECOND[1]]
    assert (announced["t/x"].version, announced["t/x"].number) == (2, 2)
    assert (announced["t/x"].notices, announced["t"].notices) == ((), (FIRST[2],))


def test_what_redis_has_lost_is_taken_from_kafka(context):
    owner = Owner(context)
    owner.announce(FIRST)
    before = backup(context)
    owner.announce(SECOND)
    restore(context, before)
    assert Owner(context).announced["t/x"].number == 2
    assert in_kafka(context) == by_topic(FIRST + SECOND)
    assert queued(context) == FIRST + SECOND

    wipe(context)
    context.begin(context.state("t"))
    assert Owner(context).announced["t/x"].number == 2
    assert read(context, "history", "t/x", 9) == [FIRST[0], SECOND[0]]
    assert queued(context) == [SECOND[0], FIRST[2]]


@pytest.mark.parametrize("evicted", [False, True])
def test_a_replaced_owner_cannot_publish_though_redis_has_forgotten_that(context, evicted):
    frozen = Owner(context)
    before = backup(context)
    Owner(context).announce(FIRST)
    restore(context, before)
    if evicted:
        frozen.context.producers.take("t")
    with pytest.raises(SupersededError):
        frozen.announce([event("t/x", 1, "z"), notice("t/x", 1, "z")])
    assert in_kafka(context) == by_topic(FIRST)


def test_a_table_that_lost_its_producer_goes_on(context):
    owner = Owner(context)
    for announcements in FIRST, SECOND:
        owner.context.producers.take("t")
        owner.announce(announcements)
    assert in_kafka(context) == by_topic(FIRST + SECOND)


@pytest.mark.parametrize("share_values", [False, True])
def test_groups_reach_kafka_only_if_shared_and_the_page_always(context, share_values):
    sent = [event("t/x", 1, "a", groups=GROUPS), notice("t/x", 1, groups=GROUPS)]
    Owner(context, share_values=share_values).announce(sent)
    assert [each.groups for each in in_kafka(context)] == [GROUPS if share_values else None] * 2
    assert read(context, "history", "t/x", 9) + read(context, "notices", "t/x", 9) == sent


def test_a_webhook_gets_only_what_it_asks_for(context):
    severities = "info", "warning", "critical"
    sent = [notice("t", n, each, severity=each) for n, each in enumerate(severities, 1)]
    Owner(context).announce([FIRST[0], *sent])
    assert read(context, "status").undelivered == {"all": 3, "grave": 1}
    assert (queued(context), queued(context, "grave")) == ([FIRST[0], *sent[1:]], sent[2:])


def test_a_retired_segment_leaves_only_its_counters(context):
    owner, fit = Owner(context), Fit(0.5, (FitPoint(250, 0.5),))
    owner.announce([event("t/y", 1, "a")], summaries={"t/y": summary("t/y", ["a"], fit=fit)})
    keys = keys_of(context)
    owner.announce(FIRST[:2], summaries={"t/x": summary("t/x", ["a"], fit=fit)})
    owner.announce([event("t/x", 2, before=["a"]), SECOND[1]], retired=["t/x"])
    assert keys_of(context) == keys
    assert context.redis.hkeys(context.state("t").keys.fit_histories) == [b"t/y"]
    assert [each.table for each in read(context, "status").summaries] == ["t/y"]
    assert Owner(context).announced["t/x"].version == 2


def test_what_is_table_wide_is_stored_once_and_is_current(context):
    owner, fit = Owner(context), Fit(0.5, (FitPoint(250, 0.5),))
    stored = summary("t/x", ["a"], fit=fit)
    owner.commit([], summaries={"t/x": stored}, table_wide=TableWide(2000, warnings=("junk",)))
    owner.commit([], table_wide=TableWide(6000))
    status = read(context, "status")
    assert (status.summaries, status.table_wide) == ([stored], TableWide(6000))
    assert status.updated.endswith("Z")
    assert read(context, "summary", "t/x") == replace(stored, rejected=6000)
    assert read(context, "summary", "t/unknown") is None


def test_the_view_follows_each_segments_last_change(context):
    owner, view = Owner(context), StoreView(context.redis, context.config)
    for version, announcements in enumerate((FIRST, SECOND), 1):
        owner.announce(announcements, summaries={"t/x": summary("t/x", ["a"], version)})
        [status] = asyncio.run(view.statuses())
        assert asyncio.run(view.last_changes(status)) == {"t/x": announcements[0]}
