"""`stream-reduct demo`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from stream_reduct.commands.options import METHOD, Force, Json, Notices
from stream_reduct.config.table import MethodName
lazy from stream_reduct.commands import demo_stream, render
lazy from stream_reduct.commands.outputs import check_output, write_output
lazy from stream_reduct.encoding.encoder import Encoder
lazy from stream_reduct.schema.infer import Choices, infer_table
lazy from stream_reduct.table.pipeline import Detail, Pipeline

BATCH = 250
WINDOW = 5000


def demo(
    method: Annotated[MethodName, METHOD] = "auto",
    seed: Annotated[int, Option(min=0, metavar="N", help="Make up another stream.")] = 0,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT.csv", help="Only write the stream to this file."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
    notices: Notices = False,
) -> None:
    """Catch two incidents in a made-up stream. Needs no file or server."""
    frame = demo_stream.loans(seed)
    if output is not None:
        check_output(output, force, as_json=as_json)
        write_output(output, frame.write_csv())
        return

    config, _ = infer_table(frame, Choices(method=method, window=WINDOW))
    if not as_json:
        render.say(demo_stream.DESCRIPTION)
        render.say()
    block, _ = Encoder(config).encode(frame)
    pipeline = Pipeline("loans", config)
    with render.progress("Streaming", None):
        for announcement in pipeline.announcements([block], BATCH):
            render.show_announcement(announcement, as_json, notices)
    if as_json:
        for summary in pipeline.summaries(time.time(), Detail.EXACT):
            render.show(summary, as_json)
