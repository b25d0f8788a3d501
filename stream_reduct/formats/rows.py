"""From records to a table's rows: out of their envelope, each with its action and its id."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import KAFKA_KEY, TableConfig
from stream_reduct.core.block import Action
from stream_reduct.encoding.columns import Column, objects_of, texts_of
from stream_reduct.encoding.factorize import categories_of
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.encoding.values import Reason, Rejection, Unusable, brief
from stream_reduct.formats.envelopes.base import Changes, Envelope
from stream_reduct.formats.fields import WHOLE, Fields, printable_name
from stream_reduct.formats.keys import KeyReader
from stream_reduct.formats.messages import NULL, Mask, Messages
from stream_reduct.formats.records import RecordKind, Records, take
from stream_reduct.formats.registry import ENVELOPES, PLAIN
from stream_reduct.formats.schema_registry import SchemaRegistry
from stream_reduct.formats.toast import clear_placeholders

_SHAPES_NAMED = 8  # Naming a shape's fields takes a plain reading of one message.
_NO_KEY = "the change has no key, so its row cannot be found; set `id` or give the table a key"


class RowReader:
    """Makes the rows of a table's topic or, with `labels_only`, of its label topic.

    Attributes:
        fields: What the records must hold.
    """

    def __init__(
        self, config: TableConfig, registry: SchemaRegistry | None, labels_only: bool
    ) -> None:
        self._config, self._labels_only = config, labels_only
        self._envelope = ENVELOPES[config.format]
        self._id = None if config.id == KAFKA_KEY else config.id
        self._keys = KeyReader(self._id, registry)
        named = [self._id, config.time, config.label]
        if not labels_only:
            named = [*config.attributes, *config.where, config.segment, *named]
        self._names = list(dict.fromkeys(name for name in named if name is not None))
        # A label topic may hold plain rows beside those in the table's envelope.
        envelopes = [self._envelope, PLAIN] if labels_only else [self._envelope]
        as_text = {config.label, config.segment, self._id, *config.categorical, *config.where}
        numeric = {*config.numeric, config.time} - as_text
        self.fields = Fields(
            row=tuple(each.new_prefix + name for each in envelopes for name in self._names),
            extra=(*self._envelope.paths, *filter(None, [self._old_id_path(self._envelope)])),
            numeric=frozenset(self._envelope.new_prefix + name for name in numeric if name),
            distinct=frozenset(self._envelope.new_prefix + name for name in [self._id] if name),
        )

    def read(
        self, records: Records, messages: Messages, rejections: list[Rejection]
    ) -> Iterator[tuple[NamedColumns, Records]]:
        """Rows, each beside its record. A record that gives none is added to `rejections`."""
        for envelope, alike in self._by_envelope(records):
            changes = self._changes(envelope, alike, messages)
            if changes.faults:
                rejections += [alike.rejection(*fault) for fault in changes.faults.items()]
                kept = np.delete(np.arange(len(alike)), list(changes.faults))
                alike = alike.take(kept)
                changes = Changes(changes.actions[kept], changes.inserts[kept], {})
            yield self._rows(envelope, alike, changes, messages)

    def new_fields(self, records: Records) -> Iterator[str]:
        """Some or all of the rows' fields that the table does not read."""
        prefix = self._envelope.new_prefix
        for shape in () if self._labels_only else records.distinct_shapes()[:_SHAPES_NAMED]:
            paths = (path for path in records.unread(shape) if path.startswith(prefix))
            yield from (printable_name(path[len(prefix) :]) for path in paths)

    def _by_envelope(self, records: Records) -> Iterator[tuple[Envelope, Records]]:
        if not self._labels_only or self._envelope is PLAIN:
            yield self._envelope, records
            return
        unlabelled = categories_of(records.column(self._config.label), {}).missing()
        enveloped = self._envelope.recognizes(records) & unlabelled
        yield self._envelope, records.take(np.flatnonzero(enveloped))
        yield PLAIN, records.take(np.flatnonzero(~enveloped))

    def _changes(self, envelope: Envelope, records: Records, messages: Messages) -> Changes:
        """The envelope's changes, with every record that the table cannot use among the faults."""
        label = envelope.new_prefix + self._config.label  # It is data, whatever its name.
        own = {path: records.column(path) for path in envelope.paths if path != label}
        changes = envelope.changes(replace(records, columns=own))
        actions, faults = changes.actions, changes.faults

        def refuse(rows: Mask, reason: Reason, detail: str) -> None:
            for row in np.flatnonzero(rows).tolist():
                faults.setdefault(row, Unusable(reason, detail))

        for row in np.flatnonzero(records.kinds == RecordKind.NOT_AN_OBJECT).tolist():
            value = brief(records.column(WHOLE)[row])
            faults[row] = Unusable(Reason.NOT_AN_OBJECT, f"{value} is not an object")
        faults |= records.faults
        actions[records.kinds == RecordKind.TOMBSTONE] = Action.DELETE
        removes = (actions == Action.DELETE) | (actions == Action.TRUNCATE)
        detail = f"the object has none of the fields, such as {brief(self._config.label)}"
        refuse((records.kinds == RecordKind.NO_KNOWN_FIELDS) & ~removes, Reason.NO_FIELDS, detail)
        if self._labels_only:
            events = removes & (records.kinds != RecordKind.TOMBSTONE)
            refuse(events, Reason.NO_LABEL, "a deletion on the label topic has no label")
            actions[:] = Action.LABEL
        if self._labels_only or not self._config.keyed:
            refuse(removes, Reason.EMPTY, "a deletion applies only on a table's topic with ids")
        elif self._id is None and self._config.mirrors_database:
            needs_key = ~changes.inserts & (actions != Action.TRUNCATE)
            refuse(needs_key & _keyless(records, messages), Reason.NO_ID, _NO_KEY)
        return changes

    def _rows(
        self, envelope: Envelope, records: Records, changes: Changes, messages: Messages
    ) -> tuple[NamedColumns, Records]:
        actions, ids = changes.actions, {}
        if self._id is not None:
            sources, actions, ids[self._id] = self._by_field(envelope, records, actions, messages)
            records = records if sources is None else records.take(sources)
        elif self._config.keyed:
            ids[KAFKA_KEY] = self._by_key(records, changes, messages)
        columns = {name: records.column(envelope.new_prefix + name) for name in self._names}
        unchanged, times = clear_placeholders(columns), messages.timestamps
        rows = NamedColumns(
            columns | ids,
            len(records),
            sparse=True,
            actions=actions if self._config.keyed else None,
            timestamps=None if times is None else times[records.messages],
            unchanged=unchanged if self._config.keyed else None,
        )
        return rows, records

    def _by_key(self, records: Records, changes: Changes, messages: Messages) -> Column:
        """An insert without a key is known by its message's place, which no other row has."""
        ids = self._keys.ids(messages.keys.take(records.messages))
        if messages.partitions is not None and messages.offsets is not None:
            for row in np.flatnonzero(changes.inserts & _keyless(records, messages)).tolist():
                message, part = records.messages[row], records.parts[row]
                ids[row] = f"@{messages.partitions[message]}:{messages.offsets[message]}:{part}"
        return ids

    def _by_field(
        self, envelope: Envelope, records: Records, actions: NDArray[np.uint8], messages: Messages
    ) -> tuple[NDArray[np.intp] | None, NDArray[np.uint8], Column]:
        """Each row's record (None if one for one), action and id. A changed id gives two rows."""
        column = records.column(f"{envelope.new_prefix}{self._id}")
        deletes = actions == Action.DELETE
        if envelope is PLAIN and not deletes.any():
            return None, actions, column
        ids = list(objects_of(column))
        old = texts_of(records.column(self._old_id_path(envelope)), {})
        deleted = np.flatnonzero(deletes)
        keys = self._keys.ids(messages.keys.take(records.messages[deleted])) if len(deleted) else []
        for row, key in zip(deleted.tolist(), keys, strict=True):
            ids[row] = old[row] or key
        new = texts_of(ids, {})
        moved = [row for row, was in enumerate(old) if was and new[row] not in ("", was)]
        if not moved or self._labels_only:
            return None, actions, ids
        sources = np.insert(np.arange(len(ids)), moved, moved)
        ids = list(take(ids, sources))
        for earlier, row in enumerate(moved):
            ids[row + earlier] = old[row]
        return sources, np.insert(actions, moved, Action.DELETE), ids

    def _old_id_path(self, envelope: Envelope) -> str:
        return "" if self._id is None else envelope.old_prefix + self._id


def _keyless(records: Records, messages: Messages) -> Mask:
    return np.equal(messages.keys.lengths[records.messages], NULL)
