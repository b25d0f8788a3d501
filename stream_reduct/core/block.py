"""A run of encoded rows: what readers produce, Redis logs and tables take in."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.core import packing
from stream_reduct.core.joining import Coded, joined_arrays, joined_codes
from stream_reduct.core.numerals import numbers_in

NO_TIME = -(2**62)
"""The time of a row that has none."""

_ARRAYS = ("cells", "numbers", "unchanged", "actions", "times", "segments", "origins")


class Action(IntEnum):
    """What a row with an id does to the table."""

    PUT = 0
    """Add the row, in place of any other with its id."""
    DELETE = 1
    LABEL = 2
    """Give the row with this id a label."""
    TRUNCATE = 3
    """Delete every row, whatever its id."""


class Block(Struct, frozen=True):
    """Accepted rows in their order of arrival. It needs no config or other block to be read."""

    categorical: tuple[str, ...]
    """The names of the categorical attributes."""
    cells: NDArray[np.uint32]
    """Shape (categorical + 1, rows), the label last: positions in each column's `categories`."""
    categories: list[list[str]]
    """For each row of `cells`, its texts. "" is missing.

    Texts may repeat or go unused. Tables remember their translation of the last list they saw,
    so reuse this object while it fits, and never change it in place.
    """

    numeric: tuple[str, ...]
    """The names of the numeric attributes."""
    numbers: NDArray[np.float64]
    """Shape (numeric, rows). NaN is missing."""

    ids: list[str] | None = None
    actions: NDArray[np.uint8] | None = None
    """With `ids`, if the config is `keyed`: each row's `Action`. Only PUT rows need attributes."""
    unchanged: NDArray[np.bool_] | None = None
    """The rows of `cells`, then of `numbers`: where a row keeps the value that its id had."""

    times: NDArray[np.int64] | None = None
    """Epoch milliseconds, or `NO_TIME`. If the config is `timed`, every PUT row has a time."""

    segments: NDArray[np.uint32] | None = None
    segment_names: list[str] = []
    """If the config has a `segment`: each PUT row's position in the names."""

    rejected: int = 0
    """How many objects among these were left out as unusable."""
    rejected_for: dict[str, int] = {}
    """The same by cause, in a few words that quote no value."""
    filtered: int = 0
    """How many were left out by `where`."""
    new_fields: tuple[str, ...] = ()
    """Fields that the objects had and the config does not read."""

    origins: NDArray[np.int32] | None = None
    """Each row's Kafka partition."""

    def __len__(self) -> int:
        return int(self.cells.shape[1])

    def take(self, rows: slice | NDArray[np.intp]) -> Self:
        """Some of the rows, without the counts of what was left out."""
        arrays = {
            name: array[..., rows] if isinstance(rows, slice) else array.take(rows, axis=-1)
            for name in _ARRAYS
            if (array := getattr(self, name)) is not None
        }
        ids = self.ids and (self.ids[rows] if isinstance(rows, slice) else _some(self.ids, rows))
        return replace(self, **arrays, ids=ids, rejected=0, rejected_for={}, filtered=0)

    def copy(self) -> Self:
        """The same rows in arrays of their own, which keep no larger block in memory."""
        arrays = ((name, getattr(self, name)) for name in _ARRAYS)
        return replace(self, **{name: each.copy() for name, each in arrays if each is not None})

    def with_counts_of(self, other: Self) -> Self:
        """These rows, with the other block's counts of what was left out."""
        return replace(
            self, rejected=other.rejected, rejected_for=other.rejected_for, filtered=other.filtered
        )

    def with_columns(self, categorical: tuple[str, ...], numeric: tuple[str, ...]) -> Self:
        """The rows with just these attributes. One that the block lacks is missing in every row.

        A column of categories that is wanted as numeric is read as numbers.
        """
        if (categorical, numeric) == (self.categorical, self.numeric):
            return self
        label = len(self.categorical)
        places = {name: at for at, name in enumerate(self.categorical)}
        places |= {name: at for at, name in enumerate(self.numeric, label + 1)}
        sources = [*map(places.get, categorical), label, *map(places.get, numeric)]

        cells = np.zeros((len(categorical) + 1, len(self)), np.uint32)
        categories = [[""]] * len(cells)
        for column, source in enumerate(sources[: len(cells)]):
            if source is not None and source <= label:
                cells[column], categories[column] = self.cells[source], self.categories[source]
        numbers = np.full((len(numeric), len(self)), np.nan)
        for column, source in enumerate(sources[len(cells) :]):
            if source is not None and source > label:
                numbers[column] = self.numbers[source - label - 1]
            elif source is not None:
                numbers[column] = numbers_in(self.categories[source])[self.cells[source]]
        unchanged = self.unchanged
        if unchanged is not None:
            never = np.zeros(len(self), np.bool_)
            unchanged = np.stack([never if at is None else unchanged[at] for at in sources])
        return replace(
            self, categorical=categorical, cells=cells, categories=categories,
            numeric=numeric, numbers=numbers, unchanged=unchanged,
        )  # fmt: skip

    @classmethod
    def join(cls, blocks: Sequence[Self], order: NDArray[np.intp] | None = None) -> Self:
        """One block of the rows of several, with the attributes of them all.

        The rows follow one another, or else come in `order`, which must name each once.
        """
        if len(blocks) == 1 and order is None:
            return blocks[0]
        numeric = _union(block.numeric for block in blocks)
        categorical = _union(block.categorical for block in blocks)
        categorical = tuple(name for name in categorical if name not in numeric)
        blocks = [block.with_columns(categorical, numeric) for block in blocks]
        last, ends = blocks[-1], list(accumulate(map(len, blocks)))
        places = np.arange(ends[-1], dtype=np.uint32)
        if order is not None:
            places[order] = places.copy()
        own_places = np.split(places, ends[:-1])

        def joined(name: str, absent: Callable[[Self], NDArray[Any]]) -> Any:
            arrays = [getattr(block, name) for block in blocks]
            if all(array is None for array in arrays):
                return None
            pairs = zip(arrays, blocks, strict=True)
            whole = np.concatenate([absent(b) if a is None else a for a, b in pairs], axis=-1)
            return whole if order is None else whole.take(order, axis=-1)

        cells, categories = joined_codes([(b.cells, b.categories) for b in blocks], own_places)
        segments, names = None, [last.segment_names]
        if any(block.segments is not None for block in blocks):
            [segments], names = joined_codes(list(map(_segment_codes, blocks)), own_places)
        ids = None if last.ids is None else list(chain(*(block.ids or () for block in blocks)))
        columns = len(cells) + len(numeric)
        return replace(
            last,
            cells=cells,
            categories=categories,
            numbers=joined_arrays([block.numbers for block in blocks], own_places),
            ids=ids if ids is None or order is None else _some(ids, order),
            actions=joined("actions", lambda block: np.zeros(len(block), np.uint8)),
            unchanged=joined("unchanged", lambda block: np.zeros((columns, len(block)), np.bool_)),
            times=joined("times", lambda block: np.full(len(block), NO_TIME)),
            origins=joined("origins", lambda block: np.zeros(len(block), np.int32)),
            segments=segments,
            segment_names=names[0],
            rejected=sum(block.rejected for block in blocks),
            rejected_for=dict(sum((Counter(block.rejected_for) for block in blocks), Counter())),
            filtered=sum(block.filtered for block in blocks),
            new_fields=_union(block.new_fields for block in blocks),
        )

    def to_bytes(self) -> bytes:
        return packing.pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields = packing.unpack(data)
        names = {key: tuple(fields[key]) for key in ("categorical", "numeric", "new_fields")}
        return cls(**fields | names)


def _union(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(lists)))


def _some(ids: list[str], rows: NDArray[np.intp]) -> list[str]:
    return [ids[row] for row in rows.tolist()]


def _segment_codes(block: Block) -> Coded:
    if block.segments is None or not block.segment_names:
        return np.zeros((1, len(block)), np.uint32), [[""]]
    return block.segments[None], [block.segment_names]
