"""The `stream-reduct` command: its subcommands, and how failures become exit statuses."""

import atexit
import gc
import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated
lazy from importlib.metadata import version

import typer

from stream_reduct.commands.dead_letters import dead_letters
from stream_reduct.commands.demo import demo
from stream_reduct.commands.init import init
from stream_reduct.commands.options import with_flag_groups
from stream_reduct.commands.prepare import prepare
from stream_reduct.commands.produce import produce
from stream_reduct.commands.rebuild import rebuild
from stream_reduct.commands.redrive import redrive
from stream_reduct.commands.reduce import reduce
from stream_reduct.commands.remove import remove
from stream_reduct.commands.replay import replay
from stream_reduct.commands.status import status
from stream_reduct.commands.watch import watch
from stream_reduct.commands.worker import worker
from stream_reduct.errors import InputError, StreamReductError
lazy from stream_reduct.commands.render import printable

COMMANDS: list[Callable[..., None]] = [
    *(demo, replay, reduce, prepare, init),
    *(worker, produce, status, watch, dead_letters, redrive, rebuild, remove),
]
"""In the order of the help: those that work on files, then those that need servers."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Typer ends quietly on Ctrl-C or a closed pipe."""
    if arguments is None:
        arguments = sys.argv[1:]
        _set_up_process()
    command = typer.main.get_command(_app())
    try:
        exit_code = command.main(arguments or ["--help"], "stream-reduct", standalone_mode=False)
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code)
    except InputError as error:
        return _fail(str(error), 2)
    except (StreamReductError, OSError) as error:
        return _fail(str(error), 1)
    except SystemError as error:
        if not _is_interrupt(error):
            raise
        return 130
    return int(exit_code or 0)


def _is_interrupt(error: BaseException | None) -> bool:
    """Numba wraps a Ctrl-C that comes during a kernel in SystemErrors."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def _set_up_process() -> None:
    # Searching Numba's modules for garbage, at import and at exit, takes a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the letters of a name.
        sys.stdout.reconfigure(errors="backslashreplace")


def _app() -> typer.Typer:
    # Plain help, because Rich's takes longer to import than everything else here together.
    app = typer.Typer(add_completion=False, rich_markup_mode=None)

    @app.callback(context_settings={"help_option_names": ["-h", "--help"]})
    def stream_reduct(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version.")
        ] = False,
    ) -> None:
        """Which few features determine your label, live."""

    for command in COMMANDS:
        summary = str(command.__doc__).splitlines()[0]
        app.command(short_help=summary)(with_flag_groups(command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stream-reduct {version('stream-reduct')}")
        raise typer.Exit


def _fail(message: str, exit_code: int) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return exit_code
