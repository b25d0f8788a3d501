"""Step 3: copy each missing value from the most alike rows of the same label."""

import numpy as np

from stream_reduct.core.kernel import Codes, Counts, inlined, kernel
from stream_reduct.preparation.classes import Flags, classes_of, leaders


def impute(codes: Codes, coarse: Codes, labels: Codes, gaps: Flags) -> Codes:
    """Fill the gaps. Columns come most significant first; `coarse` holds numbers as intervals.

    A gap's donors are the rows that know its column. The label and then each attribute that
    the row knows keeps the donors that agree with it, unless none does. Of those left, the
    largest class gives its first row's value.
    """
    keys = np.vstack([labels, coarse])
    classes = classes_of(keys, len(labels))
    sizes = np.bincount(classes).astype(np.int32)
    firsts = np.flatnonzero(leaders(classes))
    # Big-endian bytes sort as their numbers do, so one sort orders the rows by all the keys.
    packed = np.ascontiguousarray(keys.T[firsts], ">u4").view(f"V{4 * len(keys)}")
    firsts = firsts[np.argsort(packed[:, 0])]
    sorted_keys, sorted_sizes = np.take(keys, firsts, 1), sizes[firsts]
    filled = codes.copy()
    donor_of = np.zeros(len(labels), np.intp)
    for column in np.flatnonzero(gaps.any(axis=1)):
        lacking = gaps[column, firsts]
        takers, donors = np.flatnonzero(lacking), np.flatnonzero(~lacking)
        donor_of[firsts[takers]] = _find_donors(sorted_keys, takers, donors, sorted_sizes, firsts)
        filled[column, gaps[column]] = codes[column, donor_of[classes[gaps[column]]]]
    return filled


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
    keys: Codes, takers: np.ndarray, donors: np.ndarray, sizes: Counts, rows: np.ndarray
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
        found[position] = rows[best]
    return found
