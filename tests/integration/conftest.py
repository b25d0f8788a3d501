"""Real servers for the tests. Each test keeps to topics and keys under its own `name`."""

import os
import uuid

import msgspec
import pytest

from scripts.servers import Servers, throwaway_servers
from stream_reduct.config.servers import KafkaConfig, RedisConfig


@pytest.fixture(scope="session")
def servers():
    """Started once, unless the two variables name throwaway servers that are running already."""
    if brokers := os.environ.get("STREAM_REDUCT_TEST_BROKERS"):
        yield Servers(brokers, os.environ["STREAM_REDUCT_TEST_REDIS_URL"])
    else:
        with throwaway_servers() as started:
            yield started


@pytest.fixture(autouse=True)
def _no_other_servers(monkeypatch):
    """The developer's own overrides would send a test to their servers."""
    monkeypatch.delenv("STREAM_REDUCT_BROKERS", raising=False)
    monkeypatch.delenv("STREAM_REDUCT_REDIS_URL", raising=False)


@pytest.fixture
def name():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def kafka(servers, name):
    return KafkaConfig(
        brokers=servers.brokers, changes_topic=f"{name}-changes", dead_letter_topic=f"{name}-dead"
    )


@pytest.fixture
def redis_config(servers):
    return RedisConfig(url=servers.redis_url)


@pytest.fixture
def write_config(tmp_path, name, kafka, redis_config):
    """Writes a config on the test servers with these tables and sections, and returns its path."""

    def write(tables, **sections):
        whole = {"name": name, "kafka": kafka, "redis": redis_config, "web": {"port": 0}}
        path = tmp_path / "config.toml"
        path.write_bytes(msgspec.toml.encode(_without_none(whole | sections | {"tables": tables})))
        return str(path)

    return write


def _without_none(value):
    plain = msgspec.to_builtins(value)
    if isinstance(plain, dict):
        return {key: _without_none(item) for key, item in plain.items() if item is not None}
    return plain
