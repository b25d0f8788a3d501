"""`stream-reduct reduce`."""

import time
from typing import Annotated

from typer import Option

from stream_reduct.commands.options import File, FileFlags, Json, StreamFlags, TableFlags


def reduce(
    file: File,
    table: TableFlags,
    stream: StreamFlags,
    reading: FileFlags,
    why: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE", help="Show two rows that prove it is needed. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a whole file's reduct, core and significances."""
    from stream_reduct.commands import render
    from stream_reduct.commands.inputs import open_table
    from stream_reduct.tables.pipeline import Detail, Pipeline

    with open_table(file, table, reading, stream) as (source, name, config):
        pipeline = Pipeline(name, config)
        events = list(pipeline.run(source.blocks(config), None))
        summaries = pipeline.summaries(time.time(), Detail.EXPLAINED)
    proofs = [proof for attribute in why or () for proof in pipeline.proofs(attribute)]
    # In print, the summary says all that the one event of a table does.
    records = [*events, *proofs, *summaries] if as_json else [*summaries, *proofs]
    for record in records:
        render.show(record, as_json)
