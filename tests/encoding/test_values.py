"""A value means the same however it comes."""

import io
import json
import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import fastavro
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.encoding.columns import numbers_of
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.encoding.factorize import categories_of, factorize
from stream_reduct.encoding.frames import column_of, named_columns
from stream_reduct.encoding.named import NamedColumns, copied, joined
from tests.formats.schema_registry import SchemaRegistry
from tests.formats.support import decoder, message, outcomes_of, table
from tests.reference import decoding

CUTS = ()
KINDS = {"categorical": {"x0": None, "y": None}, "numeric": {"x0": CUTS, "y": None}}
ANY = ["null", "boolean", "long", "double", "string"]
SCHEMA = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": n, "type": ANY} for n in ("x0", "y")],
}

# A value, its category, and its number or the reason why it has none.
RULES = [
    ("007", "007", 7),
    ("7", "7", 7),
    (" 7\t", "7", 7),
    (7, "7", 7),
    (7.0, "7", 7),
    ("7.0", "7.0", 7),
    (0.7, "0.7", 0.7),
    (-0.0, "0", 0),
    (-3, "-3", -3),
    (1, "1", 1),
    (1e23, "1" + "0" * 23, 1e23),
    (2**53 + 1, "9007199254740993", 2**53),
    ("1e3", "1e3", 1000),
    (True, "true", "not-a-number"),
    (False, "false", "not-a-number"),
    ("1_000", "1_000", "not-a-number"),
    ("e\u0301", "\u00e9", "not-a-number"),
    ("a text that is too long to be stored inline", ..., "not-a-number"),
    ("", None, None),
    (" ? ", None, None),
    ("null", None, None),
    (None, None, None),
    (math.nan, None, None),
    ("NA", "NA", None),
    ("NaN", "NaN", None),
    ("-Infinity", "-Infinity", None),
    (math.inf, "inf", None),
]


def through_columns(make):
    def read(values, kinds, _avro):
        columns = named_columns(make(values))
        copies = NamedColumns({name: copied(each) for name, each in columns.items()}, columns.rows)
        labels = ["y"] * columns.rows
        return [Encoder(table(kinds)).encode(each, labels) for each in (columns, copies)]

    return read


def records(values):
    return [{"x0": value, "y": "y"} for value in values]


def through_json(values, kinds, _avro):
    messages = list(map(message, records(values)))
    wrapped = [b"[%s]" % each for each in messages]
    return [decoder(kinds).decode(messages), decoder(kinds).decode(wrapped)]


@pytest.fixture(scope="module")
def avro():
    with SchemaRegistry() as server:
        server.register("rows", {"schema": json.dumps(SCHEMA)})
        yield {kinds["x0"]: decoder(kinds, registry=server.url) for kinds in KINDS.values()}


def through_avro(values, kinds, decoders):
    def framed(record):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, SCHEMA, record)
        return b"\0\0\0\0\1" + body.getvalue()

    return [decoders[kinds["x0"]].decode(list(map(framed, records(values))))]


def pandas_of(kind):
    return lambda values: pd.DataFrame({"x0": values}, dtype=kind)


def polars_of(kind):
    def make(values):
        column = pl.Series(values, dtype=kind)
        # Columns that were cut from others have an offset and several chunks.
        column = pl.concat([column[:1], column[:1], column[1:]], rechunk=len(values) % 2)[1:]
        return pl.DataFrame({"x0": column})

    return make


def array_of(kind):
    return lambda values: np.array([values], kind).T


def only(*types):
    return lambda value: type(value) in types


def anything(_value):
    return True


def short_float(value):
    return type(value) is float and (not math.isfinite(value) or float(f"{value:.5g}") == value)


NONE = type(None)
PATHS = {
    "json": (through_json, anything),
    "avro": (through_avro, anything),
    "dicts": (through_columns(records), anything),
    "lists": (through_columns(lambda values: [[each] for each in values]), anything),
    "array of objects": (through_columns(array_of(object)), anything),
    "array of texts": (through_columns(array_of(str)), only(str)),
    "array of integers": (through_columns(array_of(np.int64)), only(int)),
    "array of floats": (through_columns(array_of(np.float64)), only(float)),
    "array of short floats": (through_columns(array_of(np.float32)), short_float),
    "array of flags": (through_columns(array_of(bool)), only(bool)),
    "pandas objects": (through_columns(pandas_of(object)), anything),
    "pandas str": (through_columns(pandas_of("str")), only(str, NONE)),
    "pandas string": (through_columns(pandas_of("string")), only(str, NONE)),
    "pandas category": (through_columns(pandas_of("category")), only(str, NONE)),
    "pandas integers": (through_columns(pandas_of("Int64")), only(int, NONE)),
    "pandas floats": (through_columns(pandas_of("Float64")), only(float, NONE)),
    "pandas sparse": (through_columns(pandas_of("Sparse[float]")), only(float)),
    "pandas flags": (through_columns(pandas_of("boolean")), only(bool, NONE)),
    "polars texts": (through_columns(polars_of(pl.String)), only(str, NONE)),
    "polars categorical": (through_columns(polars_of(pl.Categorical)), only(str, NONE)),
    "polars integers": (through_columns(polars_of(pl.Int64)), only(int, NONE)),
    "polars floats": (through_columns(polars_of(pl.Float64)), only(float, NONE)),
    "polars short floats": (through_columns(polars_of(pl.Float32)), short_float),
    "polars flags": (through_columns(polars_of(pl.Boolean)), only(bool, NONE)),
}


def assert_read_plainly(path, values, avro):
    for kinds in KINDS.values():
        expected = [decoding.row(record, kinds) for record in records(values)]
        for result in PATHS[path][0](values, kinds, avro):
            assert outcomes_of(*result) == expected, path


@pytest.mark.parametrize(("value", "text", "number"), RULES)
def test_the_plain_decoder_follows_the_rules(value, text, number):
    assert decoding.category(value) == (value if text is ... else text)
    expected = number if isinstance(number, str) else (number,)
    assert decoding.row({"x": value}, {"x": CUTS}) == expected


@pytest.mark.parametrize("path", PATHS)
def test_each_rule_holds(path, avro):
    values = [value for value, _, _ in RULES if PATHS[path][1](value)]
    assert_read_plainly(path, values, avro)
    for value in values:  # Columns of one type have ways of their own.
        assert_read_plainly(path, [value] * 2, avro)


VALUES = st.one_of(
    st.sampled_from([value for value, _, _ in RULES]),
    st.integers(-2, 300),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(-1e30, 1e30).filter(lambda value: not 0 < abs(value) < 1e-30),
    st.text("01.e-+ aN?é", max_size=5),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=14),
)


@settings(max_examples=25)
@given(st.lists(VALUES, min_size=1, max_size=30))
def test_every_path_agrees_with_the_plain_decoder(avro, drawn):
    for path, (_, holds) in PATHS.items():
        if values := list(filter(holds, drawn)):
            assert_read_plainly(path, values, avro)


def texts(column):
    return list(categories_of(column, {}))


@pytest.mark.parametrize("form", [list, pl.Series, lambda values: np.array(values, object)])
@pytest.mark.parametrize("prefix", ["", "a long shared beginning "])
@pytest.mark.parametrize("distinct", [255, 256, 257, 5000])
def test_many_categories_stay_apart(form, prefix, distinct):
    values = [f"{prefix}{row * 7919 % distinct}" for row in range(12_000)]
    assert texts(form(values)) == values


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int16, np.int64, np.uint64])
def test_integers_at_the_ends_of_their_types(kind):
    lowest, highest = np.iinfo(kind).min, np.iinfo(kind).max
    for values in ([lowest, highest], [lowest + 255, lowest], [highest - 255, highest]):
        assert texts(np.array(values, kind)) == list(map(str, values))


def test_texts_behind_nulls_are_not_read():
    frame = pl.DataFrame({"x": ["a", "b", "a", "b"], "shown": [False, True, True, False]})
    assert texts(frame.select(pl.when("shown").then("x"))["x"]) == ["", "b", "a", ""]


def test_other_libraries_scalars():
    values = [pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("1.50"), Decimal("2.0"), b" a"]
    assert texts(values) == ["", "", "", "1.5", "2", "a"]
    values = [np.int8(3), np.float32(0.1), np.True_, date(2027, 1, 2), "\ud800"]
    assert texts(values) == ["3", "0.1", "true", "2027-01-02", "\\ud800"]
    assert texts(pl.Series(["b", None], dtype=pl.Enum(["a", "b"]))) == ["b", ""]


def test_joining_columns_keeps_each_value():
    parts = [np.array([2**53 + 1]), np.array([0.1], np.float32), [True, 1], pl.Series(["a", None])]
    assert texts(joined(parts)) == ["9007199254740993", "0.1", "true", "1", "a", ""]


def test_numbers_are_kept_whole():
    config = TableConfig("y", {"x": Numeric()})
    block, rejections = Encoder(config).encode(
        NamedColumns({"x": [0.25, " 3 ", "inf", "NA", "a"]}, 5)
    )
    np.testing.assert_array_equal(block.numbers, [[0.25, 3, np.nan, np.nan]])
    assert [each.detail for each in rejections] == ["'x': 'a' is not a number"]


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (date(1970, 1, 3), 172_800),
        (datetime(1969, 12, 31, 23, 59, 58, 500_000), -1.5),
        (datetime(1970, 1, 1, 2, tzinfo=ZoneInfo("Europe/Berlin")), 3600),
        (time(1, 0, 30), 3630),
        (timedelta(days=-2, seconds=1.25), -172_798.75),
    ],
)
def test_a_time_is_the_same_number_in_every_form(value, seconds):
    series = pd.Series([value, None])
    texts = [[str(value), None], [str(series[0]), "NaT"]]
    for column in ([value, None], pl.Series([value, None]), column_of(series), *texts):
        for form in (column, copied(column), factorize(column)):
            np.testing.assert_array_equal(numbers_of(form, {}), [seconds, np.nan])
