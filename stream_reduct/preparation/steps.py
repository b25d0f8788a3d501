"""The five steps of preparation, on arrays of codes. docs/prepare.md names their source.

1. Rank the attributes by discernibility.
2. Cut the complete rows' numbers as coarsely as their labels allow.
3. Fill each gap from rows of the same label.
4. Take cuts from the labels' hypercubes.
5. Refine these until the entropy is the completed table's, and remove the cuts not needed.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from stream_reduct.core.exact import ranking
from stream_reduct.core.kernel import Codes, Numbers
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Attribute, Rows
from stream_reduct.preparation.classes import (
    CodeColumn,
    classes_of,
    conflict_decisions,
    entropy,
    entropy_decisions,
    in_boundary,
    is_first,
)
from stream_reduct.preparation.cuts import CutMask, Points, intervals, remove_cuts, strongest_cuts
from stream_reduct.preparation.hypercubes import cluster_cuts, hypercube_cuts
from stream_reduct.preparation.imputation import impute, repair


class Entropy(Struct, frozen=True):
    """H(label | attributes) of the labelled rows, in bits."""

    before: float
    """As given, with missing as a value of its own."""
    completed: float
    after: float


class Outcome(NamedTuple):
    """What the steps made of a table."""

    completed: Codes
    """The codes given, with the gaps filled. A 0 is left only where no known value can serve."""
    discretised: Codes
    """The same with 1 + its interval for each number."""
    cuts: dict[int, list[int]]
    """For each numeric attribute, the positions of the values just above its cuts."""
    entropy: Entropy


def run_steps(codes: Codes, labels: Codes, values: Mapping[int, Numbers]) -> Outcome:
    """Complete and discretise codes of shape (attributes, rows), where 0 is missing.

    `values` has each numeric attribute's distinct values in rising order; code 1 is the first.
    """
    labelled = labels != NO_LABEL
    classes = classes_of(codes[:, labelled], int(labelled.sum()))
    gaps = (codes == 0) & codes.any(axis=1, keepdims=True)
    complete = labelled & ~gaps.any(axis=0)
    order = rank_attributes(np.compress(complete, codes, 1), labels[complete])
    numeric = [attribute for attribute in order if len(values.get(attribute, ())) > 1]
    every_cut = np.zeros((len(numeric), max(map(len, values.values()), default=0) + 1), np.bool_)
    for column, attribute in enumerate(numeric):
        every_cut[column, 1 : len(values[attribute])] = True

    completed = codes.copy()
    if gaps.any():
        known = np.compress(complete, codes, 1)
        decisions = conflict_decisions(classes_of(known, known.shape[1]), labels[complete])
        cuts = remove_cuts(_points(known, numeric, decisions), every_cut)
        coarse = _discretise(codes, numeric, cuts)
        filled = impute(codes[order], coarse[order], labels, gaps[order])
        consistent = not in_boundary(classes, labels[labelled]).any()
        completed[order] = repair(filled, labels, gaps[order]) if consistent else filled

    known, known_labels = np.compress(labelled, completed, 1), labels[labelled]
    finest = classes_of(known, len(known_labels)) if gaps.any() else classes
    cuts = np.zeros_like(every_cut)
    for column, attribute in enumerate(numeric):
        rows = known[attribute] != 0
        cuts[column, : len(values[attribute])] = hypercube_cuts(
            known[attribute, rows].astype(np.int32) - 1, known_labels[rows], values[attribute]
        )
    # The entropy is the completed table's exactly when the cuts separate all of these points.
    distinct = is_first(finest)
    decisions = entropy_decisions(finest, known_labels)[distinct]
    points = _points(np.compress(distinct, known, 1), numeric, decisions)
    if len(points.groups):
        cuts = strongest_cuts(points, cluster_cuts(points, cuts))
    cuts = remove_cuts(points, cuts)

    discretised = _discretise(completed, numeric, cuts)
    coarsest = classes_of(discretised[:, labelled], len(known_labels))
    positions = dict(zip(numeric, (np.flatnonzero(each).tolist() for each in cuts), strict=True))
    return Outcome(
        completed,
        discretised,
        {attribute: positions.get(attribute, []) for attribute in values},
        Entropy(*(entropy(each, known_labels) for each in (classes, finest, coarsest))),
    )


def rank_attributes(codes: Codes, labels: Codes) -> list[int]:
    """Highest discernibility frequency first. A tie goes to the earlier attribute."""
    rows = Rows([Attribute(str(position)) for position in range(len(codes))])
    slots = rows.intern(np.vstack([codes, labels]))
    rows.count(slots, np.ones_like(slots))
    table = np.take(codes, np.unique(slots, return_index=True)[1], 1)
    ranked = ranking.rank(rows, lambda left, right: table.take(left, 1) != table.take(right, 1))
    return [int(name) for name in ranked.frequency]


def _points(codes: Codes, numeric: list[int], decisions: CodeColumn) -> Points:
    numbers = codes[numeric]
    unknown: list[CodeColumn] = [np.minimum(each, 1) for each in numbers if not each.all()]
    groups = classes_of([*np.delete(codes, numeric, 0), *unknown], codes.shape[1])
    return Points.to_separate(np.maximum(numbers, 1).astype(np.int32) - 1, groups, decisions)


def _discretise(codes: Codes, numeric: list[int], cuts: CutMask) -> Codes:
    coarse = codes.copy()
    for attribute, column in zip(numeric, cuts, strict=True):
        known = codes[attribute] != 0
        coarse[attribute, known] = intervals(column, codes[attribute, known] - 1) + 1
    return coarse
