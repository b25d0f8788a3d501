"""JSON Lines, or one JSON array. Each item is read as a Kafka message would be."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from typing import Any

import msgspec
import polars as pl

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.encoding.records import record_columns
from stream_reduct.encoding.values import Rejection, brief
from stream_reduct.errors import InputError
from stream_reduct.files.input_file import (
    MAX_LINE_BYTES,
    PIECE_BYTES,
    InputFile,
    Lines,
    read_errors_explained,
)
from stream_reduct.files.sampling import spread_rows
from stream_reduct.files.source import BadRow, FileOptions, Listener, Source, cell_text
from stream_reduct.formats.decoder import MessageDecoder
from stream_reduct.formats.json import plain_values
from stream_reduct.formats.messages import ByteStrings, Messages
from stream_reduct.formats.sample import sample_table
from stream_reduct.schema.infer import SAMPLE_ROWS

MAX_ARRAY_BYTES = 256 << 20
_FIELDS_LOCATED, _LOCATED_WITHIN_ROWS = 200, 100

_NumberedMessages = tuple[list[bytes], Sequence[int]]
"""Messages, and the number of the line or item that each was."""


class JsonLines(Source):
    """A file of JSON objects, each on a line or all in one array."""

    def __init__(self, input_file: InputFile, options: FileOptions, listener: Listener) -> None:
        self._input, self.listener = input_file, listener
        text = Lines(input_file, options.encoding)
        rest = self._items(text) if _is_one_array(input_file.head()) else self._lines(text)
        messages: list[bytes] = []
        rows: list[int] = []
        while len(messages) < SAMPLE_ROWS and (piece := next(rest, None)):
            messages += piece[0]
            rows += piece[1]
        _refuse_other_layouts(messages)
        self.sample, self.hints = sample_table(Messages.of(messages[:SAMPLE_ROWS]))
        self._pieces: Iterator[_NumberedMessages] = chain([(messages, rows)], rest)

    def frames(self) -> Iterator[pl.DataFrame]:
        """Columns of text. Frames differ in their columns where the objects do."""
        if self.hints.mirrors_database:
            raise InputError("the file holds change events, not the rows of a table")
        for messages, rows in self._pieces:
            rejections: list[Rejection] = []
            objects = []
            for index, value in plain_values(ByteStrings.of(messages), rejections):
                if isinstance(value, dict):
                    objects.append(value)
                else:
                    self.listener.reject(rows[index], f"{brief(value)} is not an object")
            for each in rejections:
                self.listener.reject(rows[each.index], each.detail)
            columns = record_columns(objects).items()
            yield pl.DataFrame(
                [pl.Series(name, map(cell_text, cells), pl.String) for name, cells in columns]
            )

    def spread_sample(self) -> pl.DataFrame:
        pieces = spread_rows(self.messages(), lambda messages, rows: [messages[at] for at in rows])
        return sample_table(Messages.of(list(chain.from_iterable(pieces))))[0]

    def messages(self) -> Iterator[list[bytes]]:
        return (messages for messages, _ in self._pieces)

    def encoded(self, config: TableConfig) -> Iterator[tuple[Block, list[BadRow]]]:
        decoder, known = MessageDecoder(config, max_bytes=MAX_LINE_BYTES), set[str]()

        def decoded(
            messages: list[bytes], rows: Sequence[int]
        ) -> Iterator[tuple[Block, list[BadRow]]]:
            block, rejections = decoder.decode(Messages.of(messages))
            new = len(known) < _FIELDS_LOCATED and not known.issuperset(block.new_fields)
            if new and len(messages) > _LOCATED_WITHIN_ROWS:
                # Halving finds the rows that bring a field, so that its notice comes on time.
                half = len(messages) // 2
                yield from decoded(messages[:half], rows[:half])
                yield from decoded(messages[half:], rows[half:])
            else:
                known.update(block.new_fields)
                yield block, [(rows[each.index], each.detail) for each in rejections]

        return chain.from_iterable(starmap(decoded, self._pieces))

    def _lines(self, text: Lines) -> Iterator[_NumberedMessages]:
        count = 0
        while data := text.read(PIECE_BYTES):
            self.listener.advance(self._input.share_read)
            with read_errors_explained():
                data.decode()  # A wrong encoding is the file's fault, not that of some rows.
            lines = data.splitlines()
            rows = [row for row, line in enumerate(lines, count + 1) if line.strip()]
            # A last comma, as left by cutting an array into lines, hides nothing.
            yield [lines[row - count - 1].removesuffix(b",") for row in rows], rows
            count += len(lines)

    def _items(self, text: Lines) -> Iterator[_NumberedMessages]:
        data = text.read_all(MAX_ARRAY_BYTES)
        if data is None:
            raise InputError("a JSON array is read whole, up to 256 MB; save it as JSON Lines")
        try:
            with read_errors_explained():
                items = json.loads(data.decode())
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"not a JSON array of objects: {error}") from error
        for start in range(0, len(items), SAMPLE_ROWS):
            self.listener.advance(start / len(items))
            part = items[start : start + SAMPLE_ROWS]
            messages = [json.dumps(item).encode() for item in part]
            yield messages, range(start + 1, start + len(part) + 1)


def _is_one_array(head: bytes) -> bool:
    """As opposed to lines that each hold an array."""
    head = head.translate(None, b"\xef\xbb\xbf\xff\xfe\0")  # Byte-order marks and UTF-16's zeros.
    return head.lstrip().startswith(b"[") and not re.search(rb"\]\s*\n\[", head)


def _refuse_other_layouts(lines: list[bytes]) -> None:
    if not lines:
        raise InputError("the file is empty")
    if lines[0].strip() == b"{":
        raise InputError("an object spans several lines; put each on one, as `jq -c .` does")
    if len(lines) == 1 and (rows := re.match(r'\{[^[]*"(\w+)":\s*\[\s*\{', lines[0].decode())):
        raise InputError(
            f"the file is one object; if its rows are in {rows[1]!r}, "
            f"take them out, as `jq -c '.{rows[1]}[]'` does"
        )
    if len(lines) == 1 and _holds_columns(lines[0]):
        raise InputError(
            "the file is one object that holds the table column by column; save a row on each "
            'line, as pandas does with to_json(orient="records", lines=True)'
        )


def _holds_columns(line: bytes) -> bool:
    """Whether it is an object of like arrays or like objects, or of `columns` and `data`."""
    try:
        parts = msgspec.json.decode(line, type=dict[str, list[Any] | dict[str, Any]])
    except msgspec.DecodeError, RecursionError:
        return False
    shapes = {len(part) if isinstance(part, list) else tuple(part) for part in parts.values()}
    return len(shapes) == 1 < len(parts) or {"columns", "data"} <= parts.keys()
