import pytest

from stream_reduct.commands.demo_stream import AFTER, BEFORE, DRIFT_ROW
from tests.commands.support import run


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_it_catches_the_drift(seed):
    *events, summary = run("demo", "--json", "--seed", seed).records
    before = [event for event in events if event["seen"] <= DRIFT_ROW]
    assert set(before[-1]["reduct"]) == set(BEFORE)
    assert set(summary["reduct"]) == set(AFTER)
    assert events[-1]["seen"] <= DRIFT_ROW + 2000


def test_it_tells_the_story():
    out = run("demo").out
    assert "-employment" in out
    assert "began near row" in out


def test_its_stream_can_be_saved_and_replayed():
    assert run("demo", "-o", "loans.csv").out == ""
    flags = ["--method", "robust", "--window", 5000, "--batch", 250]
    replayed, shown = run("replay", "loans.csv", "--json", *flags), run("demo", "--json")
    assert [each | {"time": ""} for each in replayed.records] == [
        each | {"time": ""} for each in shown.records
    ]
