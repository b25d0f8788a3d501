"""The readers, cell by cell, with pieces so small that every boundary is met."""

import csv
import io
import json
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.errors import InputError
from stream_reduct.files import FileOptions, input_file, jsonl, open_source
from stream_reduct.files import tabular as tabular_module
from stream_reduct.files.csv import reader


class Heard:
    def __init__(self):
        self.notes, self.rejected, self.shares = [], [], []
        self.note, self.advance = self.notes.append, self.shares.append

    def reject(self, row, reason):
        self.rejected.append(row)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_BYTES", 64)
    monkeypatch.setattr(reader, "PART_BYTES", 16)
    monkeypatch.setattr(reader, "TOP_ROWS", 3)
    monkeypatch.setattr(jsonl, "PIECE_BYTES", 64)
    monkeypatch.setattr(jsonl, "SAMPLE_ROWS", 3)
    monkeypatch.setattr(tabular_module, "SAMPLE_ROWS", 3)


@pytest.fixture
def read(tmp_path):
    """Gives a file's rows, trimmed as every value later is, and what the listener heard."""

    def read(content, name="t.csv", **options):
        path, heard = tmp_path / name, Heard()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_source(path, FileOptions(**options), heard) as source:
            rows = [row for frame in source.frames() for row in frame.rows()]
        return [[(cell or "").strip() for cell in row] for row in rows], heard

    return read


CELLS = st.text('xé ,;"\n', max_size=4)


@settings(max_examples=60)
@given(
    rows=st.lists(st.lists(CELLS, min_size=2, max_size=4), max_size=30),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    separator=st.sampled_from(",;\t"),
)
def test_every_written_row_is_read_or_reported(small_pieces, read, rows, quoting, end, separator):
    rows = [["p", "q", "r"]] * 40 + rows
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
    writer.writerows([["a", "b", "c"], *rows])
    trimmed = {number: [cell.strip() for cell in row] for number, row in enumerate(rows, 2)}
    filled = {number: row for number, row in trimmed.items() if any(row)}
    ragged = [number for number, row in filled.items() if len(row) < 3 or any(row[3:])]
    found, heard = read(text.getvalue())
    assert found == [row[:3] for number, row in filled.items() if number not in ragged]
    assert heard.rejected == ragged


def test_a_stray_quote_swallows_no_rows(small_pieces, read):
    rows = [["5", "n"]] * 20 + [['12" pipe', "y"], ["7", "n"], ['3" nail', "y"]] + [["5", "n"]] * 20
    assert read("a,y\n" + "".join(",".join(row) + "\n" for row in rows))[0] == rows


@pytest.mark.parametrize("length", range(20, 36))
def test_only_the_last_row_can_be_totals(small_pieces, read, length):
    body = "a,b\n" + "x,1\n" * length + "Total,9\n"
    assert read(body + "\n" * 80)[0] == [["x", "1"]] * length
    assert read(body + "x,1\n")[0][-2:] == [["Total", "9"], ["x", "1"]]


@pytest.mark.parametrize("body", ["Total,1,5\nx,2,5\nTotal,3,5\n", "x,1,n\nTotal,3,y\n"])
def test_total_may_be_a_category(read, body):
    assert len(read("a,b,y\n" + body)[0]) == body.count("\n")


@pytest.mark.parametrize("body", ["3,n\n0,y\n", "few,n\nfew,y\nmany,n\n"])
def test_a_name_may_look_like_a_comment(read, body):
    assert len(read("# of children,y\n" + body)[0]) == body.count("\n")


def test_lines_may_end_in_a_carriage_return_while_a_cell_holds_a_line_feed(read):
    assert read('a,y\r"two\nlines",n\rone,y\r')[0] == [["two\nlines", "n"], ["one", "y"]]


def test_a_long_cell_is_read_whole(read):
    assert read('a,y\n"' + "x\n" * 99_999 + 'x",n\n\nx,y\n')[0][0] == ["x\n" * 99_999 + "x", "n"]


def test_a_json_array_may_hold_what_python_writes(read):
    assert read('[{"a": NaN, "y": 1},\n{"a": 0.5, "y": 2}]', "t.json")[0] == [
        ["", "1"],
        ["0.5", "2"],
    ]


def test_a_first_row_without_numbers_is_data_if_its_label_recurs(read):
    rows = "".join(f"{number}.5,{'ny'[number % 2]}\n" for number in range(20))
    assert read("a,y\nn/a,y\n" + rows)[0][0] == ["n/a", "y"]


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1,234", "2,5"], {}, ["1.234", "2.5"]),
        (["1,234", "2,000.5"], {}, ["1234", "2000.5"]),
        (["1.234", "1.234.567"], {}, ["1234", "1234567"]),
        (["1,234", "7"], {"decimal": "point"}, ["1234", "7"]),
        (["1,234", "7"], {"decimal": "comma"}, ["1.234", "7"]),
        (["1,5", "2,5"], {"text_columns": ["A"]}, ["1,5", "2,5"]),
        (["10.0.0.1", "1.2.3"], {}, ["10.0.0.1", "1.2.3"]),
    ],
)
def test_the_decimal_mark_comes_from_the_cells_or_the_user(read, cells, options, numbers):
    rows, _ = read(f"a;y\n{cells[0]};n\n{cells[1]};y\n", **options)
    assert [row[0] for row in rows] == numbers


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_bad_number_far_past_the_sample_costs_only_its_row(small_pieces, tmp_path, name):
    frame = pl.DataFrame({"a": ["0.5"] * 90 + ["oops", " 1.5", "?", "NA", "1.5"], "y": "n"})
    path, heard = tmp_path / name, Heard()
    (frame.write_csv if name == "t.csv" else frame.write_ndjson)(path)
    with open_source(path, FileOptions(), heard) as source:
        blocks = list(source.blocks(TableConfig("y", {"a": Numeric()})))
    numbers = np.concatenate([block.numbers[0] for block in blocks])
    np.testing.assert_array_equal(numbers, [0.5] * 90 + [1.5, np.nan, np.nan, 1.5])
    assert sum(block.rejected for block in blocks) == 1
    assert heard.rejected == [92 if name == "t.csv" else 91]
    assert heard.shares[-1] == 1


def test_a_wrong_encoding_far_past_the_sample_is_named(small_pieces, read):
    with pytest.raises(InputError, match=r"near .*caf.* --encoding"):
        read(("a,y\n" + "x,n\n" * 90 + "café,y\n").encode("cp1252"))


def test_an_endless_line_is_refused(small_pieces, read, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="longer than 1 MB"):
        read("a,y\n" + "x" * (2 << 20))


def test_a_workbook_keeps_every_digit(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    cells = [1e-12, 1.23456789012345, 0.1 + 0.2, 7, "007", True, datetime(2027, 1, 2, 3, 4)]
    for row in [["a", "y"], *([cell, "n"] for cell in cells)]:
        book.active.append(row)
    book.save(file)
    assert [row[0] for row in read(file.getvalue(), "t.xlsx")[0]] == [
        *("1e-12", "1.23456789012345", "0.3", "7", "007", "true", "2027-01-02 03:04:00")
    ]


def test_typed_parquet_columns_are_sent_as_they_are_read(tmp_path):
    frame = pl.DataFrame(
        {
            "bytes": [b"\xff", None],
            "decimal": [Decimal("1.50"), Decimal("2.00")],
            "float": [float("inf"), 1.0],
            "nested": [{"at": datetime(2027, 1, 2)}, None],
            "tags": [[b"x"], None],
            "y": [True, False],
        }
    )
    frame.write_parquet(path := tmp_path / "t.parquet")
    with open_source(path, FileOptions(), Heard()) as source:
        [messages] = source.messages()
    names = ["bytes", "decimal", "float", "nested.at"]
    with open_source(path, FileOptions(), Heard()) as source:
        [block] = source.blocks(TableConfig("y", dict.fromkeys(names, Categorical())))
    for row, message in enumerate(map(json.loads, messages)):
        read = [block.categories[at][block.cells[at, row]] or None for at in range(len(names))]
        assert [message[name] for name in names] == read


def test_a_block_ends_near_the_row_that_brings_a_field(tmp_path):
    rows = [{"a": "x", "y": "n"} | ({"late": 1} if row >= 700 else {}) for row in range(1000)]
    (path := tmp_path / "t.jsonl").write_text("oops\n" * 300 + "\n".join(map(json.dumps, rows)))
    with open_source(path, FileOptions(), Heard()) as source:
        blocks = list(source.blocks(TableConfig("y", {"a": Categorical()})))
    assert sum(map(len, blocks)) == 1000
    assert 600 < sum(len(block) for block in blocks if not block.new_fields) <= 700
