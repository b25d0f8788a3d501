"""From named columns of users' values to a block."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_reduct.config.table import KAFKA_KEY, TableConfig
from stream_reduct.core.block import NO_TIME, Action, Block
from stream_reduct.core.kernel import Codes
from stream_reduct.encoding.columns import (
    CodedColumn,
    Column,
    Faults,
    columns_of,
    texts_of,
    unbounded_numbers_of,
)
from stream_reduct.encoding.factorize import as_small, categories_of, digits
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.encoding.row_faults import Mask, RowFaults
from stream_reduct.encoding.times import times_of
from stream_reduct.encoding.values import Reason, Rejection
from stream_reduct.encoding.where import matching
from stream_reduct.errors import InputError

BY_CONTENT = 255
"""An action that the encoder decides: LABEL for a label without any attribute, and else PUT."""


class Encoder:
    """Encodes one table's input, batch after batch."""

    def __init__(self, config: TableConfig) -> None:
        self.config = config
        self._categorical, self._numeric = config.categorical, config.numeric
        self._has_only_values = not (
            config.keyed or config.timed or config.where or {config.segment, config.time} != {None}
        )
        self._categories: list[list[str]] = []
        self._highest = np.zeros(len(self._categorical), np.uint8)
        self._digits = [digits(0, 0)] * len(self._categorical)

    def encode(
        self, columns: NamedColumns | pl.DataFrame, labels: Column | None = None
    ) -> tuple[Block, list[Rejection]]:
        """The rows that can be read and that pass `where`, and why the unreadable ones cannot.

        A column that is absent is missing in every row. `labels` stand in for the label's column.
        """
        if isinstance(columns, pl.DataFrame):
            columns = NamedColumns(columns_of(columns), columns.height)
        config, faults = self.config, RowFaults()
        block = self._values(columns, labels, faults)
        if self._has_only_values and columns.timestamps is None and not faults.any():
            return block, []
        if config.keyed:
            block = self._with_actions(block, columns)
        is_row = (
            np.ones(len(block), np.bool_) if block.actions is None else block.actions == Action.PUT
        )
        filtered = np.zeros(len(block), np.bool_)
        for name, test in config.where.items():
            column = labels if name == config.label and labels is not None else columns.column(name)
            filtered |= is_row & ~(matching(column, test) | columns.unchanged.get(name, False))
        is_row &= ~filtered

        if config.segment is not None:
            segments = categories_of(columns.column(config.segment), faults[config.segment])
            faults.add(
                config.segment, segments.missing(), Reason.NO_SEGMENT, "the segment is missing"
            )
            codes = segments.codes.astype(np.uint32)
            block = replace(block, segments=codes, segment_names=segments.values)
        if config.timed or config.time is not None or columns.timestamps is not None:
            block = replace(block, times=self._times(columns, faults))
        if faults.any():
            faults.keep(is_row, config.label, np.asarray(block.actions == Action.LABEL))
        if config.keyed:
            block = self._with_ids(block, columns, filtered, faults)

        rejections = faults.rejections()
        if rejections or (config.where and filtered.any()):
            left_out = filtered.copy()
            left_out[[each.index for each in rejections]] = True
            block = block.take(np.flatnonzero(~left_out))
            counts = {"rejected_for": faults.causes(), "filtered": int(filtered.sum())}
            block = replace(block, rejected=len(rejections), **counts)
        return block, rejections

    def _values(self, columns: NamedColumns, labels: Column | None, faults: RowFaults) -> Block:
        categorical, numeric, label = self._categorical, self._numeric, self.config.label
        cells = np.empty((len(categorical) + 1, columns.rows), np.uint32)
        numbers = np.empty((len(numeric), columns.rows))
        matrix = columns.matrix if columns.names == categorical and not numeric else None
        if columns.rows == 1 and columns.sparse:
            # One dict is read across, since each column would cost as much as a hundred cells.
            cells.fill(0)
            categories = [[each] for each in _across(columns, categorical, texts_of, faults)]
            if numeric:
                numbers[:, 0] = _across(columns, numeric, unbounded_numbers_of, faults)
        elif matrix is not None and (small := as_small(matrix)) is not None:
            categories = self._copy_small(small, cells[:-1])
        else:
            categories = [
                _write(columns.column(name), faults[name], into)
                for name, into in zip(categorical, cells, strict=False)
            ]
            for name, into in zip(numeric, numbers, strict=True):
                into[:] = unbounded_numbers_of(columns.column(name), faults[name])
        if numeric and (infinite := np.isinf(numbers)).any():
            numbers[infinite] = np.nan
        labels = columns.column(label) if labels is None else labels
        categories = [*categories, _write(labels, faults[label], cells[-1])]
        if categories != self._categories:  # Tables reuse their work on a list that they know.
            self._categories = categories
        if self.config.label_type == "numeric":
            unbounded_numbers_of(labels, faults[label])  # Notes the labels that are no numbers.
        return Block(
            categorical, cells, self._categories, numeric, numbers, origins=columns.origins
        )

    def _copy_small(self, matrix: NDArray[Any], cells: Codes) -> list[list[str]]:
        cells[:] = matrix.T
        highest = matrix.max(axis=0)
        if (highest > self._highest).any():
            self._highest = np.maximum(highest, self._highest)
            self._digits = [digits(0, each) for each in self._highest.tolist()]
        return self._digits

    def _with_actions(self, block: Block, columns: NamedColumns) -> Block:
        given = columns.actions
        undecided = np.ones(len(block), np.bool_) if given is None else given == BY_CONTENT
        actions = np.where(undecided, np.uint8(Action.PUT), np.uint8(0) if given is None else given)
        labels = np.flatnonzero(undecided & ~_missing(block, -1))
        labels = labels[np.isnan(block.numbers[:1, labels]).all(axis=0)]
        for column in range(len(block.categorical)):
            if not len(labels):
                break
            labels = labels[_missing(block, column)[labels]]
        actions[labels[np.isnan(block.numbers[:, labels]).all(axis=0)]] = Action.LABEL
        unchanged = None
        if columns.unchanged:
            never = np.zeros(len(block), np.bool_)
            names = (*block.categorical, self.config.label, *block.numeric)
            unchanged = np.stack([columns.unchanged.get(name, never) for name in names])
        return replace(block, actions=actions, unchanged=unchanged)

    def _with_ids(
        self, block: Block, columns: NamedColumns, filtered: Mask, faults: RowFaults
    ) -> Block:
        """A row that `where` leaves out deletes its id's earlier row, so `filtered` forgets it."""
        field, actions = self.config.id or KAFKA_KEY, block.actions
        unusable: Faults = {}
        assert actions is not None
        ids = texts_of(columns.column(field), unusable)
        nameless = np.zeros(len(ids), np.bool_)
        if not all(ids):
            nameless = np.array([not each for each in ids])
            needed = nameless & ~filtered & (actions != Action.TRUNCATE)
            faults[field] |= {row: fault for row, fault in unusable.items() if needed[row]}
            faults.add(field, needed, Reason.NO_ID, "the id is missing")
        actions[filtered] = Action.DELETE
        filtered &= nameless
        unlabelled = _missing(block, -1) & (actions == Action.LABEL)
        faults.add(self.config.label, unlabelled, Reason.NO_LABEL, "the label is missing")
        return replace(block, ids=ids)

    def _times(self, columns: NamedColumns, faults: RowFaults) -> NDArray[np.int64]:
        """From the `time` field where it can be read, else from the timestamps."""
        config, timestamps = self.config, columns.timestamps
        if timestamps is not None:  # Kafka gives -1 for none.
            timestamps = np.where(timestamps < 0, NO_TIME, timestamps)
        if config.time is not None:
            unreadable: Faults = {}
            times, rows = times_of(columns.column(config.time), unreadable), list(unreadable)
            times[rows] = NO_TIME if timestamps is None else timestamps[rows]
            if config.timed:
                faults[config.time] = unreadable | faults[config.time]
            return times
        if timestamps is None:
            raise InputError("a window or label_wait that is a duration needs a `time` column")
        if config.timed:
            faults.add("timestamp", timestamps == NO_TIME, Reason.BAD_TIME, "the message has none")
        return timestamps


def _write(column: Column, faults: Faults, cells: Codes) -> list[str]:
    """Write a column's codes into the cells, and give their texts."""
    if len(cells) == 1:
        cells[0] = 0
        return texts_of(column, faults)
    coded = categories_of(column, faults)
    cells[:] = coded.codes
    return coded.values


def _across[Result](
    columns: NamedColumns,
    names: tuple[str, ...],
    read: Callable[[Column, Faults], Result],
    faults: RowFaults,
) -> Result:
    """Read these fields of the only row as if they were one column."""
    unusable: Faults = {}
    result = read(columns.first_row(names), unusable)
    for at, fault in unusable.items():
        faults[names[at]][0] = fault
    return result


def _missing(block: Block, column: int) -> Mask:
    return CodedColumn(block.cells[column], block.categories[column]).missing()
