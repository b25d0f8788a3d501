"""Ids, tombstones, late labels and Debezium's change events."""

import pytest

from tests.formats.support import change, decoded, decoder, edits_of, message, struct, wrapped

COLUMNS = {"a": None, "y": None}


def test_ids_from_a_field():
    pairs = [
        (b"ignored", {"id": 7, "a": "x", "y": 1}),
        (None, {"id": " 7", "a": "z"}),
        (None, {"id": 7.0, "y": 0}),
        (None, {"a": "x", "y": 1}),
        (None, {"id": [7], "a": "x"}),
        (b"7", None),
        ({"id": 8, "shop": "north"}, None),
        (None, None),
    ]
    assert decoded(pairs, COLUMNS, id="id") == (
        [
            ("put", "7", "x", "1"),
            ("put", "7", "z", None),
            ("label", "7", "0"),
            ("delete", "7"),
            ("delete", "8"),
        ],
        [(3, "no-id"), (4, "not-a-value"), (7, "no-id")],
    )


@pytest.mark.parametrize(
    ("key", "row_id"),
    [
        (b"order-7", "order-7"),
        (b"007", "007"),
        (b'"order-7"', "order-7"),
        ({"id": 7}, "7"),
        ({"schema": {"type": "struct"}, "payload": {"id": 7}}, "7"),
        ({"b": 2, "a": 1}, '{"a": "1", "b": "2"}'),
        ({"é%s": "\n", "a": 'q"'}, '{"a": "q\\"", "\\u00e9%s": ""}'),
        ({"user.id": 7}, "7"),
        ({"a": {"b": 1}}, '{"a": {"b": 1}}'),
        (b"{not json", "{not json"),
        ((32).to_bytes(8), "0x0000000000000020"),
        (b"\xff\x20", "0xff20"),
    ],
)
def test_ids_from_the_key(key, row_id):
    pairs = [(key, {"a": "x", "y": 1}), (key, None), (None, {"a": "x"})]
    edits = [("put", row_id, "x", "1"), ("delete", row_id)]
    assert decoded(pairs, COLUMNS, id="@key") == (edits, [(2, "no-id")])
    assert decoded(pairs[:1], COLUMNS, id="@key") == (edits[:1], [])


def test_a_nested_id_and_a_label_among_numbers():
    pairs = [(None, {"o": {"id": 1}, "n": 3, "y": 1}), (None, {"o": {"id": 1}, "y": 0})]
    edits, _ = decoded([*pairs, ({"id": 1}, None)], {"n": (2.0,), "y": None}, id="o.id")
    assert edits == [("put", "1", 3, "1"), ("label", "1", "0"), ("delete", "1")]


def test_the_label_topic_only_labels():
    pairs = [(None, {"id": 1, "a": [], "y": 1}), (None, {"id": 2}), (b"1", None), (None, {"y": 1})]
    assert decoded(pairs, COLUMNS, id="id", labels_only=True) == (
        [("label", "1", "1")],
        [(1, "no-label"), (2, "empty"), (3, "no-id")],
    )


ROW = {"id": 1, "a": "x", "y": 1}


@pytest.mark.parametrize("form", [lambda value: value, wrapped], ids=["bare", "wrapped"])
@pytest.mark.parametrize("row_id", ["id", None])
@pytest.mark.parametrize("before", [ROW, {"id": 1}, {"id": 1, "a": "", "y": 0}, None])
def test_debezium(form, row_id, before):
    events = [
        change("r", after=ROW),
        change("c", after=ROW),
        change("u", before, {"id": 1, "a": None, "y": 0}),
        change("d", before),
        None,  # Older converters wrap even the tombstone.
    ]
    pairs = [(form({"id": 1}), form(event)) for event in events] + [(form({"id": 1}), None)]
    edits = [("put", "1", "x", "1")] * 2 + [("put", "1", None, "0")] + [("delete", "1")] * 3
    assert decoded(pairs, COLUMNS, format="debezium", id=row_id) == (edits, [])


@pytest.mark.parametrize("rest", [{}, {"schema": {}}, {"schema": "..."}])
def test_an_event_whose_schema_was_cut_out(rest):
    pairs = [(b"1", {**rest, "payload": change("c", after=ROW)})]
    assert decoded(pairs, COLUMNS, format="debezium") == ([("put", "1", "x", "1")], [])


def test_an_update_of_the_id_moves_the_row():
    pairs = [(None, change("u", {"id": 9}, ROW)), (None, change("d", {"id": 1}))]
    edits = [("delete", "9"), ("put", "1", "x", "1"), ("delete", "1")]
    assert decoded(pairs, COLUMNS, format="debezium", id="id") == (edits, [])


@pytest.mark.parametrize(
    "event", [ROW, change("m"), change("c"), change("c", after="{}"), wrapped(ROW), {}]
)
def test_what_is_no_change_event(event):
    pairs = [(b"1", event), (b"1", change("c", after=ROW))]
    assert decoded(pairs, COLUMNS, format="debezium") == (
        [("put", "1", "x", "1")],
        [(0, "bad-change-event")],
    )


def test_labels_for_a_debezium_table_may_be_events_or_plain():
    pairs = [(None, change("c", after=ROW)), (None, {"id": 2, "y": 0}), (None, change("d", ROW))]
    assert decoded(pairs, COLUMNS, format="debezium", id="id", labels_only=True) == (
        [("label", "1", "1"), ("label", "2", "0")],
        [(2, "no-label")],
    )


def test_a_key_s_id_does_not_depend_on_earlier_keys():
    keys = [{"id": 1}, {"id": 2}, {"id": 1, "n": 2}, {"id": 1}, {"n": 3}, b'"x"', {"n": 4}]
    reader = decoder(COLUMNS, id="@key")
    ids = [reader.decode([None], [message(key)])[0].ids[0] for key in keys]
    assert ids == ["1", "2", '{"id": "1", "n": "2"}', "1", "3", "x", "4"]


def test_keys_of_every_kind_in_one_fetch():
    keys = [
        b"a",
        {"id": 1},
        b'"b"',
        {"x": 1, "y": 2},
        b"\xff",
        wrapped({"id": 2}),
        {"y": 3, "x": 4},
    ]
    edits, _ = decoded([(key, None) for key in keys], COLUMNS, id="@key")
    ids = ["a", "1", "b", '{"x": "1", "y": "2"}', "0xff", "2", '{"x": "4", "y": "3"}']
    assert edits == [("delete", each) for each in ids]


@pytest.mark.parametrize("row_id", ["id", None])
def test_a_truncation_keeps_its_place(row_id):
    pairs = [(b"1", change("c", after=ROW)), (None, change("t")), (b"1", change("c", after=ROW))]
    put = ("put", "1", "x", "1")
    edits = [put, ("truncate", ""), put]
    assert decoded(pairs, COLUMNS, format="debezium", id=row_id) == (edits, [])


def test_without_a_key_only_inserts_count():
    events = [change("r", after=ROW), change("u", None, ROW), change("d"), change("c", after=ROW)]
    reader = decoder(COLUMNS, format="debezium")
    block, rejections = reader.decode(list(map(message, events)), None, None, [2] * 4, [5, 6, 7, 8])
    assert edits_of(block) == [("put", "@2:5:0", "x", "1"), ("put", "@2:8:0", "x", "1")]
    assert [(each.index, "has no key" in each.detail) for each in rejections] == [
        (1, True),
        (2, True),
    ]


@pytest.mark.parametrize("row_id", ["id", "@key"])
def test_flattened_deletions(row_id):
    values = [wrapped(ROW), wrapped(None), None, {**ROW, "__deleted": "true"}, ROW]
    pairs = [(wrapped({"id": 1}), value) for value in [*values, {**ROW, "__deleted": "false"}]]
    put, delete = ("put", "1", "x", "1"), ("delete", "1")
    assert decoded(pairs, COLUMNS, id=row_id) == ([put, delete, delete, delete, put, put], [])


def test_a_label_named_like_the_mark_of_a_deletion_is_data():
    pairs = [(b"1", {"a": "x", "__deleted": True})]
    edits, _ = decoded(pairs, {"a": None, "__deleted": None}, id="@key")
    assert edits == [("put", "1", "x", "true")]


@pytest.mark.parametrize(
    "placeholder", ["__debezium_unavailable_value", "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="]
)
def test_an_unavailable_value_is_marked_as_unchanged(placeholder):
    events = [change("c", after=ROW), change("u", after={**ROW, "a": placeholder})]
    block, _ = decoder(COLUMNS, format="debezium", id="id").decode(list(map(message, events)))
    assert edits_of(block) == [("put", "1", "x", "1"), ("put", "1", None, "1")]
    assert block.unchanged.tolist() == [[False, True], [False, False]]


def test_an_id_is_read_by_its_logical_type():
    schema = struct(id={"type": "int32", "name": "io.debezium.time.Date"})
    pairs = [(None, wrapped({"id": day, "a": "x", "y": 1}, schema)) for day in (0, 1)]
    edits, _ = decoded(pairs, COLUMNS, id="id")
    assert [edit[1] for edit in edits] == ["1970-01-01", "1970-01-02"]
