"""The choice between the exact reduct and `robust`, and the test for a memorised reduct.

An exact reduct meets a label that is due to chance in one of two ways: it cannot explain it, or it
takes in attributes until that row is alone in its class. Either way it would fail on new rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Slots, Words
from stream_reduct.core.method import Method, Options
from stream_reduct.core.registry import AUTO_EXACT, AUTO_ROBUST
from stream_reduct.core.storage.partition import Partition
from stream_reduct.core.storage.rows import Rows

ENOUGH_ROWS = 50
"""Fewer labelled rows cannot tell noise from a rule that is merely complex."""
_MOST_ALONE = 0.2
"""The share of rows that may be alone in their class. So many new rows would find no class."""
_MOST_OUTVOTED = 0.01
"""The share of rows whose label may differ from the commonest in their class."""
_FEW_ROWS = 5
"""So many rows may be the first of their kind rather than noise."""


class Verdict(Struct, frozen=True):
    """Whether an exact reduct has memorised its rows, and the table on which that was judged."""

    memorised: str | None = None
    """How it shows, in plain words. None if it has not, or if the table is too small to tell."""
    reduct: tuple[str, ...] = ()
    rows: int = 0
    cost: int = 0


class Choice(NamedTuple):
    """The method that `auto` stands for, and why."""

    method: str
    reason: str


def judge(method: Method, last: Verdict) -> Verdict:
    """Judge an exact method's updated reduct.

    The last verdict stands, at no cost, until the reduct changes or the rows or its cost double.
    """
    rows, cost = method.rows.labelled, method.costs()[0]
    if rows < ENOUGH_ROWS:
        return Verdict()
    reduct = tuple(method.rows.attributes[member].name for member in method.reduct)
    if reduct == last.reduct and rows < 2 * last.rows and last.cost / 2 <= cost <= 2 * last.cost:
        return last
    return Verdict(memorisation(method.rows, method.reduct), reduct, rows, cost)


def choose(options: Options, verdict: Verdict) -> Choice:
    """The method for a table with this verdict on its exact reduct; `Verdict()` before any row."""
    if options.numeric_label:
        return Choice(AUTO_ROBUST, "the label is a measurement")
    if options.max_attributes is not None:
        return Choice(AUTO_ROBUST, "the number of attributes is limited")
    if verdict.memorised:
        return Choice(AUTO_ROBUST, verdict.memorised)
    if not verdict.rows:
        return Choice(AUTO_EXACT, f"under {ENOUGH_ROWS} rows are too few to tell noise from a rule")
    return Choice(AUTO_EXACT, "the exact reduct also fits rows that it has not seen")


def memorisation(rows: Rows, reduct: Sequence[int]) -> str | None:
    """What shows that this reduct explains chance rather than a rule, if anything does."""
    cells = _cells(rows, reduct)
    alone, outvoted = _misses(cells)
    # A rare label is judged by itself, since missing all of it would still be few rows.
    is_rarer = cells.labels != np.bincount(cells.labels, cells.weights).argmax()
    for weights, which in (
        (cells.weights, "rows"),
        (cells.weights * is_rarer, "rows with a rarer label"),
    ):
        total = int(weights.sum())
        if (count := weights @ alone) > max(_MOST_ALONE * total, _FEW_ROWS):
            return f"the exact reduct learns {count / total:.0%} of the {total:,} {which} by heart"
        if (count := weights @ outvoted) > max(_MOST_OUTVOTED * total, _FEW_ROWS):
            return (
                f"equal rows contradict the label of {count / total:.0%} of the {total:,} {which}"
            )
    all_alone, all_outvoted = cells.weights @ alone, cells.weights @ outvoted
    for member in reversed(reduct):
        others = rows.layout.mask_of(other for other in reduct if other != member)
        coarser = _merged(cells.words.copy(), cells.labels.copy(), cells.weights, others)
        alone, outvoted = _misses(coarser)
        singled_out = all_alone - coarser.weights @ alone
        corrected = coarser.weights @ outvoted - all_outvoted
        if corrected <= all_outvoted / 2 or singled_out > corrected + _FEW_ROWS:
            name = rows.attributes[member].name
            return f"the exact reduct needs {name} only to set apart rows that look like noise"
    return None


class _Cells(NamedTuple):
    """One row for each class and label, with the weight of all the rows like it."""

    words: Words
    labels: Codes
    weights: NDArray[np.int64]
    classes: Slots


def _cells(rows: Rows, reduct: Sequence[int]) -> _Cells:
    """Of the labelled rows. Raw numbers count as equal within a span that one of them is near."""
    slots = rows.live_labelled()
    words = rows.words.take(slots, axis=0)
    for member in reduct:
        if reach := rows.attributes[member].reach:
            spans = rows.numbers(slots, [member])[0] // (2 * reach)
            words[:, rows.layout.word[member]] = np.unique(spans, return_inverse=True)[1]
    return _merged(words, rows.labels[slots], rows.weights[slots], rows.layout.mask_of(reduct))


def _merged(words: Words, labels: Codes, weights: NDArray[np.integer], mask: Words) -> _Cells:
    """The cells on the attributes of a mask. They overwrite the first words and labels."""
    partition = Partition(mask)
    cells, size = partition.classify(words, labels, len(words), merge=True), partition.size
    totals = np.bincount(cells, weights).astype(np.int64)
    return _Cells(words[:size], labels[:size], totals, partition.class_of[:size])


def _misses(cells: _Cells) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which cells are a row alone in its class, and which have another than its commonest label."""
    size = len(cells.weights)
    # Of two equally heavy cells, the first wins.
    votes, most = cells.weights * size - np.arange(size), np.zeros(size, np.int64)
    np.maximum.at(most, cells.classes, votes)
    class_weights = np.bincount(cells.classes, cells.weights)
    return class_weights[cells.classes] == 1, votes < most[cells.classes]
