import random
from itertools import islice

from tests.faults.faults import FAULTS
from tests.faults.soak import schedule, soak


def test_a_short_soak(broker, tmp_path):
    verdict = soak(broker, tmp_path, faults=3, messages=100_000, seed=3)
    assert verdict.startswith("3 faults of 3 kinds")


def test_the_full_soak_meets_every_fault():
    assert set(islice(schedule(random.Random(0)), 200)) == set(FAULTS)
