"""The fetcher, with aiokafka's consumer and scripted brokers in place of its connections."""

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, errors
from aiokafka.protocol.fetch import FetchResponse_v11
from aiokafka.protocol.metadata import MetadataResponse_v0

from stream_reduct.worker.consumer import fetching
from tests.worker.batches import batch, marker

LEADER, FOLLOWER = 1, 2
FIRST, SECOND = ("t", 0), ("t", 1)


def answer(data=b"", error=errors.NoError, follower=-1):
    return error.errno, 10, 10, 0, None, follower, data


@pytest.fixture
def fetch_until(monkeypatch):
    """Fetches both partitions until `done(fetch)`. `broker(node, partition)` answers for each."""

    async def nothing(*_):
        pass

    async def run(broker, done):
        async def send(node, request):
            [(topic, asked)] = request.topics
            await asyncio.sleep(0)
            return FetchResponse_v11(0, 0, 0, [(topic, [(n, *broker(node, n)) for n, *_ in asked])])

        consumer = AIOKafkaConsumer(client_rack="here")
        client, nodes = consumer._client, [(LEADER, "none", 0), (FOLLOWER, "none", 0)]
        partitions = [(0, number, LEADER, [1, 2], [1, 2]) for number in range(2)]
        client.cluster.update_metadata(MetadataResponse_v0(nodes, [(0, "t", partitions)]))
        monkeypatch.setattr(client, "bootstrap", nothing)
        monkeypatch.setattr(client, "_wait_on_metadata", nothing)
        monkeypatch.setattr(client, "force_metadata_update", lambda: None)
        monkeypatch.setattr(client, "send", send)
        async with consumer:
            fetcher, fetches = fetching.Fetcher(consumer), []
            while not (fetches and done(fetches[-1])):
                fetches.append(await fetcher.fetch({FIRST: 5, SECOND: 5}))
            await asyncio.sleep(0.01)
        return fetches

    return lambda broker, done: asyncio.run(asyncio.wait_for(run(broker, done), 60))


def values(fetch):
    return {run.partition: list(fetch.messages([run]).values) for run in fetch.runs}


def test_a_run_begins_at_the_very_offset_and_passes_an_emptied_marker(fetch_until):
    data = batch(4, [b"4", b"5"]) + marker(6, 1, emptied=True) + batch(7, [b"7"])
    [fetch] = fetch_until(lambda *_: answer(data), bool)
    assert values(fetch) == {FIRST: [b"5", b"7"], SECOND: [b"5", b"7"]}
    assert [(run.start, run.end, run.lagging) for run in fetch.runs] == [(5, 8, True)] * 2


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (answer(batch(5, [b"good"]).replace(b"good", b"evil")), "checksum"),
        (answer(error=errors.TopicAuthorizationFailedError), "TopicAuthorizationFailed"),
        (answer(error=errors.KafkaStorageError), "KafkaStorage"),
    ],
)
def test_one_partitions_trouble_holds_up_no_other(fetch_until, monkeypatch, trouble, reason):
    monkeypatch.setattr(fetching, "_FAULT_SECONDS", 0)
    good = answer(batch(5, [b"5"]))
    [fetch] = fetch_until(lambda _, number: good if number else trouble, bool)
    assert values(fetch) == {SECOND: [b"5"]}
    assert reason in fetch.unreadable[FIRST]
    assert not fetch.out_of_range


def test_only_the_leader_can_say_that_an_offset_is_gone(fetch_until):
    asked = []

    def broker(node, number):
        asked.append(node)
        if FOLLOWER not in asked:
            return answer(follower=FOLLOWER)
        if node == FOLLOWER or number == 1:
            return answer(error=errors.OffsetOutOfRangeError)
        return answer(batch(5, [b"5"]))

    *earlier, last = fetch_until(broker, lambda fetch: fetch.out_of_range)
    assert (last.out_of_range, values(last)) == ({SECOND: 5}, {FIRST: [b"5"]})
    assert not any(fetch.unreadable for fetch in earlier)
