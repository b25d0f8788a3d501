"""The README's way from a fresh clone of the last commit to a change event on the page."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress

from playwright.sync_api import expect

from scripts.servers import free_port, spawn, wait_until
from tests.web.browser import chromium


def test_the_readmes_commands_lead_to_a_change_on_the_page(pytestconfig, tmp_path):
    clone, log = tmp_path / "clone", tmp_path / "terminal.log"
    subprocess.run(["git", "clone", "--quiet", pytestconfig.rootpath, clone], check=True)
    readme = (clone / "README.md").read_text()
    [commands] = re.findall(r"```sh\n(scripts/services bash\b.*?)```", readme, re.DOTALL)
    assert len(commands.splitlines()) <= 5
    # The one departure from the README: the usual port may be taken on this machine.
    config, port = clone / "config" / "example.toml", free_port()
    assert "http://127.0.0.1:6066" in readme
    config.write_text(config.read_text().replace("port = 6066", f"port = {port}"))
    bare = {k: v for k, v in os.environ.items() if not k.startswith(("STREAM_REDUCT", "PYTHON"))}

    with log.open("wb") as output:
        options = {"cwd": clone, "env": bare, "stdout": output, "stderr": output}
        terminal = spawn(["bash", "-e"], stdin=subprocess.PIPE, **options)

    def has_printed(text):
        assert terminal.poll() is None, "the commands have ended"
        return text in log.read_text()

    try:
        terminal.stdin.write(commands.encode())
        terminal.stdin.close()
        wait_until(lambda: has_printed(f"http://127.0.0.1:{port}"), "the worker", 500)
        wait_until(lambda: has_printed('"version":2'), "the change of rule", 300)
        with chromium() as browser:
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{port}")
            change = page.get_by_role("listitem").filter(has=page.get_by_text("v2", exact=True))
            expect(change).to_contain_text("rate_type")
        os.killpg(terminal.pid, signal.SIGINT)  # Ctrl-C
        terminal.wait(60)
        assert json.loads(log.read_text().splitlines()[-1])["message"] == "stopped"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(terminal.pid, signal.SIGKILL)
        print(log.read_text())
