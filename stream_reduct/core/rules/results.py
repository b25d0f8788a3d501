"""Rules and groups as users get them, and their text. Importing this loads no kernel."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import force_setattr

RULES_SHOWN = 10
"""How many rules are given unless more are asked for."""
MIN_GROUP_ROWS = 20
"""Fewer rows say little, and quoting their values could identify someone."""
_VALUES_SHOWN = 8


class Condition(Struct, frozen=True, omit_defaults=True):
    """A test of one attribute. A value meets it if it passes each of the fields that are set.

    Attributes:
        attribute: The column's name.
        one_of, none_of: For a category: the values that pass, or those that fail.
        at_least, below: For a number, or for categories that all spell numbers: its bounds.
        missing: Whether a missing value meets the condition.

    Examples:
        >>> print(Condition("income", at_least=1500, below=30_000))
        1,500 <= income < 30,000
        >>> print(Condition("region", one_of=("east", "north"), missing=True))
        (region in (east, north) or missing)
    """

    attribute: str
    one_of: tuple[str, ...] | None = None
    none_of: tuple[str, ...] | None = None
    at_least: float | None = None
    below: float | None = None
    missing: bool = False

    def __str__(self) -> str:
        name = self.attribute
        if self.one_of == ():
            return f"{name} is missing"
        if self.one_of:
            test = f"{name} {_listed('=', 'in', self.one_of)}"
        elif self.none_of:
            test = f"{name} {_listed('!=', 'not in', self.none_of)}"
        elif self.below is not None:
            low = "" if self.at_least is None else f"{_number(self.at_least)} <= "
            test = f"{low}{name} < {_number(self.below)}"
        elif self.at_least is not None:
            test = f"{name} >= {_number(self.at_least)}"
        else:
            return f"{name} is not missing"
        return f"({test} or missing)" if self.missing else test


class Rule(Struct, frozen=True, omit_defaults=True):
    """The label of the rows that meet some conditions.

    Attributes:
        conditions: At most one for each attribute. With none, the rule covers all rows.
        label: The commonest label of these rows, or the mean of a numeric label.
        rows: How many of the table's labelled rows meet the conditions.
        share: The share of them that have this label. None if the label is numeric.
        text: The rule in words, as `str` gives it.

    Examples:
        >>> print(Rule((Condition("income", below=30_000),), "defaulted", 1240, 0.82))
        income < 30,000 → defaulted, 82% of 1,240 rows
    """

    conditions: tuple[Condition, ...]
    label: str | float
    rows: int
    share: float | None = None
    text: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.label, str):
            outcome = f"{self.label}, {percent(self.share or 0)} of"
        else:
            outcome = f"mean {_rounded(self.label)} in"
        rows = "1 row" if self.rows == 1 else f"{self.rows:,} rows"
        force_setattr(self, "text", f"{_joined(self.conditions)} → {outcome} {rows}")

    def __str__(self) -> str:
        return self.text


class Group(Struct, frozen=True, omit_defaults=True):
    """Rows that meet some conditions, and how their label has moved.

    Attributes:
        conditions: At most one for each attribute. With none, the group is all rows.
        before, after: The share of the rows that have `label`, or the mean of a numeric label.
        rows_before, rows_after: How many rows these figures rest on, at least 20 each.
        label: The label whose share rose most. None if the label is numeric.
        text: The group in words, as `str` gives it.

    Examples:
        >>> print(Group((Condition("region", ("north",)),), 0.12, 0.71, 900, 250, "defaulted"))
        region = north: share of 'defaulted' 12% → 71%
    """

    conditions: tuple[Condition, ...]
    before: float
    after: float
    rows_before: int
    rows_after: int
    label: str | None = None
    text: str = ""

    def __post_init__(self) -> None:
        what = "mean" if self.label is None else f"share of '{self.label}'"
        write = _rounded if self.label is None else percent
        move = f"{what} {write(self.before)} → {write(self.after)}"
        force_setattr(self, "text", f"{_joined(self.conditions)}: {move}")

    def __str__(self) -> str:
        return self.text


class Rules(Struct, frozen=True, tag_field="type", tag="rules"):
    """A table's rules, those that cover most first."""

    table: str
    rules: tuple[Rule, ...]
    rows: int
    """How many labelled rows the rules describe: all of the table's, unless `since_change`."""
    covered: int
    """How many of them meet one of these rules."""
    otherwise: str | float | None = None
    """The commonest label of the other rows, or their mean."""
    since_change: bool = False
    """Whether these are only the newest rows, since the older ones followed other rules."""


class RulesTesting(Struct, frozen=True, tag_field="type", tag="rules-testing"):
    """The rules that have a condition on one attribute, which show what it is needed for."""

    table: str
    attribute: str
    rules: tuple[Rule, ...]


def percent(share: float) -> str:
    """A share that is shown as 0% or 100% only if it is exactly that.

    >>> percent(0.824), percent(0.99999), percent(0.004), percent(1)
    ('82%', '99.9%', '0.4%', '100%')
    """
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def _joined(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(str, conditions)) or "all rows"


def _listed(is_one: str, is_any: str, values: Sequence[str]) -> str:
    if len(values) == 1:
        return f"{is_one} {values[0]}"
    more = len(values) - _VALUES_SHOWN
    if more > 1:
        return f"{is_any} ({', '.join(values[:_VALUES_SHOWN])} and {more:,} more)"
    return f"{is_any} ({', '.join(values)})"


def _number(value: float) -> str:
    return f"{value + 0.0:,}".removesuffix(".0")


def _rounded(value: float) -> str:
    return _number(float(f"{value:.4g}"))
