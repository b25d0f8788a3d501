"""Where the worker's micro-batches end, wherever its fetches do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig, milliseconds
from stream_reduct.core.block import Block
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


class Batcher:
    """Cuts merged rows into micro-batches.

    With `batch`, they end at its multiples. Without it, one gives a segment at most a quarter of
    the window and a tenth of the table's rows so far, so that no change passes unseen.
    """

    def __init__(self) -> None:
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
        segments = np.zeros(len(block), np.uint32) if block.segments is None else block.segments
        rows = max(window // 4, min(window, _FEW_ROWS)) if isinstance(window, int) else _UNBOUNDED
        span = milliseconds(window) if isinstance(window, str) else _UNBOUNDED
        arrays = np.ascontiguousarray(segments), merged.keys, self._open
        return list(_bounded_ends(*arrays, self._taken, rows, span))


@kernel
def _bounded_ends(
    segments: Codes, times: Times, batch: NDArray[np.int64], taken: int, most_rows: int, span: int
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
        for_age = min(max((taken + row) // 10, _YOUNG_TABLE_ROWS), MOST_ROWS)
        if (
            batch[_FULLEST_SEGMENT] >= min(most_rows, for_age)
            or batch[_ROWS] >= max(for_age, for_segments)
            or time - batch[_FIRST_TIME] >= (span // 4 if batch[_ROWS] >= _FEW_ROWS else span)
        ):
            ends.append(row + 1)
            batch[:], counts[:] = 0, 0
    return ends
