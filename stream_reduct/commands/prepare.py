"""`stream-reduct prepare`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option
lazy import polars as pl

from stream_reduct.commands.options import File, FileFlags, Force, Json, TableFlags
from stream_reduct.config.intervals import cut_text
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.commands.inputs import open_table
lazy from stream_reduct.commands.outputs import check_output, write_output
lazy from stream_reduct.config.kafka import KafkaConfig
lazy from stream_reduct.config.write import config_text
lazy from stream_reduct.encoding.columns import columns_of
lazy from stream_reduct.preparation.frames import PreparationReport, prepare_columns

CUTS_SHOWN = 8


def prepare(
    file: File,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The CSV to write.")],
    table: TableFlags,
    reading: FileFlags,
    save_config: Annotated[
        Path | None, Option(metavar="CONFIG", help="Also write a config that has the cuts.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fill a training table's gaps and cut its numbers into intervals."""
    outputs = [output, *filter(None, [save_config])]
    for path in outputs:
        check_output(path, force, file, table.config)
    if save_config is not None and save_config.resolve() == output.resolve():
        raise InputError("--output and --save-config name the same file")
    with open_table(file, table, reading, strict=True, whole=True) as (source, name, config):
        if save_config is not None and config.compares_numbers:
            raise InputError("--save-config saves cuts, but neighborhood compares raw numbers")
        frame = pl.concat(source.frames(), how="diagonal_relaxed")
    prepared = prepare_columns(columns_of(frame), config)

    write_output(output, prepared.to_csv())
    if save_config is not None:
        heading = f"Cuts by `stream-reduct prepare` from {len(frame):,} rows of {file.name}."
        text = config_text(
            name, prepared.config, KafkaConfig().brokers, [render.printable(heading)]
        )
        write_output(save_config, text)
    with redirect_stdout(sys.stderr if "-" in map(str, outputs) else sys.stdout):
        if as_json:
            render.show_json(msgspec.to_builtins(prepared.report) | {"table": name})
        else:
            _show(name, prepared.report)
    _warn(prepared.report)


def _show(name: str, report: PreparationReport) -> None:
    cuts, filled = sum(map(len, report.cuts.values())), sum(report.filled.values())
    render.say(f"{name}: rows {report.rows:,}, cuts {cuts:,}, cells filled {filled:,}", "bold")
    before, completed, after = msgspec.structs.astuple(report.entropy)
    render.say(
        f"entropy of the label in bits: {before:.4g} before, "
        f"{completed:.4g} once filled, {after:.4g} after"
    )
    rows: list[list[str | float]] = [
        [column, count, len(report.cuts.get(column, ())), _listed(report.cuts.get(column))]
        for column, count in report.filled.items()
        if count or column in report.cuts
    ]
    if rows:
        render.say()
        render.show_table(["column", "filled", "cuts", "at"], rows)


def _listed(cuts: tuple[float, ...] | None) -> str:
    if not cuts:
        return "(categories)" if cuts is None else "(none needed)"
    if len(cuts) > CUTS_SHOWN:
        return ", ".join([*map(cut_text, cuts[: CUTS_SHOWN - 2]), "...", cut_text(cuts[-1])])
    return ", ".join(map(cut_text, cuts))


def _warn(report: PreparationReport) -> None:
    if report.unlabelled:
        render.note(
            f"Rows without a label, filled and cut but still without: {report.unlabelled:,}"
        )
    for column, count in report.unknown.items():
        if count == report.rows:
            render.warn(f"{column!r} has no value in any row, so all its cells say (unknown)")
        else:
            render.warn(
                f"{column!r} says (unknown) in {count:,} of its cells, where every known value "
                "would contradict a row of another label"
            )
