"""How to reach a Schema Registry."""

from collections.abc import Callable, Mapping
from typing import Any

from stream_reduct.config.environment import required_secret, secret
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.kafka.tls import ssl_context, ssl_properties
from stream_reduct.kafka.tokens import oauth_tokens


def registry_settings(kafka: KafkaConfig) -> dict[str, Any] | None:
    """The settings of confluent-kafka's `SchemaRegistryClient`; None if there is no registry.

    With OAuth, that client's calls raise UnreachableError while the issuer gives no token.
    """
    if kafka.schema_registry is None:
        return None
    settings = {"url": kafka.schema_registry} | _login(kafka)
    if tls := kafka.schema_registry_tls:
        key_password = secret("REGISTRY_KEY_PASSWORD")
        ssl_context(tls, key_password)  # The client would raise a bare SSLError, or prompt.
        settings |= ssl_properties(tls, key_password)
    return settings


def _login(kafka: KafkaConfig) -> dict[str, Any]:
    if username := kafka.schema_registry_username:
        password = required_secret("REGISTRY_PASSWORD", "schema_registry_username")
        return {"basic.auth.user.info": f"{username}:{password}"}
    if oauth := kafka.schema_registry_oauth:
        client_secret = required_secret("REGISTRY_CLIENT_SECRET", "schema_registry_oauth")
        tokens = oauth_tokens(oauth, client_secret)
        return _bearer(lambda: tokens.get().value, oauth.extensions)
    if token := secret("REGISTRY_TOKEN"):
        return _bearer(lambda: token, {})
    return {}


def _bearer(token: Callable[[], str], extensions: Mapping[str, str]) -> dict[str, Any]:
    # Confluent Cloud reads these two; the client insists on the first for any registry.
    fields = {"bearer.auth.logical.cluster": extensions.get("logicalCluster", "")}
    if pool := extensions.get("identityPoolId"):
        fields["bearer.auth.identity.pool.id"] = pool
    return {
        "bearer.auth.credentials.source": "CUSTOM",
        "bearer.auth.custom.provider.function": lambda _: fields | {"bearer.auth.token": token()},
        "bearer.auth.custom.provider.config": {},
    }
