"""The worker and the commands against servers that demand passwords and certificates."""

import subprocess

import pytest
from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from stream_reduct.commands.main import main
from stream_reduct.config.connection import Tls
from stream_reduct.config.file import load_config
from stream_reduct.config.sasl import Sasl
from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.kafka.sending import Sender
from stream_reduct.store.connect import connect
from tests.integration import secured
from tests.integration.cli import STREAM_REDUCT, RunningWorker, produce, published, records
from tests.integration.secured import LIMITED_USER, PASSWORD, USER

BY_A = "a,b,y\n0,0,0\n1,0,1\n"
BY_BOTH = "a,b,y\n0,1,1\n1,1,0\n"
WITH_A_BAD_LINE = '{"a": 0, "b": 0, "y": 0}\n{"a": 1, "b": 0, "y": 1}\nnot JSON\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates")


@pytest.fixture(scope="module")
def tls(folder):
    return secured.certificate(folder, "trusted")


@pytest.fixture(scope="module")
def broker(tls, folder):
    with secured.secured_kafka(tls, folder) as server:
        yield server


@pytest.fixture(autouse=True)
def _passwords(monkeypatch):
    for server in "KAFKA", "REDIS", "SENTINEL":
        monkeypatch.setenv(f"STREAM_REDUCT_{server}_PASSWORD", PASSWORD)


@pytest.fixture
def configure(write_config, broker, kafka, name):
    def write(protocol, redis=None, tables=("t",), **settings):
        table = TableConfig("y", {"a": Categorical(), "b": Categorical()}, topic=name)
        sections = {"kafka": replace(kafka, brokers=broker.addresses[protocol], **settings)}
        return write_config(
            dict.fromkeys(tables, table), **sections, **{"redis": redis} if redis else {}
        )

    return write


def assert_served(worker):
    """Every client is used: admin, consumer, both producers and the reader."""
    config = worker.config
    assert produce(config, WITH_A_BAD_LINE) == 0
    assert published(config, worker.summary_at(2))[-1]["reduct"] == ["a"]
    [letter] = records("dead-letters", "--config", config, "--table", "t")
    assert letter["reason"] == "not-json"
    assert PASSWORD not in worker.log.read_text()


def test_scram_with_the_documented_rights_tls_and_own_settings(configure, tls, broker, kafka, name):
    Cluster(replace(kafka, brokers=broker.brokers)).ensure_topics([name])
    topics = name, kafka.changes_topic, kafka.dead_letter_topic
    grants = [("GROUP", name, "READ"), ("TRANSACTIONAL_ID", f"{name}.*", "WRITE")]
    secured.allow(broker, [*grants, *(("TOPIC", topic, "READ", "WRITE") for topic in topics)])
    login = {"sasl": Sasl(LIMITED_USER, "SCRAM-SHA-512"), "tls": Tls(tls.ca)}
    with secured.redis_with_tls(tls) as redis:
        named = replace(redis, client={"client_name": "mine"})
        config = configure("SASL_SSL", named, aiokafka={"client_id": "mine"}, **login)
        with RunningWorker(config) as worker:
            assert_served(worker)
            assert "mine" in [client["name"] for client in connect(redis).client_list()]
            admin = AdminClient({"bootstrap.servers": broker.brokers})
            group = admin.describe_consumer_groups([name])[name].result()
            assert [member.client_id for member in group.members] == ["mine"]


def test_a_broker_that_creates_topics_on_sight_is_never_asked_to(broker, kafka, name):
    """It would give the changes topic a retention of one week."""
    kafka = replace(kafka, brokers=broker.brokers, create_topics=False)
    cluster = Cluster(kafka)
    Sender(kafka).connect(kafka.changes_topic)
    assert cluster.find(kafka.changes_topic) is None
    Cluster(replace(kafka, create_topics=True)).ensure(name, 1)  # Queued behind any such request.
    assert cluster.find(kafka.changes_topic) is None


def test_client_certificates_and_redis_cluster(configure, tls):
    tables = ["t", "}", "{a}", "b:c"]
    with secured.redis_cluster() as redis:
        config = configure("SSL", redis, tables, tls=tls)
        with RunningWorker(config) as worker:
            assert_served(worker)
            for table in tables:
                assert worker.summary_at(2, table)["reduct"] == ["a"]
            [rebuilt] = records("rebuild", "--config", config, "--table", "}")
            assert (rebuilt["seen"], rebuilt["reduct"]) == (2, ["a"])
        cluster = connect(redis)
        slots = {cluster.keyslot(key) for key in cluster.scan_iter("*{*")}  # The tables' keys.
    assert len(slots) == len(tables)


def test_plain_login_and_a_sentinel_failover_that_loses_writes(configure):
    with secured.redis_with_sentinel() as (redis, master, replica):
        config = configure("SASL_PLAINTEXT", redis, sasl=Sasl(USER), tls=False)
        with RunningWorker(config) as worker:
            assert produce(config, BY_A) == 0
            published(config, worker.summary_at(2))
            # Without its link the replica misses the next writes, and is promoted all the same.
            secured.admin(replica).config_set("masterauth", "wrong")
            secured.admin(master).client_kill_filter(_type="replica")
            assert produce(config, BY_BOTH) == 0
            published(config, worker.summary_at(4))
            master.kill()
            assert produce(config, BY_A) == 0
            summary = worker.summary_at(6)
            events = published(config, summary)
        assert secured.admin(replica).info()["role"] == "master"
    assert (summary["seen"], summary["reduct"]) == (6, ["a", "b"])
    assert [(each["version"], each["reduct"]) for each in events] == [(1, ["a"]), (2, ["a", "b"])]


def test_init_reaches_a_secured_cluster_by_flags_and_writes_them_down(
    configure, broker, tls, name, tmp_path
):
    login = {"sasl": Sasl(USER, "SCRAM-SHA-256"), "tls": Tls(tls.ca)}
    assert produce(configure("SASL_SSL", **login), BY_A + "0,1,0\n1,1,1\n" * 20) == 0
    settings = [f"sasl.username={USER}", "sasl.mechanism=SCRAM-SHA-256", f"tls.ca={tls.ca}"]
    flags = ["--brokers", broker.addresses["SASL_SSL"], *(f"--kafka={each}" for each in settings)]
    assert records("init", "--topic", name, "-o", tmp_path / "new.toml", *flags)
    written = load_config(tmp_path / "new.toml")
    assert list(written.tables[name].attributes) == ["a", "b"]
    assert written.kafka == replace(written.kafka, **login)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_a_wrong_kafka_password_is_named_not_shown(configure, tls, monkeypatch, capsys, mechanism):
    config = configure("SASL_SSL", sasl=Sasl(USER, mechanism), tls=Tls(tls.ca))
    assert produce(config, BY_A) == 0
    monkeypatch.setenv("STREAM_REDUCT_KAFKA_PASSWORD", "hunter2")
    assert produce(config, BY_A) == 1
    error = capsys.readouterr().err
    assert "authentication" in error.lower()
    assert "hunter2" not in error


def test_a_worker_that_cannot_log_in_exits_with_one_line(configure, broker, monkeypatch):
    config = configure("SASL_PLAINTEXT", sasl=Sasl(USER), tls=False)
    monkeypatch.delenv("STREAM_REDUCT_REDIS_PASSWORD")
    monkeypatch.setenv("STREAM_REDUCT_KAFKA_PASSWORD", "hunter2")
    command = [STREAM_REDUCT, "worker", "--config", config]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(
        f"error: Kafka at {broker.addresses['SASL_PLAINTEXT']}"
    )
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr


def test_servers_with_an_unknown_certificate_are_refused(configure, tls, folder, capsys):
    distrustful = replace(tls, ca=secured.certificate(folder, "another").ca)
    with secured.redis_with_tls(tls) as redis:
        config = configure("SSL", replace(redis, tls=distrustful), tls=distrustful)
        for command in "dead-letters", "status":
            assert main([command, "--config", config]) == 1
            assert "certificate verify failed" in capsys.readouterr().err


def test_a_wrong_redis_password_is_named_not_shown(configure, tls, monkeypatch, capsys):
    monkeypatch.setenv("STREAM_REDUCT_REDIS_PASSWORD", "hunter2")
    with secured.redis_with_tls(tls) as redis:
        assert main(["status", "--config", configure("SSL", redis, tls=tls)]) == 1
    error = capsys.readouterr().err
    assert f"Redis at {redis.address} refuses the login" in error
    assert "hunter2" not in error
