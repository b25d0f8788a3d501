"""Connecting to Redis: one server, a master that Sentinel watches, or a cluster."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from redis import exceptions
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from stream_reduct.config.servers import RedisConfig, Tls, secret, split_address
from stream_reduct.errors import InputError, UnreachableError

AsyncRedis = Redis | RedisCluster

CONNECTION_ERRORS = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)
"""After one of these, a write may or may not have been applied."""


@asynccontextmanager
async def connect(config: RedisConfig) -> AsyncIterator[AsyncRedis]:
    """A client that has been answered once. It never repeats a command by itself."""
    async with AsyncExitStack() as closing:
        try:
            with reaching(config):
                client = _client(config, closing)
                closing.push_async_callback(client.aclose)
                await client.ping()
        except (TypeError, ValueError) as error:
            raise InputError(f"redis: {error}") from error
        except exceptions.ResponseError as error:
            raise UnreachableError(f"Redis at {config.address} refuses: {error}") from error
        yield client


@contextmanager
def reaching(config: RedisConfig) -> Iterator[None]:
    """Turn a failed connection into an UnreachableError."""
    try:
        yield
    except exceptions.AuthenticationError as error:
        raise UnreachableError(
            f"Redis at {config.address} refuses the login; check STREAM_REDUCT_REDIS_PASSWORD"
        ) from error
    except CONNECTION_ERRORS as error:
        # Sentinel's errors go on to list whole connection pools, after a colon.
        cause = str(error).partition(" : ")[0]
        raise UnreachableError(f"cannot reach Redis at {config.address}: {cause}") from error


def _client(config: RedisConfig, closing: AsyncExitStack) -> AsyncRedis:
    settings: dict[str, Any] = dict(parse_url(config.url))
    if password := secret("REDIS_PASSWORD"):
        settings["password"] = password
    transport: dict[str, Any] = {
        "socket_connect_timeout": 3,
        "socket_timeout": 5,
        "max_connections": 10_000,  # Each table holds one while it waits for blocks.
        "retry": Retry(NoBackoff(), 0),
    }
    if settings.pop("connection_class", None) or config.tls:
        transport |= _tls_settings(config.tls or Tls())
    settings = transport | settings | config.client
    if config.cluster:
        if settings.pop("db", 0):
            raise InputError("a cluster has only database 0")
        return RedisCluster(**{"port": 6379, **settings})
    if config.sentinels:
        del settings["host"]
        settings.pop("port", None)
        sentinels = Sentinel(
            [split_address(address, "redis.sentinels") for address in config.sentinels],
            sentinel_kwargs=transport
            | {"socket_timeout": 2, "password": secret("SENTINEL_PASSWORD")},
        )
        for sentinel in sentinels.sentinels:
            closing.push_async_callback(sentinel.aclose)
        master: Redis = sentinels.master_for(config.host, **settings)
        return master
    return Redis(**settings)


def _tls_settings(tls: Tls) -> dict[str, Any]:
    tls.check_files()
    return {
        "ssl": True,
        "ssl_ca_certs": tls.ca,
        "ssl_certfile": tls.certificate,
        "ssl_keyfile": tls.key,
    }
