"""An HTTP endpoint that takes each announcement as JSON."""

import asyncio
import os
import socket
from collections.abc import Sequence

import aiohttp
import msgspec

from stream_reduct.errors import UnreachableError
from stream_reduct.sinks.base import Sink
from stream_reduct.table.announced import Announcement

TIMEOUT_SECONDS = 10.0


class WebhookError(UnreachableError):
    """An endpoint did not take a request. `retry_after` is the pause it asked for, in seconds."""

    def __init__(self, problem: str, retry_after: int = 0) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class WebhookSink(Sink):
    """Posts each announcement by itself. The URL is a secret, so no error names any part of it."""

    def __init__(self, url: str, *, share_values: bool) -> None:
        super().__init__(share_values=share_values)
        self._url = url

    def _body(self, announcement: Announcement) -> object:
        return announcement

    def _write(self, announcements: Sequence[Announcement]) -> None:
        for announcement in announcements:
            try:
                asyncio.run(self._post(msgspec.json.encode(self._body(announcement))))
            except (aiohttp.ClientError, OSError, ValueError) as error:
                raise WebhookError(_cause(error)) from None

    async def _post(self, body: bytes) -> None:
        headers = {"Content-Type": "application/json", "User-Agent": "stream-reduct"}
        timeout = aiohttp.ClientTimeout(TIMEOUT_SECONDS)
        async with (
            aiohttp.ClientSession(headers=headers, timeout=timeout, trust_env=True) as session,
            # A redirect would turn the request into a GET, or take it to another host.
            session.post(self._url, data=body, allow_redirects=False) as response,
        ):
            if not 200 <= response.status < 300:
                pause = response.headers.get("Retry-After", "")
                problem = f"it answers with status {response.status}"
                raise WebhookError(problem, int(pause) if pause.isdecimal() else 0)


def _cause(error: Exception) -> str:
    """Why a request failed, in our own words, since aiohttp's name the host or the whole URL."""
    match error:
        case TimeoutError():
            return f"no answer within {TIMEOUT_SECONDS:g} s"
        case aiohttp.ClientSSLError():
            return "its TLS certificate or handshake fails"
        case aiohttp.ClientConnectorError(os_error=socket.gaierror()):
            return "its host name is unknown"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
    return f"the request fails ({type(error).__name__})"
