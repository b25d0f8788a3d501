"""The rules that the page and a report show. Each quotes values, so none covers only a few rows."""

import asyncio
import time
from typing import Any

from msgspec.structs import asdict, replace

from stream_reduct.core.rules.results import MIN_GROUP_ROWS
from stream_reduct.errors import InputError
lazy from stream_reduct.config.file import Config
lazy from stream_reduct.store.view import StoreView
lazy from stream_reduct.table.pipeline import Pipeline

FRESH_SECONDS = 20
MAX_VALUES = 10_000_000
"""Rows times columns. A copy of a larger table would take too much from the worker."""

RulesByTable = dict[str, dict[str, Any]]


def shown_rules(pipeline: Pipeline) -> RulesByTable:
    """Each table's `Rules`, with the `version` and `seen` at which they were made."""
    summaries = {each.table: each for each in pipeline.summaries(time.time(), table_wide=False)}
    shown = {}
    for found in pipeline.rules(min_rows=MIN_GROUP_ROWS):
        summary, few_left = summaries[found.table], found.rows - found.covered < MIN_GROUP_ROWS
        fields = asdict(replace(found, otherwise=None) if few_left else found)
        shown[found.table] = fields | {"version": summary.version, "seen": summary.seen}
    return shown


class LiveRules:
    """Makes rules on request, from one copy of a stored table at a time, and keeps them a while."""

    def __init__(self, config: Config, store: StoreView) -> None:
        self._config, self._store = config, store
        self._lock = asyncio.Lock()
        self._made: dict[str, tuple[float, RulesByTable]] = {}

    async def of(self, name: str) -> RulesByTable:
        """The rules of a table or of its segments. Raises InputError if it cannot be copied."""
        async with self._lock:
            if name not in self._made or time.monotonic() > self._made[name][0] + FRESH_SECONDS:
                rules = await self._make(name)
                self._made[name] = time.monotonic(), rules
            return self._made[name][1]

    async def _make(self, name: str) -> RulesByTable:
        status = await self._store.status(name)
        rows = sum(summary.rows + summary.waiting for summary in status.summaries)
        if rows * (len(self._config.tables[name].attributes) + 1) > MAX_VALUES:
            raise InputError(
                f"a worker makes rules for tables of up to {MAX_VALUES:,} values; "
                "for this one, run `stream-reduct status --rules`"
            )
        loaded = await self._store.load(name)
        return await asyncio.to_thread(shown_rules, loaded.pipeline)
