"""Kafka and Redis in containers, where a Docker engine answers."""

from collections.abc import Iterator
from contextlib import contextmanager

import docker
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import LogMessageWaitStrategy

from scripts.servers.install import KAFKA_VERSION
from scripts.servers.kafka import SINGLE_NODE
from scripts.servers.process import HOST, free_port


def engine_answers() -> bool:
    try:
        return bool(docker.from_env(timeout=3).ping())
    except docker.errors.DockerException, OSError:
        return False


@contextmanager
def kafka_container() -> Iterator[str]:
    """Yields the broker's address."""
    # The same port inside and out, so that the address which the broker advertises suits both.
    port = free_port()
    properties = {
        **SINGLE_NODE,
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://:9093",
        "advertised.listeners": f"PLAINTEXT://{HOST}:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "controller.quorum.voters": "1@localhost:9093",
    }
    container = _on_loopback(f"apache/kafka:{KAFKA_VERSION}", port, port, "Kafka Server started")
    for name, value in properties.items():
        container.with_env(f"KAFKA_{name.upper().replace('.', '_')}", str(value))
    with container:
        yield f"{HOST}:{port}"


@contextmanager
def redis_container() -> Iterator[str]:
    """Yields the server's URL."""
    port = free_port()
    with _on_loopback("redis:8", 6379, port, "Ready to accept connections"):
        yield f"redis://{HOST}:{port}/0"


def _on_loopback(image: str, inner_port: int, port: int, ready: str) -> DockerContainer:
    container = DockerContainer(image).waiting_for(LogMessageWaitStrategy(ready))
    # A bare port would be published on every interface; Docker also takes (address, port).
    container.ports[f"{inner_port}/tcp"] = (HOST, port)
    return container
