"""The `[web]` section."""

import os
import re
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from stream_reduct.config.environment import secret
from stream_reduct.config.section import Section
from stream_reduct.errors import InputError


def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine only. Nothing is looked up.

    >>> is_loopback("::1"), is_loopback("0.0.0.0"), is_loopback("localhost.example.com")
    (True, False, False)
    """
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class WebConfig(Section, frozen=True):
    """Where the worker serves its page, and the token that all but the health checks ask for."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 6066
    token: str | None = None

    def __repr__(self) -> str:
        return f"WebConfig(host={self.host!r}, port={self.port})"

    def resolved(self) -> WebConfig:
        """These settings under the environment's overrides, if safe to serve. Raises InputError.

        Checked apart from loading, because the commands that serve nothing need no token.
        """
        host = os.environ.get("STREAM_REDUCT_WEB_HOST") or self.host
        token = secret("WEB_TOKEN") or self.token
        if token is None and not is_loopback(host):
            raise InputError(
                f"web.host {host!r} is beyond loopback, which needs a token: "
                "set STREAM_REDUCT_WEB_TOKEN or web.token"
            )
        if token is not None and not re.fullmatch(r"[!-~]{16,1024}", token):
            raise InputError("the web token must be 16 to 1,024 ASCII characters, with no spaces")
        return replace(self, host=host, token=token)
