"""The `[kafka]` section, translated for librdkafka and for aiokafka."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any

lazy from aiokafka.abc import AbstractTokenProvider

from stream_reduct.config.environment import required_secret, secret
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.sasl import Sasl
from stream_reduct.errors import UnreachableError
from stream_reduct.kafka.tls import ssl_context, ssl_properties
from stream_reduct.kafka.tokens import TokenCache, msk_tokens, oauth_tokens

_librdkafka_log = logging.getLogger("librdkafka")
_librdkafka_log.addHandler(logging.NullHandler())  # Commands report a failure in one line.


def librdkafka_settings(kafka: KafkaConfig, defaults: Mapping[str, object] = {}) -> dict[str, Any]:
    """The settings of a confluent-kafka client. `kafka.librdkafka` overrides its `defaults`."""
    settings: dict[str, Any] = {
        "bootstrap.servers": kafka.brokers,
        "client.id": "stream-reduct",
        "security.protocol": _protocol(kafka),
        "allow.auto.create.topics": False,
        "logger": _librdkafka_log,
        # A broker that hangs causes no error. By default, requests would go to it for minutes.
        "socket.timeout.ms": 4000,
        "topic.metadata.refresh.interval.ms": 2000,
        "reconnect.backoff.max.ms": 1000,
    }
    if tls := kafka.encryption:
        settings |= ssl_properties(tls, secret("KAFKA_KEY_PASSWORD"))
    if (sasl := kafka.sasl) and sasl.username:
        settings |= {
            "sasl.mechanism": sasl.mechanism,
            "sasl.username": sasl.username,
            "sasl.password": _password(),
        }
    elif sasl:
        settings |= {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": _oauth_callback(sasl)}
    return {**settings, **defaults, **kafka.librdkafka}


def aiokafka_settings(kafka: KafkaConfig) -> dict[str, Any]:
    """The arguments of the worker's `AIOKafkaConsumer`."""
    settings: dict[str, Any] = {
        "bootstrap_servers": [broker.strip() for broker in kafka.brokers.split(",")],
        "security_protocol": _protocol(kafka),
    }
    if tls := kafka.encryption:
        settings["ssl_context"] = ssl_context(tls, secret("KAFKA_KEY_PASSWORD"))
    if (sasl := kafka.sasl) and sasl.username:
        settings |= {
            "sasl_mechanism": sasl.mechanism,
            "sasl_plain_username": sasl.username,
            "sasl_plain_password": _password(),
        }
    elif sasl:
        settings |= {
            "sasl_mechanism": "OAUTHBEARER",
            "sasl_oauth_token_provider": _token_provider(sasl),
        }
    return settings | kafka.aiokafka


def _protocol(kafka: KafkaConfig) -> str:
    return ("SASL_" if kafka.sasl else "") + ("SSL" if kafka.encryption else "PLAINTEXT")


def _password() -> str:
    return required_secret("KAFKA_PASSWORD", "kafka.sasl")


def _tokens(sasl: Sasl) -> TokenCache:
    if sasl.oauth is None:
        return msk_tokens(sasl.region or "")
    client_secret = required_secret("KAFKA_CLIENT_SECRET", "kafka.sasl.oauth")
    return oauth_tokens(sasl.oauth, client_secret)


def _oauth_callback(sasl: Sasl) -> Callable[[str], tuple[str, float, str, dict[str, str]]]:
    """librdkafka calls it from a thread of its own, and logs in again before each token expires."""
    tokens = _tokens(sasl)
    tokens.get()  # In that thread a failure would lose its message.
    return lambda _: (*tokens.get(), "", sasl.extensions)


def _token_provider(sasl: Sasl) -> object:
    """aiokafka asks it on each connection, and reconnects when the broker ends an expired one."""
    tokens = _tokens(sasl)

    class Provider(AbstractTokenProvider):  # type: ignore[misc]
        async def token(self) -> str:
            try:
                return (await asyncio.to_thread(tokens.get)).value
            except UnreachableError as error:
                raise ConnectionError(error) from error  # Which aiokafka retries.

        def extensions(self) -> dict[str, str]:
            return sasl.extensions

    return Provider()
