"""From Kafka messages to a block. Each message ends as rows, as rejections, or as both."""

from collections.abc import Sequence
from operator import length_hint
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import KAFKA_KEY, Categorical, TableConfig
from stream_reduct.reading import debezium
from stream_reduct.reading.columns import Column, texts_of
from stream_reduct.reading.encode import BY_CONTENT, Encoder
from stream_reduct.reading.fields import Fields
from stream_reduct.reading.keys import id_in_key
from stream_reduct.reading.parsing import parse_message
from stream_reduct.reading.registry import Registry, RegistrySettings
from stream_reduct.reading.transposing import Transposer
from stream_reduct.reading.values import Reason, Rejection, Unusable, brief
from stream_reduct.tables.block import Action, Block


class _Rows:
    """The objects of one call, on their way from messages to columns."""

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.messages: NDArray[np.intp] = np.empty(0, np.intp)
        """The message that each object came from."""
        self.deleted: dict[int, str] = {}
        """The rows that delete, each with its id, or "" to take that from the key."""
        self.rejections: list[Rejection] = []


class MessageDecoder:
    """Decodes the messages of a table's topic or, with `labels_only`, of its label topic."""

    def __init__(
        self,
        config: TableConfig,
        *,
        max_bytes: int,
        schema_registry: RegistrySettings | None = None,
        labels_only: bool = False,
    ) -> None:
        self._config, self._max_bytes, self._labels_only = config, max_bytes, labels_only
        self._registry = Registry(schema_registry) if schema_registry else None
        self._encoder = Encoder(config)
        self._id_field = None if config.id == KAFKA_KEY else config.id
        names = [self._id_field, config.label]
        if not labels_only:
            names += [*config.attributes, config.segment, config.time]
        fields = [name for name in names if name is not None]
        self._fields = Fields(fields)
        self._id_fields = Fields([] if self._id_field is None else [self._id_field])
        self._changes = config.format == "debezium"
        self._type = self._fields.type
        if self._changes:
            self._type = debezium.event_type(self._fields.type, self._id_fields.type)
        self._decode = msgspec.json.Decoder(self._type).decode
        self._transposer = None
        if not (self._changes or any("." in name for name in fields)):
            kinds = config.attributes.items()
            categories = {name for name, kind in kinds if isinstance(kind, Categorical)}
            categories |= {config.label, config.segment or config.label}
            self._transposer = Transposer(fields, categories, max_bytes)

    def decode(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        timestamps: Sequence[int] | None = None,
        partitions: Sequence[int] | None = None,
    ) -> tuple[Block, list[Rejection]]:
        """A rejection's index is its message's; a message of several objects may have several.

        Raises UnreachableError if a schema is needed and the registry does not answer.
        """
        rows, columns = self._read(values)
        actions = times = origins = None
        if self._config.keyed:
            columns[self._id_field or KAFKA_KEY] = self._ids(rows, columns, keys)
            usual = Action.PUT if self._changes else BY_CONTENT
            actions = np.full(
                len(rows.messages), Action.LABEL if self._labels_only else usual, "u1"
            )
            actions[list(rows.deleted)] = Action.DELETE
        if self._config.timed and timestamps is not None:
            times = np.array(timestamps, np.int64)[rows.messages]
        if self._config.timed and partitions is not None:
            origins = np.array(partitions, np.int32)[rows.messages]
        block, refused = self._encoder.encode_columns(
            columns, len(rows.messages), actions=actions, timestamps=times, origins=origins
        )
        rejections = rows.rejections
        rejections += [each._replace(index=int(rows.messages[each.index])) for each in refused]
        return replace(block, rejected=len(rejections)), sorted(rejections)

    def _read(self, values: Sequence[bytes | None]) -> tuple[_Rows, dict[str, Column]]:
        if self._transposer and (columns := self._transposer.columns(values)):
            rows = _Rows()
            rows.messages = np.arange(len(values))
            return rows, columns
        rows, deletes = self._parse(values)
        if deletes or self._changes or self._fields.empty in rows.objects:
            self._sort_out(rows)
        return rows, dict(self._fields.columns(rows.objects))

    def _parse(self, values: Sequence[bytes | None]) -> tuple[_Rows, bool]:
        """The objects, with None for a tombstone, and whether there is one."""
        rows, deletes = _Rows(), False
        counts = np.ones(len(values), np.intp)
        limit = self._max_bytes
        pending: Any = iter(values)
        if max(map(len, filter(None, values)), default=0) > limit:
            pending = iter([each if each and len(each) <= limit else None for each in values])
        while True:
            try:
                # This loop runs in C. After a failure it keeps what it has and can go on.
                rows.objects.extend(map(self._decode, pending))
                break
            except (msgspec.DecodeError, UnicodeError, RecursionError, TypeError):
                message = len(values) - length_hint(pending) - 1
            objects = self._parse_unusual(values[message], message, rows.rejections)
            rows.objects += objects
            counts[message] = len(objects)
            deletes |= values[message] is None
        rows.messages = np.arange(len(values)).repeat(counts)
        return rows, deletes

    def _parse_unusual(
        self, value: bytes | None, message: int, rejections: list[Rejection]
    ) -> list[Any]:
        try:
            if value is None and self._config.keyed and not self._labels_only:
                return [None]
            if value is None:
                raise Unusable(Reason.EMPTY, "a tombstone deletes only on a table's topic with ids")
            if len(value) > self._max_bytes:
                detail = f"{len(value):,} bytes, above the limit of {self._max_bytes:,}"
                raise Unusable(Reason.TOO_LARGE, detail)
            parsed = parse_message(value, self._registry)
        except Unusable as fault:
            rejections.append(Rejection(message, fault.reason, fault.detail))
            return []
        objects = []
        for each in parsed:
            if not isinstance(each, dict):
                detail = f"{brief(each)} is not an object"
                rejections.append(Rejection(message, Reason.NOT_AN_OBJECT, detail))
                continue
            if self._changes and self._labels_only and not debezium.is_event(each):
                each = {"op": "c", "after": each}
            try:
                objects.append(msgspec.convert(each, self._type))
            except msgspec.ValidationError as error:
                reason = Reason.BAD_CHANGE if self._changes else Reason.NOT_A_VALUE
                rejections.append(Rejection(message, reason, str(error)))
        return objects

    def _sort_out(self, rows: _Rows) -> None:
        """Open change events, note deletions, and reject objects that hold nothing of ours."""
        empty = self._fields.empty
        kept: list[Any] = []
        messages = []
        for row, message in zip(rows.objects, rows.messages.tolist(), strict=True):
            deleted = "" if row is None else None
            if self._changes and row is not None:
                row, deleted = self._open(row.payload or row)
            if deleted is not None and not self._labels_only:
                rows.deleted[len(kept)] = deleted
                kept.append(empty)
                messages.append(message)
            elif row is None:
                detail = "a deletion on the label topic has no label"
                rows.rejections.append(Rejection(message, Reason.NO_LABEL, detail))
            if row is not None and row == empty:
                detail = f"the object has none of the fields, such as {brief(self._config.label)}"
                rows.rejections.append(Rejection(message, Reason.NO_FIELDS, detail))
            elif row is not None:
                kept.append(row)
                messages.append(message)
        rows.objects, rows.messages = kept, np.array(messages, np.intp)

    def _open(self, change: Any) -> tuple[Any, str | None]:
        """The row that a change event writes, and the id that it deletes."""
        old = ""
        if self._id_field is not None and change.before is not None:
            old = texts_of([self._id_fields.value(change.before, self._id_field)], {})[0]
        if change.op == debezium.DELETE:
            return None, old
        if old and self._id_field is not None:
            new = texts_of([self._fields.value(change.after, self._id_field)], {})[0]
            if new and new != old:
                return change.after, old
        return change.after, None

    def _ids(
        self, rows: _Rows, columns: dict[str, Column], keys: Sequence[bytes | None] | None
    ) -> list[object]:
        def from_key(message: int) -> str:
            return id_in_key(keys[message], self._id_field, self._registry) if keys else ""

        if self._id_field is None:
            return list(map(from_key, rows.messages.tolist()))
        ids = list(columns[self._id_field])
        for row, deleted in rows.deleted.items():
            ids[row] = deleted or from_key(rows.messages[row])
        return ids
