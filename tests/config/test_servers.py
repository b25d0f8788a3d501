from pathlib import Path

import msgspec
import pytest

from stream_reduct.commands import demo_stream
from stream_reduct.commands.kafka_flags import parse_kafka_flags
from stream_reduct.config.connection import Tls
from stream_reduct.config.file import load_config
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.sasl import OAuth, Sasl
from stream_reduct.errors import InputError
from stream_reduct.kafka.schema_registry import registry_settings
from stream_reduct.kafka.settings import aiokafka_settings, librdkafka_settings

EXAMPLE = Path(__file__).parents[2] / "config" / "example.toml"
ISSUER = {"token_url": "https://issuer:8443/token?for=kafka", "client_id": "ada"}


def test_the_example_describes_the_demo_stream():
    table = load_config(EXAMPLE).tables["loans"]
    assert [*table.attributes, table.label] == demo_stream.loans(0).columns


@pytest.mark.parametrize(
    ("sasl", "tls", "protocol"),
    [
        (None, None, "PLAINTEXT"),
        (None, True, "SSL"),
        (None, Tls(), "SSL"),
        (Sasl("ada"), None, "SASL_SSL"),
        (Sasl("ada"), False, "SASL_PLAINTEXT"),
    ],
)
def test_a_password_travels_in_the_clear_only_on_request(monkeypatch, sasl, tls, protocol):
    monkeypatch.setenv("STREAM_REDUCT_KAFKA_PASSWORD", "hunter2")
    kafka = KafkaConfig(sasl=sasl, tls=tls)
    assert librdkafka_settings(kafka)["security.protocol"] == protocol
    assert aiokafka_settings(kafka)["security_protocol"] == protocol


@pytest.mark.parametrize(
    ("settings", "kafka", "cause"),
    [
        (librdkafka_settings, KafkaConfig(sasl=Sasl("ada")), "STREAM_REDUCT_KAFKA_PASSWORD"),
        (librdkafka_settings, KafkaConfig(tls=Tls(ca="absent.pem")), "absent.pem"),
        (aiokafka_settings, KafkaConfig(tls=Tls(ca=__file__)), "cannot load the TLS files"),
        (
            registry_settings,
            KafkaConfig(schema_registry="https://registry", schema_registry_username="ada"),
            "STREAM_REDUCT_REGISTRY_PASSWORD",
        ),
    ],
)
def test_what_is_lacking_is_named(settings, kafka, cause):
    with pytest.raises(InputError, match=cause):
        settings(kafka)


def test_no_secret_is_in_a_repr():
    kafka = KafkaConfig(librdkafka={"sasl.password": "hunter2"}, schema_registry="//a:hunter2@b")
    redis = RedisConfig("redis://ada:hunter2@cache:1/0?password=hunter2", client={"x": "hunter2"})
    assert repr([kafka, redis]) == "[<Kafka at localhost:9092>, <Redis at cache:1>]"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("REDIS_URL", "cache:6379"),
        ("REDIS_URL", "redis://:hunter2@cache:port"),
        ("REDIS_URL", "redis://:hunter2@cache/first"),
        ("REDIS_URL", "redis://hunter2:1/2@cache"),
        ("REDIS_URL", "redis://hunter2:1?2@cache"),
        ("REDIS_URL", "redis://hunter2:1#2@cache"),
        ("REDIS_URL", "redis://:hunter2[@cache"),
        ("BROKERS", "kafka"),
        ("BROKERS", "kafka:9092,"),
        ("BROKERS", "kafka:99999"),
        ("BROKERS", "ada:hunter2@kafka:9092"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(monkeypatch, variable, value):
    monkeypatch.setenv(f"STREAM_REDUCT_{variable}", value)
    with pytest.raises(InputError, match=r"redis\.url|kafka\.brokers") as raised:
        load_config(EXAMPLE)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (KafkaConfig, {"changes_topic": "same", "dead_letter_topic": "same"}),
        (KafkaConfig, {"changes_topic": "with space"}),
        (KafkaConfig, {"sasl": {"username": "ada", "password": "in the file"}}),
        (KafkaConfig, {"tls": {"certificate": "without its key"}}),
        (KafkaConfig, {"notices_topic": "reduct-changes"}),
        (KafkaConfig, {"sasl": {"mechanism": "SCRAM-SHA-256"}}),
        (KafkaConfig, {"sasl": {"mechanism": "OAUTHBEARER"}}),
        (KafkaConfig, {"sasl": {"mechanism": "AWS_MSK_IAM", "region": "r", "username": "ada"}}),
        (KafkaConfig, {"sasl": {"username": "ada", "oauth": ISSUER}}),
        (KafkaConfig, {"schema_registry_oauth": ISSUER}),
        (KafkaConfig, {"schema_registry": "http://registry", "schema_registry_tls": {}}),
        (OAuth, ISSUER | {"token_url": "file:///token"}),
        (OAuth, ISSUER | {"token_url": "https://ada:hunter2@issuer/token"}),
        (OAuth, ISSUER | {"extensions": {"a": "two\nlines"}}),
        (RedisConfig, {"cluster": True, "sentinels": ["a:1"]}),
    ],
)
def test_contradictions_are_refused(kind, settings):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(settings, kind)


@pytest.mark.parametrize(
    ("client", "setting"),
    [
        ("librdkafka", "isolation.level"),
        ("librdkafka", "transactional.id"),
        ("librdkafka", "enable.idempotence"),
        ("librdkafka", "acks"),
        ("librdkafka", "topic.request.required.acks"),
        ("librdkafka", "enable.auto.commit"),
        ("librdkafka", "group.id"),
        ("librdkafka", "bootstrap.servers"),
        ("librdkafka", "error_cb"),
        ("aiokafka", "auto_offset_reset"),
        ("aiokafka", "isolation_level"),
        ("aiokafka", "group_id"),
        ("aiokafka", "max_poll_records"),
    ],
)
def test_a_client_setting_that_would_break_a_guarantee_or_be_ignored_is_refused(client, setting):
    with pytest.raises(InputError, match=f"{client} does not take") as raised:
        KafkaConfig(**{client: {setting: "hunter2"}})
    assert setting.removeprefix("topic.") in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_other_client_settings_override_our_defaults():
    kafka = KafkaConfig(librdkafka={"compression.type": "gzip", "socket.timeout.ms": 9000})
    settings = librdkafka_settings(kafka, {"compression.type": "lz4"})
    assert (settings["compression.type"], settings["socket.timeout.ms"]) == ("gzip", 9000)


def test_flags_are_lines_of_toml_whose_text_needs_no_quotes():
    flags = [f"sasl.oauth.{key}={value}" for key, value in ISSUER.items()]
    flags += ["sasl.mechanism=OAUTHBEARER", "partitions=2", 'librdkafka."client.rack"="1"']
    assert parse_kafka_flags(flags) == {
        "sasl": {"oauth": ISSUER, "mechanism": "OAUTHBEARER"},
        "partitions": 2,
        "librdkafka": {"client.rack": "1"},
    }


@pytest.mark.parametrize(
    "flags", [["hunter2"], ["=hunter2"], ["sasl.password=hunter2"], ["tls=true", "tls=false"]]
)
def test_a_bad_flag_is_refused_without_being_repeated(flags):
    with pytest.raises(InputError, match="--kafka") as raised:
        parse_kafka_flags(flags)
    assert "hunter2" not in str(raised.value)
