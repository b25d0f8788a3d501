"""The `stream-reduct` command: its subcommands, and how failures become exit statuses."""

import sys
from collections.abc import Callable, Sequence

import typer

from stream_reduct.commands.dead_letters import dead_letters
from stream_reduct.commands.demo import demo
from stream_reduct.commands.init import init
from stream_reduct.commands.options import with_flag_groups
from stream_reduct.commands.prepare import prepare
from stream_reduct.commands.produce import produce
from stream_reduct.commands.reduce import reduce
from stream_reduct.commands.replay import replay
from stream_reduct.commands.watch import watch
from stream_reduct.errors import InputError, StreamReductError

COMMANDS: list[Callable[..., None]] = [
    demo,
    replay,
    reduce,
    prepare,
    init,
    produce,
    watch,
    dead_letters,
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    # Plain help, because Rich's takes longer to import than everything else here together.
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.callback(help="Which few features determine your label, live.")(lambda: None)
    for command in COMMANDS:
        app.command()(with_flag_groups(command))
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        status = typer.main.get_command(app).main(
            arguments or ["--help"], "stream-reduct", standalone_mode=False
        )
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code)
    except InputError as error:
        return _fail(str(error), 2)
    except (StreamReductError, OSError) as error:
        return _fail(str(error), 1)
    return int(status or 0)


def _fail(message: str, status: int) -> int:
    from stream_reduct.commands.render import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    return status
