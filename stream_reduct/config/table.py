"""The settings of one table."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError

from stream_reduct.errors import InputError

MethodName = Literal["granularity", "positive-region", "neighborhood", "robust"]
Positive = Annotated[int, Meta(gt=0)]
Radius = Annotated[float, Meta(ge=0, le=1)]
Span = Positive | str
"""A number of rows, or a duration such as "90s", "15m", "12h" or "7d"."""

KAFKA_KEY = "@key"
"""As a table's `id`, the message key instead of a field."""

MAX_ATTRIBUTES = 10_000
MAX_ROWS = 2_000_000_000  # Class sizes then fit in 32 bits, and pair counts in 64.

_UNIT_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


def milliseconds(duration: str) -> int:
    """The length of a duration.

    >>> milliseconds("15m")
    900000
    """
    match = re.fullmatch(r"([0-9]{1,9}) ?(ms|s|m|h|d)", duration)
    if match is None:
        raise InputError(f"{duration!r} is not a duration such as '90s', '15m', '12h' or '7d'")
    return int(match[1]) * _UNIT_MILLISECONDS[match[2]]


def cut_text(cut: float) -> str:
    return repr(cut).removesuffix(".0")


def interval_names(cuts: Sequence[float]) -> list[str]:
    """The intervals between cuts, lowest first. No name begins as a spreadsheet formula does.

    >>> interval_names([-2.5, 40.0]), interval_names([])
    (['<-2.5', '[-2.5, 40)', '>=40'], ['any'])
    """
    if not cuts:
        return ["any"]
    ends = [cut_text(cut) for cut in cuts]
    return [f"<{ends[0]}", *(f"[{low}, {high})" for low, high in pairwise(ends)), f">={ends[-1]}"]


def faulty_setting(error: ValidationError) -> tuple[str, str]:
    """The path of the setting that msgspec refused, or "" for the whole, and what is wrong."""
    problem, _, path = str(error).partition(" - at `$.")
    return path.rstrip("`"), problem


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the config. A misspelt key is an error."""


class Categorical(Section, frozen=True, tag="categorical"):
    """An attribute whose values are compared as text."""


class Numeric(Section, frozen=True, tag="numeric"):
    """An attribute of numbers: `neighborhood` reads its range, the other methods its cuts.

    A number equal to a cut belongs to the interval above it.
    """

    cuts: tuple[float, ...] | None = None
    range: tuple[float, float] | None = None
    radius: Radius | None = None

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (*(self.cuts or ()), *(self.range or ())))):
            raise InputError("cuts and range must be finite numbers")
        if any(low >= high for low, high in pairwise(self.cuts or ())):
            raise InputError("cuts must rise")
        if self.range and self.range[0] > self.range[1]:
            raise InputError("range must be [lowest, highest]")


class Limits(Section, frozen=True):
    """Sizes past which a table takes no more rows."""

    rows: Annotated[int, Meta(gt=0, le=MAX_ROWS)] = MAX_ROWS
    distinct_rows: Annotated[int, Meta(gt=0, le=500_000_000)] = 100_000_000
    categories: Positive = 1_000_000
    segments: Annotated[int, Meta(gt=0, le=65_536)] = 1000


class TableConfig(Section, frozen=True):
    """Where a table's rows come from, what their fields mean and how long they stay."""

    label: str
    attributes: dict[str, Categorical | Numeric]
    method: MethodName = "granularity"
    radius: Radius = 0.1
    topic: str | None = None
    format: Literal["json", "debezium"] = "json"
    batch: Positive | None = None
    window: Span | None = None
    time: str | None = None
    grace: str | None = None
    id: str | None = None
    label_topic: str | None = None
    label_wait: Span = 1_000_000
    segment: str | None = None
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if not 0 < len(self.attributes) <= MAX_ATTRIBUTES:
            raise InputError(
                f"a table needs 1 to {MAX_ATTRIBUTES:,} attributes, not {len(self.attributes):,}"
            )
        for role, field in (("label", self.label), ("id", self.id), ("segment", self.segment)):
            if field in self.attributes:
                raise InputError(f"{field!r} cannot be both the {role} and an attribute")
        for setting, span in (("window", self.window), ("label_wait", self.label_wait)):
            if span is not None and (milliseconds(span) if isinstance(span, str) else span) <= 0:
                raise InputError(f"{setting} must be above zero")
        if self.grace is not None:
            milliseconds(self.grace)
            if not isinstance(self.window, str):
                raise InputError("grace needs a window that is a duration, such as '15m'")
        if self.label_topic and not self.keyed:
            raise InputError("label_topic needs an id to join labels to their rows")
        needed = "range" if self.compares_numbers else "cuts"
        for name, attribute in self.attributes.items():
            if isinstance(attribute, Numeric) and getattr(attribute, needed) is None:
                raise InputError(f"numeric attribute {name!r} needs `{needed}` for {self.method}")

    @property
    def compares_numbers(self) -> bool:
        """Whether numeric attributes take part as raw numbers rather than through cuts."""
        return self.method == "neighborhood"

    @property
    def keyed(self) -> bool:
        """Whether rows have ids. Debezium events without an `id` field use the message key."""
        return self.id is not None or self.format == "debezium"

    @property
    def timed(self) -> bool:
        """Whether rows need an event time."""
        return isinstance(self.window, str) or isinstance(self.label_wait, str)
