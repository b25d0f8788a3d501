"""What a restart and a long life cost: time to resume and to take over, and memory.

All workers have the default settings. The large table has 40 attributes of 5 values, and nearly
all its rows differ. They are appended to its log in Redis as ready blocks, since sending ten
million through Kafka would only take longer; a real worker reduces, snapshots and trims.

Resuming is timed from a fresh process's assignment to its first commit, and a takeover from a
`kill -9` until the other worker has counted a row sent after it. Redis's peak includes the moment
at which it holds two snapshots. The windowed table gets its rows through Kafka, each with a new id
and every fifth with a new category; the worker is measured after each window's length.
"""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection
from subprocess import Popen

import numpy as np
import polars as pl
import psutil

from benchmarks.deployment import Deployment, deployed
from benchmarks.harness import Figure, seconds
from benchmarks.payments import as_messages
from benchmarks.tables import generated
from scripts.servers import Servers, throwaway_servers, wait_until
from stream_reduct.config.table import Categorical, TableConfig
from stream_reduct.core.block import Block
from stream_reduct.kafka.sending import Sender
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.log import Appends, Log
from stream_reduct.store.state import StoredTable

ATTRIBUTES = [f"x{number}" for number in range(40)]
RAW_BYTES = len(ATTRIBUTES) + 1
BLOCK_ROWS = 10_000
WINDOW, WINDOWS = 20_000, 50


def run() -> Iterator[Figure]:
    with throwaway_servers() as servers:
        # The smallest first, since Redis remembers only its highest peak.
        yield from memory_over_time(servers)
        yield from resuming(servers)
        yield from memory_per_row(servers)


def resuming(servers: Servers) -> Iterator[Figure]:
    with deployed(servers, table=_table(ATTRIBUTES)) as deployment:
        deployment.start_workers(1)
        _fill(deployment, 1_000_000)
        times = [_resume(deployment) for _ in range(3)]
        name = "resuming a million rows of 40 attributes, the worst of 3"
        yield Figure(name, max(times), "s", at_most=3)

        _stop_worker(deployment)
        deployment.start_workers(2)
        wait_until(lambda: sum(map(_owns_table, deployment.processes)) == 1, "one owner")
        time.sleep(2)  # Until now, that may have been the one about to give the table up.
        [owner] = filter(_owns_table, deployment.processes)
        before = deployment.status().summaries[0].seen
        deployment.processes.remove(owner)

        def take_over() -> None:
            owner.kill()
            _send(deployment, [b'{"x0": 0, "label": 0}'] * deployment.config.kafka.partitions)
            deployment.await_seen(before + deployment.config.kafka.partitions)

        yield Figure("taking that table over after a kill", seconds(take_over), "s", at_most=15)


def memory_per_row(servers: Servers) -> Iterator[Figure]:
    rows = 10_000_000
    with deployed(servers, table=_table(ATTRIBUTES)) as deployment:
        deployment.start_workers(1)
        worker = deployment.processes[0].pid
        _fill(deployment, BLOCK_ROWS)
        empty, idle = _redis_bytes(deployment), _resident(worker)
        _fill(deployment, rows - BLOCK_ROWS)
        time.sleep(2)  # A snapshot may be under way.
        redis = deployment.redis.info("memory")
        sizes = {
            "Redis": (redis["used_memory"] - empty, 1.5),
            "Redis at its peak": (redis["used_memory_peak"] - empty, 1.5),
            "the worker": (_resident(worker) - idle, 3),
        }
    yield Figure("a worker with next to no rows, which the following leave out", idle / 1e6, "MB")
    for where, (size, most) in sizes.items():
        name = f"memory per distinct row at 10 million, {where}"
        yield Figure(name, size / rows, "bytes", at_most=most * RAW_BYTES)


def memory_over_time(servers: Servers) -> Iterator[Figure]:
    table = _table([*ATTRIBUTES[:10], "session"], id="id", window=WINDOW)
    rows = generated(WINDOWS * WINDOW, 10, concepts=10)
    frame = pl.DataFrame(rows, [*ATTRIBUTES[:10], "label"], orient="row").with_row_index("id")
    frame = frame.with_columns(session=pl.format("session-{}", pl.col("id") // 5))
    with deployed(servers, table=table) as deployment:
        deployment.start_workers(1)
        empty, samples = _redis_bytes(deployment), []
        for number, part in enumerate(frame.iter_slices(WINDOW), 1):
            _send(deployment, as_messages(part))
            deployment.await_seen(number * WINDOW)
            redis = deployment.redis.info("memory")["used_memory_peak"] - empty
            samples.append((_resident(deployment.processes[0].pid), redis))
    early, whole = np.max(samples[:15], axis=0), np.max(samples, axis=0)
    for where, first, last in zip(("the worker", "Redis"), early, whole, strict=True):
        yield Figure(f"{where}, window of {WINDOW:,}, peak in 15 lengths", first / 1e6, "MB")
        yield Figure(f"{where}, peak in {WINDOWS} beside that", last / first, "times", at_most=1.1)


def _table(attributes: list[str], **settings: object) -> TableConfig:
    return TableConfig("label", dict.fromkeys(attributes, Categorical()), "granularity", **settings)


def _fill(deployment: Deployment, rows: int) -> None:
    config = deployment.config
    [(name, table)] = config.tables.items()
    state = StoredTable(deployment.redis, TableKeys(config.name, name), name, table)
    wait_until(state.read, "the table's state")
    meta, log = state.require()[0], Log(state, Appends(deployment.redis, config.name))
    categories = [list("01234")] * RAW_BYTES
    random = np.random.default_rng()
    seen = sum(summary.seen for summary in deployment.status().summaries)
    for _ in range(rows // BLOCK_ROWS):
        cells = random.integers(5, size=(RAW_BYTES, BLOCK_ROWS), dtype=np.uint32)
        cells[-1] = cells[[3, 11, 24, 38]].sum(axis=0) // 3 % 2
        block = Block(tuple(ATTRIBUTES), cells, categories, (), np.empty((0, BLOCK_ROWS)))
        waiting = log.append(meta, block).waiting
        while waiting >= config.worker.max_waiting_blocks:
            time.sleep(0.02)
            waiting = deployment.status().waiting_blocks
    deployment.await_seen(seen + rows)


def _resume(deployment: Deployment) -> float:
    _stop_worker(deployment)
    log = deployment.folder / "workers.log"
    log.write_text("")
    deployment.start_workers(1)
    wait_until(lambda: '"owning"' in log.read_text(), "the table to be resumed")
    lines = map(json.loads, reversed(log.read_text().splitlines()))
    first = {line["message"]: datetime.fromisoformat(line["time"]) for line in lines}
    return (first["owning"] - first["assigned"]).total_seconds()


def _stop_worker(deployment: Deployment) -> None:
    worker = deployment.processes.pop()
    worker.terminate()
    worker.wait()


def _owns_table(worker: Popen[bytes]) -> bool:
    connections = psutil.Process(worker.pid).net_connections()
    [page] = [each.laddr for each in connections if each.status == psutil.CONN_LISTEN]
    with closing(HTTPConnection(*page)) as connection:
        connection.request("GET", "/metrics")
        return b"stream_reduct_rows{" in connection.getresponse().read()


def _send(deployment: Deployment, messages: list[bytes]) -> None:
    kafka = deployment.config.kafka
    sender = Sender(kafka)
    for number, message in enumerate(messages):
        sender.send(deployment.topic, message, partition=number % kafka.partitions)
    sender.flush()


def _resident(pid: int) -> int:
    return psutil.Process(pid).memory_info().rss


def _redis_bytes(deployment: Deployment) -> int:
    return deployment.redis.info("memory")["used_memory"]
