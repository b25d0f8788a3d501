"""`stream-reduct init`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec.structs import replace
from typer import Argument, Option
lazy import polars as pl

from stream_reduct.commands.options import (
    FILE_HELP,
    BatchSize,
    FileFlags,
    Force,
    Json,
    StreamFlags,
    TableFlags,
)
from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.core.registry import AUTO, traits_of
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import inputs, render, settings
lazy from stream_reduct.commands.kafka_flags import kafka_config, parse_kafka_flags
lazy from stream_reduct.commands.outputs import check_output, write_output
lazy from stream_reduct.config.kafka import TOPIC_PATTERN, KafkaConfig
lazy from stream_reduct.config.write import config_text
lazy from stream_reduct.encoding.columns import columns_of, numbers_of
lazy from stream_reduct.encoding.encoder import Encoder
lazy from stream_reduct.formats.messages import Messages
lazy from stream_reduct.formats.sample import sample_table
lazy from stream_reduct.kafka.reading import sample_messages
lazy from stream_reduct.kafka.schema_registry import registry_settings
lazy from stream_reduct.preparation.frames import learn_cuts
lazy from stream_reduct.schema.hints import Hints
lazy from stream_reduct.schema.infer import SAMPLE_ROWS
lazy from stream_reduct.table.cuts import quantile_cuts
lazy from stream_reduct.table.pipeline import Pipeline

DEFAULT_WINDOW = 100_000

CutStrategy = Literal["quantile", "supervised"]


def init(
    *,
    file: Annotated[Path | None, Argument(metavar="FILE", help=FILE_HELP)] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="CONFIG", help="The file to write.")],
    topic: Annotated[
        str | None, Option(metavar="NAME", help="The input topic. Without FILE, it is sampled.")
    ] = None,
    brokers: Annotated[
        str | None,
        Option(metavar="HOST:PORT", envvar="STREAM_REDUCT_BROKERS", help="Kafka's address."),
    ] = None,
    schema_registry: Annotated[
        str | None, Option(metavar="URL", help="The registry of Avro, Protobuf or JSON schemas.")
    ] = None,
    kafka_flags: Annotated[
        list[str] | None,
        Option("--kafka", metavar="KEY=VALUE", help="A setting under [kafka]. Repeatable."),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="WHEN", help="Begin at earliest, latest, a time, or a duration ago."),
    ] = None,
    cuts: Annotated[
        CutStrategy | None,
        Option(help="Declare fixed cuts: into equal shares, or where the label changes."),
    ] = None,
    table: TableFlags,
    stream: StreamFlags,
    batch: BatchSize = None,
    reading: FileFlags,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a commented config from a sample of a file or a topic."""
    check_output(output, force, file, table.config, as_json=as_json)
    registry_flags = [f"schema_registry={schema_registry}"] if schema_registry else []
    section = parse_kafka_flags([*(kafka_flags or ()), *registry_flags])
    kafka = kafka_config(table.config, section, brokers)
    if topic is not None and not re.match(TOPIC_PATTERN, topic):
        raise InputError(f"--topic takes letters, digits, '.', '_' and '-', not {topic!r}")
    if file is not None:
        with inputs.open_file(file, reading, inputs.text_columns(table, stream)) as source:
            sample, hints = source.sample, source.hints
        name = inputs.table_name(file, table)
        origin = "standard input" if str(file) == "-" else file.name
        topic = topic or re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-.")[:200] or "rows"
    elif topic is not None:
        sample, hints = _sample_topic(kafka, topic)
        name, origin = table.table or topic, f"the topic {topic}"
    else:
        raise InputError("name a FILE or a --topic to sample")

    config, remarks = settings.inferred(
        sample,
        hints,
        table,
        stream,
        batch=batch,
        topic=topic,
        start=start,
        window=None if hints.mirrors_database else DEFAULT_WINDOW,
        method="neighborhood" if table.radius else AUTO,
    )
    method = config.method
    if method == AUTO:
        with render.progress("Trying the sample", None):
            method, reason = _chosen_method(sample, config)
        if reason:
            remarks.append(f"On the sample, auto uses {method}: {reason}.")
    if cuts is not None:
        config = _with_declared_cuts(sample, config, method, cuts)
        remarks.append("The cuts are declared, so they stay as they are when the numbers move.")
    settings.warn_of_surprises(sample, config, table, stream)
    if table.config is not None:
        remarks.append(f"Copy [kafka] and [redis] from {table.config}: they may hold secrets.")
    for remark in remarks:
        render.note(remark)
    heading = f"Written by `stream-reduct init` from {len(sample):,} rows of {origin}."
    comments = map(render.printable, [heading, *remarks])
    write_output(output, config_text(name, config, kafka.brokers, comments, section))
    if as_json:
        render.show_json({"type": "config", "table": name, "settings": config, "remarks": remarks})


def _sample_topic(kafka: KafkaConfig, topic: str) -> tuple[pl.DataFrame, Hints]:
    sampled = list(sample_messages(kafka, topic, SAMPLE_ROWS))
    values, keys = [each.value() for each in sampled], [each.key() for each in sampled]
    return sample_table(Messages.of(values, keys), registry_settings(kafka))


def _chosen_method(sample: pl.DataFrame, config: TableConfig) -> tuple[str, str | None]:
    """The method that `auto` chooses on the sample, and its reason."""
    # A sample has neither message keys nor timestamps, and none of it should expire.
    plain = TableConfig(config.label, config.attributes)
    kept = ("label_type", "max_attributes", "segment", "where")
    plain = replace(plain, **{setting: getattr(config, setting) for setting in kept})
    pipeline = Pipeline("sample", plain, monitored=False)
    pipeline.add_whole([Encoder(plain).encode(sample)[0]])
    pipeline.update_reduct(now=0)
    largest = max(pipeline.summaries(now=0), key=lambda summary: summary.rows, default=None)
    return (largest.method, largest.reason) if largest else (AUTO, None)


def _with_declared_cuts(
    sample: pl.DataFrame, config: TableConfig, method: str, strategy: CutStrategy
) -> TableConfig:
    if config.compares_numbers:
        raise InputError("--cuts does not apply to neighborhood, which compares raw numbers")
    if strategy == "supervised":
        return learn_cuts(sample, config)
    columns, intervals = columns_of(sample), traits_of(method).intervals
    declared = {
        name: Numeric(cuts=quantile_cuts(numbers_of(columns[name], {}), intervals))
        for name in config.numeric
    }
    return replace(config, attributes=config.attributes | declared)
