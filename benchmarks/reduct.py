"""`Reducer.update` beside scikit-rough's greedy heuristic (`conflicts_count`, epsilon 0).

Both get the same integer array and are warmed up. The monitor is off, as the peer has none.
From scratch: the best of three runs each.
Kept current: scikit-rough's time for all 68 prefixes of connect4 is scaled from every fourth.
"""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

from benchmarks import tables
from benchmarks.harness import Figure, best_time, peer_python
from stream_reduct import Reducer

PROFILED = ("adult", "connect4", "elec2", "kr_vs_kp", "letter", "mushroom", "splice")
PROFILED += ("churn", "flights", "lending", "optdigits", "spambase", "twonorm")
UNSEEN = ("crx", "horse_colic", "madelon", "musk", "soybean", "wdbc")
"""Real tables that no optimisation has looked at."""
TALL = {
    "100,000 x 10, clean": {"rows": 100_000, "attributes": 10},
    "100,000 x 10, noisy": {"rows": 100_000, "attributes": 10, "noise": 0.05},
    "1,000,000 x 8, clean": {"rows": 1_000_000, "attributes": 8},
}


def run() -> Iterator[Figure]:
    cases = {name: tables.real(name) for name in (*PROFILED, *UNSEEN)}
    cases |= {name: tables.generated(**shape) for name, shape in TALL.items()}
    ratios, sizes, peer_sizes = {}, [], []
    for name, table in cases.items():
        ours, size = _ours(table, len(table))
        theirs, peer_size = min(_theirs(table, [len(table)] * 3))
        ratios[name] = theirs / ours
        sizes.append(size)
        peer_sizes.append(peer_size)
        detail = (
            f"{ours * 1e3:,.1f} ms, {size} attributes; peer {theirs * 1e3:,.0f} ms, {peer_size}"
        )
        yield Figure(f"{name} ({detail})", ratios[name], "times", at_least=4)
    for kind, names in (("real", PROFILED + UNSEEN), ("unseen", UNSEEN), ("tall", TALL)):
        mean = geometric_mean(ratios[name] for name in names)
        yield Figure(f"{kind} tables, geometric mean", mean, "times", at_least=10)
    yield Figure("mean reduct size", fmean(sizes), "attributes", at_most=fmean(peer_sizes))

    connect4 = cases["connect4"]
    ours, _ = _ours(connect4, 1000)
    prefixes = range(1000, len(connect4) + 1000, 1000)
    theirs = fmean(time for time, _ in _theirs(connect4, prefixes[1::4])) * len(prefixes)
    name = f"connect4 kept current every 1,000 rows ({ours:.2f} s; peer {theirs:.0f} s)"
    yield Figure(name, theirs / ours, "times", at_least=200)


def _ours(table: np.ndarray, batch: int) -> tuple[float, int]:
    """The seconds for the whole table, and the size of its reduct."""
    stream = tables.batches(table, batch)
    names = [f"x{column}" for column in range(table.shape[1] - 1)]

    def reduce() -> int:
        reducer = Reducer("granularity", categorical=names, monitor=False)
        for X, y in stream:
            reducer.update(X, y)
        return len(reducer.reduct)

    size = reduce()
    return best_time(reduce), size


def _theirs(table: np.ndarray, prefixes: Sequence[int]) -> list[tuple[float, int]]:
    python = peer_python("3.12", "scikit-rough==0.1.3", "scikit-learn<1.7")
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, table)
        script = Path(__file__).parent / "peers" / "scikit_rough.py"
        output = subprocess.check_output([python, script, file.name, *map(str, prefixes)])
    return [(float(time), int(size)) for time, size in map(bytes.split, output.splitlines())]
