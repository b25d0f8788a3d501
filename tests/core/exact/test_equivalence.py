import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_reduct.core.exact import boundary, ranking, refinement
from stream_reduct.core.storage import classes
from stream_reduct.table.events import Conflicts
from stream_reduct.table.pipeline import Detail
from tests.reference import equivalence as plain
from tests.reference.matrices import MatrixReducer
from tests.table.support import EXACT_METHODS, batches, feed, pipeline_of, positions, summary_of


@given(batches())
def test_granularity_follows_the_block_matrix_update(case):
    width, stream = case
    pipeline, matrices = pipeline_of(width), MatrixReducer(width)
    for batch in stream:
        feed(pipeline, batch)
        matrices.add(np.array(batch))
        matrices.search()
        summary = summary_of(pipeline)
        assert positions(summary.reduct) == matrices.reduct
        assert summary.conflicts == Conflicts(matrices.reduct_cost, matrices.full_cost)


@given(batches(), EXACT_METHODS, st.none() | st.integers(1, 30))
def test_every_batch_gives_the_plain_result(case, method, window):
    width, stream = case
    pipeline, cost = pipeline_of(width, method=method, window=window), plain.COSTS[method]
    rows, reduct = [], []
    for batch in stream:
        events = feed(pipeline, batch)
        rows = (rows + batch)[-window if window else 0 :]
        before, reduct = reduct, plain.updated(rows, reduct, cost)
        summary = summary_of(pipeline)
        assert positions(summary.reduct) == reduct
        assert plain.is_reduct(rows, reduct, cost)
        assert summary.conflicts == Conflicts(cost(rows, reduct), cost(rows, range(width)))
        assert list(summary.significance.values()) == plain.significance(rows, reduct, cost)
        assert len(events) == (set(before) != set(reduct))
        for event in events:
            assert set(positions(event.added)) == set(reduct) - set(before)
            assert set(positions(event.removed)) == set(before) - set(reduct)
            assert event.significance == summary.significance


@given(batches(max_width=5), EXACT_METHODS, st.none() | st.integers(5, 30))
def test_core_stand_ins_proofs_and_ranking(case, method, window):
    width, stream = case
    pipeline, cost = pipeline_of(width, method=method, window=window), plain.COSTS[method]
    for batch in stream:
        feed(pipeline, batch)
    rows = [row for batch in stream for row in batch][-window if window else 0 :]
    summary = summary_of(pipeline, Detail.EXPLAINED)
    reduct = positions(summary.reduct)

    assert set(positions(summary.core)) == set.intersection(*plain.all_reducts(rows, cost))
    assert set(summary.stand_ins) == set(summary.reduct) - set(summary.core)
    for member, stand_ins in summary.stand_ins.items():
        rest = plain.without(reduct, int(member))
        others = [other for other in range(width) if other not in reduct]
        assert positions(stand_ins) == [
            other for other in others if cost(rows, [*rest, other]) == cost(rows, reduct)
        ]
    for member in summary.reduct:
        (proof,) = pipeline.proofs(member)
        left, right = proof.rows
        assert {tuple(map(int, row.values())) for row in proof.rows} <= set(rows)
        assert {name for name in (*summary.reduct, "label") if left[name] != right[name]} == {
            member,
            "label",
        }
    frequency = {int(name): value for name, value in summary.ranking.frequency.items()}
    assert frequency == pytest.approx(plain.frequencies(rows), abs=1e-5)
    assert not summary.ranking.sampled


@given(batches())
def test_rows_in_the_positive_region_drop_out_of_the_search(case):
    """|POS of B and c| is |POS of B| plus the positive region within the rows outside it."""
    width, stream = case
    rows, pipeline = stream[0], pipeline_of(width, method="positive-region")
    feed(pipeline, rows)
    stored = pipeline._tables["t"].contents.rows
    first = list(range(width // 2))
    outside = boundary.Boundary.of(stored, stored.weights, first)
    assert outside.boundary_size == plain.boundary_size(rows, first)
    assert outside.candidate_costs(range(width), sizes=True).boundary_size.tolist() == [
        plain.boundary_size(rows, [*first, added]) for added in range(width)
    ]
    assert summary_of(pipeline).dependency == 1 - plain.boundary_size(rows, range(width)) / len(
        rows
    )


def test_a_sampled_ranking_says_so_and_comes_close(monkeypatch):
    rows = list(map(tuple, np.random.default_rng(0).integers([2, 4, 30, 3], size=(400, 4))))
    pipeline = pipeline_of(3)
    feed(pipeline, rows)
    monkeypatch.setattr(ranking, "MAX_COMPARISONS", 30_000)
    found = summary_of(pipeline, Detail.EXPLAINED).ranking
    assert (found.sampled, found.pairs, list(found.frequency)) == (True, 10_000, ["2", "1", "0"])
    exact = {str(attribute): value for attribute, value in plain.frequencies(rows).items()}
    assert found.frequency == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("chunk", [7, refinement.CHUNK])
@pytest.mark.parametrize("method", plain.COSTS)
def test_tables_that_outgrow_their_storage_code_widths_and_chunks(monkeypatch, method, chunk):
    monkeypatch.setattr(refinement, "CHUNK", chunk)
    random = np.random.default_rng(1)
    pipeline, cost = pipeline_of(40, method=method, window=2500), plain.COSTS[method]
    rows = []
    for values in (2, 3, 9, 300):
        batch = random.integers(2, size=(900, 41))
        batch[:, 5:8] = random.integers(values, size=(900, 3))
        batch[:, -1] = (batch[:, 1] + batch[:, 6] + batch[:, 39]) % 5
        batch = list(map(tuple, batch.tolist()))
        feed(pipeline, batch)
        rows = (rows + batch)[-2500:]
        summary = summary_of(pipeline)
        reduct = positions(summary.reduct)
        assert plain.is_reduct(rows, reduct, cost)
        assert summary.conflicts.all == cost(rows, range(40))
        assert list(summary.significance.values()) == plain.significance(rows, reduct, cost)


@pytest.mark.parametrize("window", [None, 1000])
def test_a_batch_that_changes_nothing_makes_no_pass(monkeypatch, window):
    table = np.random.default_rng(2).integers(3, size=(3000, 9))
    table[:, -1] = (table[:, 2] + table[:, 5]) % 3
    rows, pipeline = list(map(tuple, table.tolist())), pipeline_of(8, window=window)
    feed(pipeline, rows[:1000])
    feed(pipeline, rows[1000:1600])  # The test for memorising passes again when the rows double.
    monkeypatch.delattr(boundary.Boundary, "of")
    monkeypatch.delattr(classes.Classes, "__init__")
    for start in range(1600, 3000, 100):
        assert feed(pipeline, rows[start : start + 100]) == []


@pytest.mark.parametrize("values", [2, 9, 200, 3000])
def test_candidates_are_costed_alike_in_large_and_small_classes(values):
    table = np.random.default_rng(values).integers([values, 3, 20, 2, 40, 3], size=(4000, 6))
    rows, pipeline = list(map(tuple, table.tolist())), pipeline_of(5, method="granularity")
    feed(pipeline, rows + rows[:500])
    stored = pipeline._tables["t"].contents.rows
    for first in ([], [3], [1, 2], [2, 4]):
        outside = boundary.Boundary.of(stored, stored.weights, first)
        conflicts, sizes = (
            [cost(rows + rows[:500], [*first, each]) for each in range(5)]
            for cost in (plain.conflicts, plain.boundary_size)
        )
        assert np.array_equal(outside.candidate_costs(range(5), sizes=True), [conflicts, sizes])
        assert outside.candidate_costs(range(5), sizes=False).conflicts.tolist() == conflicts


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("method", plain.COSTS)
def test_the_reduct_stays_minimal_after_the_first_rows_of_its_classes_have_left(method, seed):
    table = np.random.default_rng(seed).integers([2, 2, 3, 3, 2], size=(30, 5))
    rows, pipeline = list(map(tuple, table.tolist())), pipeline_of(4, method=method, window=5)
    for stop in range(1, len(rows) + 1):
        feed(pipeline, rows[stop - 1 : stop])
        reduct = positions(summary_of(pipeline).reduct)
        assert plain.is_reduct(rows[:stop][-5:], reduct, plain.COSTS[method])
