"""What a monitor reports: notices and the fit. Importing this module loads no kernel."""

from datetime import UTC, datetime
from typing import Literal, get_args

from msgspec import Struct

from stream_reduct.core.rules.results import Group

Kind = Literal[
    "rule-changed", "input-shifted", "label-shifted", "new-field", "bad-input", "memorised"
]
Severity = Literal["info", "warning", "critical"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From the least to the most severe."""

SCHEMA = 1


class Notice(Struct, frozen=True, omit_defaults=True, tag_field="type", tag="notice"):
    """A finding other than a change of the reduct. `(table, number)` identifies it.

    An incident is raised once, again only if it grows more severe, and cleared once. All its
    notices have the same `kind`, `attributes` and `began`, and the one that clears it has the
    highest severity that it reached.
    """

    schema: int
    table: str
    number: int
    time: str
    kind: Kind
    state: Literal["raised", "cleared"]
    severity: Severity
    attributes: tuple[str, ...]
    seen: int
    began: int
    """About the value of `seen` at which the incident began."""
    message: str
    """For a person. It names columns, but quotes no category's value."""
    began_at: str | None = None
    """The stream's time at `began`, if the rows have times."""
    groups: tuple[Group, ...] | None = None
    """Under `rule-changed`, the groups of rows whose label moved most. They quote values."""

    @property
    def incident(self) -> tuple[Kind, tuple[str, ...]]:
        """Equal for the notices of one incident, and different for any two that stand together."""
        return self.kind, self.attributes


class FitPoint(Struct, frozen=True, omit_defaults=True):
    """The fit on the rows between the previous point and `seen`."""

    seen: int
    fit: float
    at: str | None = None
    """The stream's time at `seen`, if the rows have times."""


class Fit(Struct, frozen=True):
    """The share of the label that the reduct explains in rows that it has not yet learned from.

    At 1 every label is predicted. At 0 the predictions are no better than the labels' average.
    """

    current: float
    history: tuple[FitPoint, ...]
    """At most 64 points, oldest first. Older points cover more rows."""


def timestamp(seconds: float) -> str:
    """Epoch seconds as events and notices write them.

    >>> timestamp(86_400.5)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
