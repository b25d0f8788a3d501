"""What the page says of a table, read from a report in a real browser."""

import random
import re
import subprocess
import sys

from msgspec.structs import replace
from playwright.sync_api import expect

from stream_reduct.core.results import Evidence
from stream_reduct.core.rules.results import Condition, Group, Rule
from stream_reduct.monitor.notices import Fit, FitPoint
from tests.web.browser import figure, texts
from tests.web.samples import SEGMENTED, history, notice, summary

NORTH = Group((Condition("region", ("north",)),), 0.12, 0.71, 900, 250, "yes")
CLIPPED = """[...document.querySelectorAll('body *')]
    .filter(node => getComputedStyle(node).overflow !== 'visible' && node.checkVisibility())
    .filter(node => node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight)
    .map(node => node.className)"""


def paths(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(path => path.getAttribute('d'))")


def test_a_change_says_when_by_the_streams_clock_and_how_sure(page, show_report):
    first, second = history("t", ["a"], ["b", "c", "d"])
    change = replace(
        second,
        method="robust",
        evidence=Evidence({"b": 250, "c": 12, "d": 7, "a": -90}, 0.25, 0.75, rows=800, began=1201),
        at="2020-06-01T10:30:00Z",
        began_at="2020-06-01T09:58:12Z",
        groups=(NORTH,),
    )
    reason = "the labels are noisy"
    table = summary("t", change.reduct, 2, 2000, method="robust", reason=reason)
    show_report([table], [first, change])
    assert texts(page, ".change >> nth=0 >> css=.when, .note, .groups li") == [
        "v2at 1 Jun 2020, 12:30:00 CEST (row 2,000)",
        "Began near 1 Jun 2020, 11:58:12 CEST (row 1,201). "
        "On 800 rows, this set explains 75% of the label, and the old one 25%.",
        "Very sure of b: far too strong for chance.",
        "Fairly sure of c: unlikely to be chance.",
        "Not yet sure of d: more rows may undo it.",
        "region = north: share of 'yes' 12% → 71% (900 → 250 rows)",
    ]
    assert texts(page, ".reason") == ["auto uses robust because the labels are noisy."]
    assert not re.search("nats|conflicts", page.inner_text("main"), re.IGNORECASE)


def test_notices_and_changes_are_marked_on_the_fit_by_the_streams_clock(page, show_report):
    hours = {1000: 0, 2000: 1, 3000: 2, 4000: 10}
    at = {seen: f"2020-06-01T{hour:02}:00:00Z" for seen, hour in hours.items()}
    fits = zip(at, (0.8, 0.8, 0.3, 0.1), strict=True)
    fit = Fit(0.1, tuple(FitPoint(seen, value, at[seen]) for seen, value in fits))
    missing = notice("t", 1, "income is missing", began=1000, began_at=at[1000])
    mended = replace(missing, number=2, state="cleared", seen=2000, message="income is back")
    flipped = notice("t", 3, "the fit fell", "rule-changed", "warning", seen=3500, began=3000)
    flipped = replace(flipped, began_at=at[3000], groups=(NORTH,))
    table = summary("t", ["b"], 2, 4000, fit=fit, at=at[4000], notices=(flipped,))
    show_report([table], [*history("t", ["a"], ["b"]), missing, mended, flipped])

    assert texts(page, ".alerts >> css=.chips, p, .groups .name") == [
        "warningRule changed",
        "the fit fell",
        "Began near 1 Jun 2020, 04:00:00 CEST (row 3,000). Raised 500 rows later.",
        NORTH.text,
    ]
    assert texts(page, ".history .notice .chip") == ["warning", "cleared", "critical"]
    expect(figure(page, "Fit")).to_have_text("10%")
    assert paths(page, ".line") == ["M0 20V20H0V20H100V70H200V90H1000"]
    assert paths(page, ".band.critical") == ["M0 0V100H100V0Z"]
    assert paths(page, ".band.warning") == ["M200 0V100H1000V0Z"]
    assert paths(page, ".changed") == ["M0 0V100M100 0V100"]
    assert texts(page, ".axis span") == ["03:00", "06:00", "09:00", "12:00"]
    page.get_by_role("link", name="By rows seen").click()
    expect(page.locator(".band.warning")).to_have_attribute("d", "M750 0V100H1000V0Z")


def test_the_timeline_shows_each_attribute_exactly_where_it_was_in_the_reduct(page, show_report):
    generator = random.Random(8)
    attributes = [f"a{number}" for number in range(200)]
    reducts = [generator.sample(attributes, 120) for _ in range(9)]
    show_report([summary("t", reducts[-1], 9, seen=10_000)], history("t", *reducts))
    drawn = {
        (name, version)
        for name, path in zip(texts(page, ".lane .name"), paths(page, ".span.stay"), strict=True)
        for start, end in re.findall(r"M(\d+) 50H(\d+)", path)
        for version in range(int(start) // 100, int(end) // 100)
    }
    assert drawn == {(name, n) for n, reduct in enumerate(reducts, 1) for name in reduct}
    assert set(texts(page, ".lane.present .name")) == set(reducts[-1])
    expect(figure(page, "Throughput")).to_have_text("5,000")


def test_the_shortest_absence_leaves_a_gap(page, show_report):
    events = history("t", *[["a"], ["b"]] * 63, ["a"])
    events = [replace(e, seen=e.seen - 999) if "a" in e.added else e for e in events]
    show_report([summary("t", ["a"], 127, seen=130_000)], events)
    lane = page.locator(".lane.present")
    expect(lane).to_have_text("a left 63 times")
    assert len(set(re.findall(r"M[\d.]+", lane.locator(".gap").get_attribute("d")))) == 63
    expect(lane.locator(".gap")).to_have_css("stroke-width", "2px")
    expect(lane.locator(".span")).to_have_css("stroke-linecap", "butt")


def test_the_timeline_starts_again_where_a_rebuild_counted_anew(page, show_report):
    *old, new = history("t", ["a"], ["b"], ["c"])
    show_report([summary("t", ["c"], 3, seen=900)], [*old, replace(new, seen=400)])
    assert texts(page, ".lane .name") == ["c"]
    assert texts(page, ".version") == ["v3", "v2", "v1"]


def test_a_report_is_complete_on_a_desktop_on_a_phone_and_in_print(page, show_report):
    names = [f"customer_{'account_history_' * 5}{number}" for number in range(42)]
    reducts = [names[: count + 1] for count in range(42)]
    table = summary("t", names, 42, 50_000, warnings=("it has memorised the rows",))
    show_report([table], history("t", *reducts))
    [facts] = texts(page, ".facts")
    assert re.fullmatch(r"Label: defaulted · Window: 5,000 rows · Report of \d+ \w+ \d{4}.*", facts)
    assert texts(page, ".alerts .message") == ["it has memorised the rows"]
    assert len(texts(page, ".change")) == 42
    for width, media in ((1280, "screen"), (360, "screen"), (720, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(CLIPPED) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_report_holds_no_rule_of_under_20_rows(page, show_report):
    large = Rule((Condition("town", ("Leeds",)),), "yes", 20, 1.0)
    small = Rule((Condition("town", ("Tinyville",)),), "no", 19, 1.0)
    html = show_report([summary("t", ["town"])], rules={"t": [large, small]})
    assert texts(page, ".rules li") == [large.text]
    expect(page.locator(".rules .note")).to_contain_text("cover 2% of the 1,000 rows")
    assert "Tinyville" not in html


def test_replay_reports_a_real_run_with_segments(page, tmp_path):
    towns = ["Leeds"] * 60 + ["York"] * 40 + ["Tinyville"] * 5
    rows = [f"{shop},{town},{town[0]}-label" for town in towns for shop in ("east", "west")]
    data, report = tmp_path / "sales.csv", tmp_path / "report.html"
    data.write_text("\n".join(["shop,town,y", *rows]))
    flags = ["--label", "y", "--segment", "shop", "--method", "granularity", "--report", report]
    subprocess.run(["stream-reduct", "replay", data, *flags], check=True, capture_output=True)
    page.goto(report.as_uri())
    expect(page.locator("tbody a")).to_have_text(["sales", "sales/east", "sales/west"])
    page.get_by_role("link", name="sales/west").click()
    expect(page.locator(".rules li")).to_have_text(
        ["town = Leeds → L-label, 100% of 60 rows", "town = York → Y-label, 100% of 40 rows"]
    )
    assert not re.search("Tinyville|T-label", report.read_text(encoding="utf-8"))


def test_the_list_has_the_troubled_first_and_says_when_each_last_changed(page, show_report):
    summaries = [summary(f"t/{number}", ["a"]) for number in range(100)]
    summaries[70] = summary("t/70", [], 0, labels=1, warnings=("zip has vanished",))
    summaries[80] = summary(f"t/80{'_' * 80}", ["a"], notices=(notice("t/80", 1, "a broke"),))
    change = replace(history("t/0", ["a"])[0], at="2020-01-01T10:00:00Z")
    show_report(summaries, [change], config=SEGMENTED)
    assert texts(page, "tbody a")[:5] == [summaries[80].table, "t/70", "t", "t/0", "t/1"]
    assert texts(page, ".message") == ["a broke", "zip has vanished"]
    expect(page.locator("tbody tr").nth(1)).to_contain_text("Only one label so far")
    assert texts(page, "[data-title='Last changed']")[3] == "1 Jan 2020, 11:00:00 CET"
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_report_needs_no_server_library():
    script = "import sys, stream_reduct.web.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"aiohttp", "redis", "numba", "prometheus_client"} & set(loaded)
