"""`neighborhood` beside NumPy blocks, and its time and memory as a table grows.

Each table has 20 attributes with 5% of the cells missing, and takes batches of 1,000 rows.
Our time is that of `Reducer.update`, with the encoding and every repair of the reduct. NumPy only
brings the two costs up to date, from the blocks Q and Z, and must arrive at the same integers.
"""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Figure, seconds
from stream_reduct import Reducer

WIDTH, MISSING, BATCH, BATCHES = 20, 0.05, 1000, 20
BAND = 8
"""New rows to a NumPy block. Few enough to stay in the cache, which is fastest."""

Draw = Callable[[np.random.Generator, int], np.ndarray]


def uniform(random: np.random.Generator, rows: int) -> np.ndarray:
    return random.random((rows, WIDTH))


def correlated(random: np.random.Generator, rows: int) -> np.ndarray:
    """Bell curves that all follow three hidden ones, so that far more pairs are near."""
    hidden = random.normal(size=(rows, 3))
    return hidden[:, np.arange(WIDTH) % 3] + 0.5 * random.normal(size=(rows, WIDTH))


def mixed(random: np.random.Generator, rows: int) -> np.ndarray:
    """Ten skewed numbers and ten categories."""
    numbers = random.lognormal(sigma=0.5, size=(rows, WIDTH // 2))
    return np.hstack([numbers, random.geometric(0.4, (rows, WIDTH // 2))])


TABLES: dict[str, tuple[Draw, float]] = {
    "uniform": (uniform, 0.0),
    "correlated": (correlated, 0.0),
    "mixed, 30% unlabelled": (mixed, 0.3),
}


def run() -> Iterator[Figure]:
    for name in TABLES:
        yield from against_numpy(name, 50_000)
    yield from growth("uniform", (5_000, 50_000, 500_000))
    yield from memory("uniform", (20_000, 200_000))


def generated(name: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The label follows three attributes, is wrong in 5% of the rows, and is NaN if hidden."""
    draw, hidden = TABLES[name]
    random = np.random.default_rng(0)
    X = draw(random, rows)
    score = X[:, :3].sum(axis=1)
    y = (score > np.median(score)) ^ (random.random(rows) < 0.05)
    X[random.random(X.shape) < MISSING] = np.nan
    return X, np.where(random.random(rows) < hidden, np.nan, y)


def loaded(X: np.ndarray, y: np.ndarray) -> Reducer:
    reducer = Reducer("neighborhood")
    reducer.update(X, y)
    return reducer


def batch_times(reducer: Reducer, X: np.ndarray, y: np.ndarray) -> list[float]:
    batches = (slice(start, start + BATCH) for start in range(0, len(X), BATCH))
    return [seconds(partial(reducer.update, X[batch], y[batch])) for batch in batches]


def against_numpy(name: str, rows: int) -> Iterator[Figure]:
    X, y = generated(name, rows + BATCH * (1 + BATCHES))
    reducer = loaded(X[:rows], y[:rows])
    before, stop = reducer.summary(), rows + BATCH
    reaches = [
        0.1 * (kind.range[1] - kind.range[0]) if hasattr(kind, "range") else 0
        for kind in reducer.config.attributes.values()
    ]
    reduct = [int(attribute.removeprefix("x")) for attribute in before.reduct]
    start = time.perf_counter()
    _, gained = numpy_update(X[:stop], y[:stop], rows, reaches, reduct)
    theirs = time.perf_counter() - start
    times = batch_times(reducer, X[rows:stop], y[rows:stop])
    if reducer.summary().conflicts.all != before.conflicts.all + gained:
        raise SystemExit(f"{name}: the two disagree")
    ours = statistics.mean(times + batch_times(reducer, X[stop:], y[stop:]))
    yield Figure(f"{name}, NumPy blocks", BATCH / theirs, "rows/s")
    yield Figure(f"{name}, neighborhood", BATCH / ours, "rows/s")
    yield Figure(f"{name}, against NumPy", theirs / ours, "times", at_least=100)


def numpy_update(
    X: np.ndarray, y: np.ndarray, old: int, reaches: list[float], reduct: list[int]
) -> tuple[int, int]:
    """What the rows after the first `old` add to the cost of the reduct, and of all attributes."""
    columns, unlabelled = X.T.copy(), np.isnan(y)
    others = [attribute for attribute in range(WIDTH) if attribute not in reduct]
    excess = conflicts = 0
    for start in range(old, len(X), BAND):
        band = slice(start, start + BAND)
        differ = np.abs(y[band, None] - y) > 0
        near, counts = differ | (unlabelled[band, None] & unlabelled), []
        for attributes in (reduct, others):
            for attribute in attributes:
                column = columns[attribute]
                near &= ~(np.abs(column[band, None] - column) > reaches[attribute])
            counts.append(block_sums(near, old))
        excess += counts[0] - counts[1]
        conflicts += block_sums(near & differ, old)
    return conflicts + excess, conflicts


def block_sums(matrix: np.ndarray, old: int) -> int:
    """2·sum(Q) + sum(Z)."""
    return int(2 * np.count_nonzero(matrix[:, :old]) + np.count_nonzero(matrix[:, old:]))


def growth(name: str, sizes: tuple[int, ...]) -> Iterator[Figure]:
    for rows in sizes:
        X, y = generated(name, rows + BATCH * BATCHES // 4)
        start, used = time.perf_counter(), time.process_time()
        reducer = loaded(X[:rows], y[:rows])
        first, used = time.perf_counter() - start, time.process_time() - used
        times = batch_times(reducer, X[rows:], y[rows:])
        yield Figure(f"{rows:,} rows, from scratch", first, "s")
        yield Figure(f"{rows:,} rows, cores at work from scratch", used / first, "cores")
        yield Figure(f"{rows:,} rows, median batch", 1000 * statistics.median(times), "ms")


def memory(name: str, sizes: tuple[int, int]) -> Iterator[Figure]:
    """The most that Python and NumPy hold while a table is reduced and takes more batches."""
    peaks = []
    for rows in sizes:
        X, y = generated(name, rows + 2 * BATCH)
        tracemalloc.start()
        batch_times(loaded(X[:rows], y[:rows]), X[rows:], y[rows:])
        peaks.append(tracemalloc.get_traced_memory()[1] / rows)
        tracemalloc.stop()
        yield Figure(f"{rows:,} rows, peak memory", peaks[-1], "bytes a row")
    yield Figure("bytes a row at ten times the rows", peaks[1] / peaks[0], "times", at_most=1.25)
