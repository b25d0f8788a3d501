"""`python -m tests.stored.record` keeps what the present format stores, for all later releases.

It never replaces a record: a change that cannot read one needs a new format and a migration.
"""

import pickle
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from scripts.servers import throwaway_servers
from stream_reduct import Reducer
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.table import Categorical, MethodName, Numeric, TableConfig
from stream_reduct.config.write import config_text
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.formats.messages import Messages
from stream_reduct.store.connect import connect
from stream_reduct.store.keys import TableKeys
from stream_reduct.store.lease import Lease
from stream_reduct.store.loading import LogFollower
from stream_reduct.store.log import Log
from stream_reduct.store.outbox import Outbox
from stream_reduct.store.results import Results
from stream_reduct.store.state import FORMAT, START, StoredTable
from stream_reduct.table.pipeline import Detail, Pipeline

NAME = "recorded-name"


def rows(first, count):
    random = np.random.default_rng(first)
    for number in range(first, first + count):
        size, colour = round(random.random(), 2), str(random.choice(["red", "grün", "?"]))
        label = None if number % 7 == 0 else (size > 0.5 if number < 200 else colour == "red")
        yield {"id": number % 330, "at": number, "site": number % 2, "size": size} | {
            "colour": colour,
            "y": label,
        }


def recorded_table(redis, method):
    """A snapshot; a change of config and a block since; and events in the outbox and history."""
    attributes = {"size": Numeric(), "colour": Categorical()}
    settings = {"id": "id", "time": "at", "window": "250s", "segment": "site"}
    config = TableConfig("y", attributes, method, **settings)
    wider = replace(config, attributes=attributes | {"shade": Numeric(cuts=(1.0,), range=(0, 2))})
    state, pipeline = StoredTable(redis, TableKeys(NAME, "t"), "t", config), Pipeline("t", config)
    state.create({"t": "id"}, {("t", 0): 0})
    lease, log, follower, position = Lease(state), Log(state), LogFollower(config), START
    for first in 0, 200:
        if first:
            state.given = wider
            log.change_config(state.require()[0])
        meta, messages = state.require()[0], map(msgspec.json.encode, rows(first, 200))
        decoder = MessageDecoder(state.config, max_bytes=1000)
        block, _ = decoder.decode(Messages.of([*messages, b"{"]))
        moves = {"starts": {("t", 0): first}, "ends": {("t", 0): first + 200}}
        log.append(meta, block, topic="t", rejections={"not-json": 1}, **moves)
        for record in log.read(position):
            position = record.position
            for step in follower.steps(record):
                if isinstance(step, TableConfig):
                    pipeline.reconfigure(step)
                else:
                    pipeline.add_block(step.block)
        (results := Results()).collect(pipeline, quiet=False)
        lease.commit(position, {}, results)
        if not first:
            marks = {"id": {0: len(results.announcements)}}
            Outbox(state, lease).acknowledge(results.announcements, marks, {})
            list(lease.replace_snapshot(follower.snapshot(pipeline), position, 0))
    keys = {key.decode(): redis.dump(key) for key in redis.keys(f"{NAME}:*")}
    redis.delete(*keys)
    return {
        "config": config_text("t", wider, "localhost:9092"),
        "keys": keys,
        "summaries": pipeline.summaries(0, Detail.EXACT),
    }


def recorded_reducer(count):
    reducer, taken = (
        Reducer("granularity", window=50, ignore=["id", "at", "y"]),
        list(rows(0, count)),
    )
    reducer.update(taken, [row["y"] for row in taken])
    return {"pickle": pickle.dumps(reducer), "reduct": reducer.reduct, "seen": count}


if __name__ == "__main__":
    with throwaway_servers() as servers, connect(RedisConfig(url=servers.redis_url)) as redis:
        record = {
            "tables": {method: recorded_table(redis, method) for method in get_args(MethodName)},
            "reducers": [recorded_reducer(count) for count in (100, 10_000)],
        }
    with Path(__file__).with_name(f"format-{FORMAT}.msgpack").open("xb") as file:
        file.write(msgspec.msgpack.encode(record))
