"""The costs that each candidate attribute would leave, by counting the rows of each value.

A *run* is the slots of one class that share a label. Each value of each candidate has a *tally*:
its weight so far in the present class, and in the present run.
"""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Codes, Counts, Indexes, Words, bare_inlined, bare_kernel
from stream_reduct.core.storage.rows import Rows

_VECTOR_GAIN = 4
"""About how many tallies a vectorised sweep updates in the time that one alone takes."""
_LONG_RUN = 400
"""From so many slots on, counting whole bytes of rows repays adding up the counts afterwards."""
_STRIDE = np.uint64(32)
"""The end of a long run is sought in steps of so many slots."""
_ONE, _EIGHT, _BYTE = np.uint64(1), np.uint64(8), np.uint64(255)

# What is known of each value of each candidate, as of the last run of slots that had it.
_RUN, _IN_CLASS, _IN_LABEL, _ONE_LABEL, _IN_BOUNDARY = range(5)


def tallied_costs(
    rows: Rows,
    weights: Counts,
    slots: Indexes,
    ends: Indexes,
    candidates: NDArray[np.intp],
    used: Words,
    *,
    least_slots: int,
    sizes: bool,
) -> tuple[NDArray[np.int64], NDArray[np.int64] | None]:
    """By candidate, the conflicts in the classes of a `Boundary` that have so many slots.

    With `sizes`, also the size of their boundary, which takes more time.
    """
    layout = rows.layout
    word, shift, mask = layout.word[candidates], layout.shift[candidates], layout.mask[candidates]
    # The values of all candidates are numbered in one row.
    first = np.zeros(len(candidates) + 1, np.uint64)
    np.add.accumulate(((used[word] >> shift) & mask) + _ONE, out=first[1:])
    values, starts = first.item(-1), first[:-1].view(np.intp)
    tallies, pairs = np.zeros((5, values), np.int32), np.zeros(values, np.int64)
    in_run = np.zeros(values + 256, np.int32)
    by_byte = np.empty((8 * layout.words_per_row, 256), np.int32)
    _tally_runs(
        rows.words, rows.labels, weights, slots, ends, used, word, shift, mask, first,
        least_slots, sizes, tallies, pairs, in_run, by_byte,
    )  # fmt: skip
    boundary_size = np.add.reduceat(tallies[_IN_BOUNDARY], starts, dtype="i8") if sizes else None
    return 2 * np.add.reduceat(pairs, starts), boundary_size


@bare_kernel
def _tally_runs(
    words: Words,
    labels: Codes,
    weights: Counts,
    slots: Indexes,
    ends: Indexes,
    used: Words,
    word: Words,
    shift: Words,
    mask: Words,
    first: Words,
    least_slots: int,
    sizes: bool,
    tallies: Counts,
    pairs: NDArray[np.int64],
    in_run: Counts,
    by_byte: Counts,
) -> None:
    start = np.uint64(0)
    for at in range(len(ends)):
        end = np.uint64(ends[at])
        run = start if np.intp(end - start) >= least_slots else end
        while run < end:
            label, stop = labels[slots[run]], run
            while stop + _STRIDE < end and labels[slots[stop + _STRIDE]] == label:
                stop += _STRIDE
            while stop < end and labels[slots[stop]] == label:
                stop += _ONE
            length = np.intp(stop - run)
            if length * len(word) * _VECTOR_GAIN >= len(pairs):
                if length >= _LONG_RUN:
                    _count_bytes(words, weights, used, slots[run:stop], by_byte)
                for each in range(len(word)):
                    index, offset, bits, base = word[each], shift[each], mask[each], first[each]
                    if length >= _LONG_RUN and bits <= _BYTE:
                        place, offset = index * _EIGHT + offset // _EIGHT, offset % _EIGHT
                        for byte in range(_BYTE + _ONE):
                            in_run[base + ((byte >> offset) & bits)] += by_byte[place, byte]
                    else:
                        for position in range(run, stop):
                            slot = slots[position]
                            in_run[base + ((words[slot, index] >> offset) & bits)] += weights[slot]
                for value in range(len(pairs)):
                    _tally(tallies, pairs, np.uint64(value), in_run[value], start, run, sizes)
                    in_run[value] = 0
            else:
                for position in range(run, stop):
                    slot = slots[position]
                    for each in range(len(word)):
                        code = (words[slot, word[each]] >> shift[each]) & mask[each]
                        _tally(tallies, pairs, first[each] + code, weights[slot], start, run, sizes)
            run = stop
        start = end


@bare_inlined
def _count_bytes(words: Words, weights: Counts, used: Words, run: Indexes, into: Counts) -> None:
    """For each byte of a row, the run's weight of each value. A byte holds up to four fields."""
    for place in range(len(into)):
        for value in range(256):
            into[place, value] = 0
    for index in range(len(used)):
        in_use, base = used[index], np.uint64(8 * index)
        for position in range(len(run)):
            packed, weight = words[run[position], index], weights[run[position]]
            for byte in range(_EIGHT):
                if in_use >> (_EIGHT * byte) or not byte:
                    into[base + byte, (packed >> (_EIGHT * byte)) & _BYTE] += weight


@bare_inlined
def _tally(
    tallies: Counts,
    pairs: NDArray[np.int64],
    value: np.uint64,
    weight: np.int32,
    start: np.uint64,
    run: np.uint64,
    sizes: bool,
) -> None:
    # A tally older than the present class or run counts as zero, so none is ever cleared.
    this_class = tallies[_RUN, value] >= np.int32(start)
    in_class = np.int32(tallies[_IN_CLASS, value] * this_class)
    in_label = np.int32(tallies[_IN_LABEL, value] * (tallies[_RUN, value] >= np.int32(run)))
    others = np.uint32(in_class - in_label)
    pairs[value] += np.int64(np.uint32(weight)) * np.int64(others)
    tallies[_RUN, value] = run
    tallies[_IN_CLASS, value], tallies[_IN_LABEL, value] = in_class + weight, in_label + weight
    if sizes:
        one_label = np.int32(tallies[_ONE_LABEL, value] * this_class + weight)
        lost = np.int32(one_label * ((others != 0) & (weight != 0)))
        tallies[_IN_BOUNDARY, value] += lost
        tallies[_ONE_LABEL, value] = one_label - lost
