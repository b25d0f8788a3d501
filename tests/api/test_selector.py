import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

from stream_reduct import InputError, ReductSelector

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "noise": RANDOM.integers(3, size=300).tolist(),
    "colour": RANDOM.choice(["red", "blue", None], 300).tolist(),
    "size": RANDOM.integers(2, size=300).tolist(),
}
Y = [(c == "red") != s for c, s in zip(COLUMNS["colour"], COLUMNS["size"], strict=True)]


@estimator_checks.parametrize_with_checks([ReductSelector()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_names_and_output(check):
    getattr(estimator_checks, check)("ReductSelector", ReductSelector())


@pytest.mark.parametrize("method", ["granularity", "positive-region", "robust"])
@pytest.mark.parametrize(("output", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_a_frame_keeps_its_names_types_and_order(method, output, frame):
    X = frame(COLUMNS)
    selector = ReductSelector(method).set_output(transform=output)
    assert selector.fit_transform(X, Y).equals(X[["colour", "size"]])
    assert selector.get_feature_names_out().tolist() == ["colour", "size"]


def test_columns_without_names_are_numbered():
    X = pd.DataFrame(COLUMNS).set_axis([7, 8, 9], axis=1)
    assert set(ReductSelector(ignore=["x0"]).fit(X, Y).reduct_) == {"x1", "x2"}


def test_partial_fit_goes_on_and_fit_starts_again():
    selector = ReductSelector(window=4)
    assert selector.partial_fit([[0, 0]], ["n"]).get_support().tolist() == [True, True]
    assert selector.partial_fit([[1, 0]], ["y"]).reduct_ == ("x0",)
    assert selector.partial_fit([[0, 1]], ["maybe"]).reduct_ == ("x0", "x1")
    assert selector.partial_fit([[0, 0], [0, 1]] * 2, ["n", "y"] * 2).reduct_ == ("x1",)
    assert selector.fit([[0], [1]], [0, 1]).reducer_.summary().seen == 2


def test_one_class_keeps_every_column():
    with pytest.warns(UserWarning, match="only one class"):
        assert ReductSelector().fit_transform(np.eye(2), [1, 1]).shape == (2, 2)


@pytest.mark.parametrize("y", [[0.5, 1.0], np.array([0.5, np.nan]), pl.Series([0.5, 1.0])])
def test_a_continuous_target_is_refused(y):
    with pytest.raises(InputError, match="continuous"):
        ReductSelector().fit(np.eye(2), y)


def test_in_a_parameter_search():
    model = make_pipeline(ReductSelector(), OneHotEncoder(), DecisionTreeClassifier())
    grid = {"reductselector__window": np.array([100, 200])}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(pd.DataFrame(COLUMNS), Y)
    assert search.best_score_ == 1
