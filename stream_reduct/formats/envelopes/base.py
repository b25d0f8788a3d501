"""The interface of envelopes, which wrap a row and say what happened to it."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_reduct.encoding.columns import Faults
from stream_reduct.encoding.factorize import categories_of
from stream_reduct.formats.messages import Mask
from stream_reduct.formats.records import Records


class Changes(NamedTuple):
    """What records do to a table.

    Attributes:
        actions: Each record's `Action`, or the encoder's `BY_CONTENT`.
        inserts: The records whose row is known to be new, and so can do without a key.
        faults: The records that do not fit the envelope.
    """

    actions: NDArray[np.uint8]
    inserts: Mask
    faults: Faults


class Envelope(Protocol):
    """Says where a record has its row, and what to do with that.

    Attributes:
        new_prefix: What the paths of the row's fields begin with.
        old_prefix: The same for the row as it was before a change.
        paths: The envelope's own fields.
    """

    new_prefix: str
    old_prefix: str
    paths: tuple[str, ...]

    def recognizes(self, records: Records) -> Mask:
        """Which records have this envelope's marks."""

    def changes(self, records: Records) -> Changes:
        """What it says of records that are not objects is ignored."""

    def remarks(self, *, keyed: bool, has_schema: bool) -> list[str]:
        """What `init` tells the user about such a topic."""


def has_text(records: Records, path: str, *texts: str) -> Mask:
    """Which records have one of these texts in a field."""
    return categories_of(records.column(path), {}).where(texts.__contains__)
