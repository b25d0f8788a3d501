"""Run a command beside throwaway servers, and exit as it does."""

import os
import signal
import subprocess
import sys

from scripts.servers import throwaway_servers

print("Starting Kafka and Redis", file=sys.stderr)
with throwaway_servers() as servers:
    print(*(f"export {k}={v}" for k, v in servers.environment.items()), sep="\n", file=sys.stderr)
    try:
        command = subprocess.Popen(sys.argv[1:], env=os.environ | servers.environment)
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {error.strerror}")
    # The terminal sends Ctrl-C to the command too; the servers stay until it has finished.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: command.send_signal(number))
    status = command.wait()
sys.exit(status if status >= 0 else 128 - status)
