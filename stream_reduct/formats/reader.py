"""From messages of any mix of formats and schemas to records."""

from pkgutil import resolve_name

import numpy as np
from msgspec.structs import replace

from stream_reduct.core.grouping import groups
from stream_reduct.encoding.values import Reason, Rejection, Unusable, brief
from stream_reduct.errors import InputError
from stream_reduct.formats.base import Format, Schema
from stream_reduct.formats.fields import Fields
from stream_reduct.formats.json import JsonFormat
from stream_reduct.formats.messages import ByteStrings
from stream_reduct.formats.records import Records
from stream_reduct.formats.registry import FORMATS
from stream_reduct.formats.schema_registry import (
    HEADER_BYTES,
    NEEDS_EXTRA,
    UNFRAMED,
    SchemaRegistry,
    schema_ids,
)

_TOO_LARGE = UNFRAMED - 1


class RecordReader:
    """Reads each message by the schema that wrote it, and one without a schema id as JSON."""

    def __init__(
        self, fields: Fields, registry: SchemaRegistry | None, max_bytes: int | None = None
    ) -> None:
        self._fields, self._registry, self._max_bytes = fields, registry, max_bytes
        self._formats: dict[int, Format | Unusable] = {UNFRAMED: JsonFormat(None, fields)}

    def read(self, strings: ByteStrings, rejections: list[Rejection]) -> list[Records]:
        """The records, schema by schema. Each message that gives none is added to `rejections`.

        Raises UnreachableError if a schema is needed and the registry does not answer.
        """
        ids = schema_ids(strings) if self._registry else np.full(len(strings), UNFRAMED)
        if self._max_bytes is not None:
            ids[strings.lengths > self._max_bytes] = _TOO_LARGE
        found: list[Records] = []
        for schema_id, rows in groups(ids):
            format = self._format(schema_id)
            if isinstance(format, Unusable):
                rejections += map(format.at, rows.tolist())
                continue
            bodies = strings.take(rows).without_first(0 if schema_id == UNFRAMED else HEADER_BYTES)
            refused: list[Rejection] = []
            for records in filter(None, format.read(bodies, refused)):
                found.append(replace(records, messages=rows[records.messages]))
            rejections += [each._replace(index=int(rows[each.index])) for each in refused]
        return found

    def _format(self, schema_id: int) -> Format | Unusable:
        if schema_id == _TOO_LARGE:
            return Unusable(Reason.TOO_LARGE, f"the message has over {self._max_bytes:,} bytes")
        if self._registry and schema_id not in self._formats:
            try:
                self._formats[schema_id] = self._open(self._registry.schema(schema_id))
            except Unusable as unknown:  # It may be registered later.
                return unknown
        return self._formats[schema_id]

    def _open(self, schema: Schema) -> Format | Unusable:
        if schema.type not in FORMATS:
            return Unusable(Reason.BAD_SCHEMA, f"schema {schema.id} is {brief(schema.type)}")
        try:
            format: Format = resolve_name(FORMATS[schema.type])(schema, self._fields)
        except ImportError:
            raise InputError(NEEDS_EXTRA) from None
        except ValueError as error:
            return Unusable(Reason.BAD_SCHEMA, f"schema {schema.id} is invalid: {error!s:.150}")
        return format
