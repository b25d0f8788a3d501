"""A sample of messages as a flat table, with what they say about a config for it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from stream_reduct.config.table import KAFKA_KEY, EnvelopeName
from stream_reduct.core.block import Action
from stream_reduct.encoding.columns import CodedColumn, Column, Faults, texts_of
from stream_reduct.encoding.named import joined
from stream_reduct.encoding.records import merged_keys
from stream_reduct.encoding.values import Rejection, brief
from stream_reduct.errors import InputError
from stream_reduct.formats.envelopes.base import Changes
from stream_reduct.formats.fields import WHOLE, Fields, parents_of, printable_name
from stream_reduct.formats.keys import KeyReader
from stream_reduct.formats.messages import NULL, ByteStrings, Mask, Messages
from stream_reduct.formats.reader import RecordReader
from stream_reduct.formats.records import RecordKind, Records, places
from stream_reduct.formats.registry import ENVELOPES, PLAIN
from stream_reduct.formats.schema_registry import RegistrySettings, SchemaRegistry
from stream_reduct.formats.toast import clear_placeholders
from stream_reduct.schema.hints import Hints
from stream_reduct.schema.infer import SAMPLE_ROWS

_REMOVALS = (Action.DELETE, Action.TRUNCATE)
_LETTER = "[A-Za-z0-9+/]"
_SHORT_BASE64 = re.compile(rf"({_LETTER}{{4}}){{0,3}}{_LETTER}{{2}}({_LETTER}{{2}}|{_LETTER}=|==)")


def sample_table(
    messages: Messages, schema_registry: RegistrySettings | None = None
) -> tuple[pl.DataFrame, Hints]:
    """The first `SAMPLE_ROWS` rows, out of their envelope, with nested fields under dotted paths.

    Columns are text, unless a schema makes them times. One that mostly holds arrays is of lists.
    Unusable messages are passed over. Raises InputError if no row is left.
    """
    registry = SchemaRegistry(schema_registry) if schema_registry else None
    messages = messages.take(slice(SAMPLE_ROWS))
    rejections: list[Rejection] = []
    found, paths = _read_every_field(messages.values, registry, rejections)
    format = _envelope_of(found, paths)
    envelope = ENVELOPES[format]
    paths = [p for p in paths if p.startswith(envelope.new_prefix) and p not in envelope.paths]
    changes = [envelope.changes(records) for records in found]
    rows = [
        records.take(np.flatnonzero(_writes(records, each)))
        for records, each in zip(found, changes, strict=True)
    ]
    if not paths or not any(rows):
        raise InputError(f"the sample holds no object with a field{_cause(found, rejections)}")
    frame = _frame(rows, paths).rename(lambda path: path.removeprefix(envelope.new_prefix))

    key_fields, by_connect = _key_fields(messages.keys, registry)
    has_keys = bool((messages.keys.lengths > NULL).any())
    deletes = any(
        (records.kinds == RecordKind.TOMBSTONE).any() or (each.actions == Action.DELETE).any()
        for records, each in zip(found, changes, strict=True)
    )
    keyed = has_keys and (envelope is not PLAIN or deletes or by_connect)
    has_schema = all(records.schema_name is not None for records in rows if records)
    from_connect = envelope is not PLAIN or bool(key_fields)
    return frame, Hints(
        format=format,
        id=KAFKA_KEY if keyed and envelope is PLAIN else None,
        key_fields=[name for name in key_fields if keyed and name in frame.columns],
        unreadable=_base64_decimals(frame) if from_connect and not has_schema else {},
        mirrors_database=keyed or envelope is not PLAIN,
        remarks=envelope.remarks(keyed=keyed, has_schema=has_schema),
    )


def _read_every_field(
    values: ByteStrings, registry: SchemaRegistry | None, rejections: list[Rejection]
) -> tuple[list[Records], list[str]]:
    """The records and their paths, in order. Each reading looks one level deeper."""
    paths: list[str] = []
    probes: dict[str, None] = {}  # A path within an object makes the readers look into that.
    while True:
        rejections.clear()
        found = RecordReader(Fields(tuple(paths), tuple(probes)), registry).read(values, rejections)
        shapes = (each.unread(shape) for each in found for shape in each.distinct_shapes())
        known = set(paths)
        new = [path for path in merged_keys(map(dict.fromkeys, shapes)) if path not in known]
        objects = [f"{path}." for path in paths if any(_has_object(each, path) for each in found)]
        if not new and probes.keys() >= set(objects):
            break
        paths, probes = paths + new, probes | dict.fromkeys(objects)
    rank = {path: position for position, path in enumerate(paths)}
    paths.sort(key=lambda path: [rank[each] for each in (*parents_of(path), path) if each in rank])
    return found, paths


def _has_object(records: Records, path: str) -> bool:
    column = records.columns.get(path)
    return isinstance(column, CodedColumn) and {} in column.values


def _envelope_of(found: list[Records], paths: list[str]) -> EnvelopeName:
    """The envelope that most of the objects have. Any other wins over the plain one."""
    objects = sum(
        np.count_nonzero(records.kinds <= RecordKind.NO_KNOWN_FIELDS) for records in found
    )
    fitting = [
        name
        for name, envelope in ENVELOPES.items()
        if envelope is PLAIN
        or (
            any(path.startswith(envelope.new_prefix) for path in paths)
            and 2 * sum(np.count_nonzero(envelope.recognizes(each)) for each in found) > objects
        )
    ]
    return fitting[-1]


def _writes(records: Records, changes: Changes) -> Mask:
    writes: Mask = (records.kinds == RecordKind.OBJECT) & ~np.isin(changes.actions, _REMOVALS)
    writes[[*records.faults, *changes.faults]] = False
    return writes


def _cause(found: list[Records], rejections: list[Rejection]) -> str:
    problems = Counter(each.detail for each in rejections)
    for records in found:
        scalars = np.flatnonzero(records.kinds == RecordKind.NOT_AN_OBJECT).tolist()
        problems.update(f"{brief(records.column(WHOLE)[row])} is not an object" for row in scalars)
    return "".join(f": {problem}" for problem, _ in problems.most_common(1))


def _frame(rows: list[Records], paths: list[str]) -> pl.DataFrame:
    order = np.lexsort(places(rows))[:SAMPLE_ROWS]
    for records in rows:
        clear_placeholders(records.columns)
    parents = {parent for path in paths for parent in parents_of(path)}
    columns = (
        _series(printable_name(path), [each.column(path) for each in rows]) for path in paths
    )
    # An object is its fields, and a `null` in its place is those missing.
    kept = [c for c in columns if c.name not in parents or (c.dtype != pl.List and c.count())]
    return pl.DataFrame(kept)[order]


def _series(path: str, pieces: list[Column]) -> pl.Series:
    times = [each for each in pieces if isinstance(each, pl.Series) and each.dtype.is_temporal()]
    if len(times) == len(pieces) and len({each.dtype for each in times}) == 1:
        return pl.concat(times).alias(path)
    nested: Faults = {}
    texts = texts_of(joined(pieces), nested)
    if len(nested) > sum(map(bool, texts)):
        return pl.Series(path, [[] for _ in texts], pl.List(pl.String))
    return pl.Series(path, [each or None for each in texts], pl.String)


def _key_fields(keys: ByteStrings, registry: SchemaRegistry | None) -> tuple[Sequence[str], bool]:
    """The fields of most keys, and whether their schema is that of a table's primary key."""
    kinds = KeyReader(None, registry).structured(keys)
    if not kinds:
        return (), False
    records, names = max(kinds, key=lambda kind: len(kind[0]))
    return names, (records.schema_name or "").endswith(".Key")


def _base64_decimals(frame: pl.DataFrame) -> dict[str, str]:
    """The columns that look like decimals as Kafka Connect writes them, and what to do."""
    return {
        column.name: (
            f"{brief(column.name)} seems to hold decimals in Base64, whose scale only a schema "
            "gives: set the connector's decimal.handling.mode to double or string, or its "
            "value.converter.schemas.enable to true"
        )
        for column in frame
        if column.dtype == pl.String and _is_base64(column.drop_nulls().unique().to_list())
    }


def _is_base64(texts: list[str]) -> bool:
    """Words of four letters are Base64 too, so it takes padding, or many values and a symbol."""
    symbols = "=+/" if len(texts) >= 50 else "="
    marked = any(symbol in each for each in texts for symbol in symbols)
    return marked and all(map(_SHORT_BASE64.fullmatch, texts))
