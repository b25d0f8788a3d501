import time
from itertools import islice
from threading import Timer

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, ConfigResource
from msgspec.structs import replace

from scripts.servers import wait_until
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.errors import InputError, UnreachableError
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.dead_letters import DeadLetter, read_dead_letters, send_dead_letter
from stream_reduct.kafka.reading import TopicReader, sample_messages
from stream_reduct.kafka.sending import Sender
from stream_reduct.store.connect import connect


@pytest.fixture
def cluster(kafka, name):
    cluster = Cluster(kafka)
    cluster.ensure_topics([name])
    return cluster


@pytest.mark.parametrize("kept", ["changes_topic", "notices_topic"])
def test_topics_are_made_once_and_events_and_notices_are_kept(kafka, name, kept):
    kafka = replace(kafka, notices_topic=f"{name}-notices")
    cluster = Cluster(kafka)
    cluster.ensure_topics([name])
    made = cluster.topic(name)
    cluster.ensure_topics([name])
    assert cluster.topic(name) == made
    assert cluster.offsets(name) == dict.fromkeys(range(kafka.partitions), (0, 0))
    admin = AdminClient({"bootstrap.servers": kafka.brokers})
    [answer] = admin.describe_configs([ConfigResource("topic", getattr(kafka, kept))]).values()
    assert answer.result()["cleanup.policy"].value == "delete"
    assert answer.result()["retention.ms"].value == "-1"


def test_without_create_topics_a_missing_one_is_named(kafka, name):
    cluster = Cluster(replace(kafka, create_topics=False))
    with pytest.raises(InputError, match=f"has no topic '{name}'"):
        cluster.ensure_topics([name])
    assert cluster.find(name) is None


def test_a_recreated_topic_has_another_id(cluster, kafka, name):
    before = cluster.topic(name)
    admin = AdminClient({"bootstrap.servers": kafka.brokers})
    admin.delete_topics([name])[name].result()
    wait_until(lambda: cluster.find(name) is None, "the deletion")
    assert cluster.ensure(name, 1).id != before.id


def test_a_reader_skips_aborted_messages_and_ends_at_a_transaction_marker(cluster, kafka, name):
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": name})
    producer.init_transactions()
    for value, end in (b"kept", "commit"), (b"aborted", "abort"), (b"too", "commit"):
        producer.begin_transaction()
        producer.produce(name, value, partition=1)
        producer.flush()
        getattr(producer, f"{end}_transaction")()
    wait_until(lambda: cluster.offsets(name)[1] == (0, 6), "the last marker")
    with TopicReader(kafka, name) as reader:
        assert [message.value() for message in reader.backlog()] == [b"kept", b"too"]
        sender = Sender(kafka)
        sender.send(name, b"later")
        sender.flush()
        assert [message.value() for message in islice(reader.follow(), 1)] == [b"later"]


def test_a_reader_waits_for_an_open_transaction_only_if_its_end_lies_past_it(cluster, kafka, name):
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": name})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(name, b"aborted", partition=0)
    producer.flush()
    sender = Sender(kafka)
    sender.send(name, b"behind it", partition=0)
    sender.flush()
    with TopicReader(kafka, name) as reader:
        assert list(reader.backlog()) == []
    with TopicReader(kafka, name, cluster.offsets(name, uncommitted=True)) as reader:
        Timer(1, producer.abort_transaction).start()
        assert [message.value() for message in reader.backlog()] == [b"behind it"]


def test_offsets_are_found_by_time(cluster, kafka, name):
    producer = Producer({"bootstrap.servers": kafka.brokers})
    now = int(time.time() * 1000)
    for partition, age in (0, 30), (0, 20), (0, 10), (1, 30):
        producer.produce(name, b"row", partition=partition, timestamp=now - age)
    producer.flush()
    assert cluster.offsets_at(name, now - 20) == {0: 1, 1: 1, 2: 0, 3: 0}
    assert cluster.offsets_at(name, -1) == dict.fromkeys(range(4), 0)


def test_a_sample_takes_the_newest_messages_of_uneven_partitions(cluster, kafka, name):
    with pytest.raises(InputError, match="no messages"):
        sample_messages(kafka, name, 10)
    sender = Sender(kafka)
    for partition, size in enumerate([2, 50, 50]):
        for number in range(size):
            sender.send(name, b"%d" % number, partition=partition)
    sender.flush()
    sample = sorted(int(message.value()) for message in sample_messages(kafka, name, 8))
    assert sample == [0, 1, 47, 47, 48, 48, 49, 49]


def test_a_refused_message_is_reported_and_the_sender_goes_on(cluster, kafka, name):
    sender = Sender(kafka)
    cluster.ensure(f"{name}-compacted", 1, {"cleanup.policy": "compact"})
    sender.send(f"{name}-compacted", b"a compacted topic refuses a message without a key")
    with pytest.raises(UnreachableError, match="not delivered"):
        sender.flush()
    with pytest.raises(UnreachableError, match="too large"):
        sender.send(name, bytes(2_000_000))
    sender.send(name, b"fine", partition=0)
    sender.flush()
    assert cluster.offsets(name)[0] == (0, 1)


def test_dead_letters_keep_their_bytes_up_to_what_kafka_takes(cluster, kafka):
    small = DeadLetter("t:{1}", "in", 2, 7, "not-json", "é\n", b"key", b"\xff{", size=2)
    empty = DeadLetter("t", "in", 2, 8, "empty", size=0)
    huge = DeadLetter("t", "in", 2, 9, "too-large", "x" * 10**6, bytes(10**6), bytes(3 * 10**6))
    sender = Sender(kafka)
    for letter in small, empty, small, huge:
        send_dead_letter(sender, letter)
    sender.flush()
    *whole, cut = read_dead_letters(kafka)
    assert whole == [small, empty]
    assert (cut.offset, cut.size, len(cut.value)) == (9, 3 * 10**6, 950_000)


def test_an_unreachable_kafka_is_named(refusing_address):
    with pytest.raises(UnreachableError, match=f"Kafka at {refusing_address}.*refused"):
        Cluster(KafkaConfig(brokers=refusing_address))


@pytest.mark.parametrize("kind", ["single", "cluster", "sentinel"])
def test_an_unreachable_redis_is_named_without_its_password(refusing_address, kind):
    config = RedisConfig(
        url=f"redis://:hunter2@{'master' if kind == 'sentinel' else refusing_address}",
        cluster=kind == "cluster",
        sentinels=(refusing_address,) * (kind == "sentinel"),
    )
    with pytest.raises(UnreachableError, match=f"Redis at .*{refusing_address}") as raised:
        connect(config)
    assert "hunter2" not in str(raised.value)


def test_client_settings_pass_through_and_unknown_ones_are_named(kafka, redis_config, name):
    assert (
        connect(replace(redis_config, client={"client_name": name})).client_info()["name"] == name
    )
    with pytest.raises(InputError, match="no_such"):
        connect(replace(redis_config, client={"no_such": 1}))
    with pytest.raises(InputError, match=r"no\.such"):
        Cluster(replace(kafka, librdkafka={"no.such": 1}))
