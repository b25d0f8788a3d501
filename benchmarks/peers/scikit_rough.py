"""Times scikit-rough's greedy heuristic. Runs in that library's own environment.

Usage: scikit_rough.py TABLE.npy ROWS...
The table holds integer codes, the label last. Prints seconds and reduct size for each prefix.
"""

import sys
import time

import numpy as np
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import conflicts_count


def timed(table):
    x, y = np.ascontiguousarray(table[:, :-1]), np.ascontiguousarray(table[:, -1])
    start = time.perf_counter()
    (reduct,) = get_approx_reduct_greedy_heuristic(x, y, conflicts_count, epsilon=0, seed=0)
    return time.perf_counter() - start, len(reduct.attrs)


table, prefixes = np.load(sys.argv[1]), [int(rows) for rows in sys.argv[2:]]
timed(table[:: max(len(table) // 300, 1)])
for rows in prefixes:
    print(*timed(table[:rows]))
