"""Kafka messages' keys as the ids of rows."""

import json
from collections.abc import Sequence
from functools import lru_cache
from json.encoder import encode_basestring_ascii

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.core.grouping import groups
from stream_reduct.encoding.columns import Faults, texts_of
from stream_reduct.encoding.values import text
from stream_reduct.formats.fields import WHOLE, Fields, parents_of
from stream_reduct.formats.messages import ByteStrings
from stream_reduct.formats.reader import RecordReader
from stream_reduct.formats.records import RecordKind, Records
from stream_reduct.formats.schema_registry import SchemaRegistry
from stream_reduct.formats.spans import decoded

_READERS_KEPT = 16


class KeyReader:
    """Reads the id in each key. Of a key that is an object, that is its `field`, or else all of it.

    >>> keys = [b"7", b'"7"', b'{"id": 7}', b"\\0\\0\\0\\7", b'{"shop": "a", "order": 7}', None]
    >>> KeyReader(None, None).ids(ByteStrings.of(keys))
    ['7', '7', '7', '0x00000007', '{"order": "7", "shop": "a"}', '']
    """

    def __init__(self, field: str | None, registry: SchemaRegistry | None) -> None:
        self._field, self._registry = field, registry
        self._first_bytes = list(b'{"\0' if registry else b'{"')
        self._reader = lru_cache(_READERS_KEPT)(self._make_reader)
        # A key may have only the end of a dotted path.
        cuts = [0, *(len(parent) + 1 for parent in parents_of(field or ""))]
        self._names = () if field is None else tuple(field[cut:] for cut in cuts)

    def ids(self, keys: ByteStrings) -> list[str]:
        """Raises UnreachableError if a schema is needed and the registry does not answer."""
        ids = np.empty(len(keys), object)
        opaque = np.ones(len(keys), np.bool_)
        for records, names in self.structured(keys):
            faults = dict(records.faults)
            ids[records.messages] = self._ids_in(records, names, faults)
            opaque[records.messages] = False
            opaque[records.messages[list(faults)]] = True
            opaque[records.messages[records.parts > 0]] = True
        if opaque.any():
            ids[opaque] = _opaque_ids(keys.take(opaque))
        return list(ids.tolist())

    def structured(self, keys: ByteStrings) -> list[tuple[Records, tuple[str, ...]]]:
        """The keys that are JSON or have a schema, in groups, each with the fields that count."""
        rows = np.flatnonzero(keys.lengths > 0)
        rows = rows[np.isin(keys.buffer[keys.starts[rows]], self._first_bytes)]
        if self._field is not None:
            return [(records, self._names) for records in self._read(self._names, keys, rows)]
        if len(self._names) == 1:  # Most keys have one field, and the same as last time.
            found = self._read(self._names, keys, rows)
            if not any(
                each.shapes.any() or (each.kinds != RecordKind.OBJECT).any() for each in found
            ):
                return [(records, self._names) for records in found]
        by_fields = []
        for records in self._read((), keys, rows):
            for shape, alike in groups(records.shapes):
                self._names = tuple(sorted(records.unread(shape)))
                found = self._read(self._names, keys, np.unique(records.messages[alike]))
                by_fields += [(each, self._names) for each in found]
        return by_fields

    def _read(
        self, names: tuple[str, ...], keys: ByteStrings, rows: NDArray[np.intp]
    ) -> list[Records]:
        found = self._reader(names).read(keys.take(rows), [])
        return [replace(records, messages=rows[records.messages]) for records in found]

    def _make_reader(self, names: tuple[str, ...]) -> RecordReader:
        # A field's id must equal the row's own. A whole key needs no meaning.
        return RecordReader(Fields(names, connect_types=self._field is not None), self._registry)

    def _ids_in(self, records: Records, names: Sequence[str], faults: Faults) -> list[str]:
        parts = [texts_of(records.column(name), faults) for name in names]
        if len(parts) == 1:
            ids = parts[0]
        elif self._field is not None:
            ids = [next(filter(None, each), "") for each in zip(*parts, strict=True)]
        else:
            keys = [json.dumps(name).replace("%", "%%") for name in names]
            template = "{" + ", ".join(f"{key}: %s" for key in keys) + "}"
            quoted = zip(*(map(encode_basestring_ascii, part) for part in parts), strict=True)
            ids = list(map(template.__mod__, quoted)) or [""] * len(records)
        scalars = np.flatnonzero(records.kinds == RecordKind.NOT_AN_OBJECT).tolist()
        wholes = texts_of(records.column(WHOLE), {}) if scalars else []
        for row in scalars:
            ids[row] = wholes[row]
        return ids


def _opaque_ids(keys: ByteStrings) -> list[str]:
    """Text as it is, and other bytes in hex: trimming those would merge different keys."""
    texts = decoded(keys)
    if None not in texts and "".join(filter(None, texts)).isprintable():
        return texts_of(texts, {})
    return [
        text(each) if each is not None and each.isprintable() else f"0x{(key or b'').hex()}"
        for each, key in zip(texts, keys, strict=True)
    ]
