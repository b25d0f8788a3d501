import asyncio
import hashlib
import hmac
import os
import time
from base64 import urlsafe_b64decode
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from msgspec.structs import replace

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.sasl import OAuth, Sasl
from stream_reduct.errors import UnreachableError
from stream_reduct.kafka.settings import aiokafka_settings, librdkafka_settings
from stream_reduct.kafka.tokens import msk_tokens, oauth_tokens
from tests.integration.secured import certificate
from tests.kafka.issuer import CLIENT_SECRET, running_issuer, serving


@pytest.fixture
def clock(monkeypatch):
    """Sets the time, in seconds from now."""
    start = time.time()
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: start + seconds)


def test_a_token_is_shared_until_half_its_lifetime_is_over(clock):
    with running_issuer(lifetime=100) as issuer:
        for seconds, issued in (0, 1), (49, 1), (51, 2), (100, 2), (102, 3):
            clock(seconds)
            assert oauth_tokens(issuer.oauth, CLIENT_SECRET).get().value == issuer.tokens[-1]
            assert len(issuer.tokens) == issued


def test_an_outage_of_the_issuer_matters_only_once_the_token_has_expired(clock):
    with running_issuer(lifetime=100) as issuer:
        tokens = oauth_tokens(issuer.oauth, CLIENT_SECRET)
        clock(0)
        first, issuer.up = tokens.get(), False
        clock(99)
        assert tokens.get() == first
        clock(101)
        with pytest.raises(UnreachableError, match="503"):
            tokens.get()
        issuer.up = True
        assert tokens.get().expires_at == time.time() + 100


def test_a_wrong_secret_is_named_not_shown(monkeypatch):
    monkeypatch.setenv("STREAM_REDUCT_KAFKA_CLIENT_SECRET", "hunter2")
    with running_issuer() as issuer, pytest.raises(UnreachableError, match="401") as raised:
        librdkafka_settings(KafkaConfig(sasl=Sasl(mechanism="OAUTHBEARER", oauth=issuer.oauth)))
    assert issuer.oauth.token_url in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "answer",
    ["a page", {}, {"access_token": "hunter2\n"}, {"access_token": "hunter2", "expires_in": 0}],
)
def test_an_answer_without_a_usable_token_is_refused(answer):
    with serving(lambda _: (200, answer)) as url, pytest.raises(UnreachableError) as raised:
        oauth_tokens(OAuth(url, "ada"), "secret").get()
    assert "gives no token" in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_the_issuer_must_have_a_trusted_certificate(tmp_path):
    with running_issuer(tls=certificate(tmp_path, "issuer")) as issuer:
        with pytest.raises(UnreachableError, match="certificate verify failed"):
            oauth_tokens(replace(issuer.oauth, ca=None), CLIENT_SECRET).get()
        assert oauth_tokens(issuer.oauth, CLIENT_SECRET).get().value == issuer.tokens[0]


@pytest.fixture
def no_aws_credentials(monkeypatch, tmp_path):
    """Keeps AWS's libraries from the developer's own, and from every address."""
    for variable in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for variable in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(variable, str(tmp_path / "absent"))


def signature(url, secret_key):
    """What AWS Signature Version 4 gives for a presigned GET of this URL."""
    query = dict(parse_qsl(url.query))
    signed = sorted(
        item for item in query.items() if item[0] not in ("X-Amz-Signature", "User-Agent")
    )
    request = ["GET", "/", urlencode(signed, quote_via=quote), f"host:{url.netloc}\n", "host"]
    digest = hashlib.sha256("\n".join([*request, hashlib.sha256().hexdigest()]).encode())
    scope, key = query["X-Amz-Credential"].split("/", 1)[1], f"AWS4{secret_key}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, digest.hexdigest()])
    return hmac.digest(key, text.encode(), "sha256").hex()


def test_both_clients_get_a_signed_token_for_msk(no_aws_credentials, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-key")
    kafka = KafkaConfig(sasl=Sasl(mechanism="AWS_MSK_IAM", region="eu-west-1"))
    librdkafka, aiokafka = librdkafka_settings(kafka), aiokafka_settings(kafka)
    assert librdkafka["sasl.mechanism"] == aiokafka["sasl_mechanism"] == "OAUTHBEARER"
    assert librdkafka["security.protocol"] == aiokafka["security_protocol"] == "SASL_SSL"
    token, expires_at, *_ = librdkafka["oauth_cb"]("")
    assert asyncio.run(aiokafka["sasl_oauth_token_provider"].token()) == token
    assert expires_at == pytest.approx(time.time() + 900, abs=60)
    url = urlsplit(urlsafe_b64decode(token + "==").decode())
    query = dict(parse_qsl(url.query))
    assert (url.netloc, query["Action"]) == (
        "kafka.eu-west-1.amazonaws.com",
        "kafka-cluster:Connect",
    )
    assert query["X-Amz-Signature"] == signature(url, "made-up-key")


def test_missing_aws_credentials_are_named(no_aws_credentials):
    with pytest.raises(UnreachableError, match="no AWS credentials"):
        msk_tokens("eu-north-1").get()
