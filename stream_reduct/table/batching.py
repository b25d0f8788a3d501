"""Where micro-batches end, wherever the worker's fetches or the pieces of a file do."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.durations import milliseconds
from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import NO_TIME, Block
from stream_reduct.core.kernel import Codes, kernel
from stream_reduct.table.merge import Merged, part_of
from stream_reduct.table.watermark import NEVER, Times

MOST_ROWS = 50_000
"""Without `batch`, no micro-batch is longer, unless the table has hundreds of segments."""

_YOUNG_TABLE_ROWS = 1000
_ROWS_PER_SEGMENT = 200  # Each segment in a micro-batch has a fixed cost.
_MOST_SEGMENTED_ROWS = 1_000_000
_FEW_ROWS = 100
_UNBOUNDED = 2**62

# What is known of the open micro-batch.
_ROWS, _FULLEST_SEGMENT, _FIRST_TIME = range(3)


class Piece(NamedTuple):
    """The argument of one `Pipeline.add_block`."""

    block: Block
    ends_batch: bool


class Growth(NamedTuple):
    """How micro-batches grow with a table that sets no `batch`."""

    step: int
    """Their rows are a multiple of this."""
    parts: int
    """One has at most the rows so far, divided by this."""
    by_segment: bool
    """Whether the bounds hold for each segment's rows, or for all rows together."""


BACKLOG = Growth(step=1, parts=10, by_segment=True)
HISTORY = Growth(step=1000, parts=100, by_segment=False)
"""For a file, in which it matters more when things happened than how soon the end is reached."""


class Batcher:
    """Cuts merged rows into micro-batches.

    With `batch`, they end at its multiples. Without it, they grow with the table up to a quarter
    of the window, so that no change passes unseen.
    """

    def __init__(self, growth: Growth = BACKLOG) -> None:
        self._growth = growth
        self._taken = 0
        self._open = np.zeros(3, np.int64)
        self._waiting: list[Block] = []

    def add(self, merged: Merged, config: TableConfig) -> Iterator[Piece]:
        """The micro-batches that are now full. The other rows wait for more, or for `flush`."""
        block, start = merged.block, 0
        ends = self._ends(merged, config)
        self._taken += len(block)
        for end in ends:
            self._waiting.append(part_of(block, start, end))
            yield from self.flush(ends_batch=True)
            start = end
        if start < len(block) or not ends:
            self._waiting.append(part_of(block, start, len(block)))

    def flush(self, *, ends_batch: bool = False) -> Iterator[Piece]:
        """The rows that wait for their micro-batch to fill."""
        if self._waiting:
            block, self._waiting = Block.join(self._waiting), []
            yield Piece(block, ends_batch)

    def state(self) -> dict[str, Any]:
        waiting = [block.to_bytes() for block in self._waiting]
        return {"taken": self._taken, "open": self._open, "waiting": waiting}

    def load(self, state: dict[str, Any]) -> None:
        self._taken, self._open = state["taken"], state["open"].copy()
        self._waiting = list(map(Block.from_bytes, state["waiting"]))

    def _ends(self, merged: Merged, config: TableConfig) -> list[int]:
        block, window = merged.block, config.window
        if batch := config.batch:
            return list(range(batch - self._taken % batch, len(block) + 1, batch))
        step, parts, by_segment = self._growth
        segments = block.segments
        if segments is None or not by_segment:
            segments = np.zeros(len(block), np.uint32)
        rows = max(window // 4, min(window, _FEW_ROWS)) if isinstance(window, int) else _UNBOUNDED
        span = milliseconds(window) if isinstance(window, str) else _UNBOUNDED
        arrays = np.ascontiguousarray(segments), merged.keys, self._open
        return list(_bounded_ends(*arrays, self._taken, rows, span, step, parts))


def micro_batches(
    blocks: Iterable[Block], config: TableConfig, batch: int | Growth
) -> Iterator[Block]:
    """Cut as the worker cuts them, so that with a number of rows both give the same events."""
    batcher = Batcher(batch) if isinstance(batch, Growth) else Batcher()
    config = replace(config, batch=None if isinstance(batch, Growth) else batch)
    for block in blocks:
        times = np.full(len(block), NO_TIME) if block.times is None else block.times.copy()
        yield from (piece.block for piece in batcher.add(Merged(block, times), config))
    yield from (piece.block for piece in batcher.flush())


@kernel
def _bounded_ends(
    segments: Codes,
    times: Times,
    batch: NDArray[np.int64],
    taken: int,
    most_rows: int,
    span: int,
    step: int,
    parts: int,
) -> list[int]:
    ends: list[int] = []
    counts = np.full(segments.max() + 1 if len(segments) else 0, batch[_FULLEST_SEGMENT])
    for_segments = min(_ROWS_PER_SEGMENT * len(counts), _MOST_SEGMENTED_ROWS)
    for row, time in enumerate(times):
        if not batch[_ROWS] or batch[_FIRST_TIME] == NEVER:
            batch[_FIRST_TIME] = time
        batch[_ROWS] += 1
        counts[segments[row]] += 1
        batch[_FULLEST_SEGMENT] = max(batch[_FULLEST_SEGMENT], counts[segments[row]])
        if batch[_ROWS] % step:
            continue
        for_age = min(max((taken + row) // parts, _YOUNG_TABLE_ROWS), MOST_ROWS)
        if (
            batch[_FULLEST_SEGMENT] + step > min(most_rows, for_age)
            or batch[_ROWS] + step > max(for_age, for_segments)
            or time - batch[_FIRST_TIME] >= (span // 4 if batch[_ROWS] >= _FEW_ROWS else span)
        ):
            ends.append(row + 1)
            batch[:], counts[:] = 0, 0
    return ends
