"""Access control: a request needs the token or, if none is set, must be addressed to loopback."""

import base64
import hmac

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from stream_reduct.config.web import is_loopback

OPEN_PATHS = ("/healthz", "/readyz")


def guard(token: str | None) -> Middleware:
    """Refuse every request that should not be answered, but never a health check."""

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in OPEN_PATHS:
            pass
        elif token is None:
            # A web site can point its own name at 127.0.0.1, but the browser still sends that name.
            if not _names_loopback(request):
                raise web.HTTPForbidden(text="other names than localhost need web.token\n")
        elif not hmac.compare_digest(_offered_token(request), token.encode()):
            raise web.HTTPUnauthorized(
                text="give the token as a bearer token, or as the password with any user name\n",
                headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="stream-reduct"'},
            )
        return await handler(request)

    return middleware


def _names_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


def _offered_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(credentials).partition(b":")[2]
        return credentials.encode("ascii") if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""
