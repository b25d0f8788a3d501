"""Bit-sets that say, a tile of rows at a time, which rows are near a value.

Each attribute's values are cut into buckets. For each bucket and tile there are two sets: the
rows that *may* be near a value in the bucket, and those that *surely* are. Only a row in the first
and not in the second needs its value compared. The cuts affect speed alone, never a result.
"""

import numpy as np

from stream_reduct.core.kernel import Numbers, Slots, Words, bare_inlined, grown, kernel
from stream_reduct.core.neighborhood.bitsets import TILE, TILE_WORDS, empty_sets, with_numbers
from stream_reduct.core.neighborhood.nearness import apart_by_attribute, highest_near
from stream_reduct.core.storage.layout import WORD_BITS
from stream_reduct.core.storage.rows import Rows

_BUCKET_BITS = 6
_BUCKETS = 1 << _BUCKET_BITS
_SAMPLE_ROWS = 2048
_CELLS_AT_ONCE = 1 << 18


def values_of(rows: Rows, slots: Slots) -> Numbers:
    """Shape (attributes, slots). A category is its code, with no reach; NaN is missing."""
    fields = rows.layout.unpack(rows.words, slots, range(len(rows.attributes)), np.uint64)
    values = np.ascontiguousarray(np.where(fields == 0, np.nan, fields))
    values[rows.raw] = fields[rows.raw].view(np.float64)
    return values


def reaches_of(rows: Rows) -> Numbers:
    return np.array([attribute.reach or 0.0 for attribute in rows.attributes], np.float64)


class Index:
    """The bit-sets of some rows, with room for as many again. A row's place is its *position*."""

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
        self.values = np.zeros((tiles * TILE, len(sample)))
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
        self.labels = with_numbers(self.labels, positions, self.rows.labels[slots])
        self.weights = with_numbers(self.weights, positions, self.rows.weights[slots])
        step = TILE * max(1, _CELLS_AT_ONCE // (TILE * len(self.reaches)))
        for start in range(0, len(slots), step):
            self._append(slots[start : start + step])
        return True

    @property
    def tiles(self) -> int:
        """How many hold rows."""
        return -(-self.size // TILE)

    def positions(self, slots: Slots) -> Slots:
        return self._places[slots] - 1

    def _append(self, slots: Slots) -> None:
        start, self.size = self.size, self.size + len(slots)
        self.slots[start : self.size] = slots
        self._places[slots] = np.arange(start, self.size) + 1
        self.values[start : self.size] = values_of(self.rows, slots).T
        _enter(
            start, self.size, self.values, self.reaches, self._bounds, self.first_set,
            self.buckets, self.maybe, self.surely,
        )  # fmt: skip


@np.errstate(over="ignore")
def _buckets(sample: Numbers, *, whole: bool) -> Numbers:
    """The lowest and highest value of each bucket. Together they cover all numbers."""
    known = np.sort(sample[~np.isnan(sample)])
    ranks = np.arange(_BUCKETS - 2) * len(known) // (_BUCKETS - 2)
    starts, repeats = np.unique(known[ranks] if len(known) else known, return_counts=True)
    # A common value gets a bucket to itself, in which "may" and "surely" are the same.
    common = starts[repeats > 1]
    starts = np.union1d(starts, common + 1 if whole else np.nextafter(common, np.inf))
    ends = starts - 1 if whole else np.nextafter(starts, -np.inf)
    return np.array([np.append(-np.inf, starts), np.append(ends, np.inf)])


@bare_inlined
def _count_below(limits: Numbers, value: float) -> np.uint64:
    """A binary search with no branch to mispredict. The last limit is always infinite."""
    count = np.uint64(0)
    for level in range(_BUCKET_BITS):
        step = _BUCKETS >> (level + 1)
        count += np.uint64(step * (limits[count + np.uint64(step - 1)] < value))
    return count


@kernel
def _enter(
    start: int,
    stop: int,
    values: Numbers,
    reaches: Numbers,
    bounds: Numbers,
    first_set: np.ndarray,
    buckets: np.ndarray,
    maybe: Words,
    surely: Words,
) -> None:
    # A row is in the sets of a run of buckets. It flips its bit at the run's two ends, and one
    # sweep over the buckets then fills in the runs of a whole word of rows.
    near_lows, near_highs = np.empty(_BUCKETS), np.empty(_BUCKETS)
    may_flips, sure_flips = np.empty(_BUCKETS + 1, np.uint64), np.empty(_BUCKETS + 1, np.uint64)
    one = np.uint64(1)
    for attribute, reach in enumerate(reaches):
        first, highs = first_set[attribute], bounds[attribute, 1]
        missing = first_set[attribute + 1] - first - 1
        for bucket in range(_BUCKETS):
            near_lows[bucket] = highest_near(bounds[attribute, 0, bucket], reach)
            near_highs[bucket] = highest_near(highs[bucket], reach)
        for word in range(start // WORD_BITS, -(-stop // WORD_BITS)):
            may_flips[:], sure_flips[:] = 0, 0
            present = may = sure = np.uint64(0)
            for position in range(max(start, word * WORD_BITS), min(stop, (word + 1) * WORD_BITS)):
                value, bit = values[position, attribute], one << np.uint64(position % WORD_BITS)
                present |= bit
                if np.isnan(value):
                    buckets[position, attribute] = missing
                    may = sure = may | bit
                    continue
                buckets[position, attribute] = _count_below(highs, value)
                top = highest_near(value, reach)
                last, sure_from = _count_below(highs, top), _count_below(near_lows, value)
                may_flips[_count_below(near_highs, value)] ^= bit
                may_flips[last + one] ^= bit
                sure_flips[sure_from] ^= bit
                sure_flips[max(sure_from, last + np.uint64(highs[last] == top))] ^= bit
            tile, place = word // TILE_WORDS, word % TILE_WORDS
            for bucket in range(missing):
                may ^= may_flips[bucket]
                sure ^= sure_flips[bucket]
                maybe[tile, first + bucket, place] |= may
                surely[tile, first + bucket, place] |= sure
            maybe[tile, first + missing, place] |= present
            surely[tile, first + missing, place] |= present
