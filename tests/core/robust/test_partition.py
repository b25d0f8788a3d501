"""The kernels that split rows, against the plain formula."""

import numpy as np
import pytest

from stream_reduct.core.robust.histograms import EACH_BIN
from stream_reduct.core.robust.losses import loss_of
from stream_reduct.core.robust.partition import Partition
from stream_reduct.core.robust.sample import Sample, valid_rows
from stream_reduct.core.storage.rows import Attribute, Rows
from tests.reference import evidence as plain


def sample_of(codes, numeric_label=False):
    """Two categories, a cut number and the label."""
    attributes = [Attribute("a"), Attribute("b"), Attribute("c", cuts=np.arange(199.0))]
    texts = [["", *"pqrs"], ["", *"9183"], [], ["", *"123456789"]]
    rows = Rows(attributes, texts=texts)
    return Sample(rows, rows.intern(codes.astype(np.uint32)), numeric_label=numeric_label)


@pytest.mark.parametrize(("kinds", "numeric_label"), [(2, False), (5, False), (9, True)])
@pytest.mark.parametrize("seed", range(5))
def test_each_best_split_has_the_evidence_of_the_formula(seed, kinds, numeric_label):
    random = np.random.default_rng(seed)
    codes = random.integers([5, 5, 201, kinds], size=(random.integers(100, 2000), 4)).T
    codes[3] = np.where((codes[2] > 70) & (codes[0] < 3), 0, codes[3]) + 1
    sample = sample_of(codes, numeric_label)
    loss = loss_of(sample)
    first = Partition.whole(sample, loss.gradients()).split((0, EACH_BIN))
    residuals, variances = (each / loss.dispersion for each in (loss.residuals, loss.variances))
    assert first.evidence == pytest.approx(plain.evidence(codes[0], residuals, variances), abs=0.05)
    for attribute in 1, 2:
        (_, threshold), nats = first.best_split(np.array([attribute]), np.zeros(3), np.zeros(3))
        column = sample.bins[attribute].astype(int)
        ways = column > threshold if threshold >= 0 else -(-column // 2 ** (EACH_BIN - threshold))
        classes = list(zip(codes[0], ways, strict=True))
        expected = plain.evidence(classes, residuals, variances)
        second = first.split((attribute, threshold))
        assert second.evidence == pytest.approx(expected, abs=0.05)
        assert first.evidence_after([(attribute, threshold)]) == pytest.approx(second.evidence)
        assert second.size == len(set(classes))
        # A threshold pays for having been chosen among up to 200.
        assert expected - np.log(200) / 2 - 0.05 < nats < expected + 0.05


@pytest.mark.parametrize("kinds", [2, 3, 9])
@pytest.mark.parametrize("seed", range(5))
def test_attributes_that_share_a_pass_gain_what_each_does_alone(seed, kinds):
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 2, 3, 5, 40], 20)
    codes = random.integers([*sizes, kinds], size=(3000, 21)).T + 1
    codes[12] = codes[7] = codes[-1] % 2 + 1
    texts = [["", *(str(code) if at % 2 else f"c{code}" for code in range(40))] for at in range(21)]
    rows = Rows([Attribute(str(at)) for at in range(20)], texts=texts)
    sample = Sample(rows, rows.intern(codes.astype(np.uint32)), numeric_label=False)
    start = Partition.whole(sample, loss_of(sample).gradients()).split((0, EACH_BIN))
    together, alone = np.full((2, 20), -np.inf)
    (best, _), _ = start.best_split(np.arange(20), np.zeros(20), together)
    for attribute in range(20):
        start.best_split(np.array([attribute]), np.zeros(20), alone)
    assert together.tolist() == alone.tolist()
    assert best == 7  # The first of two equals.


def test_small_integers_are_binned_by_value_and_other_categories_by_appearance():
    sample = sample_of(
        np.array([[3, 3, 1, 1, 2], [1, 2, 3, 4, 0], [9, 200, 0, 9, 5], [2, 1, 1, 1, 2]])
    )
    assert sample.bins.tolist() == [[1, 1, 2, 2, 0], [4, 1, 3, 2, 0], [2, 3, 0, 2, 1]]
    assert sample.ordered.tolist() == [False, True, True]
    assert sample.labels.tolist() == [1, 0, 0, 0, 1]


def test_rows_whose_order_is_lost_come_before_the_recent_ones():
    rows = Rows([Attribute("a")])
    slots = rows.intern(np.array([[1, 2, 1, 3, 1, 2, 4], [1, 2, 1, 0, 1, 2, 1]], np.uint32))
    rows.count(slots, np.ones(7, np.int32))
    recent = slots[-3:]
    assert valid_rows(rows, recent, 5).tolist() == recent.tolist()
    assert valid_rows(rows, recent, 6).tolist() == slots[[0, 2, 1, 4, 5, 6]].tolist()
