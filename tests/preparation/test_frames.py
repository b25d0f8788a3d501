"""`prepare` as users call it from Python."""

import csv
import io
from bisect import bisect_right

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_reduct import InputError, prepare
from stream_reduct.config.intervals import interval_names
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.preparation import coding
from stream_reduct.preparation.frames import learn_cuts
from stream_reduct.schema.infer import Choices, infer_table
from stream_reduct.table.pipeline import Pipeline
from tests.reference import preparation as plain

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PATIENTS = {
    "heat": [36.6, 36.9, None, 39.2, 40.1, None],
    "cough": ["dry", None, "dry", "wet", "wet", "wet"],
    "ill": ["no", "no", "no", "yes", "yes", "yes"],
}


def rows_of(prepared):
    return list(csv.reader(io.StringIO(prepared.to_csv(), newline="")))


def test_labels_whose_index_is_in_another_order_are_refused():
    X = pd.DataFrame(PATIENTS)
    with pytest.raises(InputError, match="another order"):
        prepare(X, X.pop("ill")[::-1])


@pytest.mark.parametrize(
    "frame", [pl.DataFrame, pd.DataFrame, lambda columns: pl.DataFrame(columns).to_dicts()]
)
def test_every_kind_of_table_gives_the_same(frame):
    prepared = prepare(frame(PATIENTS | {"cough": ["dry", None, "dry", "wet", "dry", "wet"]}))
    assert prepared.table.to_dict(as_series=False) == {
        "heat": ["<38"] * 3 + [">=38"] * 3,
        "cough": ["dry", "dry", "dry", "wet", "dry", "wet"],
        "ill": PATIENTS["ill"],
    }
    report = prepared.report
    assert (report.cuts, report.filled) == ({"heat": (38,)}, {"heat": 2, "cough": 1})
    assert prepared.config.attributes["heat"].cuts == (38,)


def test_an_array_and_its_labels():
    prepared = prepare(np.array([[0.5], [np.nan], [2.5]]), pd.Series([0, 1, 1], name="kind"))
    assert prepared.table.rows() == [("<2", 0), (">=2", 1), (">=2", 1)]
    assert prepared.table.columns == ["x0", "kind"]


def test_a_number_that_is_not_needed_gets_no_cut():
    assert prepare(pl.DataFrame(PATIENTS)).table["heat"].unique().to_list() == ["any"]


def test_other_columns_stay_as_they_are():
    frame = pl.DataFrame({"key": range(6), "note": [None, " x", "?", "", "y", "z"], **PATIENTS})
    prepared = prepare(frame, label="ill", id="key", ignore="note")
    assert prepared.table.columns == frame.columns
    assert prepared.table["key", "note", "ill"].equals(frame["key", "note", "ill"])


def test_a_row_without_a_label_is_filled_but_needs_no_cut():
    prepared = prepare([{"a": 1.5}, {"a": 8.5}, {"a": 2.0}, {"a": None}], ["n", "y", None, None])
    assert prepared.table["label"].to_list() == ["n", "y", None, None]
    assert prepared.table["a"].to_list()[:3] == ["<5", ">=5", "<5"]
    assert (prepared.report.unlabelled, prepared.report.filled) == (2, {"a": 1})


def test_a_gap_that_no_value_fits_keeps_the_table_consistent():
    prepared = prepare([{"a": "(unknown)"}, {"a": None}], ["n", "y"])
    assert prepared.table["a"].to_list() == ["(unknown)", "((unknown))"]
    assert (prepared.report.unknown, prepared.report.entropy.after) == ({"a": 1}, 0)


@pytest.mark.parametrize("seed", range(25))
def test_the_names_the_report_and_the_stream_agree(seed):
    random = np.random.default_rng(seed)
    X = random.integers(-9, 9, (40, 3)) * random.choice([0.1, 1, 1e-300, 1e307, 5e-324], 3)
    X[:, 0] = 1e15 + random.integers(9, size=40) / 8  # Neighbouring floats.
    X[random.random(X.shape) < 0.1] = np.nan
    y = random.integers(3, size=40).tolist()
    prepared = prepare(X, y, numeric=["x0", "x1", "x2"])
    table, report = prepared.table, prepared.report

    assert not any(table.null_count().row(0))
    assert report.entropy.after <= report.entropy.completed
    perplexity = plain.perplexity(table.drop("label").rows(), y)
    assert report.entropy.after == pytest.approx(np.log2(float(perplexity)) / 40)
    pipeline, frame = Pipeline("t", prepared.config), pl.DataFrame(X, ["x0", "x1", "x2"])
    pipeline.add_block(Encoder(prepared.config).encode(frame, y)[0])
    contents = pipeline._tables["t"].contents
    codes = contents.rows.codes(contents.newest(40), range(3))
    for position, (name, cuts) in enumerate(report.cuts.items()):
        names, known = interval_names(cuts), ~np.isnan(X[:, position])
        places = [bisect_right(cuts, number) for number in X[known, position]]
        assert len(set(names)) == len(names)
        assert table[name].filter(known).to_list() == [names[place] for place in places]
        assert (codes[position, known] - 1).tolist() == places
        assert not codes[position, ~known].any()
        assert report.filled[name] + report.unknown.get(name, 0) == np.sum(~known)


@pytest.mark.parametrize("cell", ["=1+1", "+a", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "＝1"])  # noqa: RUF001
def test_formulas_stay_text(cell):
    frame = pl.DataFrame({cell: ["u", "v"], "kept": [cell, "-1.5e3"], "y": [cell, "-"]})
    assert rows_of(prepare(frame, ignore=["kept"])) == [
        [f"'{cell}", "kept", "y"],
        ["u", f"'{cell}", f"'{cell}"],
        ["v", "-1.5e3", "-"],
    ]


def test_a_formula_that_fills_a_gap_stays_text():
    prepared = prepare([{"a": "=A1"}, {"a": None}, {"a": "b"}], list("nny"))
    assert [row[0] for row in rows_of(prepared)] == ["a", "'=A1", "'=A1", "b"]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ([[]], {}, "no rows"),
        ([[{"a": 1}], [1, 2]], {}, "1 rows, but y has 2"),
        ([[{"label": 1}], [1]], {}, "X has a column 'label'"),
        ([[{"a": 1, "y": None}]], {}, "no row has a label in 'y'"),
        ([[{"a": 1, "y": 1}]], {"label": "z"}, "no column 'z'"),
        ([[{"a": 1, "y": 1}, {"a": "x", "y": 2}]], {"numeric": ["a"]}, "'a', data row 2"),
        (
            [
                np.zeros((coding.MAX_LABELS + 1, 1)),
                [f"y{at}" for at in range(coding.MAX_LABELS + 1)],
            ],
            {},
            "2,001 diff",
        ),
    ],
)
def test_bad_input_is_named(arguments, settings, message):
    with pytest.raises(InputError, match=message):
        prepare(*arguments, **settings)


def test_rows_that_a_stream_rejects_need_no_cut():
    sample = pl.DataFrame({"a": ["1", "9", "2"], "b": ["1", "1", "x"], "y": list("nyy")})
    config, _ = infer_table(sample, Choices(numeric=["a", "b"]))
    learnt = learn_cuts(sample, config).attributes
    assert (learnt["a"].cuts, learnt["b"].cuts) == ((6,), ())


def test_a_measurement_is_refused_unless_it_is_declared_a_class():
    X, y = np.arange(300)[:, None] % 7, np.random.default_rng(0).integers(10**5, 10**6, 300)
    with pytest.raises(InputError, match="is a measurement"):
        prepare(X, y)
    assert prepare(X, y, label_type="categorical").report.rows == 300
