from pathlib import Path
from subprocess import PIPE, Popen
from unittest.mock import patch

import pytest

from tests.commands.support import EXACT_METHODS, csv_text, json_lines, loans, run, write

A_THEN_B = ["0,0,n", "0,1,n", "1,0,y", "1,1,y", "0,0,n", "1,0,n", "0,1,y", "1,1,y"]


def replay(header, rows, *flags):
    return run("replay", write("t.csv", "\n".join([header, *rows])), "--json", *flags)


def changes(outcome):
    return [(event["seen"], event["reduct"]) for event in outcome.records[:-1]]


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_a_window_of_rows_forgets(method):
    outcome = replay("a,b,y", A_THEN_B, "--batch", 4, "--window", 4, "--method", method)
    assert changes(outcome) == [(4, ["a"]), (8, ["b"])]
    second = outcome.records[1]
    assert (second["version"], second["added"], second["removed"]) == (2, ["b"], ["a"])
    assert (outcome.summary["rows"], outcome.summary["method"]) == (4, method)


@pytest.mark.parametrize("time", ["2027-01-01T10:00:0{}Z", "180000000{}", "180000000{}000"])
def test_a_window_of_time_forgets(time):
    rows = [f"{time.format(second)},{row}" for second, row in enumerate(A_THEN_B)]
    outcome = replay("t,a,b,y", rows, "--batch", 4, "--window", "3500ms", "--time", "t")
    assert changes(outcome) == [(4, ["a"]), (8, ["b"])]


def test_rows_past_the_grace_are_counted_as_late():
    rows = ["2027-01-01T10:30Z,0,n"] * 50 + ["2027-01-01T10:00Z,1,y", "2027-01-01T10:30Z,0,n"]
    flags = ["--batch", 1, "--window", "1h", "--time", "t", "--grace"]
    assert replay("t,a,y", rows, *flags, "5m").summary["late"] == 1
    assert replay("t,a,y", rows, *flags, "45m").summary["rows"] == 52


def test_dates_as_serial_numbers_draw_a_warning():
    outcome = replay("t,a,y", ["45292,0,n", "45400,1,y"], "--window", "7d", "--time", "t")
    assert "'t' are read as seconds since 1970" in outcome.err


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_a_repeated_id_replaces_its_row(method):
    rows = [f"{place % 4},{row}" for place, row in enumerate(A_THEN_B)]
    outcome = replay("k,a,b,y", rows, "--batch", 4, "--id", "k", "--method", method)
    assert (changes(outcome), outcome.summary["rows"]) == ([(4, ["a"]), (8, ["b"])], 4)


def test_labels_join_their_rows_in_either_order():
    rows = ["1,0,0,", "2,,,y", "3,1,1,", "1,,,n", "2,0,1,"]
    outcome = replay("k,a,b,y", rows, "--batch", 1, "--id", "k")
    assert changes(outcome) == [(5, ["b"])]
    assert (outcome.summary["rows"], outcome.summary["waiting"]) == (2, 1)


def test_rows_wait_for_their_labels_only_so_long():
    rows = ["1,0,", "2,1,", "3,1,", "4,0,n"]
    summary = replay("k,a,y", rows, "--batch", 1, "--id", "k", "--label-wait", 1).summary
    assert summary["expired"] >= 2
    assert summary["expired"] + summary["waiting"] == 3


@pytest.mark.parametrize("wrap", [lambda event: event, lambda event: {"payload": event}])
def test_debezium_events_delete(wrap):
    rows = [dict(zip("kaby", cells, strict=True)) for cells in ("100n", "210y", "301y")]
    events = [{"op": "c", "before": None, "after": row} for row in rows]
    events.append({"op": "d", "before": {"k": "2"}, "after": None})
    file = write("t.jsonl", json_lines(map(wrap, events)))
    outcome = run("replay", file, "--json", "--batch", 1, "--id", "k")
    assert changes(outcome) == [(2, ["a"]), (3, ["a", "b"]), (4, ["b"])]
    assert "--id" in run("replay", file).error


def test_each_segment_is_a_table():
    rows = [f"{'uv'[place // 4]},{row}" for place, row in enumerate(A_THEN_B)]
    records = replay("s,a,b,y", rows, "--segment", "s", "--table", "shop").records
    summaries = {each["table"]: each["reduct"] for each in records if each["type"] == "summary"}
    assert summaries == {"shop/u": ["a"], "shop/v": ["b"]}


def test_a_config_gives_the_settings_and_flags_override_them():
    file = write("t.csv", "\n".join(["a,b,y", *A_THEN_B]))
    run("init", file, "-o", "t.toml", "--method", "granularity", "--window", 4, "--batch", 4)
    assert changes(run("replay", file, "--json", "--config", "t.toml")) == [(4, ["a"]), (8, ["b"])]
    assert run("replay", file, "--json", "--config", "t.toml", "--window", 6).summary["rows"] == 6


def test_bad_rows_are_named_and_counted_and_the_rest_go_on():
    rows = ["0.5,n", "oops,y", "1.5,y,extra", *["1.5,y"] * 3]
    outcome = replay("a,y", rows, "--numeric", "a")
    assert (outcome.summary["seen"], outcome.summary["rejected"]) == (4, 2)
    assert "row 3 is left out: 'a': 'oops' is not a number" in outcome.err
    assert "row 4 is left out: it has 3 cells, the header 2" in outcome.err


def test_many_bad_rows_are_summed_up():
    outcome = replay("a,y", ["0.5,n", "oops,y"] * 50, "--numeric", "a")
    assert outcome.err.count("is left out") == 20
    assert "50 rows are left out in all" in outcome.err


@pytest.mark.parametrize(
    ("wrong", "method", "memorised"),
    [(0.05, "granularity", True), (0.05, "auto", False), (0, "granularity", False)],
)
def test_an_exact_method_says_when_it_has_memorised_noise(wrong, method, memorised):
    file = write("t.csv", csv_text(loans(1000, wrong)))
    assert ("warning memorised" in run("replay", file, "--method", method).out) == memorised


def test_a_program_gets_notices_only_on_request_and_then_in_order():
    run("demo", "-o", "loans.csv")
    flags = ["replay", "loans.csv", "--window", 5000]
    assert {each["type"] for each in run(*flags, "--json").records} == {"reduct-changed", "summary"}
    *announced, _ = run(*flags, "--json", "--notices").records
    assert {each["type"] for each in announced} == {"reduct-changed", "notice"}
    assert [each["seen"] for each in announced] == sorted(each["seen"] for each in announced)
    assert "critical input-shifted: income is missing" in run(*flags).out


def test_it_explains_the_table_as_it_stands_at_the_end():
    flags = ["--batch", 4, "--window", 4, "--rules", "--why", "b"]
    records = {each["type"]: each for each in replay("a,b,y", A_THEN_B, *flags).records}
    assert records["proof"]["attribute"] == "b"
    tested = {
        test["attribute"] for rule in records["rules"]["rules"] for test in rule["conditions"]
    }
    assert tested == {"b"}


def test_the_report_is_one_page_in_which_names_stay_text():
    outcome = replay("</script><b>,b,y", A_THEN_B, "--batch", 4, "--report", "out.html")
    page = Path("out.html").read_text()
    assert outcome.summary["time"] in page
    assert "</script><b>" not in page


def test_a_long_file_s_micro_batches_grow_and_a_pipe_s_do_not():
    rows = ["0,0,n", "1,0,y"] * 150_250 + ["0,1,y"] * 5000
    file = write("t.csv", "\n".join(["a,b,y", *rows]))
    flags = ["--json", "--method", "granularity"]
    assert changes(run("replay", file, *flags)) == [(1000, ["a"]), (303_000, ["a", "b"])]
    with Popen(["cat", file], stdout=PIPE, text=True) as cat, patch("sys.stdin", cat.stdout):
        assert changes(run("replay", "-", *flags)) == [(1000, ["a"]), (301_000, ["a", "b"])]


def test_a_burst_of_bad_rows_in_a_large_piece_of_a_file_is_noticed_and_dated():
    good = ["0.5,n", "1.5,y"] * 50_000
    outcome = replay("a,y", [*good, *["oops,y"] * 2000, *good], "--numeric", "a", "--notices")
    raised, _cleared = (each for each in outcome.records if each.get("kind") == "bad-input")
    assert 95_000 <= raised["began"] <= 100_000
    assert outcome.summary["rejected"] == 2000
