import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_reduct.config.file import load_config
from stream_reduct.config.table import Categorical, Numeric, TableConfig, WhereTest
from stream_reduct.config.write import config_text
from tests.commands.support import EXACT_METHODS, csv_text, json_lines, loans, run, write


def init(rows, *flags):
    outcome = run("init", write("t.csv", csv_text(rows)), "-o", "t.toml", *flags)
    assert outcome.status == 0, outcome.err
    return load_config(Path("t.toml")).tables["t"]


def without_notes(rows):
    return [row[:4] + row[5:] for row in rows]


def threshold():
    chance = random.Random(3)
    sizes = [round(chance.uniform(0, 100), 1) for _ in range(400)]
    return [["size", "y"], *([size, size >= 37] for size in sizes)]


@pytest.mark.parametrize(
    ("rows", "method"),
    [(without_notes(loans(1000)), "granularity"), (loans(1000, wrong=0.05), "robust")],
)
def test_it_leaves_the_method_to_auto_and_says_what_that_uses(rows, method):
    assert init(rows).method == "auto"
    assert f"On the sample, auto uses {method}: " in Path("t.toml").read_text()


def test_its_table_can_run_for_ever():
    header, *rows = loans(1000)
    texts = [
        [*row[:4], f"called on day {at}" if at % 3 else "", row[5]] for at, row in enumerate(rows)
    ]
    table = init([header, *texts])
    assert (table.window, table.attributes["income"]) == (100_000, Numeric())
    assert "note" not in table.attributes
    assert load_config(Path("t.toml")).kafka.notices_topic == "reduct-notices"


def test_it_writes_the_way_to_kafka_down():
    flags = "--kafka partitions=3 --kafka tls=true --schema-registry http://localhost:8081"
    init(loans(), *flags.split())
    kafka = load_config(Path("t.toml")).kafka
    assert (kafka.partitions, kafka.tls) == (3, True)
    assert "http://localhost:8081" in Path("t.toml").read_text()


@pytest.mark.parametrize("method", [*EXACT_METHODS, "robust", "auto"])
def test_its_config_gives_the_result_that_the_sample_does(method):
    init(loans(), "--method", method)
    configured = run("reduce", "t.csv", "--json", "--config", "t.toml").summary
    inferred = run("reduce", "t.csv", "--json", "--method", method).summary
    assert configured | {"time": ""} == inferred | {"time": ""}


@pytest.mark.parametrize("written", ["granularity", "neighborhood"])
def test_its_config_serves_every_method(written):
    init(loans(), "--method", written)
    for method in EXACT_METHODS:
        summary = run("reduce", "t.csv", "--json", "--config", "t.toml", "--method", method).summary
        assert (summary["method"], summary["conflicts"]["reduct"]) == (method, 0)


def test_it_writes_radii():
    rows = [["a", "b", "y"], [0.5, -1.5, "n"], [2.5, 3.5, "y"]]
    table = init(rows, "--radius", "0.2", "--radius", "b=0.05")
    assert (table.method, table.radius) == ("neighborhood", 0.2)
    assert table.attributes == {"a": Numeric(), "b": Numeric(radius=0.05)}


def test_it_declares_cuts_if_asked():
    table = init(threshold(), "--method", "granularity", "--cuts", "quantile")
    assert len(table.attributes["size"].cuts) == 7
    [cut] = init(threshold(), "--cuts", "supervised", "--force").attributes["size"].cuts
    assert all((size >= cut) == label for size, label in threshold()[1:])


def test_it_writes_the_stream_flags_down():
    rows = [["k", "at", "shop", "a", "y"], [1, "2027-01-01", "u", 0, "n"]]
    flags = "--id k --time at --segment shop --window 7d --grace 1h --label-wait 2d --batch 50"
    flags += " --where a=0 --where k>=1 --where k!=7 --max-attributes 3 --start latest"
    table = init(rows, *flags.split(), "--topic", "orders", "--method", "robust")
    assert table == TableConfig(
        "y",
        {"a": Categorical()},
        "robust",
        topic="orders",
        batch=50,
        window="7d",
        time="at",
        grace="1h",
        id="k",
        label_wait="2d",
        segment="shop",
        label_type="categorical",
        max_attributes=3,
        where={"a": "0", "k": WhereTest(("7",), 1)},
        start="latest",
    )


def test_it_knows_debezium_events_and_nested_fields():
    events = [{"op": "c", "after": {"user": {"tier": tier}, "y": tier}} for tier in "ab"]
    [record] = run("init", write("t.jsonl", json_lines(events)), "-o", "t.toml", "--json").records
    table = load_config(Path("t.toml")).tables[record["table"]]
    assert (table.format, list(table.attributes)) == ("debezium", ["user.tier"])
    assert table.window is None


def test_it_copies_no_secret_from_another_config():
    init(loans())
    write("old.toml", Path("t.toml").read_text().replace("redis://", "redis://:sesame@"))
    outcome = run("init", "t.csv", "-o", "-", "--config", "old.toml")
    assert "[tables.t]" in outcome.out
    assert "sesame" not in outcome.out + outcome.err


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.text(), min_size=4, max_size=4, unique=True), st.sets(NUMBERS, max_size=4))
def test_any_names_and_cuts_are_read_back_unchanged(names, cuts):
    name, label, words, numbers = names
    table = TableConfig(label, {words: Categorical(), numbers: Numeric(tuple(sorted(cuts)))})
    write("t.toml", config_text(name, table, "localhost:9092"))
    assert load_config(Path("t.toml")).tables == {name: table}
