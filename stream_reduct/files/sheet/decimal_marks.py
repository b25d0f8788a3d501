"""Numbers as spreadsheets write them: with decimal commas, and with digits in groups."""

import polars as pl

from stream_reduct.encoding.values import MISSING_TEXTS
from stream_reduct.errors import InputError
from stream_reduct.files.source import DecimalMark, FileOptions

_SPACES = " \u00a0\u202f'\u2019"


def _pattern(mark: str, grouping: str) -> str:
    group = f"[{grouping}{_SPACES}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"^\s*[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?\s*$"


_NUMBER: dict[DecimalMark, str] = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_UNPLAIN = rf",[0-9]|[0-9][{_SPACES}][0-9]|\.[0-9]+\."
_GROUPING: dict[DecimalMark, str] = {"point": f"[,{_SPACES}]", "comma": f"[.{_SPACES}]"}


def are_numerals(cells: pl.Series) -> pl.Series:
    return cells.str.contains("|".join(_NUMBER.values()))


def find_marks(
    sample: pl.DataFrame, options: FileOptions, usual: DecimalMark | None
) -> dict[str, DecimalMark]:
    """The decimal mark of each column whose numbers need rewriting.

    `1,5` settles a column's mark, and `1,234` does not: such a column follows the rest of the
    file. Failing that, `1.234` follows the `usual` mark, and `1,234` is refused.
    """
    if (options.decimal or usual) == "point":  # Most files need no closer look.
        unplain = sample.select(pl.all().str.contains(_UNPLAIN).any())
        if not any(map(any, unplain.rows())):
            return {}
    texts = {name.strip().casefold() for name in options.text_columns}
    columns = {each.name: _Column(each) for each in sample if each.name.casefold() not in texts}
    columns = {name: column for name, column in columns.items() if column.numeric}
    shown = {mark for column in columns.values() for mark in column.sure_examples}
    common = options.decimal or (shown.pop() if len(shown) == 1 else None)
    marks: dict[str, DecimalMark] = {}
    for name, column in columns.items():
        if len(column.sure_examples) == 2 and not options.decimal:
            raise _ambiguous(name, "has both {!r} and {!r}".format(*column.sure_examples.values()))
        mark = options.decimal or next(iter(column.sure_examples), common)
        if mark is None and column.doubt and ("," in column.doubt or usual is None):
            raise _ambiguous(name, f"has {column.doubt!r}, which can be read in two ways")
        if mark == "comma" or column.grouped:
            marks[name] = mark or "point"
    return marks


def rewrite_numbers(frame: pl.DataFrame, marks: dict[str, DecimalMark]) -> pl.DataFrame:
    """With `1.234,5` as `1234.5`. A cell that is no number stays as it is."""
    if not marks:
        return frame
    return pl.DataFrame(
        [_rewrite(cells, marks[cells.name]) if cells.name in marks else cells for cells in frame]
    )


def _rewrite(cells: pl.Series, mark: DecimalMark) -> pl.Series:
    plain = cells.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
    return plain.zip_with(cells.str.contains(_NUMBER[mark]).fill_null(False), cells)


class _Column:
    """What the cells of one column say about its decimal mark."""

    def __init__(self, column: pl.Series) -> None:
        cells = column.drop_nulls().unique(maintain_order=True).str.strip_chars()
        cells = cells.filter(~cells.is_in([*MISSING_TEXTS, "NA"]))
        point, comma = (cells.str.contains(_NUMBER[mark]) for mark in ("point", "comma"))
        self.numeric = 2 * (point | comma).sum() >= len(cells)
        self.grouped = cells.filter(point).str.contains(_GROUPING["point"]).any()
        only: dict[DecimalMark, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
        self.sure_examples: dict[DecimalMark, str] = {
            mark: cells.filter(fits)[0] for mark, fits in only.items() if fits.any()
        }
        doubtful = cells.filter(point & comma & cells.str.contains("[.,]"))
        self.doubt: str | None = doubtful[0] if len(doubtful) else None


def _ambiguous(name: str, problem: str) -> InputError:
    return InputError(
        f"column {name!r} {problem}; say which with --decimal point or --decimal comma, "
        "or keep it as text with --categorical"
    )
