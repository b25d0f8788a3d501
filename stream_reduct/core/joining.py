"""Joining blocks' arrays, each row written once and straight to its place in the result.

The arrays have a column's values in each of their rows. `places` has, for each part, the positions
that its values take.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, bare_kernel

Coded = tuple[Codes, list[list[str]]]
"""Codes by column and row, and each column's texts."""


def joined_arrays(parts: Sequence[NDArray[Any]], places: Sequence[Codes]) -> NDArray[Any]:
    whole = np.empty((len(parts[0]), sum(map(len, places))), parts[0].dtype)
    for part, own_places in zip(parts, places, strict=True):
        _place(whole, own_places, part)
    return whole


def joined_codes(parts: Sequence[Coded], places: Sequence[Codes]) -> Coded:
    """The parts as codes for one list of texts a column."""
    if all(texts == parts[0][1] for _, texts in parts):
        return joined_arrays([codes for codes, _ in parts], places), parts[0][1]
    lists = {id(texts): texts for _, texts in parts}  # Parts of one block share their lists.
    merged, recodings = zip(*map(_merged, zip(*lists.values(), strict=True)), strict=True)
    recoding_of = {
        key: (np.fromiter(chain(*each), np.uint32), np.array([0, *accumulate(map(len, each))]))
        for key, each in zip(lists, zip(*recodings, strict=True), strict=True)
    }
    codes = np.empty((len(merged), sum(map(len, places))), np.uint32)
    for (own, texts), own_places in zip(parts, places, strict=True):
        _place_recoded(codes, own_places, own, *recoding_of[id(texts)])
    return codes, list(merged)


def _merged(lists: Sequence[list[str]]) -> tuple[list[str], Sequence[Sequence[int]]]:
    """One list of the texts of several, and for each of those the texts' new positions."""
    if all(texts == lists[0] for texts in lists):
        return lists[0], [range(len(lists[0]))] * len(lists)
    merged: dict[str, int] = {}
    codes = [[merged.setdefault(text, len(merged)) for text in texts] for texts in lists]
    return list(merged), codes


@bare_kernel
def _place(target: NDArray[Any], places: Codes, source: NDArray[Any]) -> None:
    for column in range(len(source)):
        for row in range(len(places)):
            target[column, places[row]] = source[column, row]


@bare_kernel
def _place_recoded(
    target: Codes, places: Codes, source: Codes, recodings: Codes, starts: NDArray[np.int64]
) -> None:
    for column in range(len(source)):
        recoding = recodings[starts[column] : starts[column + 1]]
        for row in range(len(places)):
            target[column, places[row]] = recoding[source[column, row]]
