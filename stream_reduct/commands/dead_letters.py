"""`stream-reduct dead-letters`."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Annotated

from typer import Option

from stream_reduct.commands.options import ConfigPath, Json, TableName, choose_table
lazy from stream_reduct.commands import render
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.kafka.dead_letters import DeadLetter, read_dead_letters

LISTED = 20
BYTES_SHOWN = 100


def dead_letters(
    config_path: ConfigPath,
    table: TableName = None,
    last: Annotated[
        int | None,
        Option(min=1, metavar="N", help=f"List the newest N. Default: {LISTED}; with --json, all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the messages that could not be used, with their reasons."""
    config = load_config(config_path)
    names = config.tables if table is None else [choose_table(config, table)[0]]
    letters = (letter for letter in read_dead_letters(config.kafka) if letter.table in names)
    if as_json:
        for letter in deque(letters, last) if last else letters:
            render.show_json(letter)
    else:
        _show(letters, last or LISTED)


def _show(letters: Iterable[DeadLetter], last: int) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    newest: deque[DeadLetter] = deque(maxlen=last)
    for letter in letters:
        counts[letter.table, letter.reason] += 1
        newest.append(letter)
    if not newest:
        render.say("No dead letters.")
        return
    for letter in newest:
        origin = f"{letter.topic}, partition {letter.partition}, offset {letter.offset}"
        render.say(f"{letter.table} ({origin}): {letter.reason}: {letter.detail}")
        if letter.value:
            more = f" ... ({letter.size:,} bytes)" if len(letter.value) > BYTES_SHOWN else ""
            start = letter.value[:BYTES_SHOWN].decode(errors="backslashreplace")
            render.say(f"  {start}{more}", "dim")
    render.say()
    render.show_table(
        ["table", "reason", "dead letters"], ([*kind, n] for kind, n in counts.most_common())
    )
