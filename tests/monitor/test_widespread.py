"""Trouble with the label in most segments is one incident of their table."""

import polars as pl
import pytest

from stream_reduct.table.pipeline import Pipeline
from tests.monitor.support import LATE, ROW, block_of, during, feed, orders, pipeline_of

SHOPS, START = 30, 60_000
FRAME = orders(START + 15_000).with_columns(shop=ROW % SHOPS)


def notices_of(change, restart_at=None):
    pipeline, notices = pipeline_of(segment="shop", method="robust", max_attributes=2), []
    for step, part in enumerate(during(FRAME, START, late=change).iter_slices(SHOPS * 250)):
        if step == restart_at:
            pipeline = Pipeline.restore("orders", pipeline.config, pipeline.snapshot(), [], {})
        notices += feed(pipeline, block_of(pipeline, part))
    return notices


@pytest.mark.parametrize("restart_at", [None, 9])
def test_a_label_flipped_everywhere_is_raised_by_nine_segments_and_then_the_table(restart_at):
    *of_segments, of_table = notices_of(1 - LATE, restart_at)
    assert len({each.table for each in of_segments}) == len(of_segments) == 9
    assert (of_table.table, of_table.kind, of_table.began) == ("orders", "rule-changed", START)
    assert of_table.message.startswith("in most segments, labels are now mostly the opposite")


def test_a_label_flipped_in_a_few_segments_is_raised_by_each():
    notices = notices_of(pl.when(pl.col("shop") < 3).then(1 - LATE).otherwise(LATE))
    assert [each.table for each in notices] == ["orders/0", "orders/1", "orders/2"]
