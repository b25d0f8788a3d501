"""`prepare`: from a user's table through the steps, and back to a table and a report."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from stream_reduct.config.intervals import interval_names
from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.encoding.columns import Column, columns_of, objects_of
from stream_reduct.encoding.frames import check_paired, column_of, named_columns
from stream_reduct.encoding.values import brief
from stream_reduct.errors import InputError
from stream_reduct.preparation.coding import CodedTable, code_table, cut_between, unknown_name
from stream_reduct.preparation.spreadsheet import csv_text
from stream_reduct.preparation.steps import Entropy, Outcome, run_steps
from stream_reduct.schema.infer import Choices, column_names, infer_columns, spread


class PreparationReport(Struct, frozen=True, tag="prepared"):
    """What was done to a table."""

    rows: int
    unlabelled: int
    cuts: dict[str, tuple[float, ...]]
    """For each numeric attribute. A number equal to a cut belongs above it."""
    filled: dict[str, int]
    """For each attribute, how many cells got one of the column's known values."""
    unknown: dict[str, int]
    """For the attributes that have any, how many cells no known value could fill."""
    entropy: Entropy


@dataclass(frozen=True)
class Prepared:
    """The result of `prepare`.

    Attributes:
        table: Every row and column given, in order, with the attributes as text.
        report: What was done: `rows`, `unlabelled`, `cuts`, `filled`, `unknown` and `entropy`.
        config: The table's settings with the cuts found. It holds nothing of the imputation.

    Examples:
        >>> prepared = prepare([{"age": 23.5, "ill": "no"}, {"age": 58.5, "ill": "yes"}])
        >>> print(prepared.to_csv(), end="")
        age,ill
        <40,no
        >=40,yes
    """

    table: pl.DataFrame
    report: PreparationReport
    config: TableConfig

    def to_csv(self) -> str:
        """The table as CSV in which no cell runs as a formula."""
        return csv_text(self.table)


def prepare(
    X: Any,
    y: Any = None,
    *,
    label: str | None = None,
    label_type: Literal["categorical"] | None = None,
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    id: str | None = None,
) -> Prepared:
    """Fill a training table's gaps from rows of the same label, and cut its numbers into intervals.

    Never prepare rows that test a model: their filled cells would give the label away.

    Args:
        X: A pandas or Polars frame, a list of dicts or a 2-D array. An empty cell is a gap.
        y: The labels, which become the last column. Without it, they are a column of `X`.
        label: With `y`, the name of its new column. Without, the column of `X` that holds the
            labels, by default the last.
        label_type: "categorical" declares that labels which look like measurements are classes.
        numeric: Columns to read as numbers. The types of those not named are inferred.
        categorical: Columns to read as text.
        ignore: Columns to leave as they are.
        id: A column of row ids, which is left as it is.

    Returns:
        The new table, a report of what was done, and a config with the cuts.

    Raises:
        InputError: If the table has no rows or no labels, a named column is absent, a cell cannot
            be read as its column's type, or the label is a measurement or has over 2,000 values.

    Examples:
        >>> ages = [{"age": age} for age in (23.5, 31, None, 58, 64)]
        >>> prepared = prepare(ages, ["no", "no", "yes", "yes", "yes"])
        >>> prepared.table["age"].to_list()
        ['<40', '<40', '>=40', '>=40', '>=40']
        >>> prepared.report.cuts, prepared.report.filled
        ({'age': (40.0,)}, {'age': 1})
    """
    check_paired(X, y)
    given = named_columns(X)
    if not given.rows:
        raise InputError("the table has no rows")
    columns = dict(given)
    if y is not None:
        label = label or str(getattr(y, "name", None) or "label")
        if label in columns:
            raise InputError(
                f"X has a column {brief(label)}: leave y out, or rename it with `label`"
            )
        columns[label] = column_of(y)
        if len(columns[label]) != given.rows:
            raise InputError(f"X has {given.rows:,} rows, but y has {len(columns[label]):,}")
    ignore, numeric, categorical = map(column_names, (ignore, numeric, categorical))
    choices = Choices(
        label=label,
        label_type=label_type,
        id=id,
        ignore=ignore,
        numeric=numeric,
        categorical=categorical,
    )
    sample = {name: spread(column) for name, column in columns.items()}
    config, notes = infer_columns(sample, choices)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return prepare_columns(columns, config)


def prepare_columns(columns: Mapping[str, Column], config: TableConfig) -> Prepared:
    """Complete and discretise the config's attributes. The other columns are kept as they are."""
    coded = code_table(columns, config)
    for name, faults in coded.faults.items():
        if faults:
            raise InputError(
                f"{brief(name)}, data row {min(faults) + 1:,}: {faults[min(faults)].detail}; "
                "correct it, empty it or declare the column otherwise"
            )
    outcome = run_steps(coded.codes, coded.labels, coded.values)
    cuts = _cuts(coded, outcome, config)
    done, filled, unknown = {}, {}, {}
    for position, name in enumerate(config.attributes):
        texts = interval_names(cuts[name]) if name in cuts else coded.categories[position]
        cells = outcome.discretised[position]
        done[name] = pl.Series([unknown_name(texts), *texts]).gather(cells)
        if left := int((cells == 0).sum()):
            unknown[name] = left
        filled[name] = int((coded.codes[position] == 0).sum()) - left
    table = pl.DataFrame(
        {
            name: done[name] if name in done else _as_series(column)
            for name, column in columns.items()
        }
    )
    unlabelled = int((coded.labels == NO_LABEL).sum())
    report = PreparationReport(len(table), unlabelled, cuts, filled, unknown, outcome.entropy)
    return Prepared(table, report, _with_cuts(config, cuts))


def learn_cuts(sample: pl.DataFrame, config: TableConfig) -> TableConfig:
    """The config with the cuts that `prepare` finds. Unreadable rows are not used."""
    coded = code_table(columns_of(sample), config)
    coded.labels[list(chain.from_iterable(coded.faults.values()))] = NO_LABEL
    if not coded.labels.any():
        raise InputError("the sample has no readable row with a label to learn cuts from")
    outcome = run_steps(coded.codes, coded.labels, coded.values)
    return _with_cuts(config, _cuts(coded, outcome, config))


def _cuts(coded: CodedTable, outcome: Outcome, config: TableConfig) -> dict[str, tuple[float, ...]]:
    names = list(config.attributes)
    return {
        names[position]: tuple(
            cut_between(*values[above - 1 : above + 1].tolist()) for above in outcome.cuts[position]
        )
        for position, values in coded.values.items()
    }


def _with_cuts(config: TableConfig, cuts: Mapping[str, tuple[float, ...]]) -> TableConfig:
    attributes = {
        name: replace(kind, cuts=cuts[name]) if isinstance(kind, Numeric) else kind
        for name, kind in config.attributes.items()
    }
    return replace(config, attributes=attributes)


def _as_series(column: Column) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return pl.Series(column, nan_to_null=True)
    cells = objects_of(column)
    try:
        return pl.Series(cells)
    except TypeError, OverflowError:  # Mixed types, which a conversion would blur.
        return pl.Series(cells, dtype=pl.Object)
