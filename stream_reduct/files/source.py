"""What every kind of file offers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal, Protocol

import polars as pl
from msgspec.structs import replace

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.encoding.values import text
from stream_reduct.errors import InputError
from stream_reduct.schema.hints import NO_HINTS
from stream_reduct.schema.infer import SAMPLE_ROWS
from stream_reduct.schema.label import labels_alike

LABELS_COMPARED = 1000

DecimalMark = Literal["point", "comma"]
BadRow = tuple[int, str]
"""The number of a row that cannot be read, and the reason."""


@dataclass(frozen=True)
class FileOptions:
    """What the user says about a file. The rest is read from the file."""

    separator: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    header_row: int | None = None
    no_header: bool = False
    all_rows: bool = False
    keep_na: bool = False
    sheet: str | None = None
    text_columns: Collection[str] = ()
    """Columns whose cells stay as written, even if they look like `1,5`."""


class Listener(Protocol):
    """Is told of a reader's choices, of the rows that it leaves out, and of its progress."""

    def note(self, text: str) -> None:
        """A choice was made that the user should know of."""

    def reject(self, row: int, reason: str) -> None:
        """A row was left out. Rows are numbered from 1, as a spreadsheet shows them."""

    def advance(self, share: float) -> None:
        """This share of the file, from 0 to 1, has been read."""


class Source(ABC):
    """An open file. Its rows can be read once, in one of several forms, the sample's included."""

    listener: Listener

    sample: pl.DataFrame
    """The first rows."""

    hints = NO_HINTS

    is_pipe = False

    @abstractmethod
    def frames(self) -> Iterator[pl.DataFrame]:
        """The rows, piece by piece."""

    @abstractmethod
    def spread_sample(self) -> pl.DataFrame:
        """A sample from all over the file. This uses the rows up."""

    @abstractmethod
    def messages(self) -> Iterator[list[bytes]]:
        """One JSON object a row."""

    @abstractmethod
    def encoded(self, config: TableConfig) -> Iterator[tuple[Block, list[BadRow]]]:
        """Blocks with the rows left out of each."""

    def blocks(self, config: TableConfig) -> Iterator[Block]:
        """Rows that are left out, and labels that look alike, are told to the listener."""
        labels: dict[str, None] = {}
        for block, bad_rows in _unless_unreadable(self.encoded(config)):
            for row, reason in bad_rows:
                self.listener.reject(row, reason)
            compared = config.label_type != "numeric" and len(labels) < LABELS_COMPARED
            if compared and not labels.keys() >= set(block.categories[-1]):
                labels |= dict.fromkeys(block.categories[-1])
                for doubt in labels_alike(config.label, list(labels)):
                    self.listener.note(doubt)
            yield replace(block, rejected=len(bad_rows))


def _unless_unreadable(
    encoded: Iterator[tuple[Block, list[BadRow]]],
) -> Iterator[tuple[Block, list[BadRow]]]:
    """Pass the blocks on, but raise InputError if not one row of the sample can be read."""
    first: list[tuple[Block, list[BadRow]]] = []
    bad: list[BadRow] = []
    for block, bad_rows in encoded:
        first.append((block, bad_rows))
        if len(block) or block.filtered:
            return chain(first, encoded)
        if len(bad := bad + bad_rows) >= SAMPLE_ROWS:
            break
    if bad:
        raise InputError("no row can be read (row {:,}: {})".format(*bad[0]))
    return iter(first)


def cell_text(value: object) -> str | None:
    """Any value as the cell of a table of text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return text(value) or None
