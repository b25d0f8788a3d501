"""`stream-reduct remove`."""

from typing import Annotated

from typer import Option

from stream_reduct.commands.options import ConfigPath
lazy from stream_reduct.commands import render
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.store.connect import connect, reaching
lazy from stream_reduct.store.removal import remove_table


def remove(
    config_path: ConfigPath,
    table: Annotated[
        str, Option("--table", metavar="NAME", help="The table. It need not be in the config.")
    ],
) -> None:
    """Delete all that Redis holds of a table. Kafka's topics stay."""
    config = load_config(config_path)
    with connect(config.redis) as redis, reaching(config.redis):
        remove_table(redis, config.name, table)
    render.say(f"Removed {table}.")
    if table in config.tables:
        render.warn(f"the config still has {table!r}, so a worker would begin it again")
