"""How to reach a Schema Registry."""

from stream_reduct.config.servers import KafkaConfig, secret
from stream_reduct.errors import InputError


def registry_settings(kafka: KafkaConfig) -> dict[str, str] | None:
    """For confluent-kafka's `SchemaRegistryClient`; None if the config names no registry."""
    if kafka.schema_registry is None:
        return None
    settings = {"url": kafka.schema_registry}
    if username := kafka.schema_registry_username:
        if not (password := secret("REGISTRY_PASSWORD")):
            raise InputError(
                "schema_registry_username needs a password in STREAM_REDUCT_REGISTRY_PASSWORD"
            )
        settings["basic.auth.user.info"] = f"{username}:{password}"
    return settings
