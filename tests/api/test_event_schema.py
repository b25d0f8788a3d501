import json
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from scripts.event_schema import event_schema
from stream_reduct.commands import demo_stream
from stream_reduct.commands.main import main
from stream_reduct.config.table import MethodName

DOCS = Path(__file__).parents[2] / "docs"
PUBLISHED = json.loads((DOCS / "event.schema.json").read_text())


def test_the_published_schema_is_up_to_date():
    jsonschema.Draft202012Validator.check_schema(PUBLISHED)
    assert event_schema() == PUBLISHED, "run scripts/event_schema.py"


@pytest.mark.parametrize("method", get_args(MethodName))
def test_every_methods_events_fit_the_schema_and_summaries_do_not(method, tmp_path, capsys):
    demo_stream.loans(0).head(2000).write_csv(file := tmp_path / "loans.csv")
    assert main(["replay", str(file), "--method", method, "--batch", "250", "--json"]) == 0
    *events, summary = map(json.loads, capsys.readouterr().out.splitlines())
    assert events
    for event in events:
        jsonschema.validate(event, PUBLISHED)
        assert event.keys() <= PUBLISHED["properties"].keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(summary, PUBLISHED)


def test_the_docs_show_a_valid_event_and_explain_every_field():
    page = (DOCS / "events.md").read_text()
    jsonschema.validate(json.loads(page.split("```json")[1].split("```")[0]), PUBLISHED)
    assert [name for name in PUBLISHED["properties"] if f"`{name}`" not in page] == []
