import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from stream_reduct.web.metrics import Metrics
from tests.web.samples import AWKWARD_NAMES, get, summary

ROOT = Path(__file__).parents[2]
METRIC_NAME = re.compile(r"stream_reduct_[a-z_]+")


def scrape(server, name):
    families = text_string_to_metric_families(get(server, "/metrics").text)
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"stream_reduct_{name}"
    }


def test_membership_follows_the_reduct_and_leaves_with_the_table(server):
    server.metrics.show("t", [summary("t/x", ["a", "b"]), summary("t/y", ["a"])])
    server.metrics.show("u", [summary("u", ["z"], warnings=("one", "two"))])
    server.metrics.show("t", [summary("t/x", ["c"], version=2)])
    server.metrics.backlog.labels("t").set(3)
    assert scrape(server, "member") == {("c", "t/x"): 1, ("a", "t/y"): 1, ("z", "u"): 1}
    assert scrape(server, "version") == {("t/x",): 2, ("t/y",): 1, ("u",): 1}

    server.metrics.drop("t")
    assert scrape(server, "member") == {("z", "u"): 1}
    assert scrape(server, "warnings") == {("u",): 2}
    assert scrape(server, "backlog") == {}


def test_names_stay_text(server):
    server.metrics.show("t", [summary(name, [name]) for name in AWKWARD_NAMES])
    assert scrape(server, "significance") == {(name, name): 100 for name in AWKWARD_NAMES}


def exposed_names():
    suffixes = {"counter": ["_total"], "gauge": [""], "histogram": ["", "_bucket"]}
    families = Metrics().registry.collect()
    return {family.name + suffix for family in families for suffix in suffixes[family.type]}


@pytest.mark.parametrize("file", ["prometheus/alerts.yml", "grafana/dashboard.json"])
def test_every_metric_that_a_deployment_names_exists(file):
    named = set(METRIC_NAME.findall((ROOT / "deploy" / file).read_text()))
    assert named
    assert named <= exposed_names()


def test_the_manual_lists_exactly_the_metrics():
    listed = set(METRIC_NAME.findall((ROOT / "docs/monitoring.md").read_text()))
    ours = set(filter(METRIC_NAME.fullmatch, exposed_names()))
    assert listed == {name for name in ours if not name.endswith("_bucket")}
