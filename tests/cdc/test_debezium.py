"""From PostgreSQL through Debezium to `init` and a worker: each table equals its export."""

import csv
import io
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from msgspec.structs import replace
from redis import Redis

from scripts.servers import wait_until
from scripts.servers.cdc import DebeziumServer, PostgresServer
from stream_reduct.config.file import load_config
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.errors import InputError
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.formats.messages import Messages
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.loading import load
from stream_reduct.store.state import StoredTable, SupersededError
from tests.commands.support import run
from tests.formats.support import rows_of
from tests.integration import cli

CONNECTORS = {
    # Debezium's defaults, but for the setting that `init` asks for.
    "events": {"skipped.operations": "none"},
    "flattened": {
        "table.include.list": "public.flat",
        "transforms": "unwrap",
        "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
    },
    "bare": {
        "table.include.list": "public.orders",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
    },
}
TABLES = {
    "orders": ("events", []),
    "contracts": ("events", []),
    "visits": ("events", ["--time", "day", "--window", "7d"]),
    "keyless": ("events", []),
    "composite": ("events", []),
    "flat": ("flattened", []),
}


def changes(draw):
    """Inserts, updates, deletions and changes of key, before and after a truncation."""
    for step in range(1500):
        old, new = draw.randint(2000, 2000 + step), 2000 + step
        if step == 300:
            yield "truncate orders"
        yield f"insert into orders select * from new_order({new})"
        yield draw.choice(
            [
                f"update orders set tier = 'gold', fraud = false where id = {old}",
                f"update orders set amount = 700.5, fraud = tier = 'basic' where id = {old}",
                f"update orders set id = -id where id = {old}",
                f"delete from orders where id = {old}",
            ]
        )
    yield "update contracts set touched = 1"
    yield "insert into keyless values (1, 0, 1), (1, 0, 1)"
    yield "delete from composite where shop = 's0' and number <= 50"
    yield "update composite set number = number + 1000 where number > 140"
    yield "delete from flat where id <= 100"


class Deployment:
    def __init__(self, servers, database, folder):
        self.servers, self.database, self.folder = servers, database, folder
        self.name = cli.fresh_name()
        self.kafka = KafkaConfig(brokers=servers.brokers, changes_topic=f"{self.name}-changes")
        self.remarks, self.tables = {}, {}

    def topic(self, connector, table):
        return f"{self.name}-{connector}.public.{table}"

    def messages_in(self, topic):
        with suppress(InputError):  # Until the topic exists.
            return sum(end for _, end in Cluster(self.kafka).offsets(topic).values())
        return 0

    def init(self, connector, table, *flags):
        path, topic = self.folder / f"{connector}-{table}.toml", self.topic(connector, table)
        rows = int(self.database.sql(f"select count(*) from {table}").split()[1])
        wait_until(lambda: self.messages_in(topic) >= min(rows, 1000), f"the snapshot of {table}")
        return run(
            "init", "--topic", topic, "--brokers", self.kafka.brokers, "-o", path, *flags
        ), path

    def configure(self):
        for table, (connector, flags) in TABLES.items():
            result, path = self.init(connector, table, *flags)
            self.remarks[table] = " ".join(result.err.split())
            (self.tables[table],) = load_config(path).tables.values()
        sections = {"kafka": self.kafka, "redis": RedisConfig(url=self.servers.redis_url)}
        return cli.write_config(self.folder / "all.toml", self.tables, name=self.name, **sections)

    def export(self, table):
        """The table as JSON Lines."""
        recent = "where day > (select max(day) - 7 from visits)" if table == "visits" else ""
        text = self.database.sql(f"select row_to_json({table}) from {table} {recent}")
        return [line.encode() for (line,) in csv.reader(io.StringIO(text))][1:]

    def exported_rows(self, table):
        plain = replace(self.tables[table], format="json", id=None)
        block, _ = MessageDecoder(plain, max_bytes=1 << 20).decode(Messages.of(self.export(table)))
        return Counter(rows_of(block))

    def stored_rows(self, table):
        with Redis.from_url(self.servers.redis_url) as redis:
            state = StoredTable(redis, TableKeys(self.name, table), table, self.tables[table])
            try:
                (stored,) = load(state).pipeline._tables.values()
            except SupersededError:  # By a snapshot.
                return None
        return Counter(rows_of(stored.contents.storage.read(stored.contents.window.entries())))


@pytest.fixture(scope="module")
def deployment(servers, tmp_path_factory):
    with PostgresServer() as database:
        database.sql(Path(__file__).with_name("tables.sql").read_text())
        made = Deployment(servers, database, tmp_path_factory.mktemp("cdc"))
        connectors = {f"{made.name}-{name}": settings for name, settings in CONNECTORS.items()}
        with DebeziumServer(servers.brokers, database, connectors):
            made.config = made.configure()
            with cli.RunningWorker(made.config) as made.worker:
                made.worker.summary_at(300, "contracts")
                database.sql("".join(f"{each};\n" for each in changes(random.Random(0))))
                # The connectors send the database's changes in order, and these are the last.
                made.worker.summary_at(300 + 3 * 19 + 2 * 50, "composite")
                made.worker.summary_at(400, "flat")
                yield made


@pytest.mark.parametrize(
    ("table", "reduct"),
    [
        ("orders", {"amount", "tier"}),
        ("contracts", {"terms"}),
        ("visits", {"b"}),
        ("keyless", {"a"}),
        ("composite", {"a"}),
        ("flat", {"a"}),
    ],
)
def test_the_rows_and_the_reduct_equal_the_export_s(deployment, table, reduct):
    exported = deployment.exported_rows(table)
    wait_until(lambda: deployment.stored_rows(table) == exported, f"the rows of {table}")
    summary = deployment.worker.summary(table)
    assert (summary["rows"], summary["rejected"], summary.get("waiting", 0)) == (
        exported.total(),
        0,
        0,
    )
    file = deployment.folder / f"{table}.jsonl"
    file.write_bytes(b"\n".join(deployment.export(table)))
    ignored = ["--ignore", "day"] if table == "visits" else []
    *_, reduced = cli.records("reduce", file, *ignored)
    assert set(summary["reduct"]) == set(reduced["reduct"]) == reduct


def test_init_reads_each_type_and_leaves_the_key_out(deployment):
    orders = deployment.tables["orders"]
    assert orders.numeric == ("amount", "price", "day", "clock", "ts", "tstz")
    assert (orders.categorical, orders.label, orders.window) == (("gift", "tier"), "fraud", None)
    assert list(deployment.tables["composite"].attributes) == ["a", "b"]
    assert "skipped.operations" in deployment.remarks["orders"]
    assert "cannot be followed" in deployment.remarks["keyless"]


def test_an_unavailable_value_causes_no_event(deployment):
    summary = deployment.worker.summary_at(600, "contracts")
    assert [event["reduct"] for event in cli.published(deployment.config, summary)] == [["terms"]]


def test_init_stops_at_decimals_without_a_schema(deployment):
    result, _ = deployment.init("bare", "orders")
    assert "decimal.handling.mode" in result.error
