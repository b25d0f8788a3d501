"""The arguments and flags that commands share, each declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

from stream_reduct.config.table import LabelType, MethodName, TableConfig
from stream_reduct.errors import InputError
lazy from stream_reduct.config.file import Config

FILE_HELP = "CSV, JSON Lines, Parquet, Feather, ARFF or Excel, gzipped or not; - is standard input."

File = Annotated[Path, Argument(metavar="FILE", help=FILE_HELP)]
ConfigPath = Annotated[Path, Option("--config", metavar="CONFIG", help="The TOML config.")]
TableName = Annotated[str | None, Option("--table", metavar="NAME", help="The table's name.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]
BatchSize = Annotated[
    int | None,
    Option(min=1, metavar="ROWS", help="Rows in a micro-batch. Default: it grows with the table."),
]
Notices = Annotated[bool, Option("--notices", help="With --json: print notices too.")]
Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]
METHOD = Option(metavar="METHOD", help=f"One of {', '.join(get_args(MethodName))}. Default: auto.")


def _column(text: str) -> Any:
    return Option(metavar="COL", help=text)


@dataclass(frozen=True)
class TableFlags:
    """The flags that say what the columns mean, and which method selects among them."""

    label: Annotated[str | None, _column("The column to explain. Default: the last.")] = None
    label_type: Annotated[
        LabelType | None, Option(help="Whether the label is a class or a measurement.")
    ] = None
    table: TableName = None
    method: Annotated[MethodName | None, METHOD] = None
    max_attributes: Annotated[
        int | None, Option(min=1, metavar="K", help="Select the best set of at most K attributes.")
    ] = None
    id: Annotated[str | None, _column("The column of ids. A repeated id replaces its row.")] = None
    ignore: Annotated[list[str] | None, _column("Leave a column out. Repeatable.")] = None
    numeric: Annotated[list[str] | None, _column("Read a column as numbers. Repeatable.")] = None
    categorical: Annotated[list[str] | None, _column("Read a column as text. Repeatable.")] = None
    radius: Annotated[
        list[str] | None,
        Option(
            metavar="SHARE|COL=SHARE",
            help="For neighborhood: the share of a range that is near. Repeatable. Default: 0.1.",
        ),
    ] = None
    config: Annotated[
        Path | None,
        Option(
            "--config",
            metavar="CONFIG",
            help="Take the table from this config; for init, only how to reach Kafka.",
        ),
    ] = None


@dataclass(frozen=True)
class StreamFlags:
    """The flags that say which rows count, in which segment, and for how long."""

    where: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="Only such rows count; also !=, >= and <=. Repeatable."),
    ] = None
    window: Annotated[
        str | None,
        Option(metavar="ROWS|DURATION", help="Keep only the newest rows: 5000, 15m, 12h, 7d."),
    ] = None
    time: Annotated[str | None, _column("The column with each row's event time.")] = None
    grace: Annotated[
        str | None, Option(metavar="DURATION", help="How late a row may come and still count.")
    ] = None
    label_wait: Annotated[
        str | None,
        Option(metavar="ROWS|DURATION", help="With --id: how long a row waits for its label."),
    ] = None
    segment: Annotated[str | None, _column("Keep one table for each value of this column.")] = None


@dataclass(frozen=True)
class FileFlags:
    """The flags that say how to read a file, where its content leaves that open."""

    separator: Annotated[
        str | None, Option(metavar="CHAR", help="What separates cells: a character, tab or space.")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, if not UTF-8.")
    ] = None
    header_row: Annotated[
        int | None, Option(min=1, max=10**6, metavar="ROW", help="The row that names the columns.")
    ] = None
    no_header: Annotated[
        bool, Option("--no-header", help="The first row is data; the columns are x0, x1, ...")
    ] = False
    all_rows: Annotated[
        bool, Option("--all-rows", help="Keep rows that look like units or totals.")
    ] = False
    keep_na: Annotated[bool, Option("--keep-na", help="NA is a value, not missing.")] = False
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take groups of flags as dataclasses, whose fields Typer sees as flags."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in group.__dataclass_fields__})
            for name, group in groups.items()
        }
        command(**values, **built)

    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    )
    return run


def choose_table(config: Config, name: str | None) -> tuple[str, TableConfig]:
    """The table that `--table` names, or the only one."""
    if name is None and len(config.tables) == 1:
        [name] = config.tables
    if name not in config.tables:
        problem = "has several tables" if name is None else f"has no table {name!r}"
        names = ", ".join(map(repr, config.tables))
        raise InputError(f"the config {problem}; choose with --table among {names}")
    return name, config.tables[name]
