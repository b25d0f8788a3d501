import socket
import threading
import traceback

import msgspec
import pytest
from rich.pretty import pretty_repr

from stream_reduct.config.file import load_config
from stream_reduct.config.webhooks import WebhookConfig
from stream_reduct.errors import InputError
from stream_reduct.sinks import webhook
from stream_reduct.sinks.registry import WEBHOOK_SINKS
from stream_reduct.sinks.slack import SlackSink
from stream_reduct.sinks.webhook import WebhookError, WebhookSink
from tests.integration.publishing import GROUPS, event, notice
from tests.sinks.endpoint import SECRET, Endpoint


def failure_of(url):
    with pytest.raises(WebhookError) as caught:
        WebhookSink(url, share_values=False).send([notice("t", 1)])
    told = "".join(traceback.format_exception(caught.value))
    assert SECRET not in told
    assert "127.0.0.1" not in told
    return caught.value


def test_json_is_the_form_that_kafka_has():
    sent = [event("t", 1, "größe"), notice("t", 1)]
    with Endpoint() as endpoint:
        WebhookSink(endpoint.url.replace("//", "//ada:pw@"), share_values=False).send(sent)
    assert endpoint.taken == msgspec.json.decode(msgspec.json.encode(sent))
    assert endpoint.requests[0]["Content-Type"] == "application/json"
    assert endpoint.requests[0]["Authorization"] == "Basic YWRhOnB3"


@pytest.mark.parametrize("share_values", [False, True])
@pytest.mark.parametrize("sink", WEBHOOK_SINKS.values())
def test_values_leave_only_if_the_table_allows_it(sink, share_values):
    sent = [event("t", 2, "a", groups=GROUPS), notice("t", 1, groups=GROUPS)]
    with Endpoint() as endpoint:
        sink(endpoint.url, share_values=share_values).send(sent)
    assert ["private-value" in str(body) for body in endpoint.taken] == [share_values] * 2


def test_users_text_stays_text_in_slack():
    name = "<!channel> *R&D*\nCRITICAL: <http://x|y>"
    literal = "&lt;!channel&gt; *R&amp;D* CRITICAL: &lt;http://x|y&gt;"
    sent = [event(name, 2, name, before=["b"]), notice("t", 3, name, "cleared", began_at="noon")]
    with Endpoint() as endpoint:
        SlackSink(endpoint.url, share_values=False).send(sent)
    change, cleared = endpoint.taken
    assert change["text"].splitlines() == [
        f"The attributes of {literal} changed (version 2)",
        f"Now: {literal}",
        f"Added: {literal}",
        "Removed: b",
    ]
    assert cleared["text"].splitlines() == [
        "Cleared: input-shifted in t (notice 3)",
        f"{literal} has moved",
        "Began about noon.",
    ]
    assert (change["mrkdwn"], change["link_names"]) == (False, False)


def test_a_refusal_names_its_status_and_the_pause_asked_for():
    with Endpoint(lambda _: 429, Retry_After="7") as endpoint:
        error = failure_of(endpoint.url)
    assert (str(error), error.retry_after) == ("it answers with status 429", 7)


def test_a_redirect_is_not_followed():
    with Endpoint() as other, Endpoint(lambda _: 307, Location=other.url) as endpoint:
        assert "307" in str(failure_of(endpoint.url))
    assert other.requests == []


def test_no_failure_names_the_url(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/{SECRET}"
        assert str(failure_of(url)) == "connection refused"
    released = threading.Event()
    with Endpoint(lambda _: released.wait() and 500) as endpoint:
        assert "TLS" in str(failure_of(endpoint.url.replace("http", "https")))
        monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.05)
        assert str(failure_of(endpoint.url)) == "no answer within 0.05 s"
        released.set()


def test_the_environment_gives_the_url_first(monkeypatch):
    config = WebhookConfig(url=f"https://example.com/{SECRET}")
    assert SECRET not in repr(config) + pretty_repr(config)
    assert config.resolved_url("on-call") == config.url
    monkeypatch.setenv("STREAM_REDUCT_WEBHOOK_ON_CALL", "http://localhost/x\n")
    assert config.resolved_url("on-call") == "http://localhost/x"


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("[webhooks.w]", "set STREAM_REDUCT_WEBHOOK_W"),
        (f"[webhooks.w]\nurl = 'ftp://{SECRET}'", "must look like https://"),
        (f"[webhooks.w]\nurl = 'http://[{SECRET}'", "must look like https://"),
        (f"[webhooks.'https://{SECRET}']", "a webhook's name takes"),
        (f"[webhooks]\nw = 'https://{SECRET}'", "expected a table"),
        ("[webhooks.w]\ntables = ['u']", "'u', which is not a table"),
    ],
)
def test_a_wrong_webhook_is_refused_without_its_url(tmp_path, section, words):
    path = tmp_path / "config.toml"
    path.write_text(f"[tables.t]\nlabel = 'y'\nattributes.a.type = 'categorical'\n{section}")
    with pytest.raises(InputError, match=words) as caught:
        load_config(path).webhooks["w"].resolved_url("w")
    assert SECRET not in str(caught.value)
