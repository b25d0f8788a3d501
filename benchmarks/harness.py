"""What the benchmarks share: figures, timing, the real tables and the peers' environments."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

DATA = Path(os.environ.get("STREAM_REDUCT_DATA", Path(__file__).parents[2] / "shared" / "data"))
PEERS = Path.home() / ".cache" / "stream-reduct" / "peers"


@dataclass(frozen=True)
class Figure:
    """One measurement, with its target if it has one."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        line = f"{self.name}: {self.value:,.{0 if self.value >= 100 else 3}f} {self.unit}"
        if self.at_least is not None:
            line += f" (at least {self.at_least:,g}: {_verdict(self.value >= self.at_least)})"
        if self.at_most is not None:
            line += f" (at most {self.at_most:,g}: {_verdict(self.value <= self.at_most)})"
        return line


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of several runs, so that a first run's warm-up does not count."""
    return min(seconds(work) for _ in range(repeats))


def shared_table(name: str) -> Path:
    path = DATA / f"{name}.csv.gz"
    if not path.exists():
        raise SystemExit(f"{path} is missing; set STREAM_REDUCT_DATA to the folder of tables")
    return path


def peer_python(version: str, *requirements: str) -> Path:
    """The interpreter of a peer's own environment, made on first use.

    `version` is the newest Python that the peer runs on.
    """
    home = PEERS / f"{version}-{crc32(str(requirements).encode()):x}"
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", home, "-c", "conda-forge"]
        subprocess.run([*create, f"python={version}", "pip"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        ready.touch()
    return python
