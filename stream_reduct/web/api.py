"""The JSON API. A table is named in the query, since its name may hold any character."""

import re

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec.structs import asdict

from stream_reduct.config.file import Config
from stream_reduct.errors import InputError, UnreachableError
from stream_reduct.store.outbox import HISTORY
from stream_reduct.store.view import StoreView
from stream_reduct.table.events import Summary
from stream_reduct.web.overview import details, overview
from stream_reduct.web.rules import LiveRules


class Api:
    """The routes under /api, which all only read."""

    def __init__(self, config: Config, store: StoreView) -> None:
        self._config, self._store = config, store
        self._live_rules = LiveRules(config, store)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/tables", self._tables),
            web.get("/api/reduct", self._reduct),
            web.get("/api/history", self._history),
            web.get("/api/notices", self._notices),
            web.get("/api/rules", self._rules),
        ]

    async def _tables(self, request: web.Request) -> web.Response:
        tables = [
            asdict(status)
            | details(self._config.tables[status.name], await self._store.last_changes(status))
            for status in await self._store.statuses()
        ]
        return _json(overview(self._config.name, tables))

    async def _reduct(self, request: web.Request) -> web.Response:
        _, summary = await self._find(_table(request))
        return _json(summary)

    async def _history(self, request: web.Request) -> web.Response:
        table, limit = _table(request), _limit(request)
        name, _ = await self._find(table)
        return _json(await self._store.history(name, table, limit))

    async def _notices(self, request: web.Request) -> web.Response:
        table, limit = _table(request), _limit(request)
        # A table with segments has notices of its own, but no summary.
        name = table if table in self._config.tables else (await self._find(table))[0]
        return _json(await self._store.notices(name, table, limit))

    async def _rules(self, request: web.Request) -> web.Response:
        name, summary = await self._find(_table(request))
        try:
            rules = await self._live_rules.of(name)
        except InputError as error:
            raise web.HTTPConflict(text=str(error)) from error
        if summary.table not in rules:
            raise web.HTTPConflict(text="this segment is too new to have rules; ask again shortly")
        return _json(rules[summary.table])

    async def _find(self, table: str) -> tuple[str, Summary]:
        """For a table or segment, the name of its configured table and its own summary."""
        for name in self._config.tables:
            belongs = table == name or table.startswith(f"{name}/")
            if belongs and (summary := await self._store.summary(name, table)):
                return name, summary
        raise web.HTTPNotFound(text="no table of that name has been stored; see /api/tables")


@web.middleware
async def store_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answer 503 while Redis does not."""
    try:
        return await handler(request)
    except UnreachableError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from error


def _table(request: web.Request) -> str:
    if "table" not in request.query:
        raise web.HTTPBadRequest(text="name a table: ?table=NAME")
    return request.query["table"]


def _limit(request: web.Request) -> int:
    limit = request.query.get("limit", str(HISTORY))
    if not (re.fullmatch("[0-9]{1,9}", limit) and 1 <= int(limit) <= HISTORY):
        raise web.HTTPBadRequest(text=f"limit must be from 1 to {HISTORY}")
    return int(limit)


def _json(content: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")
