"""What Confluent's client sends to a registry, given our settings."""

from base64 import b64encode

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from msgspec.structs import replace

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.kafka.schema_registry import registry_settings
from tests.integration.secured import certificate
from tests.kafka.issuer import CLIENT_SECRET, running_issuer, serving


def echo(request):
    """In place of the subjects, the request's headers and the client's certificate."""
    peer = getattr(request.connection, "getpeercert", dict)()
    return 200, {name.lower(): value for name, value in request.headers.items()} | {"peer": peer}


def sent(url, **settings):
    own = registry_settings(KafkaConfig(schema_registry=url, **settings))
    return SchemaRegistryClient(own | {"max.retries": 0}).get_subjects()


def test_a_password_or_a_fixed_token(monkeypatch):
    monkeypatch.setenv("STREAM_REDUCT_REGISTRY_PASSWORD", "pass:word")
    with serving(echo) as url:
        assert "authorization" not in sent(url)
        monkeypatch.setenv("STREAM_REDUCT_REGISTRY_TOKEN", "fixed")
        assert sent(url)["authorization"] == "Bearer fixed"
        login = sent(url, schema_registry_username="ada")["authorization"]
    assert login == f"Basic {b64encode(b'ada:pass:word').decode()}"


def test_tokens_from_an_issuer(monkeypatch):
    monkeypatch.setenv("STREAM_REDUCT_REGISTRY_CLIENT_SECRET", CLIENT_SECRET)
    with running_issuer() as issuer, serving(echo) as url:
        oauth = replace(issuer.oauth, extensions={"logicalCluster": "sr", "identityPoolId": "pool"})
        headers = sent(url, schema_registry_oauth=oauth)
    assert headers["authorization"] == f"Bearer {issuer.tokens[0]}"
    assert (headers["target-sr-cluster"], headers["confluent-identity-pool-id"]) == ("sr", "pool")


def test_certificates_are_checked_and_shown(tmp_path):
    tls = certificate(tmp_path, "trusted")
    with serving(echo, tls) as url:
        assert sent(url, schema_registry_tls=tls)["peer"]["subject"] == [
            [["commonName", "trusted"]]
        ]
        with pytest.raises(Exception, match="certificate verify failed"):
            sent(url)
