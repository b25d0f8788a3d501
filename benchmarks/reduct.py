"""`Reducer.update` beside scikit-rough's greedy heuristic (`conflicts_count`, epsilon 0).

Both get the same integer array and are warmed up. From scratch: the best of three runs each.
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

REAL = ("adult", "connect4", "elec2", "kr_vs_kp", "letter", "mushroom", "splice")
GENERATED = {
    "100,000 x 10, clean": {"rows": 100_000, "attributes": 10},
    "20,000 x 100, noisy, 100 labels": {
        "rows": 20_000,
        "attributes": 100,
        "labels": 100,
        "noise": 0.05,
    },
    "5,000 x 1,000, noisy": {"rows": 5000, "attributes": 1000, "noise": 0.05},
}


def run() -> Iterator[Figure]:
    cases = {name: tables.real(name) for name in REAL}
    cases |= {name: tables.generated(**shape) for name, shape in GENERATED.items()}
    ratios, sizes, peer_sizes = [], [], []
    for name, table in cases.items():
        ours, size = _ours(table, len(table))
        theirs, peer_size = min(_theirs(table, [len(table)] * 3))
        ratios.append(theirs / ours)
        sizes.append(size)
        peer_sizes.append(peer_size)
        detail = (
            f"{ours * 1e3:,.1f} ms, {size} attributes; peer {theirs * 1e3:,.0f} ms, {peer_size}"
        )
        yield Figure(f"{name} ({detail})", theirs / ours, "times", at_least=2)
    for kind, part in (("real", slice(len(REAL))), ("all", slice(None))):
        yield Figure(f"{kind} tables, geometric mean", geometric_mean(ratios[part]), "times", 10)
        size, most = fmean(sizes[part]), fmean(peer_sizes[part])
        yield Figure(f"{kind} tables, mean reduct size", size, "attributes", at_most=most)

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
        reducer = Reducer(categorical=names)
        for X, y in stream:
            reducer.update(X, y)
        return len(reducer.reduct)

    size = reduce()
    return best_time(reduce), size


def _theirs(table: np.ndarray, prefixes: Sequence[int]) -> list[tuple[float, int]]:
    python = peer_python("scikit-rough", "scikit-rough==0.1.3", "scikit-learn<1.7")
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, table)
        script = Path(__file__).parent / "peers" / "scikit_rough.py"
        output = subprocess.check_output([python, script, file.name, *map(str, prefixes)])
    return [(float(time), int(size)) for time, size in map(bytes.split, output.splitlines())]
