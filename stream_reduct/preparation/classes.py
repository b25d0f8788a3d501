"""Classes of equal rows, and their labels. A class is named by its first row.

A class's *decision* is a number that sums up its labels: classes with one decision may be merged.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots
from stream_reduct.core.storage.partition import Partition

CodeColumn = NDArray[np.integer[Any]]
"""One whole number from 0 to 2³² - 1 for each row."""
Flags = NDArray[np.bool_]

_WHOLE_WORD = ~np.zeros(1, np.uint64)


def refine(classes: CodeColumn, column: CodeColumn) -> Slots:
    """The classes of rows that are equal in both.

    >>> refine(np.array([0, 0, 0, 3]), np.array([7, 8, 7, 7])).tolist()
    [0, 1, 0, 3]
    """
    words = classes.astype(np.uint64) << np.uint64(32) | column.astype(np.uint64)
    partition = Partition(_WHOLE_WORD)
    partition.classify(words[:, None], np.zeros(len(words), np.uint32), len(words))
    return partition.class_of


def classes_of(columns: Iterable[CodeColumn], rows: int) -> Slots:
    classes = np.zeros(rows, np.int32)
    for column in columns:
        classes = refine(classes, column)
        if is_first(classes).all():
            break
    return classes


def is_first(classes: Slots) -> Flags:
    """Which rows are the first of their class."""
    return np.equal(classes, np.arange(len(classes)))


def in_boundary(classes: Slots, labels: CodeColumn) -> Flags:
    """Which rows share their class with another label."""
    mixed = np.zeros(len(classes), np.bool_)
    mixed[classes[labels != labels[classes]]] = True
    return mixed[classes]


def entropy(classes: Slots, labels: CodeColumn) -> float:
    """H(label | class) in bits."""
    cells = refine(classes, labels)
    # Summed by share, so that classes with the same shares give the same float, merged or not.
    shares, rows = np.unique(
        np.bincount(cells)[cells] / np.bincount(classes)[classes], return_counts=True
    )
    return abs(math.fsum(rows * np.log2(shares))) / len(labels)


def conflict_decisions(classes: Slots, labels: CodeColumn) -> CodeColumn:
    """Values that are equal for two classes exactly when merging them adds no conflict."""
    return np.where(in_boundary(classes, labels), classes + int(labels.max(initial=0)) + 1, labels)


def entropy_decisions(classes: Slots, labels: CodeColumn) -> CodeColumn:
    """Values that are equal for two classes exactly when merging them adds no entropy.

    That is when they hold the labels in the same proportions, which integers decide exactly.
    """
    mixed = in_boundary(classes, labels)
    span = int(labels.max()) + 1
    cells, counts = np.unique(classes[mixed] * np.int64(span) + labels[mixed], return_counts=True)
    owners, starts, sizes = np.unique(cells // span, return_index=True, return_counts=True)
    lowest_terms = counts // np.repeat(np.gcd.reduceat(counts, starts), sizes)
    shares = (lowest_terms * span + cells % span).tolist()
    seen: dict[tuple[int, ...], int] = {}
    decisions = labels.astype(np.int64)
    decisions[owners] = [
        seen.setdefault(tuple(shares[start:stop]), span + len(seen))
        for start, stop in pairwise([*starts.tolist(), len(shares)])
    ]
    return decisions[classes]
