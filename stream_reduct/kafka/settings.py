"""One Kafka config, in the words of each client library."""

import logging
import ssl
from typing import Any

from stream_reduct.config.servers import KafkaConfig, Tls, secret
from stream_reduct.errors import InputError

_librdkafka_log = logging.getLogger("librdkafka")
_librdkafka_log.addHandler(logging.NullHandler())  # Commands report a failure in one line.


def librdkafka_settings(kafka: KafkaConfig) -> dict[str, Any]:
    """For confluent-kafka's producers, consumers and admin client."""
    settings: dict[str, Any] = {
        "bootstrap.servers": kafka.brokers,
        "client.id": "stream-reduct",
        "security.protocol": _protocol(kafka),
        "reconnect.backoff.max.ms": 1000,
        "logger": _librdkafka_log,
    }
    if tls := kafka.encryption:
        tls.check_files()
        files = {
            "ssl.ca.location": tls.ca or ssl.get_default_verify_paths().cafile,
            "ssl.certificate.location": tls.certificate,
            "ssl.key.location": tls.key,
            "ssl.key.password": secret("KAFKA_KEY_PASSWORD"),
        }
        settings |= {name: value for name, value in files.items() if value}
    if sasl := kafka.sasl:
        settings |= {
            "sasl.mechanism": sasl.mechanism,
            "sasl.username": sasl.username,
            "sasl.password": sasl.password,
        }
    return settings | kafka.librdkafka


def aiokafka_settings(kafka: KafkaConfig) -> dict[str, Any]:
    """For the worker's consumer."""
    settings: dict[str, Any] = {
        "bootstrap_servers": [broker.strip() for broker in kafka.brokers.split(",")],
        "security_protocol": _protocol(kafka),
    }
    if tls := kafka.encryption:
        settings["ssl_context"] = _ssl_context(tls)
    if sasl := kafka.sasl:
        settings |= {
            "sasl_mechanism": sasl.mechanism,
            "sasl_plain_username": sasl.username,
            "sasl_plain_password": sasl.password,
        }
    return settings | kafka.aiokafka


def _protocol(kafka: KafkaConfig) -> str:
    return ("SASL_" if kafka.sasl else "") + ("SSL" if kafka.encryption else "PLAINTEXT")


def _ssl_context(tls: Tls) -> ssl.SSLContext:
    tls.check_files()
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.certificate:
            # An empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(tls.certificate, tls.key, secret("KAFKA_KEY_PASSWORD") or "")
    except ssl.SSLError as error:
        raise InputError(f"kafka.tls: cannot load the files: {error}") from error
    return context
