import pytest

from tests.faults.faults import OF_MEMBERS


@pytest.mark.parametrize("fault", OF_MEMBERS)
def test_a_stale_or_changing_member_loses_and_doubles_nothing(survives, fault):
    survives(fault)
