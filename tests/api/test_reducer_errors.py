"""Bad input gets an error that names its cause, and changes nothing."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace

from stream_reduct import CapacityError, InputError, Reducer

ROW = {"id": 1, "a": "x", "n": 0.5}
BAD_BATCHES = [
    ("a,n", [0], "X must be a pandas or Polars frame"),
    (ROW, [0], "not dict"),
    (pl.LazyFrame([ROW]), [0], "not LazyFrame"),
    (np.zeros(3), [0] * 3, r"not an array of shape \(3,\)"),
    ([[1, 2], [1]], [0, 1], "equally long"),
    ([ROW, None], [0, 1], "must all be dicts"),
    (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "two columns named 'a'"),
    ([ROW], [0, 1], "1 rows but 2 labels"),
    ([ROW], "y", "y must be a list"),
    ([ROW], np.zeros((1, 2)), "y must be one column"),
    ([ROW], [[0, 1]], "row 0, column .* is not a single value"),
    (pl.DataFrame([ROW]).drop("n"), [0], "lacks the column 'n'"),
    ([ROW | {"(label)": 1}], [0], "is kept for y"),
    ([ROW, ROW | {"n": "many"}], [0, 1], "row 1, column 'n': 'many' is not a number"),
    ([ROW, ROW | {"a": [1]}], [0, 1], r"row 1, column 'a': \[1\] is not a single value"),
    ([ROW | {"a": 10**5000}], [0], "thousands of digits"),
    ([ROW | {"n": 10**5000}], [0], "thousands of digits"),
    ([ROW, ROW | {"id": None}], [0, 1], "row 1, column 'id': the id is missing"),
]


def state(reducer):
    return reducer.config, replace(reducer.summary(), time="")


@pytest.mark.parametrize("rows", [2, 10_000], ids=["learning", "settled"])
def test_a_bad_batch_changes_nothing(rows):
    first = pl.DataFrame({"id": range(rows), "a": ["x", "z"] * (rows // 2), "n": 0.5})
    reducer, untouched = (Reducer(id="id", limits={"categories": 5}) for _ in range(2))
    for each in (reducer, untouched):
        each.update(first, first["a"])
    for X, y, cause in BAD_BATCHES:
        with pytest.raises(InputError, match=cause):
            reducer.update(X, y)
        assert state(reducer) == state(untouched)
    with pytest.raises(CapacityError, match="'a' has over 5 different values"):
        reducer.update([ROW | {"id": each, "a": each} for each in "abcdefgh"], [0] * 8)
    with pytest.raises(InputError, match="the label is missing"):
        reducer.label([0, 1], ["z", None])
    for each in (reducer, untouched):
        each.update(
            [ROW | {"id": row, "a": "new", "n": row + 0.5} for row in range(-4, 0)], [0] * 4
        )
    assert state(reducer) == state(untouched)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "fast"}, "method: .*'fast'"),
        ({"window": 0}, "window"),
        ({"window": "soon"}, "not a duration"),
        ({"radius": 2}, "radius"),
        ({"grace": "1m"}, "grace needs a window"),
        ({"limits": {"row": 1}}, "row"),
    ],
)
def test_bad_settings_fail_at_once(settings, cause):
    with pytest.raises(InputError, match=cause):
        Reducer(**settings)


def test_a_bad_first_batch_leaves_the_reducer_new():
    reducer = Reducer(numeric="income")
    with pytest.raises(InputError, match="no column 'income'; did you mean 'incomes'"):
        reducer.update(pl.DataFrame({"incomes": [1]}), [0])
    assert (reducer.config, reducer.columns, reducer.update([], [])) == (None, (), None)
    assert reducer.update(pl.DataFrame({"income": [1, 2]}), [0, 1]).reduct == ("income",)


def test_what_a_reducer_cannot_do_is_explained():
    with pytest.raises(InputError, match="rows have no ids"):
        Reducer().delete([1])
    with pytest.raises(InputError, match="only the exact methods have a core"):
        _ = Reducer("robust").core
    with pytest.warns(UserWarning, match="no row has a value for '.label.'"):
        Reducer().update([[1]])


def test_importing_loads_nothing_of_the_worker_or_the_extras():
    heavy = {"faust", "aiokafka", "redis", "confluent_kafka", "sklearn", "river", "pandas"}
    code = f"import sys; from stream_reduct import Reducer; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_help_on_the_package_needs_no_extras():
    absent = "import sys; sys.modules.update(river=None, sklearn=None)"
    code = f"{absent}; import stream_reduct; help(stream_reduct)"
    assert "class Reducer" in subprocess.check_output([sys.executable, "-c", code], text=True)
