"""Step 3: copy each missing value from the most alike rows of the same label."""

import numpy as np

from stream_reduct.core.kernel import Codes, Counts, inlined, kernel
from stream_reduct.preparation.classes import Flags, classes_of, leaders

_TURNS = 4
"""A gap whose first attribute rules out no donor would have to visit each of that attribute's
values. It waits for a turn in which the attribute comes last, where it rules out none either."""
_LATER = -1


def impute(codes: Codes, coarse: Codes, labels: Codes, gaps: Flags) -> Codes:
    """Fill the gaps. Columns come most significant first; `coarse` holds numbers as intervals.

    A gap's donors are the rows that know its column. The label and then each attribute that
    the row knows keeps the donors that agree with it, unless none does. Of those left, the
    largest class gives its first row's value.
    """
    keys = np.vstack([labels, coarse])
    classes = classes_of(keys, len(labels))
    sizes, firsts = np.bincount(classes).astype(np.int32), np.flatnonzero(leaders(classes))
    filled, waiting = codes.copy(), gaps.copy()
    for turn in range(1, _TURNS + 1):
        if not waiting.any():
            break
        firsts = firsts[_order_by(keys[:, firsts])]
        sorted_keys, sorted_sizes = np.take(keys, firsts, 1), sizes[firsts]
        for column in np.flatnonzero(waiting.any(axis=1)):
            takers = np.flatnonzero(waiting[column, firsts])
            donors = np.flatnonzero(~gaps[column, firsts])
            donor_of = np.empty(len(labels), np.intp)
            donor_of[firsts[takers]] = _find_donors(
                sorted_keys, takers, donors, sorted_sizes, firsts, turn < _TURNS
            )
            rows = np.flatnonzero(waiting[column])
            rows = rows[donor_of[classes[rows]] != _LATER]
            filled[column, rows] = codes[column, donor_of[classes[rows]]]
            waiting[column, rows] = False
        keys[1:] = np.roll(keys[1:], -1, axis=0)
    return filled


def _order_by(keys: Codes) -> np.ndarray:
    # Big-endian bytes sort as their numbers do, so one sort orders the rows by all the keys.
    return np.argsort(np.ascontiguousarray(keys.T, ">u4").view(f"V{4 * len(keys)}")[:, 0])


@inlined
def _first_above(key: Codes, donors: np.ndarray, start: int, stop: int, value: int) -> int:
    while start < stop:
        middle = (start + stop) // 2
        if key[donors[middle]] > value:
            stop = middle
        else:
            start = middle + 1
    return start


@kernel
def _find_donors(
    keys: Codes,
    takers: np.ndarray,
    donors: np.ndarray,
    sizes: Counts,
    rows: np.ndarray,
    may_wait: bool,
) -> np.ndarray:
    # The donors still in play are runs of the sorted donors, each equal on the keys so far and
    # therefore sorted by the next. A key either narrows the runs or splits them by its values.
    found = np.empty(len(takers), np.intp)
    runs, spare = np.empty((len(donors), 2), np.intp), np.empty((len(donors), 2), np.intp)
    for position in range(len(takers)):
        runs[0, 0], runs[0, 1], count = 0, len(donors), 1
        for depth in range(len(keys)):
            key, kept = keys[depth], 0
            wanted = int(np.intp(key[takers[position]]))
            for run in range(count if wanted else 0):
                start = _first_above(key, donors, runs[run, 0], runs[run, 1], wanted - 1)
                stop = _first_above(key, donors, start, runs[run, 1], wanted)
                if start < stop:
                    spare[kept, 0], spare[kept, 1], kept = start, stop, kept + 1
            if may_wait and depth == 1 and not kept:
                count = 0
                break
            for run in range(0 if kept else count):
                start = runs[run, 0]
                while start < runs[run, 1]:
                    stop = _first_above(key, donors, start, runs[run, 1], key[donors[start]])
                    spare[kept, 0], spare[kept, 1], kept = start, stop, kept + 1
                    start = stop
            runs, spare, count = spare, runs, kept
            if count == 1 and runs[0, 1] - runs[0, 0] == 1:
                break
        best = donors[runs[0, 0]]
        for run in range(1, count):
            donor = donors[runs[run, 0]]
            if (sizes[donor], rows[best]) > (sizes[best], rows[donor]):
                best = donor
        found[position] = rows[best] if count else _LATER
    return found
