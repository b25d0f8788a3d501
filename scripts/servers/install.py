"""Finding the servers' programs, and installing those that are missing."""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

KAFKA_VERSION = "4.4.0"
CACHE = Path.home() / ".cache" / "stream-reduct"

_DEBIAN_PACKAGES = {"java": "default-jre-headless", "mvn": "maven", "redis-server": "redis-server"}
_POM = f"""
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId> <artifactId>kafka</artifactId> <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId> <artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId> <artifactId>slf4j-simple</artifactId> <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


def program(name: str) -> str:
    """The path of `java`, `mvn` or `redis-server`."""
    if not shutil.which(name):
        need = Path(__file__).parents[1] / "need"
        with _alone():
            subprocess.run([need, name, _DEBIAN_PACKAGES[name]], check=True)
    return shutil.which(name) or sys.exit(f"{name} is installed but not on the PATH")


def kafka_jars() -> Path:
    """The folder of Apache Kafka's broker and its dependencies."""
    jars = CACHE / f"kafka-{KAFKA_VERSION}"
    if jars.exists():
        return jars
    maven = program("mvn")
    with _alone(), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        if not jars.exists():
            print(f"Fetching Apache Kafka {KAFKA_VERSION} into {jars}", file=sys.stderr)
            Path(scratch, "pom.xml").write_text(_POM)
            fetch = [maven, "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(fetch, cwd=scratch, input=b"", stdout=sys.stderr, check=True)
            Path(scratch, "jars").rename(jars)
    return jars


@contextmanager
def _alone() -> Iterator[None]:
    """Keep parallel test processes from installing at the same time."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
