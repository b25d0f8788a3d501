"""Real servers for the tests. Each test keeps to topics and keys under its own `name`."""

import os
import socket

import pytest

from scripts.servers import Servers, throwaway_servers
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from tests.integration import cli


@pytest.fixture(scope="session")
def servers():
    """Started once, unless the two variables name throwaway servers that are running already."""
    if brokers := os.environ.get("STREAM_REDUCT_TEST_BROKERS"):
        yield Servers(brokers, os.environ["STREAM_REDUCT_TEST_REDIS_URL"])
    else:
        with throwaway_servers() as started:
            yield started


@pytest.fixture(autouse=True, scope="module")
def _no_other_servers():
    """The developer's own overrides would send a test to their servers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STREAM_REDUCT_BROKERS", raising=False)
        patch.delenv("STREAM_REDUCT_REDIS_URL", raising=False)
        yield


@pytest.fixture
def name():
    return cli.fresh_name()


@pytest.fixture
def kafka(servers, name):
    return KafkaConfig(
        brokers=servers.brokers, changes_topic=f"{name}-changes", dead_letter_topic=f"{name}-dead"
    )


@pytest.fixture
def redis_config(servers):
    return RedisConfig(url=servers.redis_url)


@pytest.fixture
def refusing_address():
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        yield "{}:{}".format(*bound_but_not_listening.getsockname())


@pytest.fixture
def write_config(tmp_path, name, kafka, redis_config):
    """Writes a config on the test servers with these tables and sections, and returns its path."""

    def write(tables, **sections):
        whole = {"name": name, "kafka": kafka, "redis": redis_config} | sections
        return cli.write_config(tmp_path / "config.toml", tables, **whole)

    return write
