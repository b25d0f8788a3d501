"""`stream-reduct redrive`."""

import logging

from stream_reduct.commands.options import ConfigPath, Json, TableName, choose_table
lazy from stream_reduct.commands import render
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.store.connect import reaching
lazy from stream_reduct.worker.context import WorkerContext
lazy from stream_reduct.worker.redrive.redrive import Redrive


def redrive(config_path: ConfigPath, table: TableName = None, as_json: Json = False) -> None:
    """Take a table's dead letters in again, once their cause is fixed."""
    # The counts below say what a worker would log.
    logging.getLogger("stream_reduct.worker").addHandler(logging.NullHandler())
    config = load_config(config_path)
    name, _ = choose_table(config, table)
    context = WorkerContext.open(config)
    with reaching(config.redis):
        counts = Redrive(context, name).run()
    if as_json:
        render.show_json(counts)
        return
    render.say(f"{name}: {counts.taken:,} dead letters taken in")
    others = {
        "rejected again, and kept for the next redrive": counts.rejected,
        "outdated: a later message has the same id, or the original is gone": counts.outdated,
        "skipped: repeats, from before a rebuild, or cut short": counts.skipped,
    }
    for fate, count in others.items():
        if count:
            render.say(f"  {count:,} {fate}")
