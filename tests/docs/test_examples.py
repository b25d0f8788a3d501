"""Each page's examples run in order, in a folder that holds only `examples/` and `config/`."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LENIENCY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, *languages):
    return [block for block in FENCE.findall(page.read_text()) if block[0] in languages]


def pages(chosen):
    return pytest.mark.parametrize("page", list(filter(chosen, PAGES)), ids=lambda page: page.name)


@pages(lambda page: blocks(page, "pycon", "console"))
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    for folder in ("examples", "config"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, text in blocks(page, "pycon", "console"):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert (
                not doctest.DocTestRunner(optionflags=LENIENCY).run(test, clear_globs=False).failed
            )
            names = test.globs
        else:
            check_session(text)


def check_session(text):
    for command, shown in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
    ):
        # The tests run in the environment that `scripts/run` makes.
        printed = subprocess.run(
            ["bash", "-c", command.removeprefix("scripts/run ")],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        assert doctest.OutputChecker().check_output(shown, printed, LENIENCY), (
            f"$ {command}\n{printed}"
        )


def test_commands_that_need_servers_name_real_flags():
    calls = {
        call
        for page in PAGES
        for _, text in blocks(page, "sh")
        for call in re.findall(r"\bstream-reduct ([a-z][^\n#&|;]*)", text.replace("\\\n", ""))
    }
    assert calls
    executable, usages = Path(sys.executable).with_name("stream-reduct"), {}
    for command, *arguments in map(shlex.split, calls):
        if command not in usages:
            usages[command] = subprocess.check_output([executable, command, "--help"], text=True)
        flags = {argument for argument in arguments if re.match(r"--?[a-z]", argument)}
        assert flags <= set(re.findall(r"--?[a-z-]+", usages[command])), (command, flags)


@pages(lambda page: True)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
