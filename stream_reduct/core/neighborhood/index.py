"""Bit-sets that say, a tile of rows at a time, which rows are near a value.

Each attribute's values are cut into buckets. For each bucket and tile there are two sets: the
rows that *may* be near a value in the bucket, and those that *surely* are. Only a row in the first
and not in the second needs its value compared. The cuts affect speed alone, never a result.
"""

import numpy as np

from stream_reduct.core.kernel import Numbers, Slots, Words, grown, inlined, kernel
from stream_reduct.core.layout import WORD_BITS
from stream_reduct.core.neighborhood.bits import TILE, TILE_WORDS, empty_sets
from stream_reduct.core.neighborhood.boundary import apart_by_attribute, horizon
from stream_reduct.core.neighborhood.digits import written
from stream_reduct.core.rows import Rows

_BUCKETS = 64
_SAMPLE_ROWS = 2048
_CELLS_AT_ONCE = 1 << 18


def values_of(rows: Rows, slots: Slots) -> Numbers:
    """Shape (attributes, slots). A category is its code, with no reach; NaN is missing."""
    fields = rows.layout.unpack(rows.words[slots], range(len(rows.attributes)))
    values = np.ascontiguousarray(np.where(fields == 0, np.nan, fields))
    values[rows.raw] = fields[rows.raw].view(np.float64)
    return values


def reaches_of(rows: Rows) -> Numbers:
    return np.array([attribute.reach or 0.0 for attribute in rows.attributes], np.float64)


class Index:
    """Holds `slots` and has room for as many again. A row's place here is its *position*."""

    def __init__(self, rows: Rows, slots: Slots) -> None:
        self.rows = rows
        self.reaches = reaches_of(rows)
        sample = values_of(rows, np.random.default_rng(0).permutation(slots)[:_SAMPLE_ROWS])
        self.selectivity = apart_by_attribute(sample, np.roll(sample, 1, 1), self.reaches).sum(1)
        """How many pairs of a sample each attribute separates."""
        self._bounds = np.full((len(sample), 2, _BUCKETS), np.inf)
        counts = np.empty(len(sample), np.int64)
        for number, (attribute, values) in enumerate(zip(rows.attributes, sample, strict=True)):
            bounds = _buckets(values, whole=attribute.reach is None)
            counts[number] = bounds.shape[1]
            self._bounds[number, :, : counts[number]] = bounds
        self.first_set = np.concatenate(([0], np.cumsum(counts + 1)))
        """Where each attribute's sets start in a tile. Its last is that of a missing value."""

        tiles = 2 * len(slots) // TILE + 1
        self.size = 0
        self.slots = np.zeros(tiles * TILE, np.int32)
        self.labels, self.weights = empty_sets(2, 1, tiles)
        self.buckets = np.zeros((tiles * TILE, len(sample)), np.uint8)
        self.values = np.zeros((tiles, len(sample), TILE))
        self.maybe, self.surely = empty_sets(2, tiles, self.first_set[-1])
        self._places = np.zeros(len(rows), np.int32)  # 1 + each slot's position, or 0
        self.take(slots)

    def take(self, slots: Slots) -> bool:
        """Add those of these distinct slots that are not here yet. False if there is no room."""
        if len(self._places) < len(self.rows):
            self._places = grown(self._places, 2 * len(self.rows))
        slots = slots[self._places[slots] == 0]
        if self.size + len(slots) > len(self.slots):
            return False
        # Rows of one label never count as a pair, so a tile of one label is skipped whole.
        slots = slots[np.argsort(self.rows.labels[slots], kind="stable")]
        positions = np.arange(self.size, self.size + len(slots), dtype=np.int32)
        self.labels = written(self.labels, positions, self.rows.labels[slots])
        self.weights = written(self.weights, positions, self.rows.weights[slots])
        step = TILE * max(1, _CELLS_AT_ONCE // (TILE * len(self.reaches)))
        for start in range(0, len(slots), step):
            self._append(slots[start : start + step])
        return True

    def positions(self, slots: Slots) -> Slots:
        return self._places[slots] - 1

    def _append(self, slots: Slots) -> None:
        start, self.size = self.size, self.size + len(slots)
        self.slots[start : self.size] = slots
        self._places[slots] = np.arange(start, self.size) + 1
        _enter(
            values_of(self.rows, slots), start, self.reaches, self._bounds, self.first_set,
            self.values, self.buckets, self.maybe, self.surely,
        )  # fmt: skip


def _buckets(sample: Numbers, *, whole: bool) -> Numbers:
    """The lowest and highest value of each bucket. Together they cover all numbers."""
    known = np.sort(sample[~np.isnan(sample)])
    quantiles = known[np.arange(_BUCKETS - 2) * len(known) // (_BUCKETS - 2)] if len(known) else []
    starts, repeats = np.unique(quantiles, return_counts=True)
    # A common value gets a bucket to itself, in which "may" and "surely" are the same.
    common = starts[repeats > 1]
    starts = np.union1d(starts, common + 1 if whole else np.nextafter(common, np.inf))
    ends = starts - 1 if whole else np.nextafter(starts, -np.inf)
    return np.array([np.append(-np.inf, starts), np.append(ends, np.inf)])


@inlined
def _count_below(bounds: Numbers, row: int, value: float) -> np.uint64:
    """A binary search with no branch to mispredict. The last bound is always infinite."""
    count = np.uint64(0)
    for step in (32, 16, 8, 4, 2, 1):
        count += np.uint64(step * (bounds[row, count + np.uint64(step - 1)] < value))
    return count


@kernel
def _enter(
    fresh: Numbers,
    start: int,
    reaches: Numbers,
    bounds: Numbers,
    first_set: np.ndarray,
    values: Numbers,
    buckets: np.ndarray,
    maybe: Words,
    surely: Words,
) -> None:
    # A row is in the sets of a run of buckets. It flips its bit at the run's two ends, and one
    # sweep over the buckets then fills in the runs of a whole word of rows.
    stop = start + fresh.shape[1]
    limits = np.empty((4, _BUCKETS))
    flips = np.empty((2, _BUCKETS + 1), np.uint64)
    for attribute, reach in enumerate(reaches):
        first = first_set[attribute]
        count = first_set[attribute + 1] - first - 1
        for bucket in range(_BUCKETS):
            low, high = bounds[attribute, 0, bucket], bounds[attribute, 1, bucket]
            limits[0, bucket], limits[1, bucket] = np.nextafter(low, -np.inf), high
            limits[2, bucket], limits[3, bucket] = horizon(low, reach), horizon(high, reach)
        for word in range(start // WORD_BITS, -(-stop // WORD_BITS)):
            tile, present = word // TILE_WORDS, np.uint64(0)
            flips[:] = 0
            for position in range(max(start, word * WORD_BITS), min(stop, (word + 1) * WORD_BITS)):
                value = values[tile, attribute, position % TILE] = fresh[
                    attribute, position - start
                ]
                bit = np.uint64(1) << np.uint64(position % WORD_BITS)
                present |= bit
                if np.isnan(value):
                    buckets[position, attribute] = count
                    flips[0, 0] ^= bit
                    flips[1, 0] ^= bit
                    continue
                buckets[position, attribute] = _count_below(limits, 1, value)
                top = horizon(value, reach)
                flips[0, _count_below(limits, 3, value)] ^= bit
                flips[0, _count_below(limits, 1, top) + np.uint64(1)] ^= bit
                sure_from, sure_to = _count_below(limits, 2, value), _count_below(limits, 1, top)
                sure_to += np.uint64(limits[1, sure_to] == top)
                flips[1, sure_from] ^= bit
                flips[1, max(sure_from, sure_to)] ^= bit
            may = sure = np.uint64(0)
            for bucket in range(count):
                may ^= flips[0, bucket]
                sure ^= flips[1, bucket]
                maybe[tile, first + bucket, word % TILE_WORDS] |= may
                surely[tile, first + bucket, word % TILE_WORDS] |= sure
            maybe[tile, first + count, word % TILE_WORDS] |= present
            surely[tile, first + count, word % TILE_WORDS] |= present
