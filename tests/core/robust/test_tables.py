"""The method in a table's life: restarts, compaction, ids, deletes and late labels."""

import numpy as np
import pytest
from msgspec.structs import replace

from stream_reduct.core import packing
from stream_reduct.core.block import Action
from stream_reduct.table.announced import Announced
from stream_reduct.table.pipeline import Pipeline
from tests.core.robust.support import (
    INTERVALS,
    block_of,
    config_of,
    drifting,
    named,
    spoiled,
)
from tests.reference import equivalence as plain


@pytest.fixture
def random():
    return np.random.default_rng(3)


def keyed(values, labels, ids, action):
    actions = np.full(len(ids), action, np.uint8)
    return block_of(values, labels, ids=list(map(str, ids)), actions=actions)


def update_reduct(pipeline, block):
    pipeline.add_block(block)
    return pipeline.update_reduct(0)


@pytest.mark.parametrize(
    "settings", [{}, {"window": 3000}, {"window": "4s"}, {"window": 3000, "id": "id"}], ids=str
)
def test_restarts_and_compactions_change_no_answer(random, settings):
    """Categories and labels die and come back, so the two tables number them differently."""
    rows = np.arange(40_000)
    values = random.integers([3, 3, 3, 4, 3000, INTERVALS], size=(len(rows), 6))
    values[:, 3] = (values[:, 3] + rows // 4000) % 7
    rules = [values[:, 0] > values[:, 1], values[:, 5] > 90, values[:, 2] + values[:, 3] % 2 > 1]
    labels = spoiled(random, np.choose(rows // 7000 % 3, rules)) + rows // 9000 % 2
    stream = block_of(values, labels, numbers=(5,), times=rows)
    if "id" in settings:
        actions = np.where(random.random(len(rows)) < 0.1, Action.DELETE, Action.PUT)
        ids = list(map(str, random.integers(9000, size=len(rows))))
        stream = replace(stream, ids=ids, actions=actions.astype(np.uint8))
    config = config_of(6, numbers=(5,), **settings)
    steady, restarted = Pipeline("t", config), Pipeline("t", config)
    snapshot, log, events = None, [], []
    for start in range(0, len(rows), 500):
        log.append(stream.take(slice(start, start + 500)))
        events += (expected := update_reduct(steady, log[-1]))
        assert update_reduct(restarted, log[-1]) == expected
        assert restarted.checkpoints() == steady.checkpoints()
        checkpoints = restarted.checkpoints()
        if start % 1500 == 0:
            snapshot, log = restarted.snapshot(), []
        restarted = Pipeline.restore("t", config, snapshot, log, checkpoints)
    assert len(events) >= 6


@pytest.mark.parametrize("unread", [100, 500])
def test_conflicts_are_those_of_granularity_however_seldom_they_are_read(random, unread):
    values, labels = drifting(random, 3000, width=20)
    pipeline, block = Pipeline("t", config_of(20, window=300)), block_of(values, labels)
    for end in range(unread, 3001, unread):
        list(pipeline.run([block.take(slice(end - unread, end))], 100))
        (summary,) = pipeline.summaries(0)
        window = list(map(tuple, np.column_stack([values, labels])[:end][-300:].tolist()))
        assert summary.conflicts.reduct == plain.conflicts(window, sorted(named(summary)))
    assert named(summary) == {0, 1}
    assert summary.conflicts.all == plain.conflicts(window, range(20))


def test_late_labels(random):
    values, labels = drifting(random)
    pipeline, events = Pipeline("t", config_of(12, id="id", window=5000)), []
    for start in range(0, len(labels), 500):
        new = np.arange(start, start + 500)
        events += update_reduct(pipeline, keyed(values[new], np.full(500, -1), new, Action.PUT))
        if start >= 2000:
            old = new - 2000
            events += update_reduct(
                pipeline, keyed(0 * values[old], labels[old], old, Action.LABEL)
            )
    assert [named(event) for event in events] == [{0, 1}, {1, 2, 3}]
    # Before the label of row 8,000 came 10,500 rows and 8,000 labels.
    assert events[-1].evidence.began == pytest.approx(18_500, abs=700)


def test_deleting_the_rows_that_needed_an_attribute_removes_it(random):
    values = random.integers(2, size=(9000, 5))
    labels = spoiled(random, np.where(values[:, 0], values[:, 1], values[:, 2]))
    pipeline = Pipeline("t", config_of(5, id="id"))
    (first,) = update_reduct(pipeline, keyed(values, labels, range(9000), Action.PUT))
    gone = np.flatnonzero(values[:, 0] == 0)
    (second,) = update_reduct(pipeline, keyed(values[gone], labels[gone], gone, Action.DELETE))
    assert (named(first), named(second)) == ({0, 1, 2}, {1})


def test_an_emptied_table_keeps_its_set_and_goes_on(random):
    values, labels = drifting(random, 6000, 3000)
    pipeline = Pipeline("t", config_of(12, id="id"))
    old, new = slice(0, 3000), slice(3000, None)
    update_reduct(pipeline, keyed(values[old], labels[old], range(3000), Action.PUT))
    assert (
        update_reduct(pipeline, keyed(values[old], labels[old], range(3000), Action.DELETE)) == []
    )
    (event,) = update_reduct(pipeline, keyed(values[new], labels[new], range(3000), Action.PUT))
    assert named(event) == {1, 2, 3}


def test_an_adopted_set_is_kept_while_it_holds(random):
    values, labels = drifting(random)
    values[:, 11] = values[:, 0]
    config, block = config_of(12, window=5000), block_of(values, labels)
    pipeline = Pipeline("t", config)
    pipeline.adopt("t", Announced(1, ("11", "1"), "robust", {"11": 70.0, "1": 50.0}))
    (event,) = pipeline.run([block], 250)
    assert (event.version, event.removed, named(event)) == (2, ("11",), {1, 2, 3})


def test_a_memo_of_stored_format_1_goes_on_without_an_event(random):
    values, labels = drifting(random, 30_000, change=0)
    config, block = config_of(12, window=5000), block_of(values, labels)
    pipeline = Pipeline("t", config)
    list(pipeline.run([block.take(slice(6000))], 250))
    schedule = {"age": 6000, "has_changed": False, "unscanned": 0, "unreviewed": 1500, "due": 4400}
    schedule |= {"deadline": 0, "patience": 0, "glances": 0, "seen": 4500}
    memo = {"reduct": [1, 2, 3], "cuts": [[], [], []], "worth": [700.0, 690.5, 710.2]}
    memo |= {"uncertainty": 2900.0, "basis": 4500, "schedule": schedule}
    checkpoints = {"t": packing.pack(packing.unpack(pipeline.checkpoints()["t"]) | {"memo": memo})}
    restored = Pipeline.restore("t", config, pipeline.snapshot(), [], checkpoints)
    assert list(restored.run([block.take(slice(6000, None))], 250)) == []
    assert named(restored.summaries(0)[0]) == {1, 2, 3}
