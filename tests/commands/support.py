"""Running the command in this process, and the tables that its tests share."""

import csv
import io
import json
import random
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from stream_reduct.commands.main import main

EXECUTABLE = Path(sys.executable).with_name("stream-reduct")
EXACT_METHODS = ["granularity", "positive-region", "neighborhood"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def summary(self):
        assert self.records[-1]["type"] == "summary"
        return self.records[-1]

    @property
    def error(self):
        """The one line of a refusal."""
        assert (self.status, self.out) == (2, ""), self.err
        [line] = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert self.err.endswith(line + "\n")
        return line


def run(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main(list(map(str, arguments)))
    return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def csv_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def loans(count=200, wrong=0.0):
    """A header and rows, in which `region` and `term` decide the `status`."""
    chance = random.Random(1)
    rows = [["region", "income", "rate", "term", "note", "status"]]
    for _ in range(count):
        region = chance.choice(["North", "São Paulo", "東京"])
        term = chance.choice([12, 36, 60])
        income, rate = round(chance.uniform(500, 9000), 2), round(chance.uniform(1, 9), 1)
        late = (region != "North" and term != 12) != (chance.random() < wrong)
        note = chance.choice(["ok", 'a, "b"', "", "two\nlines"])
        rows.append([region, income, rate, term, note, "Défaut" if late else "Paid"])
    return rows
