"""Connecting to Redis: one server, a master that Sentinel watches, or a cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis, RedisCluster, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from stream_reduct.config.connection import Tls, split_address
from stream_reduct.config.environment import secret
from stream_reduct.config.redis import RedisConfig
from stream_reduct.errors import InputError, UnreachableError

log = logging.getLogger(__name__)

Client = Redis | RedisCluster

CONNECTION_ERRORS = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)
"""After one of these, a write may or may not have been applied."""

_REPLY_FORM = {"legacy_responses": True, "decode_responses": False}
"""The one form of replies that the store reads. The config cannot choose another."""


class _Reconnecting(Redis):
    """Follows a failover behind one address, after which open connections lead to a replica."""

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*arguments, **options)  # type: ignore[no-untyped-call]
        except exceptions.ReadOnlyError, exceptions.MasterDownError:
            self.connection_pool.disconnect(inuse_connections=False)
            raise


def connect(config: RedisConfig) -> Client:
    """A client that has been answered once. It never repeats a command by itself."""
    with reaching(config):
        try:
            client = _client(config)
            client.ping()
        except (TypeError, ValueError) as error:
            raise InputError(f"redis: {error}") from error
    return client


def check_eviction(redis: Client) -> None:
    """Raises InputError if Redis would evict keys. Only warns if Redis does not say."""
    try:
        memory = redis.info("memory")
    except exceptions.ResponseError:
        log.warning("Redis refuses INFO: see to it yourself that maxmemory-policy is noeviction")
        return
    policy = memory.get("maxmemory_policy", "")
    if memory.get("maxmemory") and policy.startswith("allkeys"):
        raise InputError(
            f"Redis would evict parts of the state (maxmemory-policy {policy}); set noeviction"
        )


@contextmanager
def reaching(config: RedisConfig) -> Iterator[None]:
    """Turn a failed connection or a refused command into an UnreachableError."""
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
    except exceptions.OutOfMemoryError as error:
        raise UnreachableError(f"Redis is full at {config.address}: {error}") from error
    except exceptions.ResponseError as error:
        # A server that does not know a command repeats its arguments, and a login's are secret.
        cause = str(error).partition(", with args")[0]
        raise UnreachableError(f"Redis at {config.address} refuses: {cause}") from error


def _client(config: RedisConfig) -> Client:
    settings: dict[str, Any] = parse_url(config.url)  # type: ignore[no-untyped-call]
    if password := secret("REDIS_PASSWORD"):
        settings["password"] = password
    transport: dict[str, Any] = {
        "socket_connect_timeout": 3,
        "socket_timeout": 5,
        "max_connections": 10_000,  # Far more than the threads, so that none is refused.
        "retry": Retry(NoBackoff(), 0),
    }
    if settings.pop("connection_class", None) or config.tls:
        transport |= _tls_settings(config.tls or Tls())
    settings = transport | settings | config.client | _REPLY_FORM
    if settings.get("protocol") in (3, "3"):
        del settings["protocol"]  # It is the default, but naming it changes the replies' form.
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
        master: Redis = sentinels.master_for(config.host, **settings)
        return master
    return _Reconnecting(**settings)


def _tls_settings(tls: Tls) -> dict[str, Any]:
    tls.check_files()
    return {
        "ssl": True,
        "ssl_ca_certs": tls.ca,
        "ssl_certfile": tls.certificate,
        "ssl_keyfile": tls.key,
        "ssl_password": secret("REDIS_KEY_PASSWORD"),
    }
