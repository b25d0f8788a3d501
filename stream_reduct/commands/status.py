"""`stream-reduct status`."""

from typing import Annotated
lazy import asyncio
lazy import time

from msgspec.structs import replace
from typer import Option

from stream_reduct.commands.explain import ExplainFlags, show_explained
from stream_reduct.commands.options import ConfigPath, Json, TableName, choose_table
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.config.file import Config, load_config
lazy from stream_reduct.store.connect import Client, connect
lazy from stream_reduct.store.loading import Loaded
lazy from stream_reduct.store.log import height
lazy from stream_reduct.store.view import StoreView, TableStatus
lazy from stream_reduct.table.events import Summary
lazy from stream_reduct.table.pipeline import Detail

QUICK_HELP = "Do not load the rows: no core, and significances as of the last change."


def status(
    config_path: ConfigPath,
    explain: ExplainFlags,
    table: TableName = None,
    quick: Annotated[bool, Option("--quick", help=QUICK_HELP)] = False,
    as_json: Json = False,
) -> None:
    """Show each table's summary, read from Redis."""
    if quick and explain.wanted:
        raise InputError("--why and --rules need the rows, which --quick does not load")
    config = load_config(config_path)
    names = [choose_table(config, table)[0]] if table or explain.why else list(config.tables)
    with connect(config.redis) as redis:
        for name in names:
            if quick:
                show_stored(redis, config, name, as_json)
            else:
                _show_loaded(redis, config, name, explain, as_json)


def show_stored(redis: Client, config: Config, name: str, as_json: bool) -> None:
    """Show a table as its owner last wrote it."""
    table = _read(redis, config, name)
    for summary in _summaries(table, as_json):
        render.show(summary, as_json)
    _show_table_wide(table, as_json)


def _show_loaded(
    redis: Client, config: Config, name: str, explain: ExplainFlags, as_json: bool
) -> None:
    """Show a table from a copy of its stored rows, which holds up no worker."""
    asked = explain.checked(config.tables[name])
    table = _read(redis, config, name)
    try:
        loaded = _load(redis, config, name) if table.summaries else None
    except InputError as error:
        if explain.wanted:
            raise
        loaded = None
        if str(error) not in table.problems:
            render.warn(f"{name}: {error}")
    if loaded is None:
        return show_stored(redis, config, name, as_json)
    pipeline = loaded.pipeline
    summaries = pipeline.summaries(time.time(), Detail.EXPLAINED, table_wide=False)
    # Every count is of the moment that was loaded.
    table = replace(
        table,
        summaries=sorted(summaries, key=lambda summary: summary.table),
        table_wide=pipeline.table_wide(),
        rejections=loaded.rejections,
        waiting_blocks=height(loaded.meta.head) - height(loaded.meta.applied),
    )
    show_explained(pipeline, _summaries(table, as_json), pipeline.config.label, asked, as_json)
    return _show_table_wide(table, as_json)


def _read(redis: Client, config: Config, name: str) -> TableStatus:
    return asyncio.run(StoreView(redis, config).status(name))


def _load(redis: Client, config: Config, name: str) -> Loaded:
    return asyncio.run(StoreView(redis, config).load(name))


def _summaries(table: TableStatus, as_json: bool) -> list[Summary]:
    """The summaries to print. Only in JSON does each repeat what belongs to the whole table."""
    return list(map(table.table_wide.added_to, table.summaries)) if as_json else table.summaries


def _show_table_wide(table: TableStatus, as_json: bool) -> None:
    if not as_json:
        render.say()
        render.say(f"{table.name}: {_activity(table)}")
        for notice in table.table_wide.notices:
            render.show(notice)
    shown = () if as_json else [notice.message for notice in table.table_wide.notices]
    warnings = [each for each in table.table_wide.warnings if each not in shown]
    for problem in (*warnings, *table.problems):
        render.warn(f"{table.name}: {problem}")


def _activity(table: TableStatus) -> str:
    workers = {0: "no worker is running", 1: "1 worker"}.get(table.workers)
    parts = [] if table.summaries else ["no rows yet"]
    parts.append(workers or f"{table.workers} workers")
    if table.updated and not table.workers:
        parts.append(f"last updated {table.updated}")
    if table.lag is not None:
        parts.append(f"lag {table.lag:,}")
    if table.waiting_blocks:
        parts.append(f"blocks waiting: {table.waiting_blocks:,}")
    if table.table_wide.waiting:
        parts.append(f"labels waiting for their row: {table.table_wide.waiting:,}")
    if table.rejections:
        counts = (f"{count:,} {reason}" for reason, count in sorted(table.rejections.items()))
        parts.append(f"rejected: {', '.join(counts)}")
    parts += (f"{n:,} waiting for webhook {name}" for name, n in table.undelivered.items() if n)
    return "; ".join(parts)
