"""How soon the monitor names an incident in a real stream, its false alarms, and its cost.

The peers are River's ADWIN on the errors of a frozen model, and Evidently's default drift test.
The monitor must name an incident's kind and attribute. A peer names nothing, so any alarm of its
within the same rows counts, even one that it would have raised anyway.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks import payments
from benchmarks.harness import Figure, peer_python
from benchmarks.incident_streams import (
    BATCH,
    INCIDENTS,
    TOP_ATTRIBUTE,
    WINDOW,
    injected,
    is_alarm,
    names,
    notices,
    real_stream,
    trials,
)
from stream_reduct.core.block import Block
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.schema.infer import Choices, infer_table
from stream_reduct.table.pipeline import Pipeline

STARTS = 4
"""At how many evenly spread rows each incident is tried."""
SHUFFLED_ROWS = 1_000_000
PEERS = ("ADWIN", "Evidently")


def run() -> Iterator[Figure]:
    for name in TOP_ATTRIBUTE:
        yield from _incidents(name)
    frame, config = real_stream("flights")
    shuffled = frame.sample(SHUFFLED_ROWS, with_replacement=True, shuffle=True, seed=0)
    count = len(list(notices(Pipeline("shuffled", config), shuffled)))
    yield Figure(f"{SHUFFLED_ROWS:,} shuffled flights", count, "notices", at_most=0)
    yield from _cost()


def _incidents(name: str) -> Iterator[Figure]:
    (frame, config), attribute = real_stream(name), TOP_ATTRIBUTE[name]
    spacing = (frame.height - WINDOW) // (STARTS + 1) // BATCH * BATCH
    starts = [WINDOW + spacing * step for step in range(1, STARTS + 1)]
    ours, theirs = trials(frame, config, attribute, starts), _peers(frame, attribute, starts)

    rates = {peer: theirs["untouched"][peer] / (frame.height - WINDOW) * 10_000 for peer in PEERS}
    shown = ", ".join(f"{peer} {rate:.2f}" for peer, rate in rates.items())
    rate = sum(map(is_alarm, ours.untouched)) / frame.height * 10_000
    most = min(1, *rates.values())
    yield Figure(f"{name} untouched ({shown})", rate, "alarms in 10,000 rows", at_most=most)

    for title, incident in INCIDENTS.items():
        delays = [
            next((each.seen - start for each in found if names(each, incident, attribute)), None)
            for start, found in zip(starts, ours.injected[title], strict=True)
        ]
        peers = "; ".join(
            f"{peer} {_caught([theirs['delays'][f'{title}@{start}'][peer] for start in starts])}"
            for peer in PEERS
        )
        text = f"{name}, {title}, within {incident.within:,} rows ({_caught(delays)}; {peers})"
        yield Figure(text, STARTS - delays.count(None), f"of {STARTS} named", at_least=STARTS)


def _caught(delays: list[int | None]) -> str:
    caught = [delay for delay in delays if delay is not None]
    return f"{len(caught)} after {median(caught):,.0f} rows" if caught else "none"


def _peers(frame: pl.DataFrame, attribute: str, starts: list[int]) -> dict:
    python = peer_python(
        "3.14", "river==0.28.0", "evidently==0.7.23", "scikit-learn==1.10.0", "pandas<3"
    )
    script = Path(__file__).parent / "peers" / "drift_detectors.py"
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(Path(folder, "stream.parquet"))
        for start in starts:
            for title, incident in INCIDENTS.items():
                rows = injected(frame, start, incident, attribute)
                rows.write_parquet(Path(folder, f"{title}@{start}.parquet"))
        no_telemetry = os.environ | {"DO_NOT_TRACK": "1"}
        return json.loads(
            subprocess.check_output([python, script, folder, str(WINDOW)], env=no_telemetry)
        )


def _cost() -> Iterator[Figure]:
    """The CPU time that monitoring adds to a table, in blocks as a worker's owner gets them."""
    frame = payments.payments(500_000, seed=0)
    config, _ = infer_table(frame.head(WINDOW), Choices(label=payments.LABEL, window=100_000))
    logged = [Encoder(config).encode(part)[0].to_bytes() for part in frame.iter_slices(2500)]

    def seconds(monitored: bool, blocks_a_batch: int) -> float:
        pipeline, start = Pipeline("payments", config, monitored=monitored), time.process_time()
        for count, block in enumerate(logged, 1):
            pipeline.add_block(Block.from_bytes(block))
            if count % blocks_a_batch == 0:
                pipeline.update_reduct(0)
                pipeline.checkpoints()
        return time.process_time() - start

    for blocks in (1, 10):
        with_it, without = (min(seconds(on, blocks) for _ in range(3)) for on in (True, False))
        added = (with_it - without) / frame.height * 1e6
        yield Figure(f"monitoring in micro-batches of {2500 * blocks:,}", added, "µs a row")
