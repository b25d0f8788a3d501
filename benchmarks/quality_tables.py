"""What a model loses on real tables by using only the attributes that `robust` names.

Test, then train: after every 1,000 rows a gradient-boosted model is fitted to the window, on the
attributes selected at that moment, and predicts the next 1,000. SelectKBest takes as many
attributes as `robust` does, and sees a category as its label rate in the whole table.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from benchmarks import selectors
from benchmarks.grading import WINDOW, Answers
from benchmarks.harness import Figure, shared_table

_STEP = 1_000


def run() -> Iterator[Figure]:
    for name in ("elec2", "adult"):
        yield from _figures(name, pl.read_csv(shared_table(name), infer_schema_length=None))


def _figures(name: str, frame: pl.DataFrame) -> Iterator[Figure]:
    *columns, label = frame.columns
    numbers = [index for index, each in enumerate(columns) if frame[each].dtype.is_numeric()]
    labels = frame[label] == frame[label][0]
    rates = pl.col(label).mean()
    values = (
        frame.with_columns(labels)
        .select(
            each if i in numbers else rates.over(each).alias(each) for i, each in enumerate(columns)
        )
        .to_numpy()
    )
    truth = labels.to_numpy()
    robust = selectors.reducts(*selectors.encoded(frame, "robust", numbers))
    selectors.check_against_river(values, truth)
    peer = selectors.top_k(selectors.correlations(values, truth), lambda end: len(robust[end]))
    everything = {end: list(range(len(columns))) for end in robust}
    ours, theirs, full = (_accuracy(values, truth, each) for each in (robust, peer, everything))
    sets = [set(chosen) for chosen in robust.values()]
    yield Figure(f"{name}, attributes chosen", np.mean([*map(len, sets)]), f"of {len(columns)}")
    yield Figure(f"{name}, events", sum(map(set.__ne__, sets, sets[1:])), f"in {len(frame):,} rows")
    yield Figure(f"{name}, accuracy with robust", ours, "%")
    yield Figure(f"{name}, less that with all attributes", ours - full, "points", at_least=-1)
    yield Figure(f"{name}, less that with SelectKBest", ours - theirs, "points", at_least=0)


@threadpool_limits.wrap(1)
def _accuracy(values: np.ndarray, labels: np.ndarray, answers: Answers) -> float:
    right = 0
    for end in range(_STEP, len(labels), _STEP):
        past, coming = slice(max(end - WINDOW, 0), end), slice(end, end + _STEP)
        chosen = values[:, sorted(answers[end])] if answers[end] else np.zeros((len(labels), 1))
        model = HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=15, random_state=0)
        predicted = model.fit(chosen[past], labels[past]).predict(chosen[coming])
        right += np.count_nonzero(predicted == labels[coming])
    return 100 * right / (len(labels) - _STEP)
