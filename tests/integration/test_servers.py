"""The throwaway servers themselves."""

import socket
import sys
from subprocess import PIPE

from scripts.servers import RedisServer, spawn, wait_until
from stream_reduct.config.redis import RedisConfig
from stream_reduct.store.connect import connect

HOLD_A_SERVER = """
from scripts.servers import RedisServer
with RedisServer() as server:
    print(server.port, flush=True)
    input()
"""


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_server_comes_back_with_its_port_and_data():
    with RedisServer("--appendonly", "yes", "--appendfsync", "always") as server:
        connect(RedisConfig(server.url)).set("kept", "yes")
        server.kill()
        assert not listening(server.port)
        server.start()
        assert connect(RedisConfig(server.url)).get("kept") == b"yes"


def test_a_server_ends_when_its_parent_is_killed(pytestconfig, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", HOLD_A_SERVER]
    with spawn(command, cwd=pytestconfig.rootpath, stdin=PIPE, stdout=PIPE) as parent:
        port = int(parent.stdout.readline())
        assert listening(port)
        parent.kill()
    wait_until(lambda: not listening(port), "the server to end", 30)
