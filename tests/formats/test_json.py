"""The JSON kernels give what the plain reference gives, whatever else is in the fetch."""

import json
import math
import random
from fractions import Fraction

from stream_reduct.formats import spans
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.formats.messages import ByteStrings, Messages
from tests.formats.support import decoder, reasons, rows_of
from tests.reference import decoding

COLUMNS = {"a": None, "n": (), "u.v.w": None, "u.é": (), "y": None}
KEYS = ["a", "n", "u", "v", "w", "é", "y", "v.w", "u.é", "other", '"', "", "a long key, unread"]
VALUES = [
    *["", "x", "1234567", "12345678", "123456789", "x" * 31, "x" * 32, "y" * 70, '\\"', "é:,}]😀"],
    *[None, True, False, 0, 1, 1.0, -1.5e-7, 10**30, 0.1 + 0.2, float("nan"), -float("inf")],
    *[[], [1, {"a": "]"}]],
]
STYLES = [{}, {"separators": (",", ":")}, {"indent": "\t", "ensure_ascii": False}]
DAMAGE = [*b'{}[]",:\\ \n\0\xff01.eE+-tnux']


def value(draw, depth):
    if depth and draw.random() < 1 / (4 - depth) ** 2 + (depth == 3):
        return {key: value(draw, depth - 1) for key in draw.sample(KEYS, draw.randrange(9))}
    return draw.choice(VALUES if draw.random() < 0.3 else [1, 2.5, None, "7"])


def message(draw):
    texts = [
        json.dumps(value(draw, 3), **draw.choice(STYLES)) for _ in range(draw.choice([1, 1, 3]))
    ]
    return draw.choice(["\n".join(texts), f"[{','.join(texts)}]\r\n"]).encode()


def damaged(draw, original):
    text = bytearray(original)
    for _ in range(draw.randrange(3)):
        at = draw.randrange(len(text) + 1)
        text[at : at + draw.randrange(2)] = draw.choices(DAMAGE, k=draw.randrange(2))
    return bytes(text)


def assert_agrees(messages):
    block, rejections = decoder(COLUMNS).decode(messages)
    expected = [
        (index, outcome)
        for index, each in enumerate(messages)
        for outcome in decoding.outcomes(each, COLUMNS)
    ]
    assert rows_of(block) == [each for _, each in expected if isinstance(each, tuple)]
    refused = [each for each in expected if isinstance(each[1], str)]
    assert [index for index, _ in reasons(rejections)] == [index for index, _ in refused]
    # Of several faults in one row, either may be named.
    either = {"not-a-value", "not-a-number"}
    for (_, found), (_, wanted) in zip(reasons(rejections), refused, strict=True):
        assert found == wanted or {found, wanted} == either
    return len(block)


def test_valid_messages_in_any_order_and_spelling():
    draw = random.Random(0)
    counts = [1, 2, 3, 10, 100] * 10
    assert sum(assert_agrees([message(draw) for _ in range(count)]) for count in counts) > 500


def test_damaged_messages():
    draw = random.Random(1)
    assert (
        sum(assert_agrees([damaged(draw, message(draw)) for _ in range(1000)]) for _ in range(8))
        > 1000
    )


def test_damaged_messages_among_others_of_their_layout():
    draw = random.Random(3)
    # The reference takes half a surrogate pair for bytes that are not UTF-8.
    originals = [message(draw).replace(b"\\ud83d\\ude00", b"") for _ in range(100)]
    assert sum(assert_agrees([damaged(draw, each) for _ in range(80)]) for each in originals) > 1000


def test_what_follows_a_message_in_its_fetch_is_no_part_of_it():
    for after in b"\0", b"\2", b"1}":
        fetch = ByteStrings.of([b'{"n":1}', after, b'{"n":2', after, b'{"n":3}', after + bytes(99)])
        messages = Messages(fetch.take(slice(0, None, 2)), ByteStrings.of([None] * 3))
        block, rejections = MessageDecoder.decode(decoder({"n": (), "y": None}), messages)
        assert (rows_of(block), reasons(rejections)) == ([(1, None), (3, None)], [(1, "not-json")])


def test_messages_that_are_no_objects():
    texts = [
        b"",
        b"7",
        b"01",
        b"null",
        b'"x"',
        b"[]",
        b"[[]]",
        b"{}",
        b'{"a": 1}',
        b"-",
        b",",
        b"]",
    ]
    assert_agrees(
        [first + gap + second for first in texts for gap in (b"", b"\n") for second in texts]
    )


def test_thousands_of_different_values_stay_apart(monkeypatch):
    monkeypatch.setattr(spans, "_FIRST_BUCKETS", 1)
    assert_agrees([b'{"a": "%0*d"}' % (number % 20, number % 3000) for number in range(9000)])


def test_numbers_are_rounded_as_python_rounds_them():
    draw, texts = random.Random(2), []
    for _ in range(4000):
        number = draw.random() * 10 ** draw.randrange(-8, 17)
        tie, places = Fraction(number) + Fraction(math.ulp(number)) / 2, draw.randrange(23)
        texts += [repr(number), f"-{number:.3f}", f"{number:.17E}", f"{draw.getrandbits(63)}"]
        texts += [f"{round(tie * 10**places)}e-{places}", f"{2**53 + draw.randrange(99)}.0"]
        texts += [
            f"{2**52 + draw.randrange(99)}.5",
            f"{draw.randrange(99)}e{draw.randrange(-30, 30)}",
        ]
    block, _ = decoder({"n": (), "y": None}).decode([b'{"n":%s}' % each.encode() for each in texts])
    assert block.numbers[0].tolist() == list(map(float, texts))
