"""Decision rules over a reduct: a tree's leaves, each widened as far as its label allows."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots
from stream_reduct.core.rules.cells import Cells, Tests
from stream_reduct.core.rules.domain import Flags, Positions
from stream_reduct.core.rules.results import MIN_GROUP_ROWS, RULES_SHOWN, Rule, Rules
from stream_reduct.core.rules.tree import Node, Splitter, chance_gain, grow, tests_of
from stream_reduct.core.storage.classes import Classes
from stream_reduct.core.storage.rows import Rows
from stream_reduct.errors import CapacityError, InputError

_MOST_SPLITS = 250
"""The size of a tree before it is pruned."""
_MOST_EXACT_SPLITS = 2000
"""Where an exact tree needs more, a few of its leaves say little, so a short list is not exact."""
_DRAFTS_PER_RULE = 5
"""A short list is chosen from so many of the largest leaves for each of its rules."""
_MOST_WORK = 1_000_000_000
"""Rules times cells, since each rule is checked against each cell."""


class Draft(NamedTuple):
    """A rule before it is put in users' terms: its tests, and the cells and rows that pass them."""

    tests: Tests
    members: Positions
    rows: int


def find_rules(
    table: str,
    rows: Rows,
    reduct: Sequence[int],
    *,
    exact: bool,
    numeric_label: bool = False,
    limit: int | None = RULES_SHOWN,
    min_rows: int = 1,
    since_change: Slots | None = None,
) -> Rules:
    """At most `limit` rules, or with None the full list, each of at least `min_rows` rows.

    If `exact`, the full list tells apart all labels that the reduct does, and a short list has the
    rules that cover most. Otherwise a list covers all rows, as well as so many rules can.
    With `since_change`, which has one slot for each row, only those rows are described.
    """
    if limit is not None and limit < 1:
        raise InputError(f"the number of rules must be at least 1, not {limit}")
    if since_change is None:
        weights = Classes(rows, reduct).cell_weight
    else:
        weights = np.bincount(since_change).astype(np.int32)
    slots = np.flatnonzero(weights).astype(np.int32)
    if not len(cells := Cells(rows, reduct, [(slots, weights[slots])], numeric_label)):
        return Rules(table, (), 0, 0)
    leaves = _exact_leaves(cells, limit) if exact else None
    widened = _widened_leaves(cells, leaves or _pruned_leaves(cells, limit), exact=bool(leaves))
    widened = islice(widened, limit and limit * _DRAFTS_PER_RULE)
    drafts = _without_redundant(cells, [draft for draft in widened if draft.rows >= min_rows])
    if limit and len(drafts) > limit:
        drafts = _covering_most(cells, drafts, limit)

    rules, covered = [], np.zeros(len(cells), np.bool_)
    for draft in drafts:
        rules.append(_rule(cells, draft.tests, draft.members))
        covered[draft.members] = True
    others = np.flatnonzero(~covered)
    otherwise = _rule(cells, {}, others).label if cells.rows(others) >= max(min_rows, 1) else None
    counts = int(cells.weights.sum()), cells.rows(covered)
    return Rules(table, tuple(rules), *counts, otherwise, since_change is not None)


def _exact_leaves(cells: Cells, limit: int | None) -> list[Node] | None:
    """Leaves that each hold one label or one class. None if they are too many for a short list."""
    most = _MOST_WORK // len(cells)
    if limit is not None:
        most = min(most, max(_MOST_EXACT_SPLITS, 2 * limit))
    leaves = [node for node in grow(Splitter(cells, 1, priced=False), most) if not node.children]
    if len(leaves) <= most:
        return leaves
    if limit is None:
        raise CapacityError(f"the full list would have over {most:,} rules; ask for fewer")
    return None


def _pruned_leaves(cells: Cells, limit: int | None) -> list[Node]:
    """The leaves of the subtree that gains most, among those with at most `limit` leaves."""
    nodes = grow(Splitter(cells, MIN_GROUP_ROWS, priced=True), _MOST_SPLITS)
    # For each node and number of leaves, the greatest gain below the node, and those leaves.
    best: dict[Node, dict[int, tuple[float, list[Node]]]] = {}
    for node in reversed(nodes):
        options = best[node] = {1: (0.0, [node])}
        if not node.children:
            continue
        left, right = (best.pop(child).values() for child in node.children)
        for (left_gain, left_leaves), (right_gain, right_leaves) in product(left, right):
            gain = node.children[0].path[-1].gain + left_gain + right_gain
            count = len(left_leaves) + len(right_leaves)
            if count <= (limit or count) and gain > options.get(count, options[1])[0]:
                options[count] = gain, left_leaves + right_leaves
    return max(best[nodes[0]].values(), key=lambda option: option[0])[1]


def _widened_leaves(cells: Cells, leaves: list[Node], exact: bool) -> Iterator[Draft]:
    """From the largest leaf on, each one with wider tests, unless earlier drafts hold its cells.

    A leaf may take in cells from leaves that have its label, and about its share of it too.
    """
    leaves = sorted(leaves, key=lambda leaf: -cells.rows(leaf.members))
    leaf_of = np.empty(len(cells), np.intp)
    for number, leaf in enumerate(leaves):
        leaf_of[leaf.members] = number
    sums = cells.sums(np.arange(len(cells)), leaf_of, len(leaves))
    labels, shares = np.zeros((2, len(leaves)))
    for number, leaf in enumerate([] if cells.numeric_label else leaves):
        by_label = cells.label_shares(leaf.members)
        labels[number], shares[number] = by_label.argmax(), by_label.max()
    covered = np.zeros(len(cells), np.bool_)
    for number, leaf in enumerate(leaves):
        if covered[leaf.members].all():
            continue
        if exact:
            alike = shares == shares[number]
        else:
            loss = cells.score(sums) + cells.score(sums[number]) - cells.score(sums + sums[number])
            alike = loss < chance_gain(sums.shape[-1] - 1)
        barred = ~(alike & (labels == labels[number]))[leaf_of]
        tests = _widened(cells, tests_of(leaf.path), barred)
        members = cells.meeting(tests)
        covered[members] = True
        yield Draft(tests, members, cells.rows(members))


def _widened(cells: Cells, tests: Tests, barred: Flags) -> Tests:
    """Drop tests, and let the others pass more values, while no barred cell passes them all."""
    tests = _needed(cells, tests, barred)
    fails, failures = _failures(cells, tests)
    for attribute, failed in fails.items():
        nearly = np.flatnonzero(failed & (failures == 1))
        ranks = cells.seen(attribute, nearly[barred[nearly]]), cells.seen(attribute, nearly)
        passes = tests[attribute] = cells.domains[attribute].widened(tests[attribute], *ranks)
        failures -= failed & passes[cells.ranks[attribute]]
    return _needed(cells, cells.simplified(tests, np.flatnonzero(failures == 0)), barred)


def _needed(cells: Cells, tests: Tests, barred: Flags) -> Tests:
    """The tests without those that keep out no barred cell. The narrowest of these goes first."""
    fails, failures = _failures(cells, tests)
    needless = list(tests)
    while needless := [a for a in needless if not (fails[a] & barred & (failures == 1)).any()]:
        needless.sort(key=lambda attribute: cells.rows(fails[attribute] & (failures == 1)))
        failures -= fails.pop(needless.pop())
    return {attribute: tests[attribute] for attribute in fails}


def _failures(cells: Cells, tests: Tests) -> tuple[dict[int, Flags], NDArray[np.int16]]:
    """For each test the cells that fail it, and for each cell how many it fails."""
    fails = {attribute: (~passes)[cells.ranks[attribute]] for attribute, passes in tests.items()}
    return fails, sum(fails.values(), np.zeros(len(cells), np.int16))


def _without_redundant(cells: Cells, drafts: list[Draft]) -> list[Draft]:
    """The largest first, and without those whose cells the others hold."""
    times_held = np.zeros(len(cells), np.intp)
    for draft in drafts:
        times_held[draft.members] += 1
    kept = []
    for draft in sorted(drafts, key=lambda draft: -draft.rows)[::-1]:
        if (times_held[draft.members] > 1).all():
            times_held[draft.members] -= 1
        else:
            kept.append(draft)
    return kept[::-1]


def _covering_most(cells: Cells, drafts: list[Draft], count: int) -> list[Draft]:
    """So many of the drafts, each chosen for the rows that it adds to the earlier ones.

    Rows with the label that is commonest among those left count half: one would guess it anyway.
    """
    members = np.concatenate([draft.members for draft in drafts])
    starts = np.cumsum([0, *(len(draft.members) for draft in drafts[:-1])])
    left, chosen = cells.weights.copy(), []
    for _ in range(count):
        worth = left / (1 + (cells.labels == np.bincount(cells.labels, left).argmax()))
        chosen.append(np.add.reduceat(worth[members], starts).argmax())
        left[drafts[chosen[-1]].members] = 0
    return [drafts[number] for number in sorted(chosen)]


def _rule(cells: Cells, tests: Tests, members: Positions) -> Rule:
    conditions, rows = cells.conditions(tests), cells.rows(members)
    if cells.numeric_label:
        return Rule(conditions, cells.mean(members), rows)
    shares = cells.label_shares(members)
    return Rule(conditions, cells.label_texts[shares.argmax()], rows, shares.max().item())
