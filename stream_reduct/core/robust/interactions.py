"""Finding two or three attributes that matter together though none does alone.

Scoring every triple would take seconds. Instead each attribute is reduced to a yes-or-no question
or two, and the parity of two or three answers is compared, 64 rows at a time, between rows that
the present classes hold together but whose labels differ. A hit is only a suggestion to score.
"""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Words, inlined, kernel
from stream_reduct.core.robust.sample import ORDERED_ROWS, Cuts, Grid, Sample, merged
from stream_reduct.core.robust.score import Integers

_ROW_PAIRS = 1024
_QUESTIONS_IN_PAIRS = 1024
_QUESTIONS_IN_TRIPLES = 128
_LEAST_CHI_SQUARE = 20

Question = tuple[int, Cuts]
"""An attribute, and the cut at which a number is asked."""


def suggestions(sample: Sample, grid: Grid) -> list[Grid]:
    """The grid with the most promising pair added, and with the most promising triple."""
    newest = np.arange(len(sample))[: -ORDERED_ROWS - 1 : -1]
    labels = sample.labels[newest]
    commonest = labels[np.bincount(labels)[labels].argmax()]
    classes = sample.classes(grid)[newest]
    pairs = newest[_conflicting_pairs(classes, labels == commonest, np.full(len(sample) + 1, -1))]
    if pairs.shape[1] < _LEAST_CHI_SQUARE:
        return []
    attributes = [*grid, *sample.others(grid)][:_QUESTIONS_IN_PAIRS]
    questions, answers = _ask(sample, attributes, pairs.ravel())
    left, right = _bits(answers[:, : pairs.shape[1]]), _bits(answers[:, pairs.shape[1] :])
    found = []
    for members, chi_square in _best_parities(left, left ^ right, _QUESTIONS_IN_TRIPLES):
        if chi_square >= _LEAST_CHI_SQUARE:
            suggestion = dict(grid)
            for attribute, cuts in (questions[member] for member in members if member >= 0):
                suggestion[attribute] = merged(suggestion.get(attribute, ()), cuts)
            found.append(suggestion)
    return found


def _ask(
    sample: Sample, attributes: list[int], rows: Integers
) -> tuple[list[Question], NDArray[np.bool_]]:
    """Every attribute's first question, then the second ones, and each row's answers.

    A category is asked whether it is the first value met, or the second; a number whether it
    is above its median, or its lower quartile.
    """
    columns = sample.layout.unpack(sample.words[rows], attributes)
    first: list[tuple[Question, NDArray[np.bool_]]] = []
    second = first.copy()
    for attribute, column in zip(attributes, columns, strict=True):
        if sample.attributes[attribute].intervals:
            quartile, median = np.sort(column)[[len(rows) // 4, len(rows) // 2]].tolist()
            first.append(((attribute, (median + 1,)), column > median))
            second.append(((attribute, (quartile + 1,)), column > quartile))
        else:
            is_first = column == column[0]
            is_second = column == column[is_first.argmin()]
            first.append(((attribute, ()), is_first))
            if not (is_first | is_second).all():
                second.append(((attribute, ()), is_second))
    questions, answers = zip(*(first + second)[:_QUESTIONS_IN_PAIRS], strict=True)
    return list(questions), np.array(answers)


def _bits(answers: NDArray[np.bool_]) -> Words:
    padded = np.zeros((len(answers), -(-answers.shape[1] // 64) * 64), np.bool_)
    padded[:, : answers.shape[1]] = answers
    return np.packbits(padded, axis=1).view(np.uint64)


@kernel
def _conflicting_pairs(classes: Integers, side: NDArray[np.bool_], waiting: Integers) -> Integers:
    """Shape (2, pairs): rows matched within their class, one from each side.

    `waiting` has the top of each class's stack of unmatched rows, at first -1.
    """
    below = np.empty(len(classes), np.int64)
    pairs, count = np.empty((2, _ROW_PAIRS), np.int64), 0
    for row, group in enumerate(classes):
        other = waiting[group]
        if other < 0 or side[other] == side[row]:
            below[row], waiting[group] = other, row
            continue
        pairs[int(side[row]), count], pairs[int(side[other]), count] = row, other
        waiting[group] = below[other]
        count += 1
        if count == _ROW_PAIRS:
            break
    return pairs[:, :count]


@inlined
def _ones(word: np.uint64) -> np.int64:
    # LLVM knows this idiom and emits the processor's own instruction.
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    twos = np.uint64(0x3333333333333333)
    word = (word & twos) + ((word >> np.uint64(2)) & twos)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _best_parities(
    left: Words, differs: Words, in_triples: int
) -> list[tuple[tuple[int, int, int], float]]:
    """The pair (with -1 as its third) and the triple that do best in McNemar's test."""
    count, width = left.shape
    best = [((-1, -1, -1), 0.0), ((-1, -1, -1), 0.0)]
    for first in range(count):
        for second in range(first):
            discordant = ahead = np.int64(0)
            for word in range(width):
                unlike = differs[first, word] ^ differs[second, word]
                discordant += _ones(unlike)
                ahead += _ones(unlike & (left[first, word] ^ left[second, word]))
            if (2 * ahead - discordant) ** 2 > best[0][1] * discordant:
                best[0] = ((second, first, -1), (2 * ahead - discordant) ** 2 / discordant)
            for third in range(second if first < in_triples else 0):
                discordant = ahead = np.int64(0)
                for word in range(width):
                    unlike = differs[first, word] ^ differs[second, word] ^ differs[third, word]
                    discordant += _ones(unlike)
                    ahead += _ones(
                        unlike & (left[first, word] ^ left[second, word] ^ left[third, word])
                    )
                if (2 * ahead - discordant) ** 2 > best[1][1] * discordant:
                    best[1] = ((third, second, first), (2 * ahead - discordant) ** 2 / discordant)
    return best
