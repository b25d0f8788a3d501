"""The window buffer, beside a plain list."""

import numpy as np
import pytest

from stream_reduct.table.window_buffer import SEQUENCE, WindowBuffer


@pytest.mark.parametrize("seed", range(20))
def test_it_holds_and_gives_what_a_list_would(seed):
    random, buffer, rows, newest = np.random.default_rng(seed), WindowBuffer(), [], 0
    for _ in range(60):
        sequences = np.arange(newest, newest := newest + random.choice([0, 1, 63, 64, 150]))
        times = sequences + random.integers(-50, 50, len(sequences))
        buffer.append(np.stack([sequences, sequences, times, sequences]))
        rows += zip(sequences.tolist(), times.tolist(), strict=True)

        bound, way = newest - int(random.integers(400)), random.integers(4)
        if way == 0:
            taken, leaving = buffer.take_beyond(200), rows[:-200]
        elif way == 1:
            taken, leaving = buffer.take_until(bound), [row for row in rows if row[1] <= bound]
        elif way == 2:
            taken = buffer.take_future(bound, newest - 10)
            leaving = [row for row in rows if row[1] > bound and row[0] < newest - 10]
        else:
            taken = buffer.take(np.arange(bound, bound + 5))
            leaving = [row for row in rows if bound <= row[0] < bound + 5]
        rows = sorted({*rows} - {*leaving})

        held = [sequence for sequence, _ in rows]
        assert taken[SEQUENCE].tolist() == [sequence for sequence, _ in leaving]
        assert buffer.entries()[SEQUENCE].tolist() == held
        assert buffer.newest(70)[SEQUENCE].tolist() == held[-70:]
        assert buffer.sample(9).tolist() == WindowBuffer(buffer.entries()).sample(9).tolist()
