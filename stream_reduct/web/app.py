"""The HTTP routes: the page, its JSON API, the metrics and the health checks."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Protocol

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from stream_reduct.config.file import Config
from stream_reduct.errors import InputError
from stream_reduct.tables.events import ReductChanged, Summary
from stream_reduct.web.guard import guard
from stream_reduct.web.health import Health
from stream_reduct.web.metrics import Metrics


class Source(Protocol):
    async def summaries(self) -> list[Summary]: ...

    async def history(self, table: str, limit: int) -> list[ReductChanged]: ...


def create_app(config: Config, source: Source, metrics: Metrics, health: Health) -> web.Application:
    """Raises InputError if the web settings are unsafe."""
    app = web.Application(middlewares=[guard(config.web.resolved().token)])
    metrics.alive.set_function(lambda: not health.why_not_alive())

    async def tables(request: web.Request) -> web.Response:
        body = msgspec.json.encode({"tables": await source.summaries()})
        return web.Response(body=body, content_type="application/json")

    app.router.add_get("/api/tables", tables)
    app.router.add_get("/metrics", make_aiohttp_handler(metrics.registry))
    app.router.add_get("/healthz", _check(health.why_not_alive))
    app.router.add_get("/readyz", _check(health.why_not_ready))
    return app


@asynccontextmanager
async def serving(
    config: Config, source: Source, metrics: Metrics, health: Health
) -> AsyncIterator[str]:
    """Serve on the running loop, and give the page's address. Raises InputError."""
    settings = config.web.resolved()
    app = create_app(config, source, metrics, health)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.TCPSite(runner, settings.host, settings.port)
        try:
            await site.start()
        except OSError as error:
            raise InputError(
                f"cannot serve the page on {settings.host}:{settings.port}: {error.strerror}"
            ) from error
        yield site.name
    finally:
        await runner.cleanup()


def _check(problems: Callable[[], list[str]]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        found = problems()
        return web.Response(text="\n".join(found or ["ok"]) + "\n", status=503 if found else 200)

    return handler
