"""The commands as a user runs them."""

import io
import json
import sys
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from scripts.servers import spawn, wait_until
from stream_reduct.commands.main import main

STREAM_REDUCT = Path(sys.executable).with_name("stream-reduct")


def records(*arguments):
    """What a command prints with --json, or None if it fails."""
    with redirect_stdout(io.StringIO()) as printed:
        status = main([*map(str, arguments), "--json"])
    return None if status else [json.loads(line) for line in printed.getvalue().splitlines()]


@contextmanager
def running_worker(config):
    """Yields a function that waits until a table has seen some rows, and returns its summary."""
    log = Path(config).with_suffix(".log")
    with log.open("wb") as output:
        process = spawn([STREAM_REDUCT, "worker", "--config", config], stderr=output)

    def summary_at(seen, table="t"):
        found = {}

        def reached():
            assert process.poll() is None, "the worker has exited"
            summaries = records("status", "--config", config, "--quick") or ()
            found.update({summary["table"]: summary for summary in summaries})
            return table in found and found[table]["seen"] >= seen

        wait_until(reached, f"{seen} rows in {table}")
        return found[table]

    try:
        yield summary_at
        process.terminate()
        assert process.wait(60) == 0
    finally:
        process.kill()
        print(log.read_text())


def published(config, summary):
    """A table's events, once that of the summary's version has arrived."""
    flags = ["--table", summary["table"], "--from-start", "--no-follow"]
    events = []

    def arrived():
        events[:] = records("watch", "--config", config, *flags)
        return events and events[-1]["version"] >= summary["version"]

    wait_until(arrived, f"version {summary['version']}")
    return events
