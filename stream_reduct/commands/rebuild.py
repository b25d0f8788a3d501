"""`stream-reduct rebuild`."""

from typing import Annotated
lazy import asyncio

from typer import Option

from stream_reduct.commands.options import ConfigPath, Json, TableName, choose_table
from stream_reduct.commands.status import show_stored
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.store.connect import reaching
lazy from stream_reduct.worker.context import WorkerContext
lazy from stream_reduct.worker.rebuild import rebuild as rebuild_table


def rebuild(
    config_path: ConfigPath,
    table: TableName = None,
    force: Annotated[bool, Option("--force", help="Go on even if rows would be lost.")] = False,
    as_json: Json = False,
) -> None:
    """Start a table again from what Kafka retains."""

    def on_loss(description: str) -> None:
        if not force:
            raise InputError(f"{description}. Nothing was changed; --force rebuilds all the same")
        render.warn(description)

    config = load_config(config_path)
    name, _ = choose_table(config, table)
    context = WorkerContext.open(config)
    with reaching(config.redis), render.progress(f"rebuilding {name}", 1) as progress:
        asyncio.run(rebuild_table(context, name, progress, on_loss))
    show_stored(context.redis, config, name, as_json)
