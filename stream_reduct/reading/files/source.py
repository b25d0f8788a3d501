"""What every kind of file offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

import polars as pl

from stream_reduct.config.table import TableConfig
from stream_reduct.tables.block import Block

DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class FileOptions:
    """What the user says about a file. The rest is read from the file."""

    separator: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    header_row: int | None = None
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
    """An open file. Its rows can be read once, in one of three forms, the sample's included."""

    sample: pl.DataFrame
    """The first rows."""

    format: Literal["json", "debezium"] = "json"

    @abstractmethod
    def frames(self) -> Iterator[pl.DataFrame]: ...

    @abstractmethod
    def messages(self) -> Iterator[list[bytes]]:
        """One JSON object a row."""

    @abstractmethod
    def blocks(self, config: TableConfig) -> Iterator[Block]: ...
