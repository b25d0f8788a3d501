"""The `[webhooks]` sections. A webhook's URL is a secret, so no message and no repr holds it."""

import re
from collections.abc import Container, Mapping
from typing import Literal
from urllib.parse import urlsplit

from stream_reduct.config.environment import secret
from stream_reduct.config.section import Section
from stream_reduct.errors import InputError


class WebhookConfig(Section, frozen=True):
    """Where notices and change events are posted, and which of them. No `tables` means all."""

    url: str | None = None
    format: Literal["json", "slack"] = "json"
    tables: tuple[str, ...] = ()
    min_severity: Literal["info", "warning", "critical"] = "warning"
    changes: bool = True

    def __repr__(self) -> str:
        return f"<{self.format} webhook>"

    def __rich_repr__(self) -> list[tuple[str, str]]:
        return [("format", self.format)]

    def covers(self, table: str) -> bool:
        """Whether it gets the announcements of this configured table."""
        return not self.tables or table in self.tables

    def resolved_url(self, name: str) -> str:
        """The URL of the webhook with this name, from its variable or `url`. Raises InputError.

        Checked apart from loading, because only the worker needs it.
        """
        variable = f"WEBHOOK_{name.upper().replace('-', '_')}"
        url = secret(variable) or self.url
        if url is None:
            raise InputError(f"webhook {name!r} needs a URL: set STREAM_REDUCT_{variable} or `url`")
        if not _is_http_url(url := url.strip()):
            raise InputError(f"the URL of webhook {name!r} must look like https://host/path")
        return url


def check_webhooks(webhooks: Mapping[str, WebhookConfig], tables: Container[str]) -> None:
    """Raises InputError for a name that cannot be part of a variable's, or an unknown table."""
    for name, webhook in webhooks.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,50}", name):
            raise InputError("a webhook's name takes 1 to 50 letters, digits, _ or -")
        for table in webhook.tables:
            if table not in tables:
                raise InputError(f"webhook {name!r} names {table!r}, which is not a table")


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
