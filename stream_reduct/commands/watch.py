"""`stream-reduct watch`."""

from itertools import chain
from typing import Annotated

from typer import Option

from stream_reduct.commands.options import ConfigPath, Json, TableName
from stream_reduct.errors import InputError


def watch(
    config_path: ConfigPath,
    table: TableName = None,
    from_start: Annotated[bool, Option("--from-start", help="Begin with past events.")] = False,
    follow: Annotated[bool, Option(help="Wait for more events.")] = True,
    as_json: Json = False,
) -> None:
    """Print change events as they come."""
    from stream_reduct.api.client import await_changes_topic, selector
    from stream_reduct.commands import render
    from stream_reduct.config.file import load_config
    from stream_reduct.kafka.changes import Changes

    if not (follow or from_start):
        raise InputError("--no-follow needs --from-start")
    config = load_config(config_path)
    wanted = selector(config, table)
    # If the topic appears only while we wait, all its events have come since we began.
    appeared = follow and await_changes_topic(config, render.note)
    with Changes(config.kafka, config.name) as changes:
        if not (from_start or appeared):
            changes.present()
            render.note("Waiting for the next change; --from-start shows the earlier ones.")
        for event in filter(wanted, chain(changes.past(), changes.coming() if follow else ())):
            render.show(event, as_json)
