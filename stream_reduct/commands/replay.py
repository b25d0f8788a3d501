"""`stream-reduct replay`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from stream_reduct.commands.explain import ExplainFlags, show_explained
from stream_reduct.commands.options import (
    BatchSize,
    File,
    FileFlags,
    Force,
    Json,
    Notices,
    StreamFlags,
    TableFlags,
)
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.commands.inputs import open_table
lazy from stream_reduct.commands.outputs import check_output, write_output
lazy from stream_reduct.table.batching import HISTORY
lazy from stream_reduct.table.pipeline import Detail, Pipeline
lazy from stream_reduct.web.report import report_html


def replay(
    file: File,
    table: TableFlags,
    stream: StreamFlags,
    reading: FileFlags,
    explain: ExplainFlags,
    batch: BatchSize = None,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="Also write the history as a page.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
    notices: Notices = False,
) -> None:
    """Stream a file in micro-batches, and show each change and notice."""
    if report is not None:
        if str(report) == "-":
            raise InputError("--report needs a file, since the changes go to standard output")
        check_output(report, force, file, table.config)
    start, history = time.perf_counter(), []
    with open_table(file, table, reading, stream) as (source, name, config):
        explain, pipeline = explain.checked(config), Pipeline(name, config)
        # A pipe may be live, and then its changes should not wait for a large micro-batch to fill.
        size = batch or config.batch or (HISTORY.step if source.is_pipe else HISTORY)
        for announcement in pipeline.announcements(source.blocks(config), size):
            render.show_announcement(announcement, as_json, notices)
            if report is not None:
                history.append(announcement)
    with render.progress("Summing up", None):
        detail = Detail.EXPLAINED if report else Detail.EXACT
        summaries = pipeline.summaries(time.time(), detail, table_wide=False)
    seconds = time.perf_counter() - start
    for notice in pipeline.take_notices():  # Summing up may have raised `memorised`.
        render.show_announcement(notice, as_json, notices)
        history.append(notice)
    whole = list(map(pipeline.table_wide().added_to, summaries))
    show_explained(pipeline, whole, config.label, explain, as_json)
    if report is not None:
        write_output(report, report_html(pipeline, summaries, history, seconds))
