import pytest

from tests.faults.faults import KILLS


@pytest.mark.parametrize("fault", KILLS)
def test_a_killed_worker_loses_and_doubles_nothing(survives, fault):
    survives(fault)
