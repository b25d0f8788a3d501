"""A partition on some attributes that keeps in step with the rows."""

from collections.abc import Sequence

import numpy as np

from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.storage.partition import Partition
from stream_reduct.core.storage.rows import Rows


class Classes(Partition):
    """The classes on `attributes`. Building it reads all rows; a batch costs only its own."""

    def __init__(self, rows: Rows, attributes: Sequence[int]) -> None:
        super().__init__(rows.layout.mask_of(attributes))
        self.attributes = list(attributes)
        self._rows, self._layout = rows, rows.layout
        self.follow(np.arange(len(rows), dtype=np.int32), rows.weights)

    def follow(self, slots: Slots, deltas: Counts) -> None:
        """Count rows that came (+) or left (-)."""
        rows = self._rows
        if rows.layout is not self._layout:
            self._layout = rows.layout
            self.reindex(rows.words, rows.labels, rows.layout.mask_of(self.attributes))
        if self.size < len(rows):
            self.classify(rows.words, rows.labels, len(rows))
        self.count(rows.labels, slots, deltas)
