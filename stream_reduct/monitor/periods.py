"""Which rows the monitor looks at: all of a small batch, and a sample of a large one."""

import math

PERIOD = 250
"""The rows of a period."""
WARM_UP = 4
"""The periods that a signal is only learned from."""
DECAY = 0.999
"""For each row, so that "recent" is about the last thousand."""


def period_ends(rows: int, period: int, warm: bool, fewest: int = 1) -> list[int]:
    """Where the periods to look at end, among at least a period of rows. The last ends with them.

    Their number grows with the root of the rows, so a large batch costs little for each row.

    >>> period_ends(300, 250, warm=True), period_ends(4000, 250, warm=True)
    ([300], [1000, 2000, 3000, 4000])
    """
    whole = rows // period
    count = math.ceil(math.sqrt(whole)) if warm else min(whole, 4 * WARM_UP)
    count = max(count, fewest)
    return [rows * step // count for step in range(1, count + 1)]


class BlockSampler:
    """Which of a micro-batch's blocks to look at: ever fewer, so that a backlog costs little."""

    __slots__ = ("_next_look", "_rows")

    def __init__(self) -> None:
        self._rows = self._next_look = 0

    def admits(self, rows: int) -> bool:
        self._rows += rows
        if self._rows < self._next_look:
            return False
        self._next_look = 3 * self._rows if rows >= PERIOD else 0
        return True

    def end_batch(self) -> None:
        self._rows = self._next_look = 0
