"""Giving back the memory of rows, classes and categories that have left the table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Slots, Words, kernel
from stream_reduct.core.storage.rows import Rows


class Compacted(NamedTuple):
    """The live rows, renumbered."""

    state: dict[str, Any]
    """For `Rows.restore`."""
    slots: Slots
    """By old slot, the new slot of each live row."""
    kept_codes: dict[int, NDArray[np.bool_]]
    """For each column that lost codes, which it kept. These are now numbered without gaps."""


def compact(rows: Rows, code_counts: Sequence[int]) -> Compacted:
    """`code_counts` has each attribute's number of codes (0 for a number), then the label's."""
    live, layout = rows.live(), rows.layout
    words, labels = rows.words[live], rows.labels[live]
    starts = np.cumsum([0, *code_counts])
    used = np.zeros(starts[-1], np.bool_)
    _mark_codes(words, layout.word, layout.shift, layout.mask, starts, used)
    used[starts[-2] :][labels] = True
    used[starts[:-1][np.diff(starts) > 0]] = True  # Missing keeps its code, 0.

    kept_codes = {}
    for column in np.unique(np.searchsorted(starts, np.flatnonzero(~used), "right") - 1).tolist():
        kept = kept_codes[column] = used[starts[column] : starts[column + 1]]
        recoded = np.cumsum(kept, dtype=np.uint64) - 1
        if column == len(rows.attributes):
            labels[:] = recoded[labels]
        else:
            (old,) = rows.codes(live, [column])
            words[:, layout.word[column]] ^= (old ^ recoded[old]) << layout.shift[column]

    weights = rows.weights[live]
    state = {"widths": layout.widths, "words": words, "labels": labels, "weights": weights}
    return Compacted(state, np.cumsum(rows.weights > 0, dtype=np.int32) - 1, kept_codes)


@kernel
def _mark_codes(
    words: Words,
    word: Words,
    shift: Words,
    mask: Words,
    starts: NDArray[np.intp],
    used: NDArray[np.bool_],
) -> None:
    tile = 1024
    for first in range(0, len(words), tile):
        for attribute in range(len(word)):
            marks = used[starts[attribute] : starts[attribute + 1]]
            if not marks[1:].all():
                for packed in words[first : first + tile, word[attribute]]:
                    marks[(packed >> shift[attribute]) & mask[attribute]] = True
