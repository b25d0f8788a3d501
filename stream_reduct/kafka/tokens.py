"""Bearer tokens, from an OAuth issuer or from AWS's signer, renewed before they expire."""

import logging
import threading
import time
from base64 import b64encode
from collections.abc import Callable
from functools import cache, partial
from http.client import HTTPException
from typing import Annotated, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import msgspec

from stream_reduct.config.connection import Tls
from stream_reduct.config.sasl import OAuth
from stream_reduct.errors import InputError, StreamReductError, UnreachableError
from stream_reduct.kafka.tls import ssl_context

log = logging.getLogger(__name__)

_ISSUER_TIMEOUT_SECONDS = 5


class Token(NamedTuple):
    value: str
    expires_at: float
    """In seconds since the epoch."""


class TokenCache:
    """Shares one token among a process's clients, and renews it when half its lifetime is over."""

    def __init__(self, fetch: Callable[[], Token]) -> None:
        self._fetch, self._lock = fetch, threading.Lock()
        self._token, self._renew_at = Token("", 0), 0.0

    def get(self) -> Token:
        """A valid token. A failed renewal raises only once the last token has expired."""
        with self._lock:
            if time.time() >= self._renew_at:
                try:
                    self._token = self._fetch()
                except StreamReductError as error:
                    if time.time() >= self._token.expires_at:
                        raise
                    log.warning("%s; the last token is still valid", error)
                self._renew_at = (time.time() + self._token.expires_at) / 2
            return self._token


def oauth_tokens(oauth: OAuth, client_secret: str) -> TokenCache:
    """Tokens by the client credentials grant (RFC 6749, section 4.4)."""
    return _shared(_request, oauth.token_url, oauth.client_id, client_secret, oauth.scope, oauth.ca)


def msk_tokens(region: str) -> TokenCache:
    """Tokens for Amazon MSK, signed with the credentials that AWS's libraries find by default."""
    return _shared(_sign, region)


@cache
def _shared(fetch: Callable[..., Token], *arguments: str | None) -> TokenCache:
    return TokenCache(partial(fetch, *arguments))


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z")]
    expires_in: Annotated[float, msgspec.Meta(gt=0)] = 60  # An issuer need not say.


def _request(url: str, client_id: str, secret: str, scope: str | None, ca: str | None) -> Token:
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
    request = Request(url, urlencode(form).encode(), {"Accept": "application/json"})
    login = f"{quote(client_id, safe='')}:{quote(secret, safe='')}"
    request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
    context, asked_at = ssl_context(Tls(ca)), time.time()
    try:
        with urlopen(request, timeout=_ISSUER_TIMEOUT_SECONDS, context=context) as answer:
            grant = msgspec.json.decode(answer.read(), type=_Grant, strict=False)
    except HTTPError as error:
        raise UnreachableError(f"the issuer at {url} refuses {client_id!r}: {error}") from error
    except (OSError, HTTPException, UnicodeError, msgspec.DecodeError) as error:
        raise UnreachableError(f"the issuer at {url} gives no token: {error}") from error
    return Token(grant.access_token, asked_at + grant.expires_in)


def _sign(region: str) -> Token:
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError as error:
        raise InputError("AWS_MSK_IAM needs the `msk` extra") from error
    try:
        value, expiry_milliseconds = generate_auth_token(region)
    except AttributeError as error:  # The signer does not check that it found any.
        raise UnreachableError("AWS_MSK_IAM: found no AWS credentials") from error
    except (BotoCoreError, ClientError, ValueError) as error:
        raise UnreachableError(f"AWS_MSK_IAM: cannot sign a token: {error}") from error
    return Token(value, expiry_milliseconds / 1000)
