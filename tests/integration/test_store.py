"""The store's own guards, on a real Redis. tests/faults has them at work in real workers."""

import pytest
from msgspec.structs import replace

from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.store.connect import connect
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.lease import Lease
from stream_reduct.store.loading import load
from stream_reduct.store.log import Log
from stream_reduct.store.results import Results
from stream_reduct.store.state import START, StoredTable, SupersededError
from tests.table.support import block_of

PARTITION, OTHER = ("topic", 0), ("topic", 1)
ROWS = [(0, 0, "no"), (1, 0, "yes"), (0, 1, "no"), (1, 1, "yes"), (1, 1, "yes")]


@pytest.fixture
def state(redis_config, name):
    config = TableConfig("label", dict.fromkeys("01", Categorical()), "granularity", batch=2)
    with connect(redis_config) as redis:
        made = StoredTable(redis, TableKeys(name, "t"), "t", config)
        made.create({"topic": "id"}, {PARTITION: 0})
        yield made
        made.discard()


def append(state, start, end, meta=None, **facts):
    """Gives the log's status, or None if the append is refused."""
    moves = {"starts": {PARTITION: start}, "ends": {PARTITION: end}}
    return Log(state).append(meta or state.require()[0], block_of(ROWS), **moves, **facts)


def two_blocks_with_one_applied(state):
    """Gives the owner's lease and the log's two records."""
    append(state, 0, 5)
    append(state, 5, 10)
    first, second = Log(state).read(START)
    lease = Lease(state)
    lease.commit(first.position, {}, Results())
    return lease, first, second


def test_a_stretch_of_offsets_enters_the_log_once(state):
    beyond_floats, other = 2**60 + 1, replace(state.require()[0], generation="another")
    assert append(state, 0, beyond_floats).waiting == 1
    assert append(state, 0, beyond_floats) is None
    assert append(state, beyond_floats - 1, beyond_floats + 5) is None
    assert append(state, beyond_floats, beyond_floats + 5, other) is None
    assert append(state, beyond_floats, beyond_floats + 5).waiting == 2
    assert state.require()[1] == {PARTITION: beyond_floats + 5}


def test_a_partition_has_a_backlog_until_it_is_read_to_the_furthest_end_known(state):
    log, meta = Log(state), state.require()[0]
    assert append(state, 0, 5, partition_ends={OTHER: 9}).backlog == [OTHER]
    assert log.append(meta, ends={OTHER: 5}, partition_ends={OTHER: 5}).backlog == [OTHER]
    assert log.append(meta, ends={OTHER: 9}).backlog == []
    assert [(bool(each.block), each.backlog) for each in log.read(START)] == [
        (True, [OTHER]),
        (False, []),
    ]


def test_nothing_waits_for_an_unreadable_partition_until_it_moves(state):
    log, meta, known = Log(state), state.require()[0], {"partition_ends": {OTHER: 9}}
    append(state, 0, 5, **known)
    log.append(meta, unreadable=[OTHER])
    assert log.read(START)[-1].backlog == append(state, 5, 10, **known).backlog == []
    assert log.append(meta, starts={OTHER: 0}, ends={OTHER: 1}, **known).backlog == [OTHER]


def test_rows_decoded_under_a_replaced_config_are_refused(state):
    outdated, changed = state.require()[0], replace(state.config, window=3)
    append(state, 0, 5)
    newer = StoredTable(state.redis, state.keys, "t", changed)
    Log(newer).change_config(newer.require()[0])
    assert append(state, 5, 10, outdated) is None
    assert append(state, 5, 10)
    assert state.config == changed
    lease = Lease(state)
    for record, rows in zip(Log(state).read(START), (5, 3, 3), strict=True):
        lease.commit(record.position, {}, Results())
        assert load(state).pipeline.summaries(0)[0].rows == rows


def test_an_earlier_owner_can_write_nothing(state):
    append(state, 0, 5)
    [record] = Log(state).read(START)
    stale, owner = Lease(state), Lease(state)
    for write in (
        stale.check,
        lambda: stale.commit(record.position, {}, Results()),
        lambda: list(stale.replace_snapshot(b"rubbish", START, 0)),
    ):
        with pytest.raises(SupersededError):
            write()
    assert state.require()[0].applied == START
    owner.commit(record.position, {}, Results())
    assert state.require()[0].applied == record.position


def test_a_block_that_redis_has_lost_cannot_be_committed(state):
    lease = Lease(state)
    append(state, 0, 5)
    [record] = Log(state).read(START)
    state.redis.xdel(state.keys.log, record.position)
    with pytest.raises(SupersededError):
        lease.commit(record.position, {}, Results())


def test_a_snapshot_replaces_the_applied_blocks_and_no_others(state):
    lease, first, second = two_blocks_with_one_applied(state)
    loaded = load(state)
    list(lease.replace_snapshot(loaded.follower.snapshot(loaded.pipeline), first.position, 0))
    assert state.redis.xlen(state.keys.log) == 1
    assert load(state).pipeline.summaries(0)[0].rows == 5
    lease.commit(second.position, {}, Results())
    assert load(state).pipeline.summaries(0)[0].rows == 10


def test_a_commit_while_a_snapshot_is_being_stored_survives_it(state, monkeypatch):
    monkeypatch.setattr("stream_reduct.store.lease._CHUNK_BYTES", 100)
    lease, first, second = two_blocks_with_one_applied(state)
    loaded = load(state)
    steps = lease.replace_snapshot(loaded.follower.snapshot(loaded.pipeline), first.position, 0)
    next(steps)
    for piece in loaded.follower.steps(second):
        loaded.pipeline.add_block(piece.block)
    (results := Results()).collect(loaded.pipeline, quiet=False)
    lease.commit(second.position, {}, results)
    list(steps)
    [summary] = load(state).pipeline.summaries(0)
    assert state.require()[0].snapshot_at == first.position
    assert (summary.rows, summary.version, summary.reduct) == (10, 1, ("0",))
