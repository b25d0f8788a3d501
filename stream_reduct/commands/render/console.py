"""Lines, tables, progress and JSON on the terminal. Users' names and values always stay text."""

import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
lazy from rich import progress as parts

# Persian and emoji need these two invisible characters; all others are shown as escapes.
_JOINERS = "\u200c\u200d"
_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)
if sys.stdout.isatty() and sys.stderr.isatty():
    _err = _out  # A progress bar makes room only for what its own console prints.


def printable(text: str) -> str:
    r"""The text on one line, with every character that could control a terminal escaped.

    >>> print(printable("größe\n\x1b[2J"))
    größe\n\x1b[2J
    """
    return "".join(
        char
        if char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"
        else char.encode("unicode_escape").decode()
        for char in text
    )


def say(text: str = "", style: str = "") -> None:
    """Print a line of the result on standard output."""
    say_in_styles((text, style))


def say_in_styles(*parts: tuple[str, str]) -> None:
    """Print a line of texts, each with its Rich style."""
    line = Text.assemble(*((printable(text), style) for text, style in parts))
    _out.print(line, soft_wrap=True)


def note(text: str) -> None:
    """Print a remark on standard error."""
    _err.print(Text(printable(text), "dim"), soft_wrap=True)


def warn(text: str) -> None:
    """Print a warning on standard error."""
    _err.print(Text.assemble(("warning: ", "yellow"), printable(text)), soft_wrap=True)


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that takes the position."""
    if not _err.is_terminal:
        yield lambda _: None
        return
    columns = (
        parts.TextColumn("{task.description}", markup=False),
        parts.BarColumn(),
        parts.TaskProgressColumn(),
        parts.TimeElapsedColumn(),
    )
    with parts.Progress(*columns, console=_err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(title), total=total)
        yield lambda position: bar.update(task, completed=position)


def show_json(record: object) -> None:
    """Print a record as one line of ASCII, which is safe in any terminal and locale."""
    line = msgspec.json.encode(record).decode()
    _out.out(re.sub("[^ -~]+", lambda run: json.dumps(run[0])[1:-1], line))


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Print a table, with numbers set to the right. No cell is cut short."""
    body = list(rows)
    columns = [Column(Text(printable(header)), overflow="fold") for header in headers]
    for column, cell in zip(columns, body[0] if body else (), strict=False):
        column.justify = "left" if isinstance(cell, str) else "right"
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in body:
        table.add_row(*(Text(_cell(cell)) for cell in row))
    _out.print(table)


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return printable(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"
