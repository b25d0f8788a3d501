"""A server as a local process that can be stopped, killed, frozen and started again."""

import signal
import socket
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"
Command = Sequence[str | Path]

_handed_out: set[int] = set()


def free_port() -> int:
    """A loopback port that nothing listens on, and that no earlier call returned."""
    while True:
        with socket.create_server((HOST, 0)) as holder:
            port: int = holder.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.05)


def spawn(command: Command, **options: Any) -> subprocess.Popen[Any]:
    """Start a process that does not outlive this one, even if this one is killed."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    # The guard's `read` returns when the other end of its pipe closes, which our death does.
    guard = subprocess.Popen(
        ["sh", "-c", f"read _; kill -KILL {process.pid}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def dismiss_guard() -> None:
        process.wait()
        guard.kill()
        guard.communicate()

    threading.Thread(target=dismiss_guard, daemon=True).start()
    return process


class Server(ABC):
    """Runs inside a `with` block. Its port and its data survive a restart."""

    process: subprocess.Popen[bytes]

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="stream-reduct-")
        self.folder = Path(self._scratch.name)
        self.log = self.folder / "server.log"
        self.port = free_port()

    @abstractmethod
    def command(self) -> Command: ...

    @abstractmethod
    def is_ready(self, output: str) -> bool:
        """Whether it serves, given what it has printed since it was last started."""

    def start(self) -> None:
        """Returns when the server is ready."""
        with self.log.open("wb") as log:
            self.process = spawn(
                self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_until(self._has_started, type(self).__name__)

    def _has_started(self) -> bool:
        exited = self.process.poll() is not None
        output = self.log.read_text(errors="replace")
        if exited:
            raise RuntimeError(f"{type(self).__name__} exited:\n{output[-4000:]}")
        return self.is_ready(output)

    def stop(self) -> None:
        self.process.terminate()
        self.thaw()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._scratch.cleanup()
