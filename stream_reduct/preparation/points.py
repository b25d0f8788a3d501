"""The rows that cuts must keep apart."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots
from stream_reduct.preparation.classes import Column, Flags, refine, unsettled

Ranks = NDArray[np.int32]
"""Shape (numeric columns, rows): each number's place among its column's distinct values, from 0."""
Cuts = Flags
"""Shape (numeric columns, ranks): whether a cut lies just below this rank. Never below rank 0."""


def intervals(cuts: Flags, ranks: Column) -> Slots:
    """The interval of each rank of one column, from 0."""
    return np.cumsum(cuts, dtype=np.int32)[ranks]


class Points(NamedTuple):
    """Two points of one group whose verdicts differ need a cut between them."""

    ranks: Ranks
    groups: Slots
    """The classes on what no cut can change, such as the categories."""
    verdicts: Slots

    @classmethod
    def contested(cls, ranks: Ranks, groups: Slots, verdicts: Column) -> Self:
        """Of these rows, those that their group does not settle (theorem 3)."""
        rows = unsettled(groups, verdicts)
        kept = groups[rows]
        return cls(np.compress(rows, ranks, 1), refine(kept, kept), verdicts[rows].astype(np.int32))

    def left_by(self, cuts: Cuts) -> Self:
        """The points that these cuts do not settle, grouped by their intervals as well."""
        groups = self.groups
        for column in np.flatnonzero(cuts.any(axis=1)):
            groups = refine(groups, intervals(cuts[column], self.ranks[column]))
        return self.contested(self.ranks, groups, self.verdicts)
