"""The two methods under which rows are either equal on a set of attributes or not."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.exact.boundary import Boundary, CandidateCosts, Costs
from stream_reduct.core.exact.search import ExactMethod
from stream_reduct.core.kernel import Counts, Indexes, Slots
from stream_reduct.core.method import DEFAULT_OPTIONS, Memo, Newest, Options
from stream_reduct.core.storage.classes import Classes
from stream_reduct.core.storage.partition import NO_LABEL, Partition
from stream_reduct.core.storage.rows import Rows

_MOST_PAIRS = 4096
"""More pairs than this are sampled for `unseparated`."""


class Equivalence(ExactMethod):
    """Keeps class counts on the reduct, and a pair of rows that proves each member needed."""

    _by_boundary: bool
    """Whether the cost is the boundary region's size rather than the conflicts."""

    def __init__(self, rows: Rows, memo: Memo, options: Options = DEFAULT_OPTIONS) -> None:
        super().__init__(rows, memo, options)
        self._kept_classes: Classes | None = None
        self._boundary: Boundary | None = None
        """The reduct's boundary, while the search is appending attributes."""
        self._cost_without: dict[int, int] = {}
        """Of members examined since the rows or the reduct last changed."""

    @property
    def _classes(self) -> Partition:
        """The classes on the reduct. They are made when first needed, and then follow the rows."""
        if len(self.reduct) == len(self.rows.attributes):
            return self.rows.partition
        if self._kept_classes is None:
            self._kept_classes = Classes(self.rows, self.reduct)
        return self._kept_classes

    def _cost(self, counts: Partition | Boundary | Costs | CandidateCosts) -> Any:
        return counts.boundary_size if self._by_boundary else counts.conflicts

    def _can_prove(self, slots: Slots | Indexes | int) -> Any:
        """Which slots may be the first of a proof: the cost would rise if they gained a conflict.

        A slot may name a cell whose first row has left, so the reduct's classes must be asked.
        """
        if not self._by_boundary:
            return np.equal(slots, slots)
        return self._classes.class_labels[self._classes.class_of[slots]] == 1

    def count(self, slots: Slots, deltas: Counts) -> None:
        if self._kept_classes is not None:
            self._kept_classes.follow(slots, deltas)
        self._cost_without.clear()

    def update_reduct(self, newest: Newest, seen: int) -> None:
        super().update_reduct(newest, seen)
        # Dropping redundant attributes changes no cost, so the finer classes served until now.
        if self._kept_classes is not None and self._kept_classes.attributes != self.reduct:
            self._kept_classes = None

    def costs(self) -> tuple[int, int]:
        counts: Partition | Boundary | Costs
        if self.reduct:
            counts = self._boundary or self._classes
        else:
            counts = Costs.of_one_class(self.rows.label_weights[NO_LABEL + 1 :])
        return self._cost(counts), self._cost(self.rows.partition)

    def significance(self) -> list[int]:
        self._examine([member for member in self.reduct if member not in self._cost_without])
        cost, _ = self.costs()
        return [self._cost_without[member] - cost for member in self.reduct]

    def append_most_significant(self, candidates: list[int]) -> None:
        boundary = self._boundary or self._boundary_of_reduct()
        costs = boundary.candidate_costs(candidates, sizes=self._by_boundary)
        best = costs.lowest()
        self.reduct.append(attribute := candidates[best])
        is_last = self._cost(costs).item(best) == self._cost(self.rows.partition)
        self._boundary = None if is_last else boundary.refined([attribute])
        self._kept_classes = None
        self._cost_without.clear()
        words, (word, bits) = self.rows.words, self.rows.layout.fields[attribute]
        self._keep_proofs(lambda *pair: len({words.item(slot, word) & bits for slot in pair}) == 1)

    def redundant(self, suspects: list[int]) -> list[int]:
        self._keep_proofs(self._still_proves)
        if suspects := self._unproved(suspects):
            self._examine(suspects)
        return self._unproved(suspects)

    def drop(self, attribute: int) -> None:
        self.reduct.remove(attribute)
        self._cost_without.clear()

    def costs_without(self, attributes: list[int], suspects: list[int]) -> list[int]:
        boundaries = self._without_each(self.rows.partition, attributes, suspects)
        return [self._cost(boundary) for boundary in boundaries]

    def costs_with(self, attributes: list[int], candidates: list[int]) -> list[int]:
        boundary = Boundary.of(self.rows, self.rows.weights, attributes)
        return list(
            self._cost(boundary.candidate_costs(candidates, sizes=self._by_boundary)).tolist()
        )

    def proof(self, attribute: int) -> tuple[int, int]:
        # A standing proof names cells, whose first rows may have left; this one names live rows.
        (boundary,) = self._without_each(self.rows.partition, self.reduct, [attribute])
        return boundary.conflict_on(attribute, self._can_prove(boundary.slots))

    def unseparated(self, attributes: list[int]) -> tuple[Slots, Slots]:
        rows, random = self.rows, np.random.default_rng(0)
        left, right = Boundary.of(rows, rows.weights, attributes).some_pairs(random)
        differ = rows.labels[left] != rows.labels[right]
        differ &= rows.partition.class_of[left] != rows.partition.class_of[right]
        pairs = np.flatnonzero(differ & self._can_prove(left))
        pairs = random.choice(pairs, min(len(pairs), _MOST_PAIRS), replace=False)
        return left[pairs], right[pairs]

    def separates(self, left: Slots, right: Slots) -> NDArray[np.bool_]:
        everything = range(len(self.rows.attributes))
        return np.not_equal(self.rows.codes(left, everything), self.rows.codes(right, everything))

    def _still_proves(self, left: int, right: int) -> bool:
        """A proof stands while both its cells have rows, even if its own two have left."""
        classes = self._classes
        weight, cell = classes.cell_weight.item, classes.cell_of.item
        is_live = weight(cell(left)) and weight(cell(right))
        return bool(is_live and (not self._by_boundary or self._can_prove(left)))

    def _boundary_of_reduct(self) -> Boundary:
        weights = self.rows.weights
        if self.reduct:
            classes = self._classes
            weights = weights * (classes.class_labels.take(classes.class_of[: len(weights)]) > 1)
        return Boundary.of(self.rows, weights, self.reduct)

    def _examine(self, members: list[int]) -> None:
        """Find the cost without each member, and a proof if that is higher."""
        if not members:
            return
        cost, _ = self.costs()
        # Attributes that share a word are added in one pass.
        members = sorted(members, key=self.rows.layout.fields.__getitem__)
        boundaries = self._without_each(self._classes, self.reduct, members)
        for member, boundary in zip(members, boundaries, strict=True):
            self._cost_without[member] = self._cost(boundary)
            if self._cost(boundary) > cost:
                eligible = self._can_prove(boundary.slots)
                self._proofs[member] = boundary.conflict_on(member, eligible)

    def _without_each(
        self, cells: Partition, attributes: list[int], suspects: list[int]
    ) -> Iterator[Boundary]:
        """Boundaries made of whole cells, which on few attributes are far fewer than the rows."""
        kept = list(set(attributes).difference(suspects))
        boundary = Boundary.of(self.rows, cells.cell_weight[: cells.size], kept)
        return boundary.refined_without_each(suspects)


class Granularity(Equivalence):
    """The cost is the conflicts: the rows squared, times the conditional knowledge granularity."""

    _by_boundary = False


class PositiveRegion(Equivalence):
    """The cost is the number of rows outside the positive region."""

    _by_boundary = True

    def dependency(self) -> float:
        boundary_size, _ = self.costs()
        return 1 - boundary_size / max(self.rows.labelled, 1)
