import pytest

from tests.web.samples import running_server


@pytest.fixture(autouse=True)
def _no_overrides(monkeypatch):
    monkeypatch.delenv("STREAM_REDUCT_WEB_HOST", raising=False)
    monkeypatch.delenv("STREAM_REDUCT_WEB_TOKEN", raising=False)


@pytest.fixture
def server():
    with running_server() as running:
        yield running
