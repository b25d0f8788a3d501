"""`redrive`, `rebuild`, `remove` and `status`, beside one running worker."""

import json
import threading
from types import SimpleNamespace

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from scripts.servers import wait_until
from stream_reduct.commands.main import main
from stream_reduct.config.file import load_config
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.formats.messages import Messages
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.sending import Sender
from stream_reduct.store.log import Log
from stream_reduct.worker.context import WorkerContext
from stream_reduct.worker.dead_letters import DeadLetterSender
from stream_reduct.worker.redrive import letters
from tests.integration.cli import RunningWorker, fresh_name, records, write_config
from tests.sinks.endpoint import Endpoint

PLAIN = TableConfig("y", {"a": Categorical(), "n": Numeric()}, method="granularity")
TABLES = {
    **dict.fromkeys(["plain", "killed", "crashed", "parts", "lossy", "live"], PLAIN),
    "keyed": replace(PLAIN, id="id"),
    "busy": replace(PLAIN, id="id"),
    "mirror": replace(PLAIN, id="id", format="debezium"),
    "windowed": replace(PLAIN, window=10),
}
LARGE = {"padding": "x" * 300}


@pytest.fixture(scope="module")
def rig(servers, tmp_path_factory):
    """The worker rejects messages of over 200 bytes, which the config `mended` takes."""
    name, folder = fresh_name(), tmp_path_factory.mktemp("operations")
    topics = {"changes_topic": f"{name}-changes", "dead_letter_topic": f"{name}-dead"}
    kafka = KafkaConfig(servers.brokers, partitions=1, **topics)
    tables = {table: replace(each, topic=f"{name}-{table}") for table, each in TABLES.items()}
    Cluster(kafka).ensure(f"{name}-keyed", 2)

    def config(file, changed={}, **sections):  # noqa: B006
        shared = {"name": name, "kafka": kafka, "redis": RedisConfig(servers.redis_url)}
        return write_config(folder / file, tables | changed, **shared, **sections)

    def send(table, rows, partition=0):
        for row in rows:
            value = row if isinstance(row, bytes) else json.dumps(row).encode()
            sender.send(f"{name}-{table}", value, partition=partition)
        sender.flush()

    with Endpoint() as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        webhooks = {"w": {"url": endpoint.url, "tables": ["live"]}}
        strict = config("strict.toml", worker={"max_message_bytes": 200}, webhooks=webhooks)
        mended, sender = config("mended.toml"), Sender(kafka, idempotent=False)
        with RunningWorker(strict) as worker:
            wait_until(lambda: worker.log.read_text().count("owning") == len(tables), "the owner")
            yield SimpleNamespace(**locals())


def rows(count, **fields):
    return [{"a": f"a{n % 2}", "n": 0, "y": n % 2} | fields for n in range(count)]


def await_counts(rig, table, **expected):
    def reached():
        [summary] = records("status", "--config", rig.strict, "--table", table, "--quick")
        return {name: summary[name] for name in expected} == expected

    wait_until(reached, f"{expected} in {table}")


def redrive(rig, table, config=None, fates=("taken", "rejected", "outdated")):
    """Skipped letters are left out, since a worker may at any time send a letter twice."""
    [counts] = records("redrive", "--config", config or rig.mended, "--table", table)
    return {fate: counts[fate] for fate in fates if counts[fate]}


def labels_by_category(rig, table, categories):
    """What the table holds, as its full list of rules tells if `a` is its reduct."""
    flags = ["--table", table, "--max-rules", "all"]
    found, _ = records("status", "--config", rig.mended, *flags)
    return {
        value: rule["label"]
        for rule in found["rules"]
        for test in rule["conditions"]
        for value in test.get("one_of") or set(categories) - set(test["none_of"])
    }


def drop_messages(rig, table, before):
    admin = AdminClient({"bootstrap.servers": rig.kafka.brokers})
    admin.list_topics(timeout=60)  # As a client's first request, deleting records may time out.
    [answer] = admin.delete_records([TopicPartition(f"{rig.name}-{table}", 0, before)]).values()
    answer.result()


def test_a_letter_counts_once_and_junk_waits_for_the_next_redrive(rig):
    rig.send("plain", [*rows(4), *rows(3, **LARGE), b"junk"])
    await_counts(rig, "plain", rows=4, rejected=4)
    assert redrive(rig, "plain", rig.strict) == {"rejected": 4}
    assert redrive(rig, "plain") == {"taken": 3, "rejected": 1}
    assert redrive(rig, "plain") == {"rejected": 1}
    rig.send("plain", rows(1))
    await_counts(rig, "plain", rows=8, rejected=4)
    assert len(records("dead-letters", "--config", rig.mended, "--table", "plain")) == 4


@pytest.mark.parametrize(("before_append", "total"), [(True, 5), (False, 10)])
def test_a_killed_redrive_is_finished_by_the_next(rig, monkeypatch, before_append, total):
    rig.send("killed", rows(5, **LARGE))
    await_counts(rig, "killed", rejected=total)
    append, calls = Log.append, []

    def dying(*arguments, **options):
        calls.append(1)
        result = None if before_append and len(calls) == 2 else append(*arguments, **options)
        if len(calls) == 2:
            raise OSError("killed")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(letters, "_BATCH_LETTERS", 2)
        patch.setattr(Log, "append", dying)
        assert records("redrive", "--config", rig.mended, "--table", "killed") is None
    assert redrive(rig, "killed") == {"taken": 3 if before_append else 1}
    await_counts(rig, "killed", rows=total)


def test_a_letter_whose_message_was_read_again_and_accepted_is_skipped(rig):
    context, [row] = WorkerContext.open(load_config(rig.folder / "strict.toml")), rows(1)
    state, topic = context.state("crashed"), f"{rig.name}-crashed"
    # A stricter worker sent a letter for offset 0, and crashed before it stored the offset.
    messages = Messages.of([json.dumps(row).encode()], None, [1], [0], [0])
    rejection = SimpleNamespace(index=0, reason="too-large", detail="", part=None)
    generation = state.require()[0].generation
    DeadLetterSender(context, state).send(generation, topic, messages, [rejection])
    assert redrive(rig, "crashed", fates=["taken", "skipped"]) == {}
    rig.send("crashed", [row])
    await_counts(rig, "crashed", rows=1)
    assert redrive(rig, "crashed", fates=["taken", "skipped"]) == {"skipped": 1}


def test_a_redriven_row_replaces_only_an_older_one(rig):
    def row(name, label, **fields):
        return {"id": name, "a": name, "n": 0, "y": label} | fields

    names = ["only", "older", "newer", "relabelled", "elsewhere", "twice"]
    rig.send("keyed", [row("older", "stale"), row("relabelled", "stale")])
    rig.send("keyed", [row(name, "redriven", **LARGE) for name in names])
    rig.send("keyed", [row("newer", "kept"), {"id": "relabelled", "y": "kept"}])
    rig.send("keyed", [row("twice", "last", **LARGE)])
    rig.send("keyed", [row("elsewhere", "kept")], partition=1)
    await_counts(rig, "keyed", seen=5, rejected=7)
    assert redrive(rig, "keyed") == {"taken": 3, "outdated": 4}
    await_counts(rig, "keyed", seen=8)
    assert labels_by_category(rig, "keyed", names) == {
        **dict.fromkeys(["only", "older"], "redriven"),
        **dict.fromkeys(["newer", "relabelled", "elsewhere"], "kept"),
        "twice": "last",
    }


def test_a_redrive_brings_back_no_deleted_row_and_truncates_nothing(rig):
    def change(op, number, **fields):
        [row] = rows(1, id=number)
        return {"op": op, "before" if op == "d" else "after": None if op == "t" else row} | fields

    rig.send("mirror", [change("c", 1, **LARGE), change("t", 0, **LARGE), change("c", 2)])
    rig.send("mirror", [change("c", 3, **LARGE), change("d", 3), change("c", 4, **LARGE)])
    await_counts(rig, "mirror", rows=1, rejected=4)
    assert redrive(rig, "mirror") == {"taken": 1, "outdated": 3}
    await_counts(rig, "mirror", rows=2)


def test_a_redrive_gets_its_turn_on_a_busy_topic(rig):
    rig.send("busy", rows(1, id="late", **LARGE))
    await_counts(rig, "busy", rejected=1)
    done = threading.Event()

    def keep_sending():
        while not done.wait(0.002):
            rig.send("busy", rows(1, id="other"))

    (sending := threading.Thread(target=keep_sending)).start()
    try:
        assert redrive(rig, "busy") == {"taken": 1}
    finally:
        done.set()
        sending.join()
    await_counts(rig, "busy", rows=2)


def test_only_the_rejected_objects_of_a_message_are_taken(rig, capsys):
    rig.send("parts", [[*rows(2), *rows(1, n="many"), *rows(1, a=[])]])
    await_counts(rig, "parts", rows=2, rejected=2)
    without_n = replace(rig.tables["parts"], attributes={"a": Categorical()})
    changed = rig.config("changed.toml", {"parts": without_n})
    assert main(["redrive", "--config", changed, "--table", "parts"]) == 2
    assert "restart the workers" in capsys.readouterr().err
    state = WorkerContext.open(load_config(rig.folder / "changed.toml")).state("parts")
    Log(state).change_config(state.require()[0])
    for _ in range(2):
        assert redrive(rig, "parts", changed) == {"rejected": 1}
    rig.send("parts", rows(1))
    await_counts(rig, "parts", rows=4, rejected=2)


def test_a_rebuild_that_would_lose_rows_needs_force(rig, capsys):
    rig.send("lossy", rows(30))
    await_counts(rig, "lossy", rows=30)
    drop_messages(rig, "lossy", before=26)
    command = ["rebuild", "--config", rig.strict, "--table", "lossy"]
    assert main(command) == 2
    assert "loses 26 of the 30 rows" in capsys.readouterr().err
    await_counts(rig, "lossy", rows=30)
    assert main([*command, "--force"]) == 0
    assert "loses 26 of the 30 rows" in capsys.readouterr().err
    await_counts(rig, "lossy", rows=4)


def test_a_rebuild_needs_no_force_if_kafka_has_the_window(rig):
    rig.send("windowed", rows(30))
    await_counts(rig, "windowed", seen=30)
    drop_messages(rig, "windowed", before=20)
    [summary] = records("rebuild", "--config", rig.strict, "--table", "windowed")
    assert (summary["seen"], summary["rows"]) == (10, 10)


def test_remove_deletes_only_a_table_that_no_worker_has(rig, capsys):
    command = ["remove", "--config", rig.strict, "--table"]
    assert main([*command, "plain"]) == 2
    assert "a running worker has table 'plain'" in capsys.readouterr().err
    former = rig.config("former.toml", {"plai*": rig.tables["live"]})
    context = WorkerContext.open(load_config(rig.folder / "former.toml"))
    assert records("rebuild", "--config", former, "--table", "plai*")
    assert main([*command, "plai*"]) == 0
    assert not context.redis.keys(f"{context.state('plai*').keys.prefix}*")
    assert context.state("plain").read()
    assert main([*command, "plai*"]) == 2


def test_a_live_table_explains_itself_and_tells_its_webhook(rig):
    rig.send("live", rows(20))
    await_counts(rig, "live", rows=20)
    flags = ["status", "--config", rig.strict, "--table", "live", "--why", "a"]
    proof, summary = records(*flags)
    assert ({row["a"] for row in proof["rows"]}, summary["reduct"]) == ({"a0", "a1"}, ["a"])
    assert records(*flags, "--quick") is None
    rig.send("live", [b"junk"] * 500)
    wait_until(lambda: len(rig.endpoint.taken) >= 2, "the webhook")
    change, notice = rig.endpoint.taken[:2]
    assert (change["reduct"], notice["kind"]) == (["a"], "bad-input")
    assert rig.endpoint.url not in rig.worker.log.read_text()
