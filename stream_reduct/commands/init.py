"""`stream-reduct init`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec.structs import replace
from typer import Argument, Option

from stream_reduct.commands.options import (
    FILE_HELP,
    Batch,
    FileFlags,
    Force,
    StreamFlags,
    TableFlags,
)
from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from stream_reduct.config.servers import KafkaConfig
    from stream_reduct.reading.infer import Choices

Cuts = Literal["quantile", "supervised"]


def init(
    *,
    file: Annotated[Path | None, Argument(metavar="FILE", help=FILE_HELP)] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="CONFIG", help="The file to write.")],
    topic: Annotated[
        str | None, Option(metavar="NAME", help="The input topic. Without FILE, it is sampled.")
    ] = None,
    brokers: Annotated[
        str | None, Option(metavar="HOST:PORT", envvar="STREAM_REDUCT_BROKERS", help="Kafka.")
    ] = None,
    cuts: Annotated[
        Cuts, Option(help="Cut numbers into equal shares, or where the label changes.")
    ] = "quantile",
    table: TableFlags,
    stream: StreamFlags,
    batch: Batch = None,
    reading: FileFlags,
    force: Force = False,
) -> None:
    """Write a commented config from a sample of a file or a topic."""
    from stream_reduct.commands import inputs, render
    from stream_reduct.commands.outputs import check_output, write_output
    from stream_reduct.config.file import load_config
    from stream_reduct.config.servers import KafkaConfig
    from stream_reduct.config.write import config_text

    check_output(output, force, file, table.config)
    kafka = load_config(table.config).kafka if table.config else KafkaConfig()
    kafka = replace(kafka, brokers=brokers or kafka.brokers)
    if file is not None:
        with inputs.open_file(file, reading, inputs.text_columns(table)) as source:
            sample, format = source.sample, source.format
        name, origin = table.table or inputs.table_name(file), file.name
        topic = topic or re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-.")[:200] or "rows"
    elif topic is not None:
        sample, format = _sample_topic(kafka, topic)
        name, origin = table.table or topic, f"the topic {topic}"
    else:
        raise InputError("name a FILE or a --topic to sample")

    choices = inputs.choices(table, stream, batch=batch, topic=topic, format=format)
    config, remarks = _settle(sample, choices, cuts, choose=table.method is None)
    if file is not None and config.keyed and config.id is None:
        raise InputError("a file has no message keys to tell rows by: name their ids with --id")
    if table.config is not None:
        remarks.append(f"Copy [kafka] and [redis] from {table.config}: they may hold secrets.")
    for remark in remarks:
        render.note(remark)
    heading = f"Written by `stream-reduct init` from {len(sample):,} rows of {origin}."
    comments = map(render.printable, [heading, *remarks])
    write_output(output, config_text(name, config, kafka.brokers, comments))


def _sample_topic(kafka: "KafkaConfig", topic: str) -> tuple["pl.DataFrame", str]:
    from stream_reduct.kafka.reading import sample_messages
    from stream_reduct.kafka.registry import registry_settings
    from stream_reduct.reading.files.json_lines import sample_and_format
    from stream_reduct.reading.infer import SAMPLE_ROWS

    values = [message.value() for message in sample_messages(kafka, topic, SAMPLE_ROWS)]
    return sample_and_format(values, registry_settings(kafka))


def _settle(
    sample: "pl.DataFrame", choices: "Choices", cuts: Cuts, choose: bool
) -> tuple[TableConfig, list[str]]:
    """The table's config, and the remarks that explain it."""
    from stream_reduct.commands.advice import choose_method
    from stream_reduct.reading.infer import infer_table

    config, remarks = infer_table(sample, choices)
    if choices.label is None:
        remarks.append(f"The label is the last column, {config.label!r}; --label names another.")
    if config.format == "debezium":
        remarks.append("The messages are Debezium change events.")
    if choose:
        method, reason = choose_method(sample, config, with_cuts=cuts == "supervised")
        config, _ = infer_table(sample, replace(choices, method=method))
        remarks.append(f"Method {method}, because {reason}.")
    if config.compares_numbers and config.window is None:
        remarks.append("Under neighborhood a row costs more as the table grows: consider a window.")
    if cuts == "supervised":
        from stream_reduct.preparation.frames import learn_cuts

        if config.compares_numbers:
            raise InputError("--cuts does not apply to neighborhood, which compares raw numbers")
        config = learn_cuts(sample, config)
    elif any(isinstance(kind, Numeric) and kind.cuts for kind in config.attributes.values()):
        remarks.append("Numbers are cut at quantiles; --cuts supervised cuts where labels change.")
    return config, remarks
