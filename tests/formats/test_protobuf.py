"""Protobuf, with its schema as a `.proto` file or as Confluent's serialiser registers it."""

import random
from contextlib import suppress

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from stream_reduct.encoding.columns import objects_of
from stream_reduct.formats.base import Schema
from stream_reduct.formats.fields import Fields
from stream_reduct.formats.messages import ByteStrings, Messages
from stream_reduct.formats.protobuf import ProtobufFormat
from stream_reduct.formats.protobuf_schema import file_descriptor
from stream_reduct.formats.sample import sample_table
from tests.formats.support import decoder, outcomes_of
from tests.reference import decoding

SHOP = 'syntax = "proto3"; package shop; message Shop { string city = 1; optional int32 size = 2; }'
ORDER = """
syntax = "proto3";
import "shop.proto";
import "confluent/type/decimal.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
message Other { message Inner { int32 count = 1; } }
message Order {
  enum Tier { BASIC = 0; GOLD = 1; }
  int32 count = 1;
  float ratio = 2;
  Tier tier = 3;
  shop.Shop shop = 4;
  map<string, string> tags = 5;
  google.protobuf.Timestamp at = 6;
  google.protobuf.DoubleValue weight = 7;
  confluent.type.Decimal price = 8;
  google.type.Date day = 9;
  repeated int32 items = 10;
  bool y = 11;
}
"""
FILE = file_descriptor(Schema(0, "PROTOBUF", ORDER, {"shop.proto": SHOP}))
Order = GetMessageClass(FILE.message_types_by_name["Order"])
FULL = Order(
    count=3,
    ratio=0.7,
    tier="GOLD",
    shop={"city": "Oslo", "size": 0},
    tags={"k": "v"},
    at={"seconds": 9, "nanos": 500_000_000},
    weight={"value": 0},
    price={"value": b"\x46", "scale": 2},
    day={"year": 2027, "month": 1, "day": 4},
    items=[1],
    y=True,
)


@pytest.fixture(params=["text", "descriptor"])
def write(request, registry):
    if request.param == "descriptor":
        client = SchemaRegistryClient({"url": registry.url})
        serialize = ProtobufSerializer(Order, client, {"subject.name.strategy.type": "TOPIC"})
        return lambda order: serialize(order, SerializationContext("rows", MessageField.VALUE))
    registry.register("shop", {"schema": SHOP, "schemaType": "PROTOBUF"})
    references = [{"name": "shop.proto", "subject": "shop", "version": 1}]
    registry.register("rows", {"schema": ORDER, "schemaType": "PROTOBUF", "references": references})
    return lambda order: b"\0\0\0\0\2\2\2" + order.SerializeToString()


def test_every_kind_of_field(registry, write):
    numbers, texts = ["at", "count", "price", "ratio"], ["day", "shop.city", "shop.size", "tags.k"]
    columns = dict.fromkeys(numbers, ()) | dict.fromkeys([*texts, "tier", "weight", "y"])
    block, rejections = decoder(columns, registry=registry.url).decode(
        [write(FULL), write(Order())]
    )
    assert outcomes_of(block, rejections) == [
        (9.5, 3, "2027-01-04", 0.7, 0.7, "Oslo", "0", "v", "GOLD", "0", "true"),
        (None, 0, None, None, 0, None, None, None, "BASIC", None, "false"),
    ]
    assert block.new_fields == ("items",)


def test_the_sample_has_every_field(registry, write):
    frame, _ = sample_table(Messages.of([write(FULL)]), registry.url)
    nested = ["shop.city", "shop.size", "tags.k"]
    assert frame.columns == [
        "count",
        "ratio",
        "tier",
        *nested,
        "at",
        "weight",
        "price",
        "day",
        "items",
        "y",
    ]


def test_a_message_names_its_type_among_the_schema_s(registry, write):
    header = write(FULL)[:5]
    values = [header + each for each in (b"\4\0\0\x08\7", b"\0", b"\2\4", b"\4\0", b"")]
    found = outcomes_of(*decoder({"count": None, "y": None}, registry=registry.url).decode(values))
    assert found == [("7", None), "no-known-fields", *["bad-schema"] * 3]


def test_damaged_messages_agree_with_the_library_s_own_reading(registry, write):
    draw, columns = random.Random(0), {"count": (), "shop.city": None, "tier": None, "y": None}
    good = write(Order(count=300, tier="GOLD", shop={"city": "Oslo"}, y=True))
    messages, expected = [], []
    for _ in range(500):
        bad = bytearray(good)
        bad[draw.randrange(7, len(bad))] = draw.randrange(256)
        messages.append(bytes(bad))
        try:
            plain = MessageToDict(
                Order.FromString(bytes(bad[7:])), always_print_fields_with_no_presence=True
            )
            expected.append(decoding.outcome(plain, columns))
        except DecodeError:
            expected.append("bad-schema")
    assert outcomes_of(*decoder(columns, registry=registry.url).decode(messages)) == expected


SCALARS = {
    **dict.fromkeys(["int32", "sint32", "sfixed32"], (0, 1, -1, -(2**31), 2**31 - 1)),
    **dict.fromkeys(["int64", "sint64", "sfixed64"], (0, 300, -1, -(2**63), 2**63 - 1)),
    **dict.fromkeys(["uint32", "fixed32"], (0, 2**32 - 1)),
    **dict.fromkeys(["uint64", "fixed64"], (0, 2**64 - 1)),
    **dict.fromkeys(["float", "double"], (0, -2.5, 1e30)),
    **{"bool": (False, True), "string": ("", "é\0", "x" * 200), "bytes": (b"", b"\xff")},
    "Tier": (0, 7),
}


def tree_schema(syntax):
    label = "optional" if syntax == "proto2" else ""
    scalars = "".join(
        f"{label} {kind} a_{kind} = {900 - 50 * n};" for n, kind in enumerate(SCALARS)
    )
    group = "optional group Group = 8 { optional Tree tree = 1; }" if label else ""
    return f"""
        syntax = "{syntax}";
        enum Tier {{ BASIC = 0; GOLD = 7; }}
        message Tree {{
          {scalars} {group}
          oneof either {{ int32 number = 1; Tree left = 2; }}
          {label} Tree right = 3;
          map<string, Tree> named = 4;
          map<sint32, double> weights = 5;
          repeated int32 items = 6;
        }}"""


def fill(tree, draw, depth=2):
    for kind in draw.sample(list(SCALARS), 4):
        setattr(tree, f"a_{kind}", draw.choice(SCALARS[kind]))
    tree.number = draw.randrange(2)
    tree.weights[draw.randrange(-1, 2)] = draw.randrange(2)
    tree.items.append(1)
    branches = [lambda: tree.left, lambda: tree.right, lambda: tree.named[draw.choice("kl")]]
    branches += [lambda: tree.group.tree] * hasattr(tree, "group")
    for branch in draw.sample(branches, draw.randrange(depth + 1)):
        fill(branch(), draw, depth - 1)
    return tree


def value_at(tree, path):
    """As the library's own accessors give it."""
    value, field = tree, None
    for name in path.split("."):
        if value is None:
            return None
        if hasattr(value, "keys"):
            value = next((value[key] for key in value if str(key) == name), None)
            continue
        field = value.DESCRIPTOR.fields_by_name.get(name)
        is_set = field and (not field.has_presence or value.HasField(name))
        value = getattr(value, name) if is_set else None
    if field and field.enum_type:
        return {0: "BASIC", 7: "GOLD"}.get(value, value)
    return {} if hasattr(value, "DESCRIPTOR") else value


@pytest.mark.parametrize("syntax", ["proto2", "proto3"])
def test_merged_and_damaged_messages_give_what_the_library_s_accessors_give(syntax):
    schema, draw = Schema(1, "PROTOBUF", tree_schema(syntax)), random.Random(1)
    tree_class = GetMessageClass(file_descriptor(schema).message_types_by_name["Tree"])
    leaves = [*(f"a_{kind}" for kind in SCALARS), "number", "left", "weights.-1", "weights.0"]
    parents = ["", "left.", "right.left.", "named.k.", "group.tree."]
    paths = tuple(parent + leaf for parent in parents for leaf in leaves)
    bodies, expected = [], {}
    for position in range(600):
        parts = [fill(tree_class(), draw).SerializeToString() for _ in range(draw.randrange(3))]
        body = bytearray(b"".join(parts))
        if body and position % 2:
            body[draw.randrange(len(body))] = draw.randrange(256)
        bodies.append(b"\0" + body)
        with suppress(DecodeError):
            expected[position] = tree_class.FromString(bytes(body))

    rejections = []
    [records] = ProtobufFormat(schema, Fields(paths)).read(ByteStrings.of(bodies), rejections)
    assert records.messages.tolist() == list(expected)
    assert 50 < len(rejections) == len(bodies) - len(expected)
    for path in paths:
        found = [each if each == each else None for each in objects_of(records.column(path))]
        wanted = (value_at(tree, path) for tree in expected.values())
        assert found == [each if each == each else None for each in wanted], path
