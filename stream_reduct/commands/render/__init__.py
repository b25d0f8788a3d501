"""What commands print: each record for a person, or as a line of JSON."""

from stream_reduct.commands.render.console import (
    note,
    printable,
    progress,
    say,
    show_json,
    show_table,
    warn,
)
from stream_reduct.commands.render.events import show_change, show_notice
from stream_reduct.commands.render.explanations import show_finding
from stream_reduct.commands.render.summary import show_summary
from stream_reduct.monitor.notices import Notice
from stream_reduct.table.events import ReductChanged, Summary

__all__ = [
    "note",
    "printable",
    "progress",
    "say",
    "show",
    "show_announcement",
    "show_finding",
    "show_json",
    "show_table",
    "warn",
]


def show(record: ReductChanged | Notice | Summary, as_json: bool = False) -> None:
    """Print a change event, a notice or a summary."""
    if as_json:
        show_json(record)
    elif isinstance(record, ReductChanged):
        show_change(record)
    elif isinstance(record, Notice):
        show_notice(record)
    else:
        show_summary(record)


def show_announcement(announcement: ReductChanged | Notice, as_json: bool, notices: bool) -> None:
    """Like `show`, but JSON includes a notice only if `notices` were asked for."""
    if notices or not (as_json and isinstance(announcement, Notice)):
        show(announcement, as_json)
