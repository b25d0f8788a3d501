"""The kernels, against plain implementations."""

import numpy as np
import pytest

from stream_reduct.monitor.chart import Chart
from stream_reduct.monitor.clock import Position
from stream_reduct.monitor.hashing import hash_texts
from stream_reduct.monitor.history import MAX_POINTS, extended
from stream_reduct.monitor.model import ordered_codes, subtract_predictions
from stream_reduct.monitor.notices import FitPoint
from stream_reduct.monitor.signals import SUMS, add_to_sums, signals_of
from tests.reference import monitoring as plain


def signals(cells=(), texts=(), numbers=()):
    """Of one column."""
    rows, sums, hashes = len(cells) or len(numbers), np.zeros((1, SUMS)), hash_texts([list(texts)])
    cells, numbers = np.array(cells, np.uint32), np.array(numbers, np.float64)
    add_to_sums(cells.reshape(-1, rows), numbers.reshape(-1, rows), *hashes, 0, rows, sums)
    return signals_of(sums, rows)[0][0]


@pytest.mark.parametrize("seed", range(20))
def test_the_signals_of_numbers(seed):
    random = np.random.default_rng(seed)
    numbers = random.normal(random.normal(), 1, 250) * 10.0 ** random.integers(-200, 200)
    odd = random.random(250) < random.random()
    numbers[odd] = random.choice([np.nan, 0, -0.0, np.inf], np.count_nonzero(odd))
    expected = plain.number_signals(numbers.tolist())
    assert signals(numbers=numbers)[:4] == pytest.approx(expected, nan_ok=True)


def test_the_signals_of_categories_depend_on_no_code_or_order():
    cells = np.random.default_rng(0).integers(4, size=250)
    first = signals(cells, ["", "a", "b", "a"])
    np.testing.assert_array_equal(
        first, signals(np.array([2, 0, 1, 0])[cells[::-1]], ["a", "b", ""])
    )
    assert first[0] == pytest.approx(plain.angle(np.mean(cells == 0)))


@pytest.mark.parametrize("pair", ["0 1", "yes no", "true false", "True False", "Y N", "UP DOWN"])
def test_common_labels_differ_in_a_signal(pair):
    one, other = (signals([code] * 50, pair.split()) for code in (0, 1))
    assert np.nanmax(np.abs(one - other)) == pytest.approx(np.pi)


@pytest.mark.parametrize("seed", range(20))
def test_the_chart_goes_off_where_a_plain_cusum_does(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=100)
    values[random.integers(30, 80) :] += random.choice([-6, -3, 0, 3, 6])
    chart, found = Chart(["x"], 1, confirm=False), None
    for position, value in enumerate(values):
        chart.observe(np.array([[value]]), np.array([[0.5]]), Position(position + 1), 1000)
        if chart.alarms:
            found = position, chart.alarms["x"].began.seen
            break
    assert found == plain.first_alarm(values.tolist(), 0.5)


@pytest.mark.parametrize("seed", range(20))
def test_the_model_subtracts_what_a_plain_one_does(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(4, size=(random.integers(1, 4), 300)).astype(np.uint32)
    targets = random.normal(size=(4,) * len(codes))[tuple(codes)] + random.normal(size=300)
    expected = plain.residuals(codes.tolist(), targets.tolist(), 250)
    subtract_predictions(codes, np.zeros(len(codes), np.bool_), targets[None], 250)
    assert targets == pytest.approx(expected)


def test_raw_numbers_keep_their_order_and_the_commonest_stays_apart():
    numbers = np.concatenate([[np.nan] * 50, np.zeros(1500), np.geomspace(1e-9, 1e9, 450)])
    (codes,) = ordered_codes(numbers[None], np.sort(numbers)[None]).tolist()
    assert codes == sorted(codes)
    assert (codes.count(0), codes.count(codes[50])) == (50, 1500)
    assert len(set(codes[1550:])) > 5


def test_the_history_is_bounded_keeps_its_mean_and_is_finest_at_its_end():
    history, fits = (), np.random.default_rng(0).random(2000)
    for period, fit in enumerate(fits.tolist(), 1):
        history = extended(history, FitPoint(250 * period, fit))
    spans = np.diff([0, *(point.seen for point in history)])
    assert (len(history), history[0].seen, history[-1].seen) == (MAX_POINTS, 250, 500_000)
    assert spans[-5:].tolist() == [250] * 5
    mean = np.average([point.fit for point in history], weights=spans)
    assert mean == pytest.approx(fits.mean(), abs=0.005)
