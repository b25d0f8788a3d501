"""Tables that run for ever: limits, and segments that come and go."""

import tracemalloc

import pytest
from msgspec.structs import replace

from stream_reduct.config.table import Limits
from stream_reduct.core.block import Action
from stream_reduct.errors import CapacityError
from stream_reduct.table import limits
from stream_reduct.table.pipeline import Pipeline
from tests.table.support import block_of, feed, pipeline_of, summary_of

PAIR = [(0, "n"), (1, "y")]


def rows_by_table(pipeline):
    return {summary.table: summary.rows for summary in pipeline.summaries(0)}


@pytest.mark.parametrize("limit", ["rows", "distinct_rows", "categories"])
def test_a_full_window_takes_the_rows_that_empty_it(limit):
    pipeline = pipeline_of(1, window="10s", limits=Limits(**{limit: 4}))
    for second in range(0, 60, 3):
        feed(pipeline, [(second, "n")], times=[second * 1000])
    assert summary_of(pipeline).rows == 4
    with pytest.raises(CapacityError, match=limit):
        feed(pipeline, [("one more", "n")], times=[57_000])


def test_a_full_table_takes_replacements():
    pipeline = pipeline_of(1, id="id", limits=Limits(rows=2, categories=2))
    feed(pipeline, PAIR, ids=["a", "b"])
    feed(pipeline, [(2, "n"), (3, "y")], ids=["a", "b"])
    assert summary_of(pipeline).rows == 2


def test_an_empty_segment_retires_and_keeps_its_version_through_a_restart():
    pipeline = pipeline_of(1, id="id", segment="region")
    feed(pipeline, PAIR, ids=["a", "b"], segments="xx")
    snapshot = pipeline.snapshot()
    deletion = block_of(PAIR, ids=["a", "b"], segments="xx", actions=[Action.DELETE] * 2)
    pipeline.add_block(deletion)
    (event,) = pipeline.update_reduct(0)
    assert (event.version, event.reduct, pipeline.take_retired()) == (2, (), ["t/x"])
    restored = Pipeline.restore("t", pipeline.config, snapshot, [deletion], pipeline.checkpoints())
    for each in pipeline, restored:
        assert each.summaries(0) == []
        assert [event.version for event in feed(each, PAIR, ids=["a", "b"], segments="xx")] == [3]


def test_past_segments_do_not_count_against_the_limit():
    pipeline = pipeline_of(1, window="3s", segment="day", limits=Limits(segments=4))
    for second in range(50):
        events = feed(pipeline, PAIR, times=[second * 1000] * 2, segments=[str(second)] * 2)
        assert events[-1].table == f"t/{second}"
    assert rows_by_table(pipeline) == {"t/47": 2, "t/48": 2, "t/49": 2}


def test_segments_past_the_limit_keep_their_rows_until_there_is_room():
    pipeline = pipeline_of(1, segment="region", limits=Limits(segments=1))
    assert [event.table for event in feed(pipeline, PAIR * 2, segments="aabb")] == ["t/a"]
    feed(pipeline, PAIR * 2, segments="bbaa")
    pipeline = Pipeline.restore("t", pipeline.config, pipeline.snapshot(), [], {})
    assert rows_by_table(pipeline) == {"t/a": 4}
    assert "limits.segments" in pipeline.table_wide().warnings[0]
    pipeline.reconfigure(replace(pipeline.config, limits=Limits(segments=2)))
    assert [event.table for event in pipeline.update_reduct(0)] == ["t/b"]
    assert rows_by_table(pipeline) == {"t/a": 4, "t/b": 4}


def test_far_too_many_segments_are_refused_whole(monkeypatch):
    monkeypatch.setattr(limits, "SURPLUS_SEGMENTS", 2)
    pipeline = pipeline_of(1, segment="region", limits=Limits(segments=1))
    with pytest.raises(CapacityError, match=r"limits\.segments"):
        feed(pipeline, PAIR * 2, segments="abcd")
    assert (pipeline.summaries(0), pipeline.taken) == ([], 0)


def test_a_truncation_empties_every_segment_but_for_the_rows_after_it():
    pipeline = pipeline_of(1, id="id", segment="region")
    feed(pipeline, PAIR * 2, ids=list("abcd"), segments="xxyy")
    actions = [Action.PUT, Action.TRUNCATE, Action.PUT, Action.LABEL]
    feed(pipeline, PAIR * 2, ids=["e", "", "a", "c"], segments="yyxx", actions=actions)
    assert rows_by_table(pipeline) == {"t/x": 1}
    assert summary_of(pipeline).waiting == 1


def test_a_segment_holds_nothing_that_grows_with_the_whole_blocks_texts():
    def bytes_held(unused_texts):
        segments = [str(row % 100) for row in range(2000)]
        block = block_of([(row, "n") for row in range(2000)], segments=segments)
        block.categories[0] += map(str, range(-unused_texts, 0))
        pipeline = pipeline_of(1, segment="region")
        tracemalloc.start()
        pipeline.add_block(block)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held

    assert bytes_held(50_000) < 2 * bytes_held(0) + 1_000_000
