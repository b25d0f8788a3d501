"""Settings in random combinations, on a table that is restarted as a worker's is."""

import random

import numpy as np
import polars as pl
import pytest

from stream_reduct.config.table import Categorical, Limits, Numeric, TableConfig
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.table.pipeline import Pipeline


def some_config(luck):
    method = luck.choice(
        [*["auto"] * 4, "robust", "granularity", "positive-region", "neighborhood"]
    )
    may_be_robust = method in ("auto", "robust")
    declared = Numeric(cuts=(0.0,), range=(-3.0, 3.0))
    return TableConfig(
        "y",
        {"a": Numeric(), "b": luck.choice([Numeric(), declared]), "c": Categorical()},
        method,
        label_type="numeric" if may_be_robust and luck.random() < 0.3 else None,
        max_attributes=luck.choice([None, None, 1]) if may_be_robust else None,
        window=luck.choice([None, 50, 600, "100s", "20m"]),
        time="at",
        id=luck.choice([None, "id"]),
        segment=luck.choice([None, "shop"]),
        where=luck.choice([{}, {}, {"c": ("0", "1")}]),
        limits=Limits(segments=luck.choice([2, 1000])),
    )


def some_block(luck, config, start):
    rows, draw = luck.choice([1, 5, 60, 300, 700]), np.random.default_rng(luck.getrandbits(32))

    def with_gaps(values, share):
        return pl.Series(values).scatter(np.flatnonzero(draw.random(rows) < share), None)

    a, c = draw.random(rows), draw.integers(3, size=rows)
    label = (a > 0.5) ^ (c == 1) ^ (draw.random(rows) < luck.choice([0, 0.1]))
    if config.label_type == "numeric":
        label = 3 * a + c + draw.random(rows)
    columns = {
        "a": with_gaps(a * luck.choice([1, 1, 1, 100]), luck.choice([0, 0, 0.2, 1])),
        "b": draw.normal(size=rows),
        "c": with_gaps(c, luck.choice([0, 0.2])),
        "y": with_gaps(label, luck.choice([0, 0, 0.3])),
        "shop": draw.integers(luck.choice([1, 3, 6]), size=rows),
        "id": draw.integers(luck.choice([30, 3000]), size=rows),
        "at": 1.7e9 + start + np.arange(rows),
    }
    return Encoder(config).encode(pl.DataFrame(columns))[0]


def news_of(pipeline, blocks):
    """By table, since the order among segments is not promised."""
    for block in blocks:
        pipeline.add_block(block)
    events = {event.table: (event.version, event.reduct) for event in pipeline.update_reduct(0)}
    counts = {
        each.table: (each.method, each.seen, each.rows, each.waiting, each.conflicts)
        for each in pipeline.summaries(0)
    }
    return events, counts


@pytest.mark.parametrize("seed", range(40))
def test_a_restart_after_any_micro_batch_changes_no_event(seed):
    luck = random.Random(seed)
    config = some_config(luck)
    steady, restarted = Pipeline("t", config), Pipeline("t", config)
    snapshot, log, checkpoints, start = None, [], {}, 0
    for _ in range(8):
        blocks = []
        for _ in range(luck.choice([1, 1, 3])):
            blocks.append(some_block(luck, config, start))
            start += len(blocks[-1])
        assert news_of(restarted, blocks) == news_of(steady, blocks)
        log, checkpoints = log + blocks, checkpoints | restarted.checkpoints()
        if luck.random() < 0.3:
            snapshot, log, checkpoints = restarted.snapshot(), [], {}
        if luck.random() < 0.4:
            restarted = Pipeline.restore("t", config, snapshot, log, checkpoints)
