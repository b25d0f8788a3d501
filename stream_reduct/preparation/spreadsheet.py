"""CSV that a spreadsheet shows as it is."""

import msgspec
import polars as pl

# Apostrophes already in front are matched too, so that `=a` and `'=a` stay different.
_LIKE_A_FORMULA = r"^'*(?:[\t\r]|\s*[-=+@－＝＋＠])"  # noqa: RUF001
_SIGN_OR_NUMBER = r"^ *[-+](?:(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)? *$"


def csv_text(table: pl.DataFrame) -> str:
    """Cells and headers that would run as formulas get an apostrophe in front.

    >>> print(csv_text(pl.DataFrame({"@a": ["=1+1", "-2.5", "+"]})), end="")
    '@a
    '=1+1
    -2.5
    +
    """
    headers = _with_formulas_escaped(pl.Series(table.columns))
    return pl.DataFrame(
        dict(zip(headers, map(_with_formulas_escaped, table), strict=True))
    ).write_csv()


def _with_formulas_escaped(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        column = pl.Series([_as_json(cell) for cell in column.to_list()], dtype=pl.String)
    texts = column.cast(pl.String)
    risky = texts.str.contains(_LIKE_A_FORMULA)
    if not risky.any():
        return texts
    return ("'" + texts).zip_with(risky & ~texts.str.contains(_SIGN_OR_NUMBER), texts)


def _as_json(cell: object) -> str | None:
    if cell is None:
        return None
    plain = msgspec.to_builtins(cell, enc_hook=str)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()
