"""The interface of formats, which read some fields from many messages at once."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from stream_reduct.encoding.values import Reason, Rejection, Unusable
from stream_reduct.formats.messages import ByteStrings
from stream_reduct.formats.records import Records

MAX_NESTING = 512
"""How many objects and arrays may lie within one another."""

NO_RECORD = Unusable(Reason.EMPTY, "the message holds no object")


class Schema(Struct, frozen=True):
    """A schema from a registry. `references` has the texts that it needs, each after its own."""

    id: int
    type: str
    text: str
    references: dict[str, str] = {}

    def misfit(self) -> Unusable:
        return Unusable(Reason.BAD_SCHEMA, f"the message does not fit its schema {self.id}")


class Format(Protocol):
    """Reads the messages of one schema.

    It is made from the `Schema` and the `Fields`, and raises ValueError if the schema is invalid.
    """

    def read(self, bodies: ByteStrings, rejections: list[Rejection]) -> Iterator[Records]:
        """Each message's records, or else an entry in `rejections`. No message makes it raise."""
