"""Each command names a server that is not there, without a traceback and without its password."""

import subprocess

import pytest
from msgspec.structs import replace

from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.sasl import Sasl
from stream_reduct.config.table import Categorical, TableConfig
from tests.integration.cli import STREAM_REDUCT

PASSWORD = "hunter2"


@pytest.mark.parametrize(
    ("server", "command"),
    [
        *(("Kafka", each) for each in ("worker", "rebuild", "produce", "watch", "dead-letters")),
        *(("Redis", each) for each in ("worker", "rebuild", "status")),
    ],
)
def test_a_missing_server_is_named(
    write_config, kafka, name, refusing_address, tmp_path, monkeypatch, server, command
):
    monkeypatch.setenv("STREAM_REDUCT_KAFKA_PASSWORD", PASSWORD)
    missing = {
        "Kafka": replace(kafka, brokers=refusing_address, sasl=Sasl("ada")),
        "Redis": RedisConfig(f"redis://ada:{PASSWORD}@{refusing_address}/0"),
    }
    table = TableConfig("y", {"a": Categorical()}, topic=name)
    config = write_config({"t": table}, **{server.lower(): missing[server]})
    (file := tmp_path / "rows.csv").write_text("a,y\n0,0\n")
    arguments = [command, *[file] * (command == "produce"), "--config", config]
    done = subprocess.run([STREAM_REDUCT, *arguments], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    line = done.stderr.splitlines()[-1]
    assert line.startswith("error: ")
    assert f"{server} at {refusing_address}" in line
    assert PASSWORD not in done.stderr
    assert "traceback" not in done.stderr.lower()
