"""`stream-reduct reduce`."""

import time
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from stream_reduct.commands.explain import ExplainFlags, show_explained
from stream_reduct.commands.options import File, FileFlags, Json, StreamFlags, TableFlags
from stream_reduct.config.durations import milliseconds
from stream_reduct.config.table import TableConfig
from stream_reduct.core.registry import AUTO, AUTO_EXACT, traits_of
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.commands.inputs import open_table
lazy from stream_reduct.table.pipeline import Detail, Pipeline

TIME_LIMIT = "60s"


def reduce(
    file: File,
    table: TableFlags,
    stream: StreamFlags,
    reading: FileFlags,
    explain: ExplainFlags,
    smallest: Annotated[
        bool, Option("--smallest", help="Find the exact reduct with the fewest attributes.")
    ] = False,
    time_limit: Annotated[
        str | None,
        Option(metavar="DURATION", help=f"How long --smallest may search. Default: {TIME_LIMIT}."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a whole file's reduct, core and significances."""
    if time_limit is not None and not smallest:
        raise InputError("--time-limit needs --smallest")
    seconds = milliseconds(time_limit or TIME_LIMIT) / 1000 if smallest else None
    with open_table(file, table, reading, stream, whole=True) as (source, name, config):
        explain = explain.checked(config)
        if smallest:
            config = _with_an_exact_method(config)
        pipeline = Pipeline(name, config, monitored=False)
        pipeline.add_whole(source.blocks(config))
    with render.progress("Reducing", None):
        events = pipeline.update_reduct(time.time(), smallest_within=seconds)
        summaries = pipeline.summaries(time.time(), Detail.EXPLAINED)
    if as_json:  # For a person, the summary says all that a table's one event does.
        for event in events:
            render.show_json(event)
    show_explained(pipeline, summaries, config.label, explain, as_json)


def _with_an_exact_method(config: TableConfig) -> TableConfig:
    if not traits_of(config.method).exact:
        raise InputError(
            f"--smallest needs an exact method; to limit {config.method}, use --max-attributes"
        )
    return replace(config, method=AUTO_EXACT) if config.method == AUTO else config
