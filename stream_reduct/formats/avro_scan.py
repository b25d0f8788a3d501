"""The kernel that checks Avro messages and takes out some fields, by a program for their schema."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import bare_inlined, bare_kernel
from stream_reduct.formats.intrinsics import Pointer, pointer
from stream_reduct.formats.messages import Bytes, Integers
from stream_reduct.formats.spans import bounds, digest, head, same, span_of
from stream_reduct.formats.varints import varint

_STEPS_A_BYTE = 64  # Values without bytes could otherwise keep a message busy for ever.


class Op(IntEnum):
    """What a step does. Unless it goes elsewhere, the next step is its `after`."""

    INTEGER = 0
    """Read an int, a long or an enum's index into the cell."""
    BITS = 1
    """Read `size` bytes, at most eight, into the cell."""
    BYTES = 2
    """Put the span of `size` bytes into the cell. If `size` is negative, the message gives it."""
    UNION = 3
    """Of the `size` steps from `target` on, go to the `after` of the one that the message names."""
    SHAPE = 4
    """Add `size` to the record's shape."""
    BLOCK = 5
    """Begin a block of an array or a map, whose items begin at `target`, unless none is left."""
    ITEM = 6
    """Go to `target` if the block has another item."""
    KEY = 7
    """Pass a map's key if it equals the span `size` of the program's keys, else go to `target`."""
    OTHER_KEY = 8
    """Pass a map's key, and add its hash to the record's shape."""
    CALL = 9
    """Go to `target`, and from its `RETURN` to `after`."""
    RETURN = 10
    RECORD = 11
    """End a record."""
    END = 12


class Step(NamedTuple):
    op: Op
    after: int = 0
    cell: int = 0
    size: int = 0
    target: int = 0


class Program(NamedTuple):
    steps: Integers
    """A row for each `Step`."""
    first: int
    keys: Bytes
    seed: int


class Scan(NamedTuple):
    """What the kernel fills in. Records beyond the arrays' length all overwrite the last row.

    Attributes:
        cells: Shape (rows, cells): each value's bits, or its span.
        filled: Shape (cells, rows): whether the record has the value.
        records: For each row: its message, its position in that, and its shape.
        counts: For each message, its number of records, or -1 if it does not fit the schema.
        stack: Working space for the open blocks and calls. Its length limits their depth.
    """

    cells: Integers
    filled: NDArray[np.bool_]
    records: Integers
    counts: Integers
    stack: Integers


@bare_kernel
def scan(buffer: Bytes, starts: Integers, lengths: Integers, program: Program, out: Scan) -> int:
    """Scan messages that `terminated` gave. Returns the number of records."""
    rows, spare = 0, len(out.records) - 1
    for message in range(len(starts)):
        end = starts[message] + lengths[message]
        count, fits = _run(pointer(buffer), starts[message], end, program, out, rows)
        for part in range(count + 1):  # The last is the record that was begun.
            row = min(rows + part, spare)
            out.records[row, 0], out.records[row, 1] = message, part
            for cell in range(0 if fits else len(out.filled)):
                out.filled[cell, row] = False
        out.counts[message] = count if fits else -1
        rows += count * fits
    return rows


@bare_inlined
def _run(
    text: Pointer, at: int, end: int, program: Program, out: Scan, first: int
) -> tuple[int, bool]:
    """Read one message. Returns its number of records, and whether it fits the schema."""
    steps, stack, spare = program.steps, out.stack, len(out.records) - 1
    step, depth, count, shape, row = program.first, 0, 0, 0, min(first, spare)
    for _ in range(_STEPS_A_BYTE * (end - at) + len(steps)):
        op, cell, size, target = steps[step, 0], steps[step, 2], steps[step, 3], steps[step, 4]
        step, value = steps[step, 1], 0
        if op == Op.UNION:
            value, at = varint(text, at, end)
            if not 0 <= value < size:
                break
            step = steps[target + value, 1]
        elif op == Op.INTEGER:
            value, at = varint(text, at, end)
        elif op == Op.BITS:
            value, at = head(text, at, size), at + size
        elif op == Op.BYTES:
            if size < 0:
                size, at = varint(text, at, end)
            if not 0 <= size <= end - at:
                break
            value, at = span_of(at, size), at + size
        elif op == Op.SHAPE:
            shape += size
        elif op == Op.BLOCK:
            value, at = varint(text, at, end)
            if value < 0:  # The block's size in bytes follows.
                at = varint(text, at, end)[1]
            if value:
                stack[depth], depth, step = abs(value), depth + 1, target
        elif op == Op.ITEM:
            stack[depth - 1] -= 1
            step, depth = (target, depth) if stack[depth - 1] else (step, depth - 1)
        elif (op == Op.KEY) | (op == Op.OTHER_KEY):
            length, start = varint(text, at, end)
            if not 0 <= length <= end - start:
                break
            if op == Op.OTHER_KEY:
                at, shape = start + length, shape + digest(text, start, length, program.seed)
            elif _is_key(text, start, length, program, size):
                at = start + length
            else:
                step = target
        elif op == Op.CALL:
            stack[depth], depth, step = step, depth + 1, target
        elif op == Op.RETURN:
            step, depth = stack[depth - 1], depth - 1
        elif op == Op.RECORD:
            out.records[row, 2] = shape
            count, shape, row = count + 1, 0, min(row + 1, spare)
        else:
            return count, at == end
        if (at > end) | (depth == len(stack)):
            break
        if cell:
            out.cells[row, cell], out.filled[cell, row] = value, True
    return count, False


@bare_inlined
def _is_key(text: Pointer, at: int, length: int, program: Program, key: int) -> bool:
    start, key_length = bounds(key)
    return length == key_length and same(text, at, pointer(program.keys), start, length)
