"""The `[redis]` section."""

import re
from urllib.parse import urlsplit

from stream_reduct.config.connection import ClientSettings, Tls, split_address
from stream_reduct.config.section import Section
from stream_reduct.errors import InputError


class RedisConfig(Section, frozen=True):
    """How to reach Redis. With `sentinels`, the URL's host is their name for the master."""

    url: str = "redis://localhost:6379/0"
    sentinels: tuple[str, ...] = ()
    cluster: bool = False
    tls: Tls | None = None
    client: ClientSettings = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        if not _is_redis_url(self.url):
            raise InputError(
                "redis.url must look like redis://host:6379/0 or rediss://host:6379/0, "
                "with any password percent-encoded"
            )
        for sentinel in self.sentinels:
            split_address(sentinel, "redis.sentinels")
        if self.cluster and self.sentinels:
            raise InputError("redis takes either cluster or sentinels")

    @property
    def host(self) -> str:
        """The URL's host and port as written, without its password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def address(self) -> str:
        """The server as error messages name it."""
        return self.host + (f" (through {', '.join(self.sentinels)})" if self.sentinels else "")

    def __repr__(self) -> str:
        return f"<Redis at {self.address}>"


def _is_redis_url(url: str) -> bool:
    """Strict, as a stray `/`, `?` or `#` in a password would make its start look like a host."""
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("redis", "rediss")
            and bool(parts.hostname)
            and parts.port != 0
            and re.fullmatch(r"/?[0-9]*", parts.path) is not None
            and "@" not in parts.query + parts.fragment
        )
    except ValueError:
        return False
