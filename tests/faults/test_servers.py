import pytest

from tests.faults.faults import OF_KAFKA, OF_REDIS


@pytest.mark.parametrize("fault", OF_REDIS | OF_KAFKA)
def test_a_failing_server_loses_and_doubles_nothing(survives, fault):
    survives(fault)
