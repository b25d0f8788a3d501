"""The kernel that checks JSON messages and finds the values of some fields, in one pass."""

from typing import NamedTuple

import numpy as np

from stream_reduct.core.kernel import bare_inlined, bare_kernel
from stream_reduct.formats.base import MAX_NESTING
from stream_reduct.formats.intrinsics import Pointer, pointer
from stream_reduct.formats.json_keys import ROOT, UNREAD, KeyTree, find_key, is_searched, read_key
from stream_reduct.formats.json_tokens import (
    CLOSE_ARRAY,
    COMMA,
    MALFORMED,
    OPEN_ARRAY,
    OPEN_OBJECT,
    QUOTE,
    TO_CLOSER,
    past_space,
    past_string,
    past_word,
)
from stream_reduct.formats.messages import NULL, Bytes, Integers, Mask
from stream_reduct.formats.spans import Spans, bounds, head, same, span_of

TOO_DEEP = MALFORMED - 1

UNREAD_KEYS = 1024
"""How many unread keys `Scan.members` tells apart."""

_BYTE_ORDER_MARK = int.from_bytes(b"\xef\xbb\xbf", "little")
_CONTEXT, _START, _LENGTH, _NODE, _HASH, _NEXT = MEMBER_FIELDS = range(6)


class Scan(NamedTuple):
    """What the kernel fills in. Records beyond the arrays' length all overwrite the last row.

    Attributes:
        cells: Shape (rows, nodes): each value's span, or zero. That of an object with wanted
            fields is only its opening brace.
        records: Shape (5, rows): each record's message, its position in that, its start, its
            length and its first byte.
        shapes: For each row, the sum of the hashes of its unread keys.
        counts: For each message, its number of records, or `MALFORMED` or `TOO_DEEP`.
        found: For each node, whether any message had its key.
        members: Each key has two rows, for the member that last came after its value and for the
            one that last came first within it. Most records spell the same keys in the same order,
            so one comparison passes a comma, a key and a colon. Unread keys share rows by hash.
        stack, key: Working space for the open containers, and for a key without its escapes.
    """

    cells: Spans
    records: Integers
    shapes: Integers
    counts: Integers
    stack: Integers
    found: Mask
    members: Integers
    key: Bytes


@bare_kernel
def scan(buffer: Bytes, starts: Integers, lengths: Integers, tree: KeyTree, out: Scan) -> int:
    """Scan messages that `terminated` gave. Returns the number of records.

    A message holds one or more values, and an array among them stands for its items.
    A null message is one record of length `NULL`.
    """
    text, rows, spare = pointer(buffer), 0, len(out.cells) - 1
    for message in range(len(starts)):
        at, end, first = starts[message], starts[message] + max(lengths[message], 0), rows
        at = past_space(text, at + 3 * (head(text, at, 3) == _BYTE_ORDER_MARK))
        if lengths[message] == NULL:
            _begin_record(out, min(rows, spare), message, 0, at)
            rows += 1
        in_array = False
        while at >= 0 and (at < end or in_array):
            if not in_array and text[at] == OPEN_ARRAY:
                at = past_space(text, at + 1)
                in_array = text[at] != CLOSE_ARRAY
                at = at if in_array else past_space(text, at + 1)
                continue
            start, row = at, min(rows, spare)
            _begin_record(out, row, message, rows - first, start)
            at = _scan_record(text, start, tree, out, row, MAX_NESTING - in_array)
            out.records[3, row], out.records[4, row] = at - start, text[start]
            rows += 1
            at = past_space(text, at) if at >= 0 else at
            if at >= 0 and in_array:
                in_array = text[at] == COMMA
                at = past_space(text, at + 1) if in_array or text[at] == CLOSE_ARRAY else MALFORMED
        out.counts[message] = rows - first if at >= 0 else at
        rows = rows if at >= 0 else first
    return rows


@bare_inlined
def _begin_record(out: Scan, row: int, message: int, part: int, start: int) -> None:
    out.records[0, row], out.records[1, row] = message, part
    out.records[2, row], out.records[3, row], out.records[4, row] = start, NULL, 0
    out.shapes[row] = 0
    _clear(pointer(out.cells[row]), 0, out.cells.shape[1])


@bare_inlined
def _scan_record(text: Pointer, at: int, tree: KeyTree, out: Scan, row: int, deepest: int) -> int:
    """Check one value and note its wanted cells. Returns the position after it, or a failure."""
    cells, stack, descendants = pointer(out.cells[row]), out.stack, pointer(tree.descendants)
    node, depth, shape, expected = ROOT, 0, 0, 2 * ROOT  # `expected` is a row of `members`.
    context, opened = 0, 0  # Of the innermost open container: its node and closer, and its start.
    while True:
        if descendants[node] and cells[node]:  # Of duplicate keys, the last wins.
            _clear(cells, node + 1, node + 1 + descendants[node])
        byte, is_first = text[at], False
        if byte == QUOTE or (byte != OPEN_OBJECT) & (byte != OPEN_ARRAY):
            end = past_string(text, at) if byte == QUOTE else past_word(text, at)
            cells[node], at = span_of(at, end - at), end
            if at == MALFORMED or not depth:
                return at
        elif _repeats(text, at, tree, out.cells, node, row):
            cells[node] = out.cells[row - 1, node]
            at += bounds(cells[node])[1]
        elif depth == deepest:
            return TOO_DEEP
        else:
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = context, opened, expected
            context, opened, depth = node << 8 | byte + TO_CLOSER, at, depth + 1
            at, expected, is_first = at + 1, expected | 1, True
        while True:  # On to the next value, closing containers on the way.
            member = pointer(out.members[np.uint64(expected)])
            if member[_CONTEXT] != context or not same(
                text, at, text, member[_START], member[_LENGTH]
            ):
                end, parent, closer = past_space(text, at), context >> 8, context & 0xFF
                if text[end] == closer:
                    at, depth, is_first = end + 1, depth - 1, False
                    cells[parent] = span_of(opened, 1 if is_searched(tree, parent) else at - opened)
                    if not depth:
                        out.shapes[row] = shape
                        return at
                    context, opened, expected = stack[depth, 0], stack[depth, 1], stack[depth, 2]
                    continue
                if not is_first and text[end] != COMMA:
                    return MALFORMED
                end = past_space(text, end + (not is_first))
                if closer == CLOSE_ARRAY:
                    at, node, expected = end, UNREAD, expected & ~1
                    break
                if not _learn_member(text, at, end, tree, out, context, member):
                    return MALFORMED
            at, node = past_space(text, at + member[_LENGTH]), member[_NODE]
            shape, expected = shape + member[_HASH], member[_NEXT]
            break


@bare_inlined
def _learn_member(
    text: Pointer, start: int, at: int, tree: KeyTree, out: Scan, context: int, member: Pointer
) -> bool:
    """Note the member that begins at `start` and has its key at `at`. False if it is malformed."""
    end, key, key_start, length = read_key(text, at, out.key)
    if end == MALFORMED:
        return False
    node, hashed = find_key(tree, context >> 8, key, key_start, length)
    member[_CONTEXT], member[_START], member[_LENGTH] = context, start, end - start
    member[_NODE], member[_HASH] = node, hashed * is_searched(tree, context >> 8)
    member[_NEXT] = 2 * (node or len(tree.parents) + hashed % UNREAD_KEYS)
    out.found[node] = True
    return True


@bare_inlined
def _repeats(text: Pointer, at: int, tree: KeyTree, cells: Spans, node: int, row: int) -> bool:
    """Whether a container that is wanted whole equals that of the row before, as a schema does."""
    if node == UNREAD or is_searched(tree, node) or not row:
        return False
    start, length = bounds(cells[row - 1, node])
    return bool(length) and same(text, at, text, start, length)


@bare_inlined
def _clear(cells: Pointer, first: int, end: int) -> None:
    for node in range(first, end):
        cells[node] = 0
