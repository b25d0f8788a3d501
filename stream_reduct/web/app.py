"""The worker's HTTP server: the page, its JSON API, the metrics and the health checks."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder

from stream_reduct.config.file import Config
from stream_reduct.errors import InputError
from stream_reduct.store.view import StoreView
from stream_reduct.web.api import Api, store_errors
from stream_reduct.web.document import content_policy, document
from stream_reduct.web.guard import guard
from stream_reduct.web.health import Health
from stream_reduct.web.metrics import Metrics


def create_app(
    config: Config, store: StoreView, metrics: Metrics, health: Health
) -> web.Application:
    """The application with all its routes. Raises InputError if the web settings are unsafe."""
    app = web.Application(middlewares=[guard(config.web.resolved().token), store_errors])
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", _page)
    app.router.add_routes(Api(config, store).routes())
    app.router.add_get("/metrics", _scrape(metrics))
    app.router.add_get("/healthz", _check(health.why_not_alive))
    app.router.add_get("/readyz", _check(health.why_not_ready))
    metrics.registry.register(health)
    return app


@asynccontextmanager
async def serving(
    config: Config, store: StoreView, metrics: Metrics, health: Health
) -> AsyncIterator[str]:
    """Serve on the running loop, and give the page's address. Raises InputError."""
    settings = config.web.resolved()
    app = create_app(config, store, metrics, health)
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


async def _page(request: web.Request) -> web.Response:
    return web.Response(text=document(), content_type="text/html")


def _scrape(metrics: Metrics) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        # In a thread, since many segments would hold up the consumer, which shares this loop.
        body = await asyncio.to_thread(encode, metrics.registry)
        response = web.Response(body=body, headers={hdrs.CONTENT_TYPE: content_type})
        response.enable_compression()
        return response

    return handler


def _check(problems: Callable[[], list[str]]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        found = problems()
        return web.Response(text="\n".join(found or ["ok"]) + "\n", status=503 if found else 200)

    return handler


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(
        {
            "Content-Security-Policy": f"{content_policy(live=True)}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
    )
