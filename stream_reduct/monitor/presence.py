"""Columns that never had a value, or that have vanished, though every single row may look fine."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Numbers, bare_inlined, bare_kernel
from stream_reduct.monitor.hashing import HashedColumns, Hashes, Starts
from stream_reduct.monitor.rearranging import rearranged

_SILENT_ROWS = 100
_EXPECTED_VALUES = 50
"""A column has vanished after `_SILENT_ROWS` without a value, if this many were due in them."""
_ROWS_TO_MISS = 1000
"""After this many rows, a column without any value is probably misnamed."""
_LONGEST_PAUSE = 5000
"""A longer silence was an incident, and says nothing about the column's usual pauses."""
_NAMES_SHOWN = 10

_ROWS, _VALUES, _SILENT, _LONGEST_SILENCE, _STATUS = range(5)
PRESENT, EMPTY_SO_FAR, EMPTY, VANISHED = range(4)


class Presence:
    """How often each column has a value, and for how many rows it has had none."""

    def __init__(self, names: Sequence[str]) -> None:
        """`names` are in the order of a block's `cells`, then of its `numbers`."""
        self.names = list(names)
        self._counts = np.zeros((len(names), 5), np.int64)

    def add(self, columns: HashedColumns) -> bool:
        """Count a block's rows. Returns whether a column's status changed."""
        return _count(*columns, self._counts)

    def columns(self, *statuses: int) -> dict[str, int]:
        """Those that are absent in one of these ways, each with its rows since the last value."""
        absent = self._counts[:, _STATUS].nonzero()[0].tolist()
        return {
            self.names[column]: self._counts.item(column, _SILENT)
            for column in absent
            if self._counts.item(column, _STATUS) in statuses
        }

    def warnings(self, watched: Sequence[str]) -> Iterator[str]:
        empty, vanished = self.columns(EMPTY_SO_FAR, EMPTY), self.columns(VANISHED)
        if names := [name for name in watched if name in empty]:
            yield empty_message(names)
        if names := [name for name in watched if name in vanished]:
            yield vanished_message(names)

    def keep(self, names: Sequence[str]) -> None:
        """Watch these columns from now on."""
        self.names, self._counts = list(names), rearranged(self._counts, self.names, names)

    def state(self) -> list[Any]:
        return [self.names, self._counts.tolist()]

    def load(self, state: list[Any]) -> None:
        self.names, self._counts = state[0], np.array(state[1], np.int64)

    def load_format_1(self, names: Sequence[str], tables: Iterable[dict[str, Any]]) -> None:
        """Join the counts that format 1 kept for each segment, whose columns had these names."""
        self.names, self._counts = list(names), np.zeros((len(names), 5), np.int64)
        counts, tables = self._counts, list(tables)
        if tables:
            counts[:, _ROWS] = sum(table["rows"] for table in tables)
            counts[:, _VALUES] = sum(table["values"] for table in tables)
            counts[:, _SILENT] = np.min([table["silent"] for table in tables], axis=0)
            counts[:, _STATUS] = [_status(counts, column) for column in range(len(counts))]


def empty_message(names: Sequence[str]) -> str:
    return f"no row has a value for {_listed(names)}"


def vanished_message(names: Sequence[str]) -> str:
    return f"recent rows have no value for {_listed(names)}: removed or renamed?"


def _listed(names: Sequence[str]) -> str:
    listed, more = ", ".join(map(repr, names[:_NAMES_SHOWN])), len(names) - _NAMES_SHOWN
    return f"{listed} and {more} more" if more > 0 else listed


@bare_inlined
def _status(counts: NDArray[np.int64], column: int) -> int:
    rows, values, silent = counts[column, _ROWS], counts[column, _VALUES], counts[column, _SILENT]
    if rows and not values:
        return EMPTY if rows >= _ROWS_TO_MISS else EMPTY_SO_FAR
    # A column that comes in bursts must stay away for longer than it has before.
    if silent < _SILENT_ROWS or silent < 2 * counts[column, _LONGEST_SILENCE]:
        return PRESENT
    return VANISHED if silent * values >= _EXPECTED_VALUES * (rows - silent) else PRESENT


@bare_kernel
def _count(
    cells: Codes, numbers: Numbers, hashes: Hashes, starts: Starts, counts: NDArray[np.int64]
) -> bool:
    rows, changed = cells.shape[1], False
    for column in range(len(counts)):
        present = silent = 0
        if column >= len(cells):
            for row in range(rows):
                has_value = not math.isnan(numbers[column - len(cells), row])
                present, silent = present + has_value, 0 if has_value else silent + 1
        elif _lists_no_missing(hashes, starts[column], starts[column + 1], rows):
            present = rows
        else:
            for row in range(rows):
                has_value = hashes[starts[column] + cells[column, row]] != 0
                present, silent = present + has_value, 0 if has_value else silent + 1
        if not present:
            silent += counts[column, _SILENT]
        elif counts[column, _LONGEST_SILENCE] < counts[column, _SILENT] <= _LONGEST_PAUSE:
            counts[column, _LONGEST_SILENCE] = counts[column, _SILENT]
        counts[column, _ROWS] += rows
        counts[column, _VALUES] += present
        counts[column, _SILENT] = silent
        status = _status(counts, column)
        changed |= status != counts[column, _STATUS]
        counts[column, _STATUS] = status
    return changed


@bare_inlined
def _lists_no_missing(hashes: Hashes, start: int, stop: int, rows: int) -> bool:
    """Whether a column's texts show, sooner than its rows would, that no row lacks a value."""
    while start < stop <= start + rows and hashes[start]:
        start += 1
    return start == stop
