"""Debezium's change events."""

import numpy as np

from stream_reduct.core.block import Action
from stream_reduct.encoding.factorize import factorize
from stream_reduct.encoding.values import Reason, Unusable, brief
from stream_reduct.formats.envelopes.base import Changes, has_text
from stream_reduct.formats.messages import Mask
from stream_reduct.formats.records import RecordKind, Records

_INSERTS = ("c", "r")  # Create, and read during a snapshot.
_WRITES = (*_INSERTS, "u")
_DELETE, _TRUNCATE = "d", "t"


class Debezium:
    """An event has the row `before` and `after` a change, and the operation in `op`."""

    new_prefix, old_prefix = "after.", "before."
    paths: tuple[str, ...] = ("op", "after")

    def recognizes(self, records: Records) -> Mask:
        return has_text(records, "op", *_WRITES, _DELETE, _TRUNCATE)

    def changes(self, records: Records) -> Changes:
        actions = np.full(len(records), Action.PUT, np.uint8)
        actions[has_text(records, "op", _DELETE)] = Action.DELETE
        actions[has_text(records, "op", _TRUNCATE)] = Action.TRUNCATE
        has_row = factorize(records.column("after")).where(lambda each: each == {})
        fits = has_text(records, "op", *_WRITES) & has_row | (actions != Action.PUT)
        misfits = np.flatnonzero(~fits & (records.kinds != RecordKind.TOMBSTONE)).tolist()
        faults = {row: _fault(records.column("op")[row]) for row in misfits}
        return Changes(actions, has_text(records, "op", *_INSERTS), faults)

    def remarks(self, *, keyed: bool, has_schema: bool) -> list[str]:
        remarks = [
            "The rows come as Debezium change events. To follow a TRUNCATE, the connector needs "
            "skipped.operations=none."
        ]
        if not keyed:
            remarks.append(
                "The events have no key. Unless --id names a column that identifies a row, only "
                "inserts count: updates and deletions cannot be followed, and are rejected. Give "
                "the table a primary key, or set the connector's message.key.columns."
            )
        if not has_schema:
            remarks.append(
                "The events carry no schema, so dates and times are read as plain numbers. Set "
                "the connector's value.converter.schemas.enable=true, or use Avro."
            )
        return remarks


def _fault(operation: object) -> Unusable:
    if operation is None:
        detail = "not a Debezium change event: it has no `op`"
    elif operation in _WRITES:
        detail = "the change event has no object in `after`"
    else:
        detail = f"the operation {brief(operation)} is not one of c, r, u, d and t"
    return Unusable(Reason.BAD_CHANGE, detail)
