"""What a file or a topic says about its rows, beyond their values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stream_reduct.config.table import EnvelopeName


@dataclass(frozen=True)
class Hints:
    """Defaults for a table's config. The user's own flags win over them."""

    format: EnvelopeName = "json"
    label: str | None = None
    id: str | None = None
    numeric: Sequence[str] = ()
    """The columns that are declared to be numbers."""
    key_fields: Sequence[str] = ()
    """The columns of the primary key, which are neither attributes nor the label."""
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """The columns that must be ignored or declared categorical, each with the reason."""
    mirrors_database: bool = False
    """Whether the messages update and delete the rows of a database's table."""
    remarks: Sequence[str] = ()
    """What `init` should tell the user about this source."""


NO_HINTS = Hints()
