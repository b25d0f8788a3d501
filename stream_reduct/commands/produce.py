"""`stream-reduct produce`."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Annotated

import msgspec
from typer import Option

from stream_reduct.commands.options import ConfigPath, File, FileFlags, TableName, choose_table
from stream_reduct.config.table import KAFKA_KEY, TableConfig
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.commands.inputs import open_file
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.encoding.columns import columns_of
lazy from stream_reduct.encoding.records import flatten
lazy from stream_reduct.encoding.values import Unusable, text
lazy from stream_reduct.files import Source
lazy from stream_reduct.kafka.cluster import Cluster
lazy from stream_reduct.kafka.sending import Sender
lazy from stream_reduct.worker.topic_metadata import input_topics

ONE_PARTITION, ANY_PARTITION = 0, -1
_SHORTEST_SLEEP = 0.001  # Waking for each row would cost more than sending it.


def produce(
    file: File,
    config_path: ConfigPath,
    reading: FileFlags,
    table_name: TableName = None,
    id: Annotated[
        str | None,
        Option(metavar="COL", help="The column of message keys, if the table's id is @key."),
    ] = None,
    labels: Annotated[bool, Option("--labels", help="Send to the table's label topic.")] = False,
    rate: Annotated[
        int | None, Option(min=1, metavar="ROWS", help="At most this many rows a second.")
    ] = None,
    spread: Annotated[
        bool, Option("--spread", help="Use all partitions, and give up the file's order.")
    ] = False,
) -> None:
    """Send a file's rows to the input topic, one per message."""
    config = load_config(config_path)
    name, table = choose_table(config, table_name)
    topic = table.label_topic if labels else input_topics(name, table)[0]
    if topic is None:
        raise InputError(f"table {name!r} has no label_topic")
    id = _id_column(table, id)
    with open_file(
        file, reading, [*table.categorical, *filter(None, [id, table.segment])]
    ) as source:
        if source.hints.format != table.format and not labels:
            raise InputError(
                f"{file} holds {source.hints.format}, but {name!r} reads {table.format}"
            )
        if absent := _absent(source, [table.label] if labels else list(table.attributes), id):
            render.warn(f"{file} has no column {', '.join(map(repr, absent))}")
        Cluster(config.kafka).ensure(topic, config.kafka.partitions)
        sender, sent = Sender(config.kafka), 0
        key_of = _key_reader(id) if id and not source.hints.mirrors_database else None
        # Rows with ids go where other producers send that key, so that each id keeps its order.
        partition = ANY_PARTITION if key_of or (spread and not table.keyed) else ONE_PARTITION
        messages = chain.from_iterable(source.messages())
        try:
            for message in paced(messages, rate) if rate else messages:
                sender.send(topic, message, key_of(message) if key_of else None, None, partition)
                sent += 1
        except InputError, KeyboardInterrupt:
            sender.flush()
            render.warn(f"the first {sent:,} rows were sent to {topic}")
            raise
        sender.flush()
    render.note(f"Sent {sent:,} rows to {topic}.")


def _id_column(table: TableConfig, given: str | None) -> str | None:
    """The column that gives the messages their keys, if any. `given` is that of `--id`."""
    if not table.keyed or table.id not in (None, KAFKA_KEY):
        if given not in (None, table.id):
            raise InputError(f'--id applies only to a table with id = "{KAFKA_KEY}"')
        return table.id
    if given is None or table.mirrors_database:
        raise InputError(
            "the table tells rows by message keys, which a file lacks: "
            + ("give it an `id`" if table.mirrors_database else "name their column with --id")
        )
    return given


def _absent(source: Source, fields: list[str], id: str | None) -> list[str]:
    """The fields that the file lacks. Raises InputError for all, as no message can be unsent."""
    columns = columns_of(source.sample)
    absent = [field for field in fields if field not in columns]
    if absent == fields:
        raise InputError(f"the file has none of the table's columns, such as {fields[0]!r}")
    if id is not None and id not in columns:
        raise InputError(f"the file has no column {id!r} to take ids from")
    return absent


def _key_reader(id: str) -> Callable[[bytes], bytes | None]:
    def key_of(message: bytes) -> bytes | None:
        try:
            return text(flatten(msgspec.json.decode(message, type=dict)).get(id)).encode() or None
        except msgspec.DecodeError, UnicodeError, RecursionError, Unusable:
            return None  # The worker says what is wrong with it.

    return key_of


def paced[Item](messages: Iterable[Item], rate: int) -> Iterator[Item]:
    """The same messages, at no more than `rate` a second."""
    start = time.monotonic()
    for count, message in enumerate(messages):
        if (early := start + count / rate - time.monotonic()) > _SHORTEST_SLEEP:
            time.sleep(early)
        yield message
