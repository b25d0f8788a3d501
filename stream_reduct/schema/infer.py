"""A table's config from a sample of its rows."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.section import faulty_setting
from stream_reduct.config.table import (
    KAFKA_KEY,
    MAX_ATTRIBUTES,
    Categorical,
    EnvelopeName,
    LabelType,
    MethodName,
    Numeric,
    Span,
    TableConfig,
)
from stream_reduct.core.registry import AUTO
from stream_reduct.encoding.columns import CodedColumn, Column, columns_of
from stream_reduct.encoding.factorize import categories_of
from stream_reduct.encoding.values import brief, folded
from stream_reduct.errors import InputError
from stream_reduct.schema.attribute import infer_attribute
from stream_reduct.schema.hints import NO_HINTS, Hints
from stream_reduct.schema.label import TAKEN_AS_MEASUREMENT, infer_label_type, labels_alike

SAMPLE_ROWS = 10_000
RUN_ROWS = 4
"""A spread sample takes short runs of rows, so that a sorted column's repeats still show."""


class Choices(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that the user gave. The rest is inferred, or left at the config's default."""

    label: str | None = None
    method: MethodName = AUTO
    id: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    radius: float | None = None
    window: Span | None = None
    time: str | None = None
    grace: str | None = None
    segment: str | None = None
    batch: int | None = None
    topic: str | None = None
    format: EnvelopeName = "json"
    label_wait: Span | None = None
    limits: dict[str, int] | None = None
    label_type: LabelType | None = None
    max_attributes: int | None = None
    where: Mapping[str, Any] = {}
    start: str | None = None


def column_names(names: Iterable[str]) -> tuple[str, ...]:
    """The names as a tuple of texts. A caller may give one name instead of several."""
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def spread(column: Column) -> Column:
    """At most `SAMPLE_ROWS` values from all over a column, in their order."""
    if len(column) <= SAMPLE_ROWS:
        return column
    rows = _spread_rows(len(column))
    if isinstance(column, np.ndarray | pl.Series | CodedColumn):
        return column[rows]
    return list(map(column.__getitem__, rows.tolist()))


@lru_cache(1)
def _spread_rows(length: int) -> NDArray[np.intp]:
    starts = np.linspace(0, length - RUN_ROWS, SAMPLE_ROWS // RUN_ROWS).astype(np.intp)
    return (starts[:, None] + np.arange(RUN_ROWS)).ravel()


def infer_table(
    sample: pl.DataFrame, choices: Choices, hints: Hints = NO_HINTS
) -> tuple[TableConfig, list[str]]:
    """The config that the first `SAMPLE_ROWS` rows suggest, and notes for the user."""
    return infer_columns(columns_of(sample.head(SAMPLE_ROWS)), choices, hints)


def infer_columns(
    columns: Mapping[str, Column], choices: Choices, hints: Hints = NO_HINTS
) -> tuple[TableConfig, list[str]]:
    """Like `infer_table`, for columns of any kind."""
    choices = _with_exact_names(choices, columns, hints)
    declared: dict[str, Categorical | Numeric] = dict.fromkeys(choices.numeric, Numeric())
    declared |= dict.fromkeys(choices.categorical, Categorical())
    for name, reason in hints.unreadable.items():
        if name not in (*choices.ignore, *choices.categorical):
            raise InputError(reason)
    unused = {choices.label, choices.id, choices.time, choices.segment, *choices.ignore}
    keys = [name for name in hints.key_fields if name not in unused and name not in declared]
    unused.update(keys)
    candidates = {name: column for name, column in columns.items() if name not in unused}
    attributes, notes = _attributes(candidates, dict.fromkeys(hints.numeric, Numeric()) | declared)
    notes += [f"{brief(name)} is in the messages' key and is left out" for name in keys]

    label, label_type = str(choices.label), choices.label_type
    if label_type is None and label in declared:
        label_type = "numeric" if label in choices.numeric else "categorical"
    if label_type is None and (label_type := infer_label_type(columns[label])) == "numeric":
        notes.append(f"the label {brief(label)} {TAKEN_AS_MEASUREMENT}")
    if label_type == "categorical":
        notes += labels_alike(label, categories_of(columns[label], {}).values)
    return table_config(replace(choices, label_type=label_type), attributes), notes


def _with_exact_names(choices: Choices, names: Collection[str], hints: Hints) -> Choices:
    """The choices, with each column spelt as the sample spells it, and with a label."""
    if not names:
        raise InputError("the sample has no columns")
    roles = {
        role: name if name == KAFKA_KEY else find_column(name, names, role)
        for role in ("label", "id", "time", "segment")
        if (name := getattr(choices, role)) is not None
    }
    last = [name for name in names if name not in hints.key_fields] or list(names)
    roles.setdefault("label", find_column(hints.label or last[-1], names, "label"))
    lists = {
        role: [find_column(name, names, role) for name in getattr(choices, role)]
        for role in ("ignore", "numeric", "categorical")
    }
    if both := set(lists["numeric"]) & set(lists["categorical"]):
        raise InputError(f"{brief(min(both))} cannot be both numeric and categorical")
    for role, name in roles.items():
        if role != "label" and name == roles["label"]:
            raise InputError(f"{brief(name)} cannot be both the label and the {role}")
    where = {find_column(name, names, "where"): test for name, test in choices.where.items()}
    return replace(choices, **roles, **lists, where=where)


def _attributes(
    columns: Mapping[str, Column], declared: Mapping[str, Categorical | Numeric]
) -> tuple[dict[str, Categorical | Numeric], list[str]]:
    if len(columns) > MAX_ATTRIBUTES:
        raise InputError(f"a table needs 1 to {MAX_ATTRIBUTES:,} attributes, not {len(columns):,}")
    attributes: dict[str, Categorical | Numeric] = {}
    notes: list[str] = []
    for name, column in columns.items():
        kind, remark = (declared[name], None) if name in declared else infer_attribute(column)
        if remark:
            notes.append(f"{brief(name)} {remark}")
        if kind is not None:
            attributes[name] = kind
    if not attributes:
        raise InputError("; ".join(["no column is left to be an attribute", *notes[:3]]))
    return attributes, notes


def find_column(wanted: str, names: Collection[str], role: str) -> str:
    """The column of this name, or the only one that differs from it in letter case alone."""
    if wanted in names:
        return wanted
    names = list(names)
    alike = [name for name in names if folded(name) == folded(wanted)]
    if len(alike) == 1:
        return alike[0]
    if close := alike or difflib.get_close_matches(wanted, names):
        hint = f"did you mean {' or '.join(map(brief, close))}?"
    else:
        hint = f"the columns are {', '.join(map(brief, names[:12]))}{', ...' * (len(names) > 12)}"
    raise InputError(f"{role}: there is no column {brief(wanted)}; {hint}")


def table_config(choices: Choices, attributes: dict[str, Categorical | Numeric]) -> TableConfig:
    """The config of choices whose column names are exact."""
    settings: dict[str, Any] = {
        name: value
        for name, value in msgspec.structs.asdict(choices).items()
        if value is not None and name in TableConfig.__struct_fields__
    }
    try:  # Unlike the constructor, this checks types and bounds.
        return msgspec.convert({**settings, "attributes": attributes}, TableConfig)
    except msgspec.ValidationError as error:
        setting, problem = faulty_setting(error)
        raise InputError(f"{setting}: {problem}" if setting else problem) from None
