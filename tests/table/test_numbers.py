"""Numbers whose cuts are learned, and tables that change in place."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.errors import InputError
from stream_reduct.table.announced import Announced
from stream_reduct.table.cuts import quantile_cuts
from stream_reduct.table.pipeline import Detail, Pipeline
from tests.reference import equivalence as plain

NUMBERS = {name: Numeric() for name in "abcd"}


def block(config, columns):
    return Encoder(config).encode(pl.DataFrame(columns))[0]


def cuts_of(pipeline):
    attributes = pipeline._tables["t"].contents.rows.attributes
    return {name: None if cuts is None else cuts.tolist() for name, cuts, _ in attributes}


def drifting(drift, rows=30_000, seed=0):
    """`a` decides the label, and drifts from row 10,000 on."""
    random = np.random.default_rng(seed)
    columns = {name: random.normal(50, 10, rows) for name in NUMBERS}
    columns["y"] = (columns["a"] > 53) ^ (random.random(rows) < 0.03)
    columns["a"][10_000:] = drift(columns["a"][10_000:])
    return columns


DRIFTS = {
    "times 100": lambda values: values * 100,
    "a hundredth": lambda values: values / 100,
    "shifted": lambda values: values + 500,
    "inflated": lambda values: values * np.linspace(1, 2, len(values)),
}


@pytest.mark.parametrize("drift", DRIFTS)
@pytest.mark.parametrize("window", [5000, None])
def test_a_deciding_number_that_drifts_stays_the_whole_answer(drift, window):
    config = TableConfig("y", NUMBERS, window=window)
    events = list(Pipeline("t", config).run([block(config, drifting(DRIFTS[drift]))], 250))
    assert events[-1].reduct == ("a",)
    assert [event.seen for event in events if event.seen > 2000] == []


@pytest.mark.parametrize("method", ["granularity", "robust"])
def test_cuts_rest_while_they_fit_and_follow_when_they_do_not(method):
    config = TableConfig("y", NUMBERS, method, window=5000)
    pipeline, whole, history = Pipeline("t", config), block(config, drifting(DRIFTS["shifted"])), []
    for start in range(0, len(whole), 500):
        pipeline.add_block(whole.take(slice(start, start + 500)))
        history.append(cuts_of(pipeline))
    assert all(cuts["b"] == history[12]["b"] for cuts in history[12:])
    assert history[19]["a"] == history[12]["a"]
    assert np.median(history[-1]["a"]) == pytest.approx(550, abs=2)


def test_a_young_table_learns_its_cuts_anew_only_a_few_times():
    random, config = np.random.default_rng(0), TableConfig("y", NUMBERS, "robust")
    columns = {name: random.lognormal(3.5, 1.2, 4000).round() for name in NUMBERS}
    whole, pipeline = block(config, columns | {"y": columns["a"] > 30}), Pipeline("t", config)
    history = []
    for start in range(0, len(whole), 10):
        pipeline.add_block(whole.take(slice(start, start + 10)))
        history.append(cuts_of(pipeline))
    assert 4 <= sum(before != after for before, after in pairwise(history)) <= 8


def test_a_rare_value_of_a_column_that_was_constant_gets_its_own_interval():
    config = TableConfig("y", {"a": Numeric(), "b": Numeric()}, "granularity", window=20_000)
    fee = np.where((np.arange(30_000) % 300 == 0) & (np.arange(30_000) > 20_000), 2.5, 0)
    columns = {"a": fee, "b": np.arange(30_000) % 7 / 2, "y": fee > 0}
    assert list(Pipeline("t", config).run([block(config, columns)], 500))[-1].reduct == ("a",)


def test_a_whole_file_gives_the_same_cuts_in_any_order():
    config, frame = TableConfig("y", NUMBERS, "granularity"), pl.DataFrame(drifting(np.exp2))
    results = []
    for rows in frame, frame.sort("y"), frame.sort("a"):
        pipeline = Pipeline("t", config)
        pipeline.add_whole(block(config, part) for part in rows.iter_slices(4000))
        results.append(cuts_of(pipeline))
    assert results[0] == results[1] == results[2]
    assert results[0]["b"] == list(quantile_cuts(frame["b"].to_numpy(), 8))


@given(
    st.lists(st.floats(allow_infinity=False) | st.integers(-3, 3).map(float), max_size=60),
    st.integers(1, 9),
)
def test_cuts_rise_and_leave_no_interval_empty(numbers, intervals):
    numbers = np.array(numbers)
    known, cuts = numbers[~np.isnan(numbers)], quantile_cuts(numbers, intervals)
    used = set(np.searchsorted(cuts, known, "right").tolist())
    assert list(cuts) == sorted(set(cuts))
    assert len(used) == len(cuts) + bool(len(known))
    assert len(set(known)) > intervals or len(used) == len(set(known))


KINDS = {"a": Numeric(), "b": Categorical(), "c": Numeric(), "d": Categorical()}
CONFIGS = st.builds(
    lambda names, method, window: TableConfig(
        "y", {n: KINDS[n] for n in names}, method, window=window
    ),
    st.lists(st.sampled_from(list(KINDS)), min_size=1, unique=True),
    st.sampled_from(["granularity", "positive-region"]),
    st.none() | st.integers(5, 60),
)


@settings(max_examples=80)
@given(CONFIGS, st.lists(st.one_of(CONFIGS, st.integers(1, 30), st.none()), max_size=12), st.data())
def test_any_drift_change_and_restart_leaves_a_reduct_of_the_live_rows(config, steps, data):
    random, pipeline, live = np.random.default_rng(len(steps)), Pipeline("t", config), []
    stored, snapshot, log, checkpoints = config, None, [], {}
    for number, step in enumerate(steps):
        if step is None:
            stored, snapshot, log, checkpoints = config, pipeline.snapshot(), [], {}
            continue
        if isinstance(step, TableConfig):
            pipeline.reconfigure(config := step)
            live = [{name: row.get(name) for name in (*config.attributes, "y")} for row in live]
            log.append(config)
        else:
            columns = {name: random.integers(3, size=step) for name in "bdy"}
            columns |= {name: random.random(step).round(1) * 3**number for name in "ac"}
            log.append(block(config, columns))
            pipeline.add_block(log[-1])
            live += pl.DataFrame(columns).select(*config.attributes, "y").to_dicts()
        live = live[-(config.window or len(live)) :]
        pipeline.update_reduct(0)
        checkpoints |= pipeline.checkpoints()
        (summary,), cuts = pipeline.summaries(0, Detail.EXACT), cuts_of(pipeline)
        if data.draw(st.booleans()):
            pipeline = Pipeline.restore("t", stored, snapshot, log, checkpoints)
            assert (pipeline.summaries(0, Detail.EXACT), cuts_of(pipeline)) == ([summary], cuts)

        def cell(row, name, cuts=cuts, hidden=pipeline._tables["t"].contents.hidden):
            if name in hidden or row[name] is None:
                return None
            return row[name] if cuts[name] is None else sum(row[name] >= cut for cut in cuts[name])

        rows = [(*(cell(row, name) for name in cuts), row["y"]) for row in live]
        assert summary.rows == len(rows)
        reduct = [list(cuts).index(name) for name in summary.reduct]
        assert plain.is_reduct(rows, reduct, plain.COSTS[config.method])


@pytest.mark.parametrize("method", ["granularity", "auto", "robust"])
@pytest.mark.parametrize("decides", ["a", "new"])
def test_an_added_attribute_counts_only_if_it_matters(method, decides):
    random, kinds = np.random.default_rng(1), {"a": Categorical(), "b": Categorical()}
    config = TableConfig("y", kinds, method)
    wider = replace(config, attributes=kinds | {"new": Categorical()})
    old, new = ({name: random.integers(2, size=6000) for name in wider.attributes} for _ in "12")
    pipeline = Pipeline("t", config)
    list(pipeline.run([block(config, old | {"y": old["a"]})], 250))
    assert pipeline.reconfigure(wider) == ["attribute 'new' is added"]
    # The rule flips too, so merely having a value would explain much of the label.
    events = list(pipeline.run([block(wider, new | {"y": 1 - new[decides]})], 250))
    named = [event.seen - 6000 for event in events if "new" in event.reduct]
    assert (named[0] <= 1500) if decides == "new" else not named


def test_a_window_that_is_set_later_keeps_the_newest_rows():
    config = TableConfig("y", {"a": Categorical(), "b": Categorical()}, "granularity")
    pipeline, rows = Pipeline("t", config), np.arange(20_000)
    label = np.where(rows < 8000, rows % 7, rows % 3)
    list(pipeline.run([block(config, {"a": rows, "b": rows % 3, "y": label})], 1000))
    pipeline.reconfigure(replace(config, attributes={"b": Categorical()}, window=12_000))
    assert pipeline.update_reduct(0)[0].reduct == ("b",)
    (summary,) = pipeline.summaries(0)
    assert (summary.rows, summary.conflicts.all) == (12_000, 0)


def test_rows_from_before_a_duration_stay_for_that_long():
    config = TableConfig("y", {"a": Categorical()})
    pipeline, timed = Pipeline("t", config), replace(config, window="10s", time="at")
    pipeline.add_block(block(config, {"a": [0, 1], "y": [0, 1]}))
    pipeline.reconfigure(timed)
    sizes = []
    for second in range(1000, 1015, 5):
        pipeline.add_block(block(timed, {"a": [0], "y": [0], "at": [second]}))
        sizes.append(pipeline.summaries(0)[0].rows)
    assert sizes == [3, 4, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "z"}, 'label was "y"'),
        ({"attributes": {"a": Numeric(cuts=(2.0,))}}, "values were not kept"),
        ({"method": "neighborhood"}, "values were not kept"),
        ({"attributes": {"a": Categorical()}}, "is now .*categorical"),
    ],
)
def test_a_change_that_needs_the_input_again_is_refused(change, cause):
    config = TableConfig("y", {"a": Numeric(cuts=(1.0,))})
    with pytest.raises(InputError, match=cause):
        Pipeline("t", config).reconfigure(replace(config, **change))


@pytest.mark.parametrize("rows", [10, 400])
@pytest.mark.parametrize("start", ["a limit of attributes", "robust announced"])
def test_a_new_segment_that_starts_under_robust_equals_a_table_of_its_own(start, rows):
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=rows) for name in NUMBERS} | {"s": ["x"] * rows}
    columns["y"] = columns["a"] > 0
    limit, found = 2 if start == "a limit of attributes" else None, []
    for segment, name in (None, "t"), ("s", "t/x"):
        config = TableConfig("y", NUMBERS, segment=segment, max_attributes=limit)
        pipeline = Pipeline("t", config)
        if not limit:
            pipeline.adopt(name, Announced(1, ("b",), method="robust"))
        list(pipeline.run([block(config, columns)], rows))
        [summary] = pipeline.summaries(0, Detail.EXACT)
        found.append((summary.method, summary.rows, summary.reduct, summary.significance))
    assert found[0] == found[1]
    assert found[0][:2] == ("robust", rows)
