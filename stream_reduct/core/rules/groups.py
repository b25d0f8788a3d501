"""The groups of rows whose label moved most between two periods."""

import math
from collections.abc import Sequence

import numpy as np

from stream_reduct.core.kernel import Slots
from stream_reduct.core.rules.cells import Cells
from stream_reduct.core.rules.domain import Flags, Positions
from stream_reduct.core.rules.results import MIN_GROUP_ROWS, Condition, Group
from stream_reduct.core.rules.tree import Path, Splitter, chance_gain, grow, tests_of
from stream_reduct.core.storage.rows import Rows

MOST_GROUPS = 3

# A change event waits for its groups, so the search is kept small.
_MOST_SPLITS, _MOST_RANKS = 10, 64
_FEW_ATTRIBUTES = 6
"""Among so few, `grow` halves nodes in which no split pays. Among more, that finds no parity."""


def moved_groups(
    rows: Rows,
    attributes: Sequence[int],
    before: Slots,
    after: Slots,
    *,
    numeric_label: bool = False,
) -> tuple[Group, ...]:
    """Up to three groups, by the strength of the evidence that their label has moved.

    `before` and `after` have one slot for each row, live or not, and the groups' conditions use
    `attributes`. A move that chance could explain is left out, so there may be no group.
    """
    periods = [np.unique(slots, return_counts=True) for slots in (before, after)]
    cells = Cells(rows, attributes, periods, numeric_label, _MOST_RANKS)
    if min(cells.rows(cells.period_of == period) for period in range(2)) < MIN_GROUP_ROWS:
        return ()
    splitter = Splitter(cells, MIN_GROUP_ROWS, priced=True)
    nodes = grow(splitter, _MOST_SPLITS, halve=len(attributes) <= _FEW_ATTRIBUTES)
    groups: list[Group] = []
    named = np.zeros(len(cells), np.bool_)
    while len(groups) < MOST_GROUPS:
        best = max(nodes, key=lambda node: _evidence(cells, node.path, node.members, named))
        path, evidence = _improved(splitter, best.path, named)
        if evidence <= 0:
            break
        tests = tests_of(path)
        members = cells.meeting(tests)
        groups.append(_group(cells, cells.conditions(cells.simplified(tests, members)), members))
        named[members] = True
    return tuple(groups)


def _evidence(cells: Cells, path: Path, members: Positions, named: Flags) -> float:
    """In nats, how much more the label of a path's cells has moved than chance would give.

    To say something new, it must have moved outside the groups that are already `named` too.
    """
    new = members[~named[members]]
    if not len(new):
        return -math.inf
    totals = [cells.total(members), *([cells.total(new)] if len(new) < len(members) else [])]
    price = 2 * chance_gain(totals[0].shape[1] - 1) + sum(split.choice for split in path)
    return min(float(cells.score(total)) for total in totals) - price


def _improved(splitter: Splitter, path: Path, named: Flags) -> tuple[Path, float]:
    """The path and its evidence, once each split has been kept, dropped or chosen anew.

    A tree chooses its first splits before it knows the later ones, which then blur them.
    """
    cells = splitter.cells

    def evidence(trial: Path) -> float:
        return _evidence(cells, trial, cells.meeting(tests_of(trial)), named)

    for split in path:
        others = tuple(other for other in path if other is not split)
        trials = [path, others]
        if new := splitter.best(cells.meeting(tests_of(others))):
            trials += [(*others, new), (*others, new.opposite())]
        path = max(trials, key=evidence)
    return path, evidence(path)


def _group(cells: Cells, conditions: tuple[Condition, ...], members: Positions) -> Group:
    before, after = (members[cells.period_of[members] == period] for period in range(2))
    rows = cells.rows(before), cells.rows(after)
    if cells.numeric_label:
        return Group(conditions, cells.mean(before), cells.mean(after), *rows)
    old, new = cells.label_shares(before), cells.label_shares(after)
    label = np.argmax(new - old)
    return Group(conditions, old[label].item(), new[label].item(), *rows, cells.label_texts[label])
