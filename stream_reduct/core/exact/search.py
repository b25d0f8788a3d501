"""The greedy search that all exact methods share.

It starts from the last reduct, appends the most significant attribute until the cost equals that
of all attributes, and then drops each redundant attribute, from the last to the first.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.exact.ranking import rank
from stream_reduct.core.kernel import Slots
from stream_reduct.core.method import DEFAULT_OPTIONS, Memo, Method, Newest, Options
from stream_reduct.core.results import Explanation
from stream_reduct.core.storage.rows import Rows


class ExactMethod(Method):
    """A method with an integer cost that never rises when an attribute is added."""

    def __init__(self, rows: Rows, memo: Memo, options: Options = DEFAULT_OPTIONS) -> None:
        super().__init__(rows, memo, options)
        self._proofs: dict[int, tuple[int, int]] = {}
        """For members of the reduct, the slots of two rows that no other member tells apart."""

    def update_reduct(self, newest: Newest, seen: int) -> None:
        candidates: list[int] = []
        while self._is_incomplete():
            candidates = candidates or self._others(self.reduct)
            self.append_most_significant(candidates)
            candidates.remove(self.reduct[-1])
        # Dropping an attribute never makes another redundant, so only these are tested again.
        redundant = self.redundant(list(self.reduct))
        while redundant:
            self.drop(redundant.pop())
            redundant = self.redundant(redundant)

    def significance(self) -> list[int]:
        cost, _ = self.costs()
        return [without - cost for without in self.costs_without(self.reduct, self.reduct)]

    def explain(self, newest: Newest) -> Explanation:
        names, core, alone = self.rows.attributes, self.core(), self.first_round()
        return Explanation(
            core=tuple(names[member].name for member in core),
            stand_ins={
                names[member].name: tuple(names[other].name for other in self.stand_ins(member))
                for member in self.reduct
                if member not in core
            },
            ranking=rank(self.rows, self.separates),
            first_round={names[at].name: worth for at, worth in enumerate(alone)} or None,
        )

    def core(self) -> list[int]:
        """The attributes that every reduct holds, and so this one too."""
        _, full_cost = self.costs()
        suspects = sorted(self.reduct)
        costs = self.costs_without(list(range(len(self.rows.attributes))), suspects)
        return [suspect for suspect, cost in zip(suspects, costs, strict=True) if cost > full_cost]

    def stand_ins(self, attribute: int) -> list[int]:
        """The attributes that could each replace this member of the reduct at no cost."""
        _, full_cost = self.costs()
        others = self._others(self.reduct)
        costs = self.costs_with([kept for kept in self.reduct if kept != attribute], others)
        return [other for other, cost in zip(others, costs, strict=True) if cost == full_cost]

    def first_round(self) -> list[int]:
        """What each attribute is worth alone, if the method reports that."""
        return []

    def _is_incomplete(self) -> bool:
        cost, full_cost = self.costs()
        return cost != full_cost

    def _others(self, attributes: list[int]) -> list[int]:
        return sorted(set(range(len(self.rows.attributes))).difference(attributes))

    def _keep_proofs(self, stands: Callable[[int, int], object]) -> None:
        self._proofs = {member: pair for member, pair in self._proofs.items() if stands(*pair)}

    def _unproved(self, members: list[int]) -> list[int]:
        return [member for member in members if member not in self._proofs]

    @abstractmethod
    def append_most_significant(self, candidates: list[int]) -> None:
        """Add the candidate that lowers the reduct's cost most; among equals, the first."""

    @abstractmethod
    def redundant(self, suspects: list[int]) -> list[int]:
        """The suspects that the reduct could each lose at no cost, in their order.

        Asked in every batch, so it should answer from proofs that still stand.
        """

    @abstractmethod
    def drop(self, attribute: int) -> None:
        """Remove a redundant attribute from the reduct."""

    @abstractmethod
    def costs_without(self, attributes: list[int], suspects: list[int]) -> list[int]:
        """The cost of `attributes` less each one of the suspects among them."""

    @abstractmethod
    def costs_with(self, attributes: list[int], candidates: list[int]) -> list[int]:
        """The cost of `attributes` plus each one of the candidates."""

    @abstractmethod
    def proof(self, attribute: int) -> tuple[int, int]:
        """The slots of two live rows that show why the updated reduct needs this member."""

    @abstractmethod
    def unseparated(self, attributes: list[int]) -> tuple[Slots, Slots]:
        """Some pairs of rows that a reduct must tell apart and these attributes do not.

        There are none only if the attributes cost no more than all of them together.
        """

    @abstractmethod
    def separates(self, left: Slots, right: Slots) -> NDArray[np.bool_]:
        """Shape (attributes, pairs): which attributes tell each pair of rows apart."""
