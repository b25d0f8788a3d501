"""A local OAuth issuer, and a broker that checks its tokens."""

import hmac
import json
import ssl
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

from scripts.servers import KafkaServer
from stream_reduct.config.sasl import OAuth

CLIENT_ID, CLIENT_SECRET = "reducts", "s3cret:+/é"
_SIGNING_KEY = b"a key of at least thirty-two bytes"


def _base64(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


@contextmanager
def serving(respond, tls=None):
    """Yields the URL of a server that answers `respond(request)`: a status and a JSON value."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, answer = respond(self)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.ca)
            context.load_cert_chain(tls.certificate, tls.key)
            context.verify_mode = ssl.CERT_OPTIONAL
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Issuer:
    """Grants signed tokens to one client, while it is `up`."""

    def __init__(self, lifetime):
        self.lifetime, self.up = lifetime, True
        self.tokens, self.last_expiry = [], 0

    def respond(self, request):
        login = b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()
        form = dict(parse_qsl(request.body))
        if not self.up:
            return 503, {}
        if [unquote(part) for part in login.split(":")] != [CLIENT_ID, CLIENT_SECRET]:
            return 401, {"error": "invalid_client"}
        if form["grant_type"] != "client_credentials":
            return 400, {"error": "unsupported_grant_type"}
        self.last_expiry = int(time.time()) + 1 + self.lifetime
        claims = {"iss": "test", "sub": CLIENT_ID, "iat": int(time.time()), "exp": self.last_expiry}
        parts = {"alg": "HS256", "kid": "1"}, claims | {"aud": form.get("scope", "")}
        signed = ".".join(_base64(json.dumps(part).encode()) for part in parts)
        signature = hmac.digest(_SIGNING_KEY, signed.encode(), "sha256")
        self.tokens.append(f"{signed}.{_base64(signature)}")
        return 200, {"access_token": self.tokens[-1], "expires_in": self.lifetime}


@contextmanager
def running_issuer(lifetime=3600, tls=None):
    issuer = Issuer(lifetime)
    with serving(issuer.respond, tls) as url:
        issuer.oauth = OAuth(f"{url}/token", CLIENT_ID, scope="kafka", ca=tls and tls.ca)
        yield issuer


def oauth_kafka(folder):
    """Takes only tokens for the scope `kafka`, and ends a connection when its token expires."""
    keys = folder / "keys.json"
    keys.write_text(json.dumps({"keys": [{"kty": "oct", "kid": "1", "k": _base64(_SIGNING_KEY)}]}))
    package = "org.apache.kafka.common.security.oauthbearer"
    listener = "listener.name.sasl_plaintext.oauthbearer"
    settings = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{listener}.sasl.jaas.config": f"{package}.OAuthBearerLoginModule required;",
        f"{listener}.sasl.server.callback.handler.class": (
            f"{package}.OAuthBearerValidatorCallbackHandler"
        ),
        "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
        "sasl.oauthbearer.expected.issuer": "test",
        "sasl.oauthbearer.expected.audience": "kafka",
        "sasl.oauthbearer.clock.skew.seconds": 0,
        "connections.max.reauth.ms": 3_600_000,
    }
    server = KafkaServer(settings, ["SASL_PLAINTEXT"])
    server.java.append(f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}")
    return server
