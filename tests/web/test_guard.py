import base64

import pytest

from stream_reduct.config.web import WebConfig
from stream_reduct.errors import InputError
from tests.web.samples import get, running_server

TOKEN = "a-token:with-a-colon"
GUARDED = ("/", "/api/tables", "/api/reduct", "/api/history", "/metrics", "/elsewhere")


def basic(credentials):
    return f"Basic {base64.b64encode(credentials.encode()).decode()}"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example.com"])
def test_a_host_beyond_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="needs a token"):
        WebConfig(host=host).resolved()
    assert WebConfig(host=host, token=TOKEN).resolved().host == host


def test_the_default_is_loopback():
    assert WebConfig().resolved() == WebConfig("127.0.0.1", 6066, None)


def test_the_environment_wins_under_the_same_rule(monkeypatch):
    monkeypatch.setenv("STREAM_REDUCT_WEB_HOST", "0.0.0.0")
    monkeypatch.setenv("STREAM_REDUCT_WEB_TOKEN", "")
    with pytest.raises(InputError, match="needs a token"):
        WebConfig().resolved()
    monkeypatch.setenv("STREAM_REDUCT_WEB_TOKEN", TOKEN)
    assert WebConfig(token="x" * 16).resolved() == WebConfig("0.0.0.0", 6066, TOKEN)


@pytest.mark.parametrize("token", ["", "secret", "secret with its spaces", "secret-ünicode-token"])
def test_a_weak_token_is_refused_without_being_shown(token):
    with pytest.raises(InputError, match="16 to 1,024") as refusal:
        WebConfig(token=token).resolved()
    assert "secret" not in f"{refusal.value} {WebConfig(token=token)}"


def test_with_a_token_only_the_health_checks_are_open(caplog):
    caplog.set_level("DEBUG")
    wrong = ["", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Bearer é", "Basic é"]
    wrong += ["Basic a", basic(f"{TOKEN}:"), f"Other {TOKEN}"]
    with running_server(token=TOKEN) as server:
        server.health.beat("ingest")
        assert {get(server, path).status for path in GUARDED} == {401}
        assert {get(server, "/", Authorization=header).status for header in wrong} == {401}
        assert get(server, "/healthz").status == get(server, "/readyz").status == 200
        for header in (f"Bearer {TOKEN}", f"bearer {TOKEN}", basic(f"anyone:{TOKEN}")):
            assert get(server, "/metrics", Authorization=header, Host="a.example").status == 200
    assert TOKEN not in caplog.text


@pytest.mark.parametrize("host", ["a.example", "127.0.0.1.a.example:6066", "[", "localhost:x", ""])
def test_without_a_token_a_foreign_host_is_refused(server, host):
    assert {get(server, path, Host=host).status for path in GUARDED} == {403}
    assert get(server, "/healthz", Host=host).status == 200


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:6066", "[::1]:6066"])
def test_without_a_token_this_machine_is_served(server, host):
    assert get(server, "/", Host=host).status == 200
