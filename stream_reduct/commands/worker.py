"""`stream-reduct worker`."""

import sys
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from stream_reduct.commands.options import ConfigPath
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.worker.logs import start_logging
lazy from stream_reduct.worker.process import run_worker


def worker(
    config_path: ConfigPath,
    port: Annotated[
        int | None, Option(min=0, max=65_535, metavar="N", help="The page's port; 0 is any.")
    ] = None,
) -> None:
    """Keep the config's tables reduced, from Kafka, until stopped."""
    config = load_config(config_path)
    if port is not None:
        config = replace(config, web=replace(config.web, port=port))

    start_logging(as_json=not sys.stderr.isatty())
    run_worker(config)
