import random

import pytest

from scripts.servers import KafkaServer
from tests.faults.faults import FAULTS
from tests.faults.rig import Rig
from tests.faults.trial import Trial


@pytest.fixture(scope="session")
def broker():
    """Of these tests' own, since some of them harm it."""
    with KafkaServer() as server:
        yield server


@pytest.fixture
def rig(broker, tmp_path):
    with Rig(broker, tmp_path) as made:
        yield made
        _print_logs(made)


@pytest.fixture(scope="module")
def trial(broker, tmp_path_factory):
    with Trial(broker, tmp_path_factory.mktemp("trial")) as made:
        yield made


@pytest.fixture
def survives(trial):
    """Does a fault to the module's trial, and verifies everything after it."""

    def check(fault):
        FAULTS[fault](trial, random.Random(fault))
        trial.recover()
        assert trial.verify() > 0

    yield check
    _print_logs(trial)


def _print_logs(rig):
    for command in rig.commands[-4:]:
        print(command.output[-5000:])
