"""Packed rows give back what was stored, however their fields have widened."""

import numpy as np

from stream_reduct.core.storage.rows import Attribute, Rows


def test_rows_keep_their_values_and_slots_while_their_fields_widen():
    random = np.random.default_rng(0)
    rows = Rows([*map(Attribute, "abc"), Attribute("x", reach=0.1)])
    batches = []
    for highest in ([3, 3, 3], [200, 3, 15], [200, 2**32 - 1, 70_000]):
        codes = random.integers([*highest, 0, 2], size=(20_000, 5), endpoint=True, dtype=np.uint32)
        codes, numbers = codes.T.copy(), random.normal(size=(1, 20_000)).round(3) + 0.0
        batches.append((codes, numbers, rows.intern(codes, numbers)))

    for codes, numbers, slots in batches:
        assert np.array_equal(rows.codes(slots, [2, 0, 1]), codes[[2, 0, 1]])
        assert np.array_equal(rows.numbers(slots, [3]), numbers)
        assert np.array_equal(rows.labels[slots], codes[-1])
        assert np.array_equal(rows.intern(codes, numbers), slots)
    everything = np.hstack([np.vstack(batch[:2]) for batch in batches])
    assert len(rows) == np.unique(everything, axis=1).shape[1]
