import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("STREAM_REDUCT_BROKERS", "STREAM_REDUCT_REDIS_URL"):
        monkeypatch.delenv(variable, raising=False)
