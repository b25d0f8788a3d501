"""The overview of all tables, in the JSON form that the live page and a saved report share."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from stream_reduct.config.table import TableConfig
from stream_reduct.core.registry import METHODS
from stream_reduct.table.events import ReductChanged


def overview(name: str, tables: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The tables as of now, with what the page must know of each method."""
    methods = {method: {"exact": each.exact, "cost": each.cost} for method, each in METHODS.items()}
    return {"name": name, "time": datetime.now(UTC), "methods": methods, "tables": list(tables)}


def details(config: TableConfig, last_changes: Mapping[str, ReductChanged]) -> dict[str, Any]:
    """What a configured table's summaries do not say: its settings, and when each last changed."""
    return {
        "label": config.label,
        "window": config.window,
        "segment": config.segment,
        "last_changed": {
            table: {"seen": event.seen, "at": event.at, "time": event.time}
            for table, event in last_changes.items()
        },
    }
