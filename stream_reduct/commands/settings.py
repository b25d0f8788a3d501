"""From a command's flags, and a sample or a config, to a table's settings."""

import math
import re
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from stream_reduct.commands import render
from stream_reduct.commands.options import StreamFlags, TableFlags, choose_table
from stream_reduct.config.file import load_config
from stream_reduct.config.table import KAFKA_KEY, Numeric, TableConfig
from stream_reduct.encoding.columns import columns_of, is_categorical, numbers_of, texts_of
from stream_reduct.encoding.times import times_of
from stream_reduct.encoding.where import matching
from stream_reduct.errors import InputError
from stream_reduct.schema.hints import Hints
from stream_reduct.schema.infer import Choices, find_column, infer_table

_YEAR_MILLISECONDS = 365 * 86_400_000


def inferred(
    sample: pl.DataFrame, hints: Hints, table: TableFlags, stream: StreamFlags, **defaults: Any
) -> tuple[TableConfig, list[str]]:
    """The config that the sample and the flags suggest, and remarks that explain it."""
    defaults |= {"format": hints.format, "id": hints.id}
    config, remarks = infer_table(sample, Choices(**defaults | _given(table, stream)), hints)
    if table.label is None:
        origin = "the file's output" if hints.label else "the last column"
        remarks.append(f"The label is {origin}, {config.label!r}; --label names another.")
    if table.label_type is None and config.label_type == "categorical":
        labels = columns_of(sample)[config.label]
        numbers = np.unique(numbers_of(list(set(texts_of(labels, {}))), {}))
        if len(numbers) > 3 and not is_categorical(labels):
            remarks.append("The label's numbers count as classes; --label-type says otherwise.")
    return _with_radii(config, table), [*remarks, *hints.remarks]


def configured(path: Path, table: TableFlags, stream: StreamFlags) -> tuple[str, TableConfig]:
    """A config's table, with the flags in place of its settings."""
    name, config = choose_table(load_config(path), table.table)
    given = _given(table, stream)
    for flag in ("label", "ignore", "numeric", "categorical"):
        if flag in given:
            raise InputError(f"--{flag} cannot be used with --config, which declares the columns")
    try:
        return name, _with_radii(
            msgspec.convert(msgspec.to_builtins(config) | given, TableConfig), table
        )
    except msgspec.ValidationError as error:
        raise InputError(f"the flags do not fit {path}: {error}") from error


def check_for_file(config: TableConfig) -> None:
    """Raises InputError if the config needs Kafka's timestamps or keys, which a file lacks."""
    if config.timed and config.time is None:
        raise InputError("a file has no timestamps to measure a duration by: name them with --time")
    if config.keyed and config.id in (None, KAFKA_KEY):
        raise InputError("a file has no message keys to tell rows by: name their ids with --id")


def warn_of_surprises(
    sample: pl.DataFrame, config: TableConfig, table: TableFlags, stream: StreamFlags
) -> None:
    """Warn of flags that do nothing, filters that pass nothing, and misread dates."""
    if table.radius and not config.compares_numbers:
        render.warn("--radius has no effect without --method neighborhood")
    if stream.label_wait and not config.keyed:
        render.warn("--label-wait has no effect without --id")
    columns = columns_of(sample)
    for name, test in config.where.items():
        if name in columns and not matching(columns[name], test).any():
            render.warn(f"none of the first {len(sample):,} rows passes the test of {name!r}")
    if config.time and (column := columns.get(config.time)) is not None:
        times = np.abs(times_of(column, {}))
        if 0 < times.max() < _YEAR_MILLISECONDS:
            render.warn(
                f"the numbers in {config.time!r} are read as seconds since 1970; "
                "if they are dates, write them as in 2027-01-31"
            )


def _given(table: TableFlags, stream: StreamFlags) -> dict[str, Any]:
    """The settings that flags were given for."""
    flags: dict[str, Any] = asdict(table) | asdict(stream) | {"table": None, "config": None}
    flags["radius"] = _radii(table).get("")
    flags["where"] = _conditions(stream.where) if stream.where else None
    for span in ("window", "label_wait"):
        if flags[span] is not None and flags[span].removeprefix("-").isdecimal():
            flags[span] = int(flags[span])
            if not 0 < flags[span] < 2**63:
                raise InputError(f"--{span.replace('_', '-')} must be a count above zero")
    return {setting: value for setting, value in flags.items() if value is not None}


def _conditions(flags: list[str]) -> dict[str, Any]:
    """The `where` setting. A column may have any of several values, or else lie within bounds.

    >>> _conditions(["tier=gold", "tier=silver", "age>=18", "age!=99"])
    {'tier': ['gold', 'silver'], 'age': {'min': 18.0, 'not': ['99']}}
    """
    values: defaultdict[str, list[str]] = defaultdict(list)
    bounds: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for flag in flags:
        if not (parts := re.fullmatch(r"(.+?)\s*(==?|!=|>=|<=)\s*(.*)", flag, re.DOTALL)):
            raise InputError(f"--where takes COL=VALUE, or !=, >= or <=, not {flag!r}")
        name, relation, value = parts.groups()
        if relation == "!=":
            bounds[name].setdefault("not", []).append(value)
        elif relation in (">=", "<="):
            bound = numbers_of([value], {})[0]
            if math.isnan(bound):
                raise InputError(f"--where {flag}: {value!r} is neither a number nor a time")
            bounds[name]["min" if relation == ">=" else "max"] = float(bound)
        else:
            values[name].append(value)
    if both := values.keys() & bounds.keys():
        raise InputError(f"--where: {min(both)!r} takes either = or the other relations")
    equal = {name: each[0] if len(each) == 1 else each for name, each in values.items()}
    return {**equal, **bounds}


def _radii(table: TableFlags) -> dict[str, float]:
    """The radii that `--radius` gives, by column. That of all other columns is under ""."""
    radii = {}
    for flag in table.radius or ():
        name, _, share = flag.rpartition("=")
        try:
            radii[name] = float(share)
        except ValueError:
            radii[name] = math.nan
        if not 0 <= radii[name] <= 1:
            raise InputError(f"--radius takes a share from 0 to 1, or COL=SHARE, not {flag!r}")
    return radii


def _with_radii(config: TableConfig, table: TableFlags) -> TableConfig:
    attributes = dict(config.attributes)
    for wanted, radius in _radii(table).items():
        if wanted:
            name = find_column(wanted, attributes, "--radius")
            if not isinstance(kind := attributes[name], Numeric):
                raise InputError(f"--radius: {name!r} is not numeric; declare it with --numeric")
            attributes[name] = replace(kind, radius=radius)
    return replace(config, attributes=attributes)
