"""Where a file's micro-batches end. Those of a backlog are tested with the merge."""

import numpy as np
import pytest

from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.core.block import Block
from stream_reduct.table.batching import HISTORY, micro_batches

ROWS = 6_000_500


def sizes(batch, piece=70_001, **settings):
    """Rows come one a second, in three segments."""
    config, times = TableConfig("y", {"a": Categorical()}, **settings), np.arange(ROWS) * 1000
    cells, segments = np.zeros((1, ROWS), np.uint32), (times % 3).astype(np.uint32)
    block = Block((), cells, [["n"]], (), np.empty((0, ROWS)), times=times, segments=segments)
    blocks = (block.take(slice(start, start + piece)) for start in range(0, ROWS, piece))
    return np.array([len(each) for each in micro_batches(blocks, config, batch)])


def test_they_grow_in_thousands_to_a_hundredth_of_the_rows_wherever_the_pieces_end():
    found = sizes(HISTORY)
    assert found.sum() == ROWS
    assert set(found[:200]) == {1000}
    assert set(found[:-1]) == set(range(1000, 50_001, 1000))
    assert (found <= np.maximum(found.cumsum() // 100, 1000)).all()
    assert found.tolist() == sizes(HISTORY, piece=33_333).tolist()


@pytest.mark.parametrize(("window", "most"), [(100, 1000), (30_000, 7000), ("10h", 10_000)])
def test_they_grow_to_about_a_quarter_of_the_window(window, most):
    found = sizes(HISTORY, window=window, time="at")
    assert (found[:-1].min(), found.max()) == (1000, most)


def test_a_number_of_rows_is_kept_exactly():
    assert set(sizes(7777)[:-1]) == {7777}
