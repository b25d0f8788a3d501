"""What every kind of file offers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import chain
from typing import Literal, Protocol, TypeVar

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.encoding.values import text
from stream_reduct.errors import InputError
from stream_reduct.schema.hints import NO_HINTS
from stream_reduct.schema.infer import RUN_ROWS, SAMPLE_ROWS
from stream_reduct.schema.label import labels_alike

LABELS_COMPARED = 1000

Piece = TypeVar("Piece", bound=Sized)
DecimalMark = Literal["point", "comma"]
Fault = tuple[int, str]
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
    """Hears how the reading goes."""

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
    def encoded(self, config: TableConfig) -> Iterator[tuple[Block, list[Fault]]]:
        """Blocks with the rows left out of each."""

    def blocks(self, config: TableConfig) -> Iterator[Block]:
        """Rows that are left out, and labels that look alike, are told to the listener."""
        labels: dict[str, None] = {}
        for block, faults in _unless_unreadable(self.encoded(config)):
            for row, reason in faults:
                self.listener.reject(row, reason)
            compared = config.label_type != "numeric" and len(labels) < LABELS_COMPARED
            if compared and not labels.keys() >= set(block.categories[-1]):
                labels |= dict.fromkeys(block.categories[-1])
                for doubt in labels_alike(config.label, list(labels)):
                    self.listener.note(doubt)
            yield replace(block, rejected=len(faults))


def _unless_unreadable(
    encoded: Iterator[tuple[Block, list[Fault]]],
) -> Iterator[tuple[Block, list[Fault]]]:
    """The same blocks. Raises InputError if not one row of the sample can be read."""
    first: list[tuple[Block, list[Fault]]] = []
    bad: list[Fault] = []
    for block, faults in encoded:
        first.append((block, faults))
        if len(block) or block.filtered:
            return chain(first, encoded)
        if len(bad := bad + faults) >= SAMPLE_ROWS:
            break
    if bad:
        raise InputError("no row can be read (row {:,}: {})".format(*bad[0]))
    return iter(first)


def spread_rows(
    pieces: Iterable[Piece], take: Callable[[Piece, NDArray[np.intp]], Piece]
) -> list[Piece]:
    """Of each piece, the rows that belong to evenly spaced runs: in all, enough for a sample."""

    def thinned(piece: Piece, runs: NDArray[np.intp]) -> tuple[Piece, NDArray[np.intp]]:
        rows = np.flatnonzero(runs % stride == 0)
        return take(piece, rows), runs[rows]

    kept: list[tuple[Piece, NDArray[np.intp]]] = []
    seen, stride = 0, 1
    for piece in pieces:
        kept.append(thinned(piece, np.arange(seen, seen := seen + len(piece)) // RUN_ROWS))
        while sum(len(runs) for _, runs in kept) > SAMPLE_ROWS:
            stride *= 2
            kept = [thinned(*each) for each in kept]
    return [piece for piece, _ in kept]


def cell_text(value: object) -> str | None:
    """Any value as the cell of a table of text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return text(value) or None
