"""The settings of one table."""

import math
import re
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import force_setattr

from stream_reduct.config.durations import milliseconds, start_milliseconds
from stream_reduct.config.section import Positive, Section
from stream_reduct.core.registry import AUTO, traits_of
from stream_reduct.core.registry import MethodName as MethodName
from stream_reduct.errors import InputError

EnvelopeName = Literal["json", "debezium"]
LabelType = Literal["categorical", "numeric"]
Value = str | int | float | bool
Radius = Annotated[float, Meta(ge=0, le=1)]
Span = Positive | str
"""A number of rows, or a duration such as "90s", "15m", "12h" or "7d"."""

KAFKA_KEY = "@key"
"""As a table's `id`, the message key instead of a field."""

MAX_ATTRIBUTES = 10_000
MAX_ROWS = 2_000_000_000  # Class sizes then fit in 32 bits, and pair counts in 64.


class Categorical(Section, frozen=True, tag="categorical"):
    """An attribute whose values are compared as text."""


class Numeric(Section, frozen=True, tag="numeric"):
    """An attribute of numbers: `neighborhood` reads its range, the other methods its cuts.

    What is not declared is learned from the rows, and kept current. A number equal to a cut
    belongs to the interval above it.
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


class WhereTest(Section, frozen=True):
    """A test in `where`: values that a field must not have, and inclusive bounds for its number."""

    not_: Value | tuple[Value, ...] = field(default=(), name="not")
    min: float | None = None
    max: float | None = None


class Limits(Section, frozen=True):
    """Sizes past which a table takes no more rows, or reduces no more segments."""

    rows: Annotated[int, Meta(gt=0, le=MAX_ROWS)] = MAX_ROWS
    distinct_rows: Annotated[int, Meta(gt=0, le=500_000_000)] = 100_000_000
    categories: Positive = 1_000_000
    segments: Annotated[int, Meta(gt=0, le=65_536)] = 1000


class TableConfig(Section, frozen=True, dict=True):  # The dict holds the cached properties.
    """Where a table's rows come from, what their fields mean and how long they stay.

    Its fields are the settings that docs/configuration.md describes.

    Raises:
        InputError: If the settings contradict one another.

    Examples:
        >>> TableConfig("defaulted", {"income": Numeric()}, window="12h").timed
        True
    """

    label: str
    attributes: dict[str, Categorical | Numeric]
    method: MethodName = AUTO
    radius: Radius = 0.1
    topic: str | None = None
    format: EnvelopeName = "json"
    batch: Positive | None = None
    window: Span | None = None
    time: str | None = None
    grace: str | None = None
    id: str | None = None
    label_topic: str | None = None
    label_wait: Span = 1_000_000
    segment: str | None = None
    limits: Limits = Limits()
    label_type: LabelType | None = None
    max_attributes: Positive | None = None
    where: dict[str, Value | tuple[Value, ...] | WhereTest] = field(default_factory=dict)
    start: str = "earliest"
    share_values: bool = False

    def __post_init__(self) -> None:
        if not 0 < len(self.attributes) <= MAX_ATTRIBUTES:
            raise InputError(
                f"a table needs 1 to {MAX_ATTRIBUTES:,} attributes, not {len(self.attributes):,}"
            )
        for role, name in (("label", self.label), ("id", self.id), ("segment", self.segment)):
            if name in self.attributes:
                raise InputError(f"{name!r} cannot be both the {role} and an attribute")
        for setting, span in (("window", self.window), ("label_wait", self.label_wait)):
            if isinstance(span, str) and re.fullmatch("[0-9]{1,18}", span):
                force_setattr(self, setting, span := int(span))
            if span is not None and (milliseconds(span) if isinstance(span, str) else span) <= 0:
                raise InputError(f"{setting} must be above zero")
        if self.grace is not None:
            milliseconds(self.grace)
            if not isinstance(self.window, str):
                raise InputError("grace needs a window that is a duration, such as '15m'")
        if self.label_topic and not self.keyed:
            raise InputError("label_topic needs an id to join labels to their rows")
        if self.start not in ("earliest", "latest"):
            start_milliseconds(self.start, 0)
        if self.method != AUTO and traits_of(self.method).exact:
            if self.label_type == "numeric":
                raise InputError(
                    f"the label {self.label!r} is a measurement, and {self.method} needs classes; "
                    "use the method auto or robust, or declare the label type categorical"
                )
            if self.max_attributes:
                raise InputError(f"max_attributes needs auto or robust, not {self.method}")

    @cached_property
    def categorical(self) -> tuple[str, ...]:
        """The categorical attributes' names, in their order."""
        return tuple(name for name, kind in self.attributes.items() if type(kind) is Categorical)

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        """The numeric attributes' names, in their order."""
        return tuple(name for name, kind in self.attributes.items() if type(kind) is Numeric)

    @cached_property
    def learned(self) -> tuple[str, ...]:
        """The numeric attributes whose cuts, or range, the method needs and the config omits."""
        needed = "range" if self.compares_numbers else "cuts"
        return tuple(
            name for name in self.numeric if getattr(self.attributes[name], needed) is None
        )

    @cached_property
    def compares_numbers(self) -> bool:
        """Whether numeric attributes take part as raw numbers rather than through cuts."""
        return traits_of(self.method).compares_numbers

    @cached_property
    def mirrors_database(self) -> bool:
        """Whether messages are a database's change events rather than plain rows."""
        return self.format != "json"

    @cached_property
    def keyed(self) -> bool:
        """Whether rows have ids. A database's rows without an `id` field use the message key."""
        return self.id is not None or self.mirrors_database

    @cached_property
    def timed(self) -> bool:
        """Whether rows need an event time."""
        return isinstance(self.window, str) or isinstance(self.label_wait, str)
