"""No envelope: the record is the row."""

import numpy as np

from stream_reduct.core.block import Action
from stream_reduct.encoding.encoder import BY_CONTENT
from stream_reduct.formats.envelopes.base import Changes, has_text
from stream_reduct.formats.messages import Mask
from stream_reduct.formats.records import Records

_DELETED = "__deleted"  # As Debezium's ExtractNewRecordState rewrites a deletion.


class Plain:
    """A record writes its row, or deletes it if it is marked as deleted."""

    new_prefix = old_prefix = ""
    paths: tuple[str, ...] = (_DELETED,)

    def recognizes(self, records: Records) -> Mask:
        return np.ones(len(records), np.bool_)

    def changes(self, records: Records) -> Changes:
        actions = np.full(len(records), BY_CONTENT, np.uint8)
        actions[has_text(records, _DELETED, "true")] = Action.DELETE
        return Changes(actions, np.zeros(len(records), np.bool_), {})

    def remarks(self, *, keyed: bool, has_schema: bool) -> list[str]:
        if not keyed:
            return []
        return [
            "A message replaces the row with its key, and a tombstone deletes it. If Debezium's "
            "ExtractNewRecordState flattens this topic, its delete.tombstone.handling.mode must "
            "not be drop, and truncations do not show."
        ]
