"""The cost of a steady batch of 1,000 rows x 40 attributes through `Reducer.update`.

Times are means over 100,000 rows, and the best of three such runs taken in turn. The dense matrix
update is the tests' specification. It runs on the same 64-bit array, and again on the form that
suits it best: bytes, stored column by column. Its rate does not depend on the batch's size.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks import tables
from benchmarks.harness import Figure, seconds
from stream_reduct import Reducer
from tests.reference.matrices import MatrixReducer

BATCH, BATCHES, RUNS, ATTRIBUTES = 1000, 100, 3, 40
STREAMED = BATCH * BATCHES * RUNS


def run() -> Iterator[Figure]:
    table = tables.generated(2_000_000 + STREAMED, ATTRIBUTES)
    for method in ("granularity", "positive-region"):
        small, large = _batch_times(table, [(rows, method, None) for rows in (200_000, 2_000_000)])
        yield Figure(f"{method}, 200,000 rows", BATCH / small, "rows/s")
        yield Figure(f"{method}, a batch at 2,000,000 rows", large / small, "times", at_most=1.5)

    windows = (None, 5000, 100_000)
    appending, *windowed = _batch_times(table, [(100_000, "granularity", w) for w in windows])
    for window, time in zip(windows[1:], windowed, strict=True):
        yield Figure(f"window of {window:,}", appending / time, "of the append-only rate", 0.5)

    [in_bulk] = _batch_times(table, [(100_000, "granularity", None)], 10 * BATCH)
    for form, rows in (
        ("the same array", table[:101_000]),
        ("bytes by column", np.asfortranarray(table[:101_000], np.uint8)),
    ):
        dense = _dense_time(rows)
        yield Figure(f"dense matrix update on {form}, 100,000 rows", BATCH / dense, "rows/s")
        yield Figure("beside it, batches of 1,000", dense / appending, "times", at_least=3000)
        yield Figure("beside it, batches of 10,000", dense / in_bulk, "times", at_least=3000)


def _dense_time(rows: np.ndarray) -> float:
    dense = MatrixReducer(ATTRIBUTES)
    dense.table, dense.reduct = rows[:-BATCH], [0, 1, 2, 3]
    return seconds(lambda: dense.add(rows[-BATCH:]))


def _batch_times(
    table: np.ndarray, cases: list[tuple[int, str, int | None]], batch: int = BATCH
) -> list[float]:
    """Seconds per 1,000 rows. Each case is the rows taken beforehand, a method and a window."""
    reducers = []
    for rows, method, window in cases:
        reducers.append(Reducer(method, window))
        for X, y in tables.batches(table[:rows], 50_000):
            reducers[-1].update(X, y)
    times = []
    for part in np.split(table[-STREAMED:], RUNS):
        stream = tables.batches(part, batch)
        times.append([_mean_time(reducer, stream) for reducer in reducers])
    return np.min(times, axis=0).tolist()


def _mean_time(reducer: Reducer, stream: list[tuple[np.ndarray, np.ndarray]]) -> float:
    return seconds(lambda: [reducer.update(X, y) for X, y in stream]) / BATCHES
