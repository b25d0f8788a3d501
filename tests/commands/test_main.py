"""What all commands share: refusals, outputs, and conduct in a terminal or a pipe."""

import ctypes
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np
import pytest

from stream_reduct.commands.main import COMMANDS
from stream_reduct.table.pipeline import Pipeline
from tests.commands.support import EXECUTABLE, Outcome, csv_text, run, write

CONFIG = '[tables.t]\nlabel = "y"\nattributes = { a = { type = "categorical" } }\n'


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    write("t.csv", "a,b,y\n0,0.5,n\n1,1.5,y\n")
    write("t.toml", CONFIG)
    write("two.toml", CONFIG + CONFIG.replace("tables.t", "tables.u"))
    write("typo.toml", CONFIG + "windw = 5\n")
    write("other.toml", CONFIG.replace("{ a =", "{ z ="))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nonsense", "No such command"),
        ("reduce", "FILE"),
        ("reduce t.csv --lable y", "--label"),
        ("reduce absent.csv", "absent.csv: No such file"),
        ("reduce .", "a folder must hold .parquet files"),
        ("reduce t.csv --method best", "granularity"),
        ("reduce t.csv --label z", "no column 'z'"),
        ("reduce t.csv --ignore a --ignore b", "no column is left"),
        ("reduce t.csv --numeric a --categorical a", "both numeric and categorical"),
        ("reduce t.csv --id y", "both the label and the id"),
        ("reduce t.csv --label a --numeric y", "no row can be read (row 2: 'y': 'n' is not a"),
        ("reduce t.csv --why z", "no column 'z'"),
        ("reduce t.csv --smallest --method robust", "exact method"),
        ("reduce t.csv --radius 2", "from 0 to 1"),
        ("reduce t.csv --radius nan", "from 0 to 1"),
        ("reduce t.csv --radius b=wide", "from 0 to 1"),
        ("reduce t.csv --radius a=0.1", "'a' is not numeric"),
        ("reduce t.csv --separator ab", "--separator"),
        ("reduce t.csv --encoding klingon", "not a known encoding"),
        ("reduce t.csv --encoding base64", "not a known encoding"),
        ("reduce t.csv --header-row 9", "row 9 is empty"),
        ("replay t.csv --batch 0", "--batch"),
        ("replay t.csv --window 0", "--window"),
        ("replay t.csv --window -5", "--window"),
        ("replay t.csv --window 99999999999999999999", "--window"),
        ("replay t.csv --window soon", "'soon' is not a duration"),
        ("replay t.csv --window 5m", "--time"),
        ("replay t.csv --label a --window 5m --time y", "neither an ISO 8601 nor an epoch"),
        ("replay t.csv --grace 5m", "grace needs a window"),
        ("replay t.csv --id @key", "--id"),
        ("replay t.csv --config absent.toml", "absent.toml: No such file"),
        ("replay t.csv --config t.csv", "t.csv: "),
        ("replay t.csv --config typo.toml", "windw"),
        ("replay t.csv --config two.toml", "--table among 't', 'u'"),
        ("replay t.csv --config t.toml --table v", "no table 'v'"),
        ("replay t.csv --config t.toml --label a", "cannot be used with --config"),
        ("replay t.csv --config t.toml --window soon", "'soon' is not a duration"),
        ("replay t.csv --config other.toml", "no column 'z'"),
        ("replay t.csv --report -", "--report needs a file"),
        ("replay t.csv --report t.toml", "--force"),
        ("replay t.csv --report t.csv --force", "is being read"),
        ("init t.csv", "--output"),
        ("init -o new.toml", "FILE or a --topic"),
        ("init t.csv -o .", "is a folder"),
        ("init t.csv -o nowhere/new.toml", "no folder nowhere"),
        ("init t.csv -o - --json", "--json"),
        ("init t.csv -o new.toml --topic a/b", "--topic"),
        ("init t.csv -o new.toml --method neighborhood --cuts supervised", "--cuts"),
        ("demo -o t.csv", "--force"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_cause_and_changes_no_file(arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(*arguments.split()).error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("flag", ["--radius 0.2", "--label-wait 5"])
def test_a_flag_without_effect_draws_a_warning(flag):
    assert f"{flag.split()[0]} has no effect" in run("replay", "t.csv", *flag.split()).err


def test_a_filter_that_passes_no_row_draws_a_warning():
    assert "passes the test of 'a'" in run("reduce", "t.csv", "--where", "a=7").err
    assert "warning" not in run("reduce", "t.csv", "--where", "a>=0").err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    name = command.__name__.replace("_", "-")
    assert name in run().out
    assert f"Usage: stream-reduct {name}" in run(name, "--help").out


def test_help_loads_nothing_heavy():
    code = "import sys; from stream_reduct.commands.main import main; main([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars", "numba", "rich", "faust", "confluent_kafka"} & set(loaded)


def test_force_replaces_a_file_and_keeps_its_mode_and_links():
    Path("t.toml").chmod(0o600)
    Path("link.toml").symlink_to("t.toml")
    assert run("init", "t.csv", "-o", "link.toml", "--force").status == 0
    assert "Written by" in Path("t.toml").read_text()
    assert Path("t.toml").stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_halfway_leaves_the_old_file():
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limited = f"ulimit -f 8; exec '{EXECUTABLE}' demo -o t.csv --force"
    done = subprocess.run(["sh", "-c", limited], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "error: t.csv: File too large\n")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


NAMES = ["[red]a[/]", ":smile: {b}", 'c"\nd', "\x1b[2Je\x9b\u202e"]


def write_names():
    rows = [[*(f"\x1b]0;{row >> bit & 1}" for bit in range(4)), row] for row in range(16)]
    return write("[bold]\x1b.csv", csv_text([[*NAMES, "y\x07"], *rows]))


@pytest.mark.parametrize(
    "flags", [["reduce", "--why", NAMES[0]], ["replay"], ["init", "-o", "-"], ["reduce", "--json"]]
)
def test_names_and_values_stay_text(flags):
    outcome = run(flags[0], write_names(), *flags[1:])
    assert outcome.status == 0
    assert (outcome.out + outcome.err).replace("\n", "").isprintable()
    assert all(name in outcome.out for name in NAMES[:2])


def test_json_gives_names_back_exactly():
    assert run("reduce", write_names(), "--json").summary["reduct"] == NAMES


def test_a_terminal_shows_progress_even_if_it_knows_only_ascii():
    write("t.csv", "größe,y\n0,n\n1,y\n")
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    process = subprocess.Popen(
        [EXECUTABLE, "replay", "t.csv"], stdout=theirs, stderr=theirs, env=variables
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:
        while part := terminal.read(4096):
            shown += part
    assert process.wait() == 0
    assert b"Reading" in shown
    assert rb"gr\xf6\xdfe" in shown


@pytest.fixture
def live():
    """`replay -` on a pipe that stays open, once it has shown its first change."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [EXECUTABLE, "replay", "-", "--json", "--label", "y", "--window", "1000"]
    with subprocess.Popen(command, bufsize=0, preexec_fn=_heed_ctrl_c, **pipes) as process:
        try:
            process.stdin.write(b"a,b,y\n" + b"0,0,n\n1,0,y\n" * 5000)
            assert json.loads(process.stdout.readline())["reduct"] == ["a"]
            yield process
        finally:
            process.kill()


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs inherit SIG_IGN.


def test_a_pipe_is_followed_live_until_ctrl_c(live):
    live.stdin.write(b"0,0,n\n0,1,y\n" * 500)
    assert json.loads(live.stdout.readline())["reduct"] == ["b"]
    time.sleep(0.5)  # So that it is waiting for more.
    live.send_signal(signal.SIGINT)
    assert (live.wait(60), live.stderr.read()) == (130, b"")


def test_ctrl_c_during_a_kernel_ends_it_quietly(monkeypatch):
    @numba.njit
    def interrupted(raise_signal, number):
        raise_signal(number)
        return np.zeros(1), np.zeros(1)

    raise_signal = ctypes.CDLL(None)["raise"]
    raise_signal.argtypes = [ctypes.c_int]
    interrupted(raise_signal, 0)  # Numba swallows a signal during a kernel's very first call.
    monkeypatch.setattr(
        Pipeline, "update_reduct", lambda *_, **__: interrupted(raise_signal, signal.SIGUSR1.value)
    )
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        assert run("reduce", "t.csv", "--label", "y") == Outcome(130, "", "")
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_a_closed_pipe_ends_it_quietly(live):
    live.stdout.close()
    live.stdin.write(b"0,0,n\n0,1,y\n" * 500)
    assert (live.wait(60), live.stderr.read()) == (1, b"")
