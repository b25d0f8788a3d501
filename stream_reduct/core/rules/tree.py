"""A binary decision tree over cells, grown best split first."""

import heapq
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_reduct.core.kernel import Numbers
from stream_reduct.core.rules.cells import Cells, Sums, Tests
from stream_reduct.core.rules.domain import MISSING, Domain, Flags, Positions

_BASE_PRICE = 2.0
"""In nats, what a split must gain beyond the gain that chance would give it."""
_ROUNDING = 1e-6
"""A gain below this is the rounding error of a sum."""


class Split(NamedTuple):
    """A test of one attribute, which sends the rows that pass to one side."""

    attribute: int
    passes: Flags
    gain: float
    """In nats, less the split's *price*: what it could gain by chance, if that is asked for."""
    choice: float
    """The part of the price that is due to choosing this split among all others."""

    def opposite(self) -> Split:
        return self._replace(passes=~self.passes)


Path = tuple[Split, ...]


@dataclass(eq=False)
class Node:
    """The cells that pass the splits on the path from the root."""

    members: Positions
    path: Path = ()
    children: tuple[Node, ...] = ()


def tests_of(path: Path) -> Tests:
    """One test for each attribute that the splits use."""
    tests: Tests = {}
    for split in path:
        tests[split.attribute] = tests.get(split.attribute, True) & split.passes
    return tests


def chance_gain(outcomes: int) -> float:
    """In nats, what one given split of labels with so many outcomes rarely gains by chance."""
    return _BASE_PRICE + max(outcomes - 1, 1)


def grow(splitter: Splitter, most_splits: int, *, halve: bool = True) -> list[Node]:
    """The nodes of a tree, each before its children.

    With `halve`, a node in which no split gains more than its price is halved, the largest first:
    a label such as the parity of two attributes shows only after one of them has been split.
    """
    cells = splitter.cells
    nodes: list[Node] = []
    queue: list[tuple[float, int, int, Split]] = []

    def add(node: Node) -> Node:
        split = splitter.best(node.members) if len(nodes) < 2 * most_splits - 1 else None
        if split and (halve or split.gain > 0):
            priority = -round(max(split.gain, 0), 6), -cells.rows(node.members)
            heapq.heappush(queue, (*priority, len(nodes), split))
        nodes.append(node)
        return node

    add(Node(np.arange(len(cells))))
    while queue and len(nodes) <= 2 * most_splits:
        *_, number, split = heapq.heappop(queue)
        node = nodes[number]
        passed = split.passes[cells.ranks[split.attribute, node.members]]
        node.children = (
            add(Node(node.members[passed], (*node.path, split))),
            add(Node(node.members[~passed], (*node.path, split.opposite()))),
        )
    return nodes


class Splitter:
    """Finds a node's best split, for all attributes at once. A *bin* is a rank of one attribute.

    A split puts an attribute's bins in some order and cuts that in two. Two orders are tried: the
    natural one, and one with categories sorted by their label, or a number's missing value last.
    """

    def __init__(self, cells: Cells, least_rows: int, *, priced: bool) -> None:
        """Each side of a split keeps at least `least_rows` rows in each period."""
        self.cells, self._least_rows, self._priced = cells, least_rows, priced
        sizes = [domain.size for domain in cells.domains]
        self._first_bin = np.cumsum([0, *sizes])
        self._attribute_of = np.repeat(np.arange(len(sizes)), sizes)
        self._is_number = np.array([domain.texts is None for domain in cells.domains], np.bool_)

    def best(self, members: Positions) -> Split | None:
        """None if the cells have one label, or if no split leaves enough rows on both sides."""
        cells = self.cells
        labels = (cells.numbers if cells.numeric_label else cells.labels)[members]
        if not cells.domains or (labels == labels[0]).all():
            return None
        bins, sums = self._histogram(members)
        attributes = self._attribute_of[bins]
        ranks = bins - self._first_bin[attributes]
        starts = np.flatnonzero(np.diff(attributes, prepend=-1))
        total = sums[attributes == 0].sum(axis=0)

        is_number = self._is_number[attributes]
        keys = np.where(is_number, ranks == MISSING, _label_order(sums, total, attributes, starts))
        orders = np.array([np.arange(len(bins)), np.lexsort((keys, attributes))])
        # Each attribute's bins add up to the total, so the running sums restart by subtraction.
        left = sums[orders].cumsum(axis=1) - attributes[:, None, None] * total
        sides = np.array([left, total - left])
        allowed = (sides[..., 0] >= self._least_rows).all(axis=(0, -1))
        if not allowed.any():
            return None

        choices = np.full(orders.shape, math.log(len(bins)))
        choices[1] += ~is_number * (np.bincount(attributes)[attributes] - 2) * math.log(2)
        prices = (choices + chance_gain(total.shape[1] - 1)) * self._priced
        gains = cells.score(sides).sum(axis=0) - cells.score(total) - prices
        merits = np.where(allowed, gains.round(6), -np.inf)
        if merits.max() <= _ROUNDING:
            merits = np.where(allowed, sides[..., 0].sum(axis=-1).min(axis=0) / (1 + prices), 0)
        order, last = np.unravel_index(merits.argmax(), merits.shape)

        attribute = int(attributes[last])
        own = ranks[orders[order, attributes == attribute]]
        count = last + 1 - starts[attribute]
        left_is_larger = 2 * left[order, last, :, 0].sum() > total[:, 0].sum()
        passes = _test(cells.domains[attribute], own[:count], own[count:], left_is_larger)
        return Split(attribute, passes, float(gains[order, last]), float(choices[order, last]))

    def _histogram(self, members: Positions) -> tuple[Positions, Sums]:
        """The bins that these cells are in, and their sums."""
        bins = self.cells.ranks.take(members, axis=1) + self._first_bin[:-1, None]
        if bins.size < self._first_bin[-1]:
            used, bins = np.unique(bins, return_inverse=True)
            return used, self.cells.sums(members, bins, len(used))
        sums = self.cells.sums(members, bins, self._first_bin[-1])
        used = np.flatnonzero(sums[:, :, 0].any(axis=1))
        return used, sums[used]


def _test(domain: Domain, left: Positions, right: Positions, left_is_larger: bool) -> Flags:
    """A test that the ranks `left` pass and `right` fail.

    Any other rank goes with its neighbours if the two lie apart, and else with the larger side.
    """
    passes = np.full(domain.size, left_is_larger)
    highest, lowest = left.max(), right[right != MISSING].min(initial=domain.size)
    if domain.numbers is not None and highest < lowest:
        if highest == MISSING or lowest == domain.size:
            passes[1:] = highest != MISSING
        else:
            passes[1:] = np.arange(1, domain.size) <= (highest + lowest - 1) // 2
    passes[left], passes[right] = True, False
    return passes


def _label_order(sums: Sums, total: Sums, attributes: Positions, starts: Positions) -> Numbers:
    """By bin, its share of the label in which its attribute's bins differ most."""
    rows = sums[..., :1]
    shares = (sums[..., 1:] - rows * total[:, 1:] / total[:, :1]) / rows.clip(1)
    effects = shares[:, 0] if len(total) == 1 else shares[:, 1] - shares[:, 0]
    spread = np.add.reduceat(rows.min(axis=1) * effects**2, starts).round(6)
    chosen: Numbers = effects[np.arange(len(sums)), spread.argmax(axis=1)[attributes]]
    return chosen.round(6)
