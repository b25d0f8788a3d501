"""The search for the attribute, and the way of splitting by it, that give the most evidence."""

import math

import numpy as np

from stream_reduct.core.kernel import Indexes, Numbers, bare_inlined, inlined, summing_kernel
from stream_reduct.core.robust.bins import Bins, Flags, Integers
from stream_reduct.core.robust.evidence import best_threshold, evidence_of
from stream_reduct.core.robust.histograms import EACH_BIN, histogram, subdivide
from stream_reduct.core.robust.sample import Sample

Split = tuple[int, int]
"""An attribute, and its threshold: the last bin of the lower side, or `EACH_BIN` and below."""
_ROWS_PER_TOTAL = 16
_LEAST_BINS = 8
_ROUNDING = 1e-6
"""Splits that differ by fewer nats are equal, and the first candidate wins."""


def coarse_split(sample: Sample, attribute: int) -> Split:
    """A split into an attribute's categories, or into a few intervals of a number."""
    bins = 0 if sample.categorical[attribute] else int(sample.sizes[attribute]) - 2
    return attribute, EACH_BIN - (max(bins, 0) // _LEAST_BINS).bit_length()


def most_cells(rows: int, count: int) -> int:
    """The most cells in a histogram of so many rows and classes."""
    return 2 * max(rows, _LEAST_BINS * count)


@bare_inlined
def _coarsened(size: int, is_whole: bool, finest: int) -> tuple[int, int]:
    """How many bins are left once neighbours have been joined, and how often that was done."""
    shift = 0
    while not is_whole and size > finest + 1 and size > _LEAST_BINS + 1:
        size, shift = size // 2 + 1, shift + 1
    return size, shift


@inlined
def _sum_out(joint: Integers, size: int, totals: Integers) -> None:
    """Sum a histogram by its outermost attribute into `totals`, and by the others in place."""
    width, rest = np.uint64(len(totals) // size), np.uint64(len(joint) // size)
    for place in range(len(totals)):
        totals[place] = 0
    for way in range(np.uint64(size)):
        for start in range(np.uint64(0), rest, width):
            for place in range(width):
                total = joint[way * rest + start + place]
                totals[way * width + place] += total
                joint[start + place] += total if way else 0


@summing_kernel
def best_split(
    bins: Bins, sizes: Integers, ordered: Flags, categorical: Flags,
    gradients: Integers, classes: Indexes, count: int, evidence: float,
    candidates: Integers, prices: Numbers, gains: Numbers,
    cells: Indexes, scratch: Integers,
) -> tuple[int, int, float]:  # fmt: skip
    """The attribute, threshold and evidence of the split that leaves most after its price.

    Each candidate's entry in `gains` rises to what it would add to the classes' `evidence`.
    `cells` has room for the rows, and `scratch` for twice `most_cells` for each output.
    Categories are taken *whole* if their histogram fits. An ordered attribute may be coarsened.
    """
    rows, outputs = gradients.shape
    width, room = count * outputs, len(scratch) // (2 * outputs)
    finest = rows // (_ROWS_PER_TOTAL * count)
    best, most, best_at, stop = (0, 0, -math.inf), -math.inf, 0, 0
    while stop < len(candidates):
        # Attributes of few values share one pass over the rows, which fills their joint histogram.
        for row in range(rows):
            cells[row] = classes[row]
        first, joined = stop, 1
        while stop < len(candidates):
            attribute = candidates[stop]
            is_whole = categorical[attribute] and sizes[attribute] * count <= room
            if is_whole or ordered[attribute]:
                size, shift = _coarsened(sizes[attribute], is_whole, finest)
                if joined > 1 and joined * size > 2 * finest:
                    break
                subdivide(cells, joined * count, bins[attribute], EACH_BIN - shift)
                joined *= size
            stop += 1
        histogram(gradients, cells, scratch[: joined * width])

        for at in range(stop - 1, first - 1, -1):
            attribute = candidates[at]
            is_whole = categorical[attribute] and sizes[attribute] * count <= room
            if not is_whole and not ordered[attribute]:
                continue
            size, shift = _coarsened(sizes[attribute], is_whole, finest)
            totals = scratch[: joined * width]
            if at > first:
                joint, totals = totals, scratch[room * outputs : room * outputs + size * width]
                _sum_out(joint, size, totals)
            joined //= size

            # The classes are split into all the bins, or at a threshold, which pays for its choice.
            found, threshold = -math.inf, EACH_BIN - shift
            if is_whole or size <= 2 * _LEAST_BINS + 1:
                found = evidence_of(totals)[0]
            if ordered[attribute] and size > (3 if is_whole else 1):
                last = best_threshold(totals, width)
                halved = evidence_of(totals[: 2 * width])[0] - math.log(size - 1) / 2
                if halved > found:
                    found, threshold = halved, last << shift
            if found - evidence > gains[attribute]:
                gains[attribute] = found - evidence
            profit = found - prices[attribute]
            if profit > most + (-_ROUNDING if at < best_at else _ROUNDING):
                best, most, best_at = (attribute, threshold, found), profit, at
    return best
