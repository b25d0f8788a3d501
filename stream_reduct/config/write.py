"""A table's config as commented TOML, which `load_config` reads back unchanged."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import tomlkit

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.table import TableConfig
from stream_reduct.core.registry import METHOD_NAMES

NOTICES_TOPIC = "reduct-notices"

_SETTINGS: dict[str, tuple[str, object]] = {
    "topic": ("The Kafka topic that holds the rows.", "events"),
    "start": ('Where a new table begins: "earliest", "latest", a time, or a duration ago.', "7d"),
    "format": ("Messages are change events rather than plain objects.", None),
    "label": ("The field to explain.", None),
    "label_type": ('A class is "categorical", a measurement "numeric".', None),
    "method": (f"One of {', '.join(METHOD_NAMES)}.", None),
    "max_attributes": ("Select the best set of at most this many.", None),
    "radius": ("Two numbers are near within this share of their attribute's range.", None),
    "where": ("Only such rows count.", {"country": "DE"}),
    "window": ('Keep only the newest rows: a count, or a duration such as "12h".', 100_000),
    "time": ("The field with the event time. Default: Kafka's timestamp.", "created_at"),
    "grace": ("How late a row may come and still count.", None),
    "id": ('A repeated id replaces its row, and labels may come late. "@key": the key.', "id"),
    "label_wait": ("How long a row waits for its label: a count of rows, or a duration.", None),
    "segment": ("Keep one table for each value of this field.", "tenant"),
    "batch": ("The most rows in a micro-batch.", None),
}
"""Each setting's comment, and an example if it is worth showing when unset."""


def config_text(
    name: str,
    table: TableConfig,
    brokers: str,
    remarks: Iterable[str] = (),
    kafka: Mapping[str, Any] | None = None,
) -> str:
    """A whole config of one table, headed by the `remarks`, with any further `kafka` settings."""
    topics = {
        "changes_topic": KafkaConfig().changes_topic,
        "notices_topic": NOTICES_TOPIC,
        "dead_letter_topic": KafkaConfig().dead_letter_topic,
    }
    section = tomlkit.key(["tables", name]).as_string()
    # Line by line, since tomlkit takes 20 s to fill one table with 10,000 attributes.
    lines = [
        *(f"# {line}" for remark in remarks for line in textwrap.wrap(remark, 98)),
        "",
        "# Workers with the same name share the work.",
        _line("name", re.sub(r"[^A-Za-z0-9._-]+", "-", f"reduct-{name}")[:100]),
        "",
        "[kafka]",
        f"{_line('brokers', brokers)}  # STREAM_REDUCT_BROKERS overrides this",
        *(_line(*each) for each in {**topics, **(kafka or {})}.items() if each[0] != "brokers"),
        "",
        "[redis]",
        f"{_line('url', RedisConfig().url)}  # STREAM_REDUCT_REDIS_URL overrides this",
        "",
        f"[{section}]",
        *_settings(table),
        "",
        "# Only these fields are read. A tie goes to the earlier one.",
        "# A number's `cuts`, or its `range` under neighborhood, follow the rows unless declared.",
        f"[{section}.attributes]",
        *(_line(*each) for each in msgspec.to_builtins(table.attributes).items()),
    ]
    return "\n".join(map(_escaped, lines)).lstrip() + "\n"


def _escaped(line: str) -> str:
    """tomlkit leaves in characters that could steer a terminal."""
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in line)


def _settings(table: TableConfig) -> Iterator[str]:
    values = msgspec.to_builtins(table)
    defaults = msgspec.to_builtins(TableConfig(table.label, table.attributes))
    always = {"label", "method", "radius"} if table.compares_numbers else {"label", "method"}
    written = always | {setting for setting in values if values[setting] != defaults[setting]}
    for setting, (comment, example) in _SETTINGS.items():
        if setting in written:
            yield from (f"# {comment}", _line(setting, values[setting]))
        elif example is not None:
            yield from (f"# {comment}", f"# {_line(setting, example)}")
    for setting in sorted(written.difference(_SETTINGS)):
        yield _line(setting, values[setting])


def _line(key: str, value: object) -> str:
    return f"{tomlkit.key(key).as_string()} = {_item(value).as_string()}"


def _item(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    keys = sorted(value, key=lambda key: key == "cuts")  # They may run far to the right.
    table.update({key: _item(value[key]) for key in keys if value[key] is not None})
    return table
