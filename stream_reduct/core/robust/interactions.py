"""Finding two or three attributes that matter together though none does alone.

If they determine what the model gets wrong, two rows that are equal on them err alike more often
than not. That is counted over pairs of rows, 64 at a time. A hit is only a suggestion to weigh.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from stream_reduct.core.kernel import Indexes, Words, bare_kernel
from stream_reduct.core.robust.bins import Bins, Integers
from stream_reduct.core.robust.constants import (
    ATTRIBUTES_IN_PAIRS,
    ATTRIBUTES_IN_TRIPLES,
    ROW_PAIRS,
)
from stream_reduct.core.robust.histograms import EACH_BIN
from stream_reduct.core.robust.losses import Singles
from stream_reduct.core.robust.sample import Sample
from stream_reduct.core.robust.splits import Split

_MOST_BINS = 256
_LEAST_SCORE = 9.0
"""Three standard errors, squared."""


def suggestions(sample: Sample, residuals: Singles, attributes: Integers) -> list[list[Split]]:
    """The most promising pair and triple among the first attributes."""
    attributes = attributes[sample.sizes[attributes] <= _MOST_BINS][:ATTRIBUTES_IN_PAIRS]
    thresholds = np.where(sample.categorical, EACH_BIN, sample.sizes // 2)
    left, right = _pairs(residuals)
    equal = np.empty((len(attributes), len(left) // 64), np.uint64)
    _compare(sample.bins, attributes, thresholds, left, right, equal)
    return [
        [(attribute, thresholds.item(attribute)) for attribute in map(attributes.item, places)]
        for places in _best_subsets(equal, np.empty(equal.shape[1], np.uint64))
        if places[0] >= 0
    ]


def _pairs(residuals: Singles) -> tuple[Indexes, Indexes]:
    """Pairs of rows that err alike, and then as many that do not, in multiples of 64.

    Rows are drawn by the size of their error, so a rare label has its share.
    """
    count = min(ROW_PAIRS, (len(residuals) + 63) // 64 * 512)
    errors = np.einsum("ij->i", np.abs(residuals)).cumsum(dtype=np.float64)
    ends = (errors[:-1] * (4 * count / (errors[-1] or 1))).astype(np.int64) + 1
    drawn = np.bincount(ends, minlength=4 * count)[: 4 * count].cumsum()
    left, right = drawn.take(_shuffled(4 * count))
    products = np.einsum("ij,ij->i", residuals.take(left, axis=0), residuals.take(right, axis=0))
    products[left == right] = 0
    alike, unlike = (products > 0).nonzero()[0], (products < 0).nonzero()[0]
    half = min(len(alike), len(unlike), count // 2) // 64 * 64
    pairs = np.concatenate([alike[:half], unlike[:half]])
    return left.take(pairs).astype(np.uint32), right.take(pairs).astype(np.uint32)


@cache
def _shuffled(count: int) -> Integers:
    """The numbers below `count` in pairs, the same each time."""
    return np.random.default_rng(0).permutation(count).reshape(2, -1)


@bare_kernel
def _compare(
    bins: Bins, attributes: Integers, thresholds: Integers,
    left: Indexes, right: Indexes, equal: Words,
) -> None:  # fmt: skip
    """For each attribute, write a bit for each pair of rows that its split keeps together."""
    for at in range(len(attributes)):
        attribute = attributes[at]
        threshold, bits = thresholds[attribute], np.uint64(0)
        for pair in range(len(left)):
            one, other = bins[attribute, left[pair]], bins[attribute, right[pair]]
            same = one == other if threshold < 0 else (one > threshold) == (other > threshold)
            equal[at, pair >> 6] = bits = bits + bits + np.uint64(same)


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_typing: Any, word: Any) -> Any:
    return types.int64(word), lambda _context, builder, _signature, words: builder.ctpop(*words)


@bare_kernel
def _best_subsets(equal: Words, both: Words) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """The pair and the triple that do best in a sign test. The first half of the bits err alike.

    `both` has room for one attribute's bits.
    """
    half = np.uint64(len(both) // 2)
    pair, triple, best_pair, best_triple = (-1, -1), (-1, -1, -1), _LEAST_SCORE, _LEAST_SCORE
    for first in range(len(equal)):
        # With the first attribute as its second, a triple is a pair.
        for second in range(0 if first < ATTRIBUTES_IN_TRIPLES else first, first + 1):
            for word in range(len(both)):
                both[word] = equal[first, word] & equal[second, word]
            for third in range(second):
                alike = unlike = 0
                for word in range(half):
                    alike += _ones(both[word] & equal[third, word])
                    unlike += _ones(both[word + half] & equal[third, word + half])
                score = (alike - unlike) * abs(alike - unlike) / (alike + unlike + 1)
                if second == first and score > best_pair:
                    pair, best_pair = (third, first), score
                elif second < first and score > best_triple:
                    triple, best_triple = (third, second, first), score
    return pair, triple
