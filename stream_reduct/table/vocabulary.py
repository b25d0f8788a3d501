"""A table's own codes for its categories and labels."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, compress, count, islice
from operator import getitem

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.block import Block
from stream_reduct.core.kernel import Codes, bare_kernel

_UNKNOWN, _WANTED = 0xFFFFFFFF, 0xFFFFFFFE
_NO_CODES = np.empty(0, np.uint32)
_FEW_ROWS = 8
_FIRST_ROWS = 2048


class Vocabulary:
    """The texts of each column by code. Codes count up from 1 as texts are met; 0 is missing."""

    _categories: list[list[str]]
    """The last block's texts, which `_translation` maps to codes."""
    _translation: Codes

    def __init__(self, texts: list[list[str]]) -> None:
        """`texts` has a list for each attribute, empty for a number, and then the label's."""
        self.texts = texts
        self._columns = np.array([at for at, column in enumerate(texts) if column])
        self._texts = [column for column in texts if column]
        # Looking up a new text gives it the next code, with no call into Python.
        self._codes = [
            defaultdict(count(len(column)).__next__, zip(column, count())) for column in self._texts
        ]
        self.forget_block()

    def translate(self, block: Block, codes: Codes) -> None:
        """Write the block's cells into their columns of `codes`, as this table's codes."""
        if block.categories is not self._categories:
            if len(block) <= _FEW_ROWS:  # Not worth a translation table.
                columns = [*range(len(self._codes))] * len(block)
                found = self._look_up(block.categories, columns, block.cells.T.ravel().tolist())
                codes[self._columns] = found.reshape(len(block), len(self._codes)).T
                return
            self._categories = block.categories
            self._starts = np.array([0, *accumulate(map(len, block.categories))])
            self._translation = np.full(self._starts[-1], _UNKNOWN, np.uint32)
        cells, starts = np.ascontiguousarray(block.cells), self._starts
        # The first rows bring most texts, so the others are seldom translated twice.
        for rows in sorted({min(_FIRST_ROWS, len(block)), len(block)}):
            while _translate(cells, rows, starts, self._translation, self._columns, codes):
                # Only texts that rows really use are looked up, since a block's lists may be long.
                (wanted,) = (self._translation == _WANTED).nonzero()
                sources = starts.searchsorted(wanted, "right") - 1
                places = sources.tolist(), (wanted - starts[sources]).tolist()
                self._translation[wanted] = self._look_up(block.categories, *places)

    def forget_block(self) -> None:
        """Free the translation of the last block's texts, which the next block might have used."""
        self._categories, self._translation = [], _NO_CODES

    def label_codes(self, labels: Iterable[str]) -> Codes:
        return self._noting_new_texts(map(self._codes[-1].__getitem__, labels))

    def keeping(self, kept_codes: dict[int, NDArray[np.bool_]]) -> Vocabulary:
        """The vocabulary after a compaction, which kept only these codes of some columns."""
        texts = [
            list(compress(column, kept_codes[at].tolist()) if at in kept_codes else column)
            for at, column in enumerate(self.texts)
        ]
        return Vocabulary(texts)

    def _look_up(self, categories: list[list[str]], columns: list[int], cells: list[int]) -> Codes:
        """The code of each of a block's cells, given with its column."""
        texts = map(getitem, map(categories.__getitem__, columns), cells, strict=True)
        return self._noting_new_texts(
            map(getitem, map(self._codes.__getitem__, columns), texts, strict=True)
        )

    def _noting_new_texts(self, lookups: Iterable[int]) -> Codes:
        found = np.fromiter(lookups, np.uint32)
        if sum(map(len, self._codes)) > sum(map(len, self._texts)):
            for texts, codes in zip(self._texts, self._codes, strict=True):
                if new := len(codes) - len(texts):
                    texts += [*islice(reversed(codes), new)][::-1]
        return found


@bare_kernel
def _translate(
    cells: Codes,
    rows: int,
    starts: NDArray[np.intp],
    translation: Codes,
    columns: NDArray[np.intp],
    codes: Codes,
) -> bool:
    """Fills so many rows of `codes`, unless it returns that it has marked some texts as wanted."""
    wants = False
    for column in range(len(cells)):
        known = translation[starts[column] : starts[column + 1]]
        source, target = cells[column], codes[columns[column]]
        for row in range(rows):
            target[row] = known[source[row]]
            if target[row] == _UNKNOWN:
                known[source[row]], wants = _WANTED, True
    return wants
