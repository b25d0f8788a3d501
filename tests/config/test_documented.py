"""docs/configuration.md names every setting, and its examples load."""

import re
from pathlib import Path

import msgspec
import pytest

from stream_reduct.config.file import Config

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "configuration.md").read_text()
EXAMPLES = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
DOCUMENTED = {
    part
    for cell in re.findall(r"^\| (`.*?) \|", PAGE, re.MULTILINE)
    for part in re.findall(r"\w+", cell)
} | set(re.findall(r"Under `\[(\w+)", PAGE))


def test_every_setting_is_documented():
    sections = msgspec.json.schema(Config)["$defs"].values()
    assert {key for section in sections for key in section["properties"]} - DOCUMENTED == set()


def test_every_variable_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "stream_reduct").rglob("*.py"))
    used = re.findall(r'(?:secret\("|STREAM_REDUCT_)([A-Z_]+)', source)
    assert {f"STREAM_REDUCT_{name}" for name in used} == {
        name for name in DOCUMENTED if name.startswith("STREAM_REDUCT_")
    } - {"STREAM_REDUCT_WEBHOOK_NAME"}  # Its end is the name of a webhook.


@pytest.mark.parametrize("addition", ["", *EXAMPLES[1:]])
def test_the_examples_load(addition):
    assert list(msgspec.toml.decode(EXAMPLES[0] + addition, type=Config).tables) == ["loans"]
