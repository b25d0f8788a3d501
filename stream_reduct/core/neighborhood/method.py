"""The `neighborhood` method, whose cost is the neighbourhood discernibility degree.

The degree is that of Feng and Sun (2024); docs/neighborhood.md has the definition and the source.
"""

from itertools import compress
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.exact.boundary import Costs
from stream_reduct.core.exact.search import ExactMethod
from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.method import DEFAULT_OPTIONS, Memo, Options
from stream_reduct.core.neighborhood.index import reaches_of, values_of
from stream_reduct.core.neighborhood.nearness import apart_by_attribute
from stream_reduct.core.neighborhood.pairs import Pairs, Tally
from stream_reduct.core.storage.partition import NO_LABEL
from stream_reduct.core.storage.rows import Rows

_QUICK_CHECK_ROWS = 256
"""How many of the newest rows are searched for proofs before the whole table is."""


class Neighborhood(ExactMethod):
    """The `neighborhood` method. A set's cost is that of all attributes plus the set's *excess*.

    The excess is the pairs that are near on the set, not near on all attributes, and either differ
    in label or both lack one. Written so, the unlabelled pairs near on all attributes cancel.
    """

    def __init__(self, rows: Rows, memo: Memo, options: Options = DEFAULT_OPTIONS) -> None:
        super().__init__(rows, memo, options)
        self._pairs = Pairs(rows)
        self._inner: dict[int, int] = {}
        """The inner significances that are known of the present rows and reduct."""
        self._in_excess = rows.live()[:0]
        """Each pair of the reduct's excess has a row here, so the search looks at no others."""
        self._excess = self._conflicts = 0
        live = rows.live()
        self._values = self._count_values(live, rows.weights[live])
        """By attribute, how many rows have a value."""
        if memo.get("checksum") == self._checksum():
            cost, self._conflicts = memo["costs"]
            self._excess = cost - self._conflicts
            if self._excess:
                self._in_excess = live
        else:
            self._count_pairs(live, rows.weights[live])

    def count(self, slots: Slots, deltas: Counts) -> None:
        changed, occurrence = np.unique(slots, return_inverse=True)
        net = np.bincount(occurrence, deltas).astype(np.int32)
        changed, net = changed[net != 0], net[net != 0]
        self._values += self._count_values(changed, net)
        self._count_pairs(changed, net)

    def costs(self) -> tuple[int, int]:
        return self._conflicts + self._excess, self._conflicts

    def memo(self) -> Memo:
        return super().memo() | {"costs": list(self.costs()), "checksum": self._checksum()}

    def append_most_significant(self, candidates: list[int]) -> None:
        tally = self._pairs.split_by_each(self._in_excess, self.reduct, candidates)
        attribute = max(candidates, key=tally.separated.__getitem__)
        self.reduct.append(attribute)
        self._excess -= tally.separated[attribute]
        self._in_excess = tally.in_excess if self._excess else tally.in_excess[:0]
        self._inner = {}
        pairs = list(self._proofs.values())
        left, right = np.array(pairs, np.int32).reshape(-1, 2).T
        voided = set(compress(pairs, self.separates(left, right)[attribute]))
        self._keep_proofs(lambda *pair: pair not in voided)

    def redundant(self, suspects: list[int]) -> list[int]:
        if unproved := self._unproved(suspects):
            self._prove(self.rows.live()[-_QUICK_CHECK_ROWS:], unproved)
            if self._unproved(suspects):
                self.significance()
        return self._unproved(suspects)

    def drop(self, attribute: int) -> None:
        self.reduct.remove(attribute)
        self._inner = {}

    def significance(self) -> list[int]:
        if self.reduct and not self._inner:
            self._inner = self._prove(self.rows.live(), self.reduct).separated
        return [self._inner[attribute] for attribute in self.reduct]

    def first_round(self) -> list[int]:
        """Each attribute's outer significance from the empty set.

        As in the source, the empty set's cost is given as unlabelled rows² + labelled rows².
        """
        start = int(self.rows.label_weights[NO_LABEL]) ** 2 + self.rows.labelled**2
        everything = list(range(len(self.rows.attributes)))
        return [start - cost for cost in self.costs_with([], everything)]

    def costs_without(self, attributes: list[int], suspects: list[int]) -> list[int]:
        base = [attribute for attribute in attributes if attribute not in suspects]
        cost = self._cost_of(attributes)
        separated = self._pairs.split_by_one(self.rows.live(), base, suspects).separated
        return [cost + separated[suspect] for suspect in suspects]

    def costs_with(self, attributes: list[int], candidates: list[int]) -> list[int]:
        cost = self._cost_of(attributes)
        separated = self._pairs.split_by_each(self.rows.live(), attributes, candidates).separated
        return [cost - separated[candidate] for candidate in candidates]

    def proof(self, attribute: int) -> tuple[int, int]:
        self.redundant([attribute])
        return self._proofs[attribute]

    def unseparated(self, attributes: list[int]) -> tuple[Slots, Slots]:
        others, live = self._others(attributes), self.rows.live()
        # The pairs that one attribute alone separates say most, but there may be none.
        pairs = self._pairs.split_by_one(live, attributes, others).proofs
        pairs = pairs or self._pairs.split_by_each(live, attributes, others, proofs=True).proofs
        left, right = np.array(list(pairs.values()), np.int32).reshape(-1, 2).T
        return left, right

    def separates(self, left: Slots, right: Slots) -> NDArray[np.bool_]:
        rows = self.rows
        return apart_by_attribute(values_of(rows, left), values_of(rows, right), reaches_of(rows))

    def _count_values(self, slots: Slots, deltas: Counts) -> NDArray[np.int64]:
        return np.asarray((~np.isnan(values_of(self.rows, slots)) * deltas).sum(1, dtype=np.int64))

    def _checksum(self) -> int:
        """A memo's costs are void once a range has been learned anew or a column filled in."""
        return crc32(reaches_of(self.rows).tobytes() + self._values.tobytes())

    def _count_pairs(self, slots: Slots, deltas: Counts) -> None:
        """Bring the costs up to date, after these distinct rows have changed their weights."""
        if not len(slots):
            return
        tally = self._pairs.changed(slots, deltas, self.reduct, self._others(self.reduct))
        self._excess += tally.excess
        self._conflicts += tally.conflicts
        in_excess = np.union1d(self._in_excess, tally.in_excess)
        self._in_excess = in_excess[(self.rows.weights[in_excess] > 0) & (self._excess > 0)]
        self._inner = {}
        self._keep_proofs(lambda left, right: self.rows.weights[left] and self.rows.weights[right])

    def _cost_of(self, attributes: list[int]) -> int:
        others = self._others(attributes)
        if not others:
            return self._conflicts
        if not attributes:
            return self._cost_of_none(others)
        live = self.rows.live()
        tally = self._pairs.changed(live, self.rows.weights[live], attributes, others)
        return self._conflicts + tally.excess

    def _cost_of_none(self, everything: list[int]) -> int:
        """All pairs are near on the empty set, so they are counted from the labels' totals."""
        totals, live = self.rows.label_weights, self.rows.live()
        near = 0
        if len(slots := live[self.rows.labels[live] == NO_LABEL]):
            near = self._pairs.changed(slots, self.rows.weights[slots], everything, []).unlabelled
        return (
            Costs.of_one_class(totals[NO_LABEL + 1 :]).conflicts + int(totals[NO_LABEL]) ** 2 - near
        )

    def _prove(self, slots: Slots, members: list[int]) -> Tally:
        base = [attribute for attribute in self.reduct if attribute not in members]
        tally = self._pairs.split_by_one(slots, base, members)
        self._proofs |= tally.proofs
        return tally
