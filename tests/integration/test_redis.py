"""Redis as it is run in production: with few rights, behind one address, under either protocol."""

import re
from pathlib import Path

import pytest
from redis import Redis
from redis.exceptions import ReadOnlyError

from scripts.servers import wait_until
from scripts.servers.process import HOST, free_port
from scripts.servers.redis import RedisServer
from stream_reduct.commands.main import main
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.sending import Sender
from stream_reduct.store.connect import connect
from tests.faults.proxy import Proxy
from tests.integration.cli import RunningWorker, records
from tests.sinks.endpoint import Endpoint

PASSWORD = "hunter2-of-redis"
MANUAL = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()


def test_the_documented_rights_suffice_even_without_info(
    write_config, kafka, name, monkeypatch, capsys
):
    [rights] = re.findall(r"^ACL SETUSER stream-reduct (.*) \+info$", MANUAL, re.MULTILINE)
    rights = rights.replace("PASSWORD", PASSWORD).replace("NAME", name).split()
    monkeypatch.setenv("no_proxy", "*")
    with RedisServer() as server, Redis.from_url(server.url) as admin, Endpoint() as endpoint:
        admin.execute_command("ACL", "SETUSER", "worker", *rights)
        admin.execute_command("ACL", "SETUSER", "reader", *rights, "-@write")
        url = f"redis://worker:{PASSWORD}@{HOST}:{server.port}/1"
        table = TableConfig("y", {"a": Categorical()}, "granularity", topic=name, id="id")
        redis = RedisConfig(url, client={"protocol": 3})
        config = write_config({"t": table}, redis=redis, webhooks={"w": {"url": endpoint.url}})
        Cluster(kafka).ensure(name, 1)
        sender = Sender(kafka, idempotent=False)
        for number in range(5000):  # Enough for a snapshot.
            sender.send(
                name, b'{"id": "%030d", "a": %d, "y": %d}' % (number, number % 2, number % 2)
            )
        sender.send(name, b"junk")
        sender.flush()
        with RunningWorker(config) as worker:
            assert worker.summary_at(5000)["reduct"] == ["a"]
            wait_until(lambda: endpoint.taken, "the webhook")
            assert records("redrive", "--config", config)[0]["rejected"] == 1
            assert records("rebuild", "--config", config)[0]["rows"] == 5000
        with monkeypatch.context() as patch:
            patch.setenv("STREAM_REDUCT_REDIS_URL", url.replace("worker", "reader"))
            assert records("status", "--config", config)[0]["core"] == ["a"]
        assert main(["remove", "--config", config, "--table", "t"]) == 0
        refused = {entry["object"] for entry in admin.acl_log()}
    assert refused <= {"info", "client|setinfo"}
    assert "Redis refuses INFO" in worker.log.read_text()
    assert PASSWORD not in str(capsys.readouterr())


def test_a_failover_behind_one_address_heals_after_one_refusal():
    with RedisServer() as old, RedisServer() as new:
        address = Proxy(old.port)
        with connect(RedisConfig(address.url)) as client:
            pool = client.connection_pool
            for connection in [pool.get_connection() for _ in range(3)]:
                pool.release(connection)
            address._target = HOST, new.port
            Redis.from_url(old.url).replicaof(HOST, new.port)
            with pytest.raises(ReadOnlyError):
                client.register_script("#!lua\nredis.call('SET', KEYS[1], 1)")(["key"])
            assert not any(each.is_connected for each in pool._available_connections)
            client.set("key", 2)
        assert Redis.from_url(new.url).get("key") == b"2"
        address.close()


@pytest.mark.parametrize(
    "url",
    [
        "redis://:{password}@{host}:{closed}/0",
        "redis://ada:{password}@{host}:{port}/0",
        "redis://{host}:{port}/0?password={password}&socket_timeout={password}",
        "redis://:{password}/x@{host}:{port}/0",
        "redis://:{password}#x@{host}:{port}/0",
        "redis://ada:{password}",
    ],
)
def test_no_error_prints_the_password(write_config, servers, monkeypatch, capsys, url):
    config = write_config({"t": TableConfig("y", {"a": Categorical()})})
    host, port = re.search(r"//(.*):(\d+)", servers.redis_url).groups()
    url = url.format(password=PASSWORD, host=host, port=port, closed=free_port())
    monkeypatch.setenv("STREAM_REDUCT_REDIS_URL", url)
    assert main(["status", "--config", config]) != 0
    assert PASSWORD not in str(capsys.readouterr())
