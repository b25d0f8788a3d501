import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from stream_reduct.commands.inputs import open_file
from stream_reduct.commands.main import main
from stream_reduct.commands.options import FileFlags
from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.formats.messages import Messages
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.reading import TopicReader


@pytest.fixture
def produce(write_config, kafka, name, tmp_path):
    """Runs the command on a CSV text or a file; returns its status and the topic's messages."""

    def run(file, *flags, attributes=("a",), **settings):
        if isinstance(file, str):
            (tmp_path / "rows.csv").write_text(file)
            file = tmp_path / "rows.csv"
        kinds = {
            each: Numeric(cuts=(0.7,)) if "#" in each else Categorical() for each in attributes
        }
        run.table = TableConfig("y", kinds, **{"topic": name, **settings})
        status = main(["produce", str(file), "--config", write_config({"t": run.table}), *flags])
        if not Cluster(kafka).find(name):
            return status, []
        with TopicReader(kafka, name) as reader:
            return status, list(reader.backlog())

    return run


def columns(block):
    coded = zip([*block.categorical, "y"], block.cells, block.categories, strict=True)
    found = {name: [texts[cell] for cell in cells] for name, cells, texts in coded}
    numbers = zip(block.numeric, block.numbers.tolist(), strict=True)
    return found | {name: list(map(repr, column)) for name, column in numbers}  # NaN equals NaN.


def assert_read_as_from_the_file(file, messages, table):
    decoded, rejections = MessageDecoder(table, max_bytes=1 << 20).decode(
        Messages.of([message.value() for message in messages])
    )
    texts = [name for name in table.attributes if "#" not in name]
    with open_file(Path(file), FileFlags(), texts) as source:
        [block] = source.blocks(table)
    assert not rejections
    assert columns(block).keys() == {*table.attributes, "y"}
    assert columns(decoded) == columns(block)


def test_csv_cells_reach_the_worker_as_replay_reads_them(produce, tmp_path):
    text = 'a;n#;y\n007;0,7;1\n 7 ;NA;1.0\n?;1,5;true\n"é\u2028""\n;";;null\n1,5;0,25;\n'
    status, messages = produce(text, attributes=["a", "n#"])
    assert (status, len(messages)) == (0, 5)
    assert_read_as_from_the_file(tmp_path / "rows.csv", messages, produce.table)


def test_typed_columns_reach_the_worker_as_replay_reads_them(produce, tmp_path):
    moment = datetime(2027, 1, 2, 10, 0, 0, 500_000)
    frame = pl.DataFrame(
        {
            "float": [1.0, float("nan"), float("inf")],
            "single": pl.Series([0.7, 0.1, None], dtype=pl.Float32),
            "single#": pl.Series([0.7, 0.1, None], dtype=pl.Float32),
            "decimal": [Decimal("1.50"), Decimal("2.00"), None],
            "decimal#": [Decimal("0.70"), Decimal("0.69"), None],
            "large": pl.Series([2**64 - 1, 0, None], dtype=pl.UInt64),
            "date": [date(2027, 1, 2), None, None],
            "time": [time(10, 30), None, None],
            "naive": [moment, moment.replace(microsecond=0), None],
            "zoned": [moment.replace(tzinfo=UTC), None, None],
            "bytes": [b"x", b"\xff", None],
            "nested": [{"day": moment}, {"day": None}, None],
            "y": [True, False, None],
        }
    )
    frame.write_parquet(file := tmp_path / "rows.parquet")
    status, messages = produce(file, attributes=[*frame.columns[:-2], "nested.day"])
    assert (status, len(messages)) == (0, 3)
    assert_read_as_from_the_file(file, messages, produce.table)


def test_rows_keep_their_order_unless_spread(produce):
    rows = [f"{number:0500}" for number in range(5000)]
    text = "a,y\n" + "".join(f"{row},1\n" for row in rows)
    _, messages = produce(text)
    assert [json.loads(message.value())["a"] for message in messages] == rows
    assert {message.partition() for message in messages} == {0}
    _, messages = produce(text, "--spread", "--rate", "10000")
    assert len(messages) == 10_000
    assert len({message.partition() for message in messages}) > 1


@pytest.mark.parametrize(("id", "flags"), [("k", []), ("@key", ["--id", "k"])])
def test_ids_become_keys(produce, id, flags):
    _, messages = produce("k,a,y\n 007 ,1,1\n7,2,1\n007,3,1\n,4,1\n", *flags, id=id)
    found = {json.loads(each.value())["a"]: (each.key(), each.partition()) for each in messages}
    assert [found[a][0] for a in "1234"] == [b"007", b"7", b"007", None]
    assert found["1"] == found["3"]


def test_labels_go_to_the_label_topic(produce, name):
    _, messages = produce("k,y\n1,no\n", "--labels", id="k", topic="unused", label_topic=name)
    assert [json.loads(message.value()) for message in messages] == [{"k": "1", "y": "no"}]


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("b,c\n1,2\n", {}, "none of the table's columns"),
        ("a,y\n1,2\n", {"id": "k"}, "no column 'k'"),
        ("a,y\n1,2\n", {"id": "@key"}, "--id"),
        ("a,y\n1,2\n", {"id": "a#", "format": "debezium"}, "reads debezium"),
    ],
)
def test_a_file_that_does_not_fit_sends_nothing(produce, capsys, text, settings, cause):
    assert produce(text, **settings) == (2, [])
    assert cause in capsys.readouterr().err


def test_an_undelivered_row_fails_the_command(produce, kafka, name, capsys):
    Cluster(kafka).ensure(name, 1, {"cleanup.policy": "compact"})
    assert produce("a,y\n1,2\n") == (1, [])
    error = capsys.readouterr().err
    assert "not delivered" in error
    assert "Sent" not in error
