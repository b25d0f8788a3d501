"""The reduct with the fewest attributes.

A reduct holds an attribute from the *discernibility set* of each pair of rows that must be told
apart, so the smallest is a minimum hitting set. There are too many pairs to list. Instead the sets
known so far are hit, and the pairs that this leaves together give more sets, until none is left.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from stream_reduct.core.exact.hitting_sets import HittingSets, Sets
from stream_reduct.core.exact.search import ExactMethod

MOST_ALTERNATIVES = 3
_MOST_SETS_AT_ONCE = 512


class Smallest(NamedTuple):
    """The outcome of the search. If `lower_bound` is the reduct's size, that is the smallest."""

    reduct: list[int]
    lower_bound: int
    """No reduct has fewer attributes."""
    alternatives: list[list[int]]
    """Some other reducts of the same size."""


def find_smallest(method: ExactMethod, seconds_left: Callable[[], float]) -> Smallest:
    """Improve on the method's updated reduct, until that is proved the smallest or time is up."""
    known = HittingSets(len(method.rows.attributes), method.core(), seconds_left)
    best = [list(method.reduct)]
    with suppress(TimeoutError):
        for proposal in known.proposals(largest=lambda: len(best[0])):
            reduct = _completed(method, known, proposal)
            if len(reduct) < len(best[0]):
                best[:] = [reduct]
            elif len(reduct) == len(best[0]) and set(reduct) not in map(set, best):
                best.append(reduct)
            if known.lower_bound == len(best[0]) and len(best) > MOST_ALTERNATIVES:
                break
    reduct, *others = best
    return Smallest(reduct, min(known.lower_bound, len(reduct)), others[:MOST_ALTERNATIVES])


def _completed(method: ExactMethod, known: HittingSets, proposal: list[int]) -> list[int]:
    """The proposal, completed greedily and then pruned. The sets met on the way become known."""
    attributes = list(proposal)
    while len(sets := _missed_sets(method, known, attributes)):
        attributes.append(int(sets.sum(axis=0).argmax()))
    if len(attributes) > len(proposal):
        for attribute in list(attributes):
            rest = [other for other in attributes if other != attribute]
            if known.hits_all(rest) and not len(_missed_sets(method, known, rest)):
                attributes = rest
    return sorted(attributes)


def _missed_sets(method: ExactMethod, known: HittingSets, attributes: list[int]) -> Sets:
    """Find and add some discernibility sets that hold none of the attributes, if there are any."""
    known.check_time()
    sets = method.separates(*method.unseparated(attributes)).T
    # As one string of bytes each, sets are far quicker to compare than as rows.
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    sets = sets[np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1]]
    sets = sets[np.argsort(sets.sum(axis=1), kind="stable")[:_MOST_SETS_AT_ONCE]]
    known.add(sets)
    return sets
