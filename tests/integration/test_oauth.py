"""OAUTHBEARER against a real broker, which checks each token's signature, audience and expiry."""

import time

import pytest
from msgspec.structs import replace

from scripts.servers import wait_until
from stream_reduct.commands.main import main
from stream_reduct.config.sasl import Sasl
from stream_reduct.config.table import Categorical, TableConfig
from tests.integration.cli import RunningWorker, produce, published, records
from tests.kafka.issuer import CLIENT_SECRET, oauth_kafka, running_issuer

BY_A = "a,b,y\n0,0,0\n1,0,1\n"
BY_BOTH = '{"a": 0, "b": 1, "y": 1}\n{"a": 1, "b": 1, "y": 0}\nnot JSON\n'


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with oauth_kafka(tmp_path_factory.mktemp("keys")) as server:
        yield server


@pytest.fixture
def configure(write_config, broker, kafka, name, monkeypatch):
    monkeypatch.setenv("STREAM_REDUCT_KAFKA_CLIENT_SECRET", CLIENT_SECRET)

    def write(oauth):
        login = {"sasl": Sasl(mechanism="OAUTHBEARER", oauth=oauth), "tls": False}
        attributes = {"a": Categorical(), "b": Categorical()}
        return write_config(
            {"t": TableConfig("y", attributes, topic=name, method="granularity")},
            kafka=replace(kafka, brokers=broker.addresses["SASL_PLAINTEXT"], **login),
        )

    return write


def test_a_worker_outlives_its_tokens_and_an_outage_of_the_issuer(configure):
    with running_issuer(lifetime=5) as issuer:
        config = configure(replace(issuer.oauth, extensions={"logicalCluster": "one"}))
        with RunningWorker(config) as worker:
            assert produce(config, BY_A) == 0
            assert published(config, worker.summary_at(2))[-1]["reduct"] == ["a"]
            issuer.up = False
            wait_until(lambda: time.time() > issuer.last_expiry + 1, "every token to expire")
            issuer.up = True
            assert produce(config, BY_BOTH) == 0
            events = published(config, worker.summary_at(4))
            [letter] = records("dead-letters", "--config", config, "--table", "t")
    assert [(each["version"], each["reduct"]) for each in events] == [(1, ["a"]), (2, ["a", "b"])]
    assert letter["reason"] == "not-json"
    log = worker.log.read_text()
    assert not any(text in log for text in [CLIENT_SECRET, "Traceback", *issuer.tokens])


def test_a_token_that_the_broker_refuses_is_named_not_shown(configure, capsys):
    with running_issuer() as issuer:
        config = configure(replace(issuer.oauth, scope="another"))
        assert main(["dead-letters", "--config", config]) == 1
    error = capsys.readouterr().err
    assert "authentication" in error.lower()
    assert issuer.tokens[0] not in error
