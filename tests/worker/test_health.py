import gc
import weakref

import pytest
from redis.exceptions import ConnectionError, OutOfMemoryError, ResponseError

from stream_reduct.config.redis import RedisConfig
from stream_reduct.web.health import Health
from stream_reduct.worker.health import LoopHealth
from tests.table.support import feed, pipeline_of


@pytest.fixture
def loop_health():
    return LoopHealth(Health(), "loop", RedisConfig())


@pytest.mark.parametrize(
    ("error", "public"),
    [
        (OutOfMemoryError("private"), "Redis is full"),
        (ConnectionError("private"), "a server does not answer"),
        (KeyError("private"), "internal error"),
    ],
)
def test_the_health_check_gets_only_the_kind_of_a_failure(loop_health, error, public):
    with loop_health.surviving():
        raise error
    assert loop_health.health.why_not_ready() == [f"loop: {public}"]
    assert loop_health.health.why_not_alive() == []
    assert "private" in loop_health.problem
    loop_health.beat()
    assert (loop_health.health.why_not_ready(), loop_health.problem) == ([], None)


def test_a_login_that_redis_repeats_is_not_logged(loop_health, caplog):
    with loop_health.surviving():
        raise ResponseError("unknown command 'HELLO', with args beginning with: 'AUTH' 'hunter2'")
    assert "unknown command" in loop_health.problem
    assert "hunter2" not in loop_health.problem + caplog.text


def test_a_failure_frees_the_table_at_once(loop_health):
    references = []

    def serve():
        pipeline = pipeline_of(1)
        feed(pipeline, [(0, 0), (1, 1)])
        references.append(weakref.ref(pipeline._tables["t"].contents.rows))
        error = ConnectionError()  # A local that is raised makes a cycle with its traceback.
        raise error

    with loop_health.surviving():
        serve()  # Loading the kernels leaves cycles of its own.
    gc.disable()
    try:
        with loop_health.surviving():
            serve()
        assert references[-1]() is None
    finally:
        gc.enable()
