"""JSON Lines. Each line is read as a Kafka message would be, so files and topics agree."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal

import polars as pl

from stream_reduct.config.table import TableConfig
from stream_reduct.errors import InputError
from stream_reduct.reading.files.source import FileOptions, Listener, Source
from stream_reduct.reading.files.stream import MAX_LINE_BYTES, PIECE_BYTES, Lines, Stream, readable
from stream_reduct.reading.infer import SAMPLE_ROWS
from stream_reduct.reading.messages import MessageDecoder
from stream_reduct.reading.parsing import parse_message
from stream_reduct.reading.records import record_columns
from stream_reduct.reading.registry import RegistrySettings
from stream_reduct.reading.sample import sample_frame
from stream_reduct.reading.values import Reason, Unusable, brief, text
from stream_reduct.tables.block import Block


def sample_and_format(
    messages: Sequence[bytes | None], schema_registry: RegistrySettings | None = None
) -> tuple[pl.DataFrame, Literal["json", "debezium"]]:
    """The messages' rows, and whether they came wrapped as Debezium change events."""
    sample = sample_frame(messages, schema_registry=schema_registry)
    fields = {name.removeprefix("payload.") for name in sample.columns}
    if not ("op" in fields and any(name.startswith("after.") for name in fields)):
        return sample, "json"
    return sample_frame(messages, format="debezium", schema_registry=schema_registry), "debezium"


class JsonLines(Source):
    def __init__(self, stream: Stream, options: FileOptions, listener: Listener) -> None:
        self._stream, self._listener = stream, listener
        self._rest = self._read(Lines(stream, options.encoding))
        self._first: list[tuple[list[bytes], list[int]]] = []
        first: list[bytes] = []
        while len(first) < SAMPLE_ROWS and (piece := next(self._rest, None)):
            self._first.append(piece)
            first += piece[0]
        self.sample, self.format = sample_and_format(first[:SAMPLE_ROWS])

    def frames(self) -> Iterator[pl.DataFrame]:
        """Columns of text. Frames differ in their columns where the objects do."""
        if self.format == "debezium":
            raise InputError("the file holds Debezium change events, not the rows of a table")
        for messages, rows in chain(self._first, self._rest):
            objects = []
            for message, row in zip(messages, rows, strict=True):
                try:
                    objects += _objects(message)
                except Unusable as fault:
                    self._listener.reject(row, fault.detail)
            columns = record_columns(objects).items()
            yield pl.DataFrame(
                [pl.Series(name, map(_cell, cells), pl.String) for name, cells in columns]
            )

    def messages(self) -> Iterator[list[bytes]]:
        for messages, _ in chain(self._first, self._rest):
            yield messages

    def blocks(self, config: TableConfig) -> Iterator[Block]:
        decoder = MessageDecoder(config, max_bytes=MAX_LINE_BYTES)
        for messages, rows in chain(self._first, self._rest):
            block, rejections = decoder.decode(messages)
            for rejection in rejections:
                self._listener.reject(rows[rejection.index], rejection.detail)
            yield block

    def _read(self, file: Lines) -> Iterator[tuple[list[bytes], list[int]]]:
        """Runs of lines that are not blank, with their numbers."""
        count = 0
        while data := file.read(PIECE_BYTES):
            self._listener.advance(self._stream.share_read)
            with readable():
                data.decode()  # A wrong encoding is the file's fault, not that of some rows.
            lines = data.splitlines()
            rows = [row for row, line in enumerate(lines, count + 1) if line.strip()]
            yield [line for line in lines if line.strip()], rows
            count += len(lines)


def _objects(message: bytes) -> list[Any]:
    objects = parse_message(message, None)
    for each in objects:
        if not isinstance(each, dict):
            raise Unusable(Reason.NOT_AN_OBJECT, f"{brief(each)} is not an object")
    return objects


def _cell(value: object) -> str | None:
    return (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, list | dict)
        else text(value) or None
    )
