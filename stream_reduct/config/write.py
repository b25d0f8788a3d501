"""A table's config as commented TOML, which `load_config` reads back unchanged."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator

import msgspec

from stream_reduct.config.servers import KafkaConfig, RedisConfig
from stream_reduct.config.table import TableConfig

_SETTINGS: dict[str, tuple[str, object]] = {
    "topic": ("The Kafka topic that holds the rows.", "events"),
    "format": ("Messages are Debezium change events rather than plain objects.", None),
    "label": ("The field to explain.", None),
    "method": ("granularity, positive-region, neighborhood or robust.", None),
    "radius": ("Two numbers are near within this share of their attribute's range.", None),
    "window": ('Keep only the newest rows: a count, or a duration such as "12h".', 100_000),
    "time": ("The field with the event time. Default: Kafka's timestamp.", "created_at"),
    "grace": ("How late a row may come and still count.", None),
    "id": ('A repeated id replaces its row, and labels may come late. "@key": the key.', "id"),
    "label_wait": ("How long a row waits for its label: a count of rows, or a duration.", None),
    "segment": ("Keep one table for each value of this field.", "tenant"),
    "batch": ("The most rows in a micro-batch.", None),
}
"""Each setting's comment, and an example if it is worth showing when unset."""


def config_text(name: str, table: TableConfig, brokers: str, remarks: Iterable[str] = ()) -> str:
    """A whole config of one table. The `remarks`, each of one line, head it as comments."""
    kafka, section = KafkaConfig(), f"tables.{_key(name)}"
    lines = [
        *(f"# {line}" for remark in remarks for line in textwrap.wrap(remark, 98)),
        "",
        "# Workers with the same name share the work.",
        f"name = {_value(re.sub(r'[^A-Za-z0-9._-]+', '-', f'reduct-{name}')[:100])}",
        "",
        "[kafka]",
        f"brokers = {_value(brokers)}  # STREAM_REDUCT_BROKERS overrides this",
        f"changes_topic = {_value(kafka.changes_topic)}",
        f"dead_letter_topic = {_value(kafka.dead_letter_topic)}",
        "",
        "[redis]",
        f"url = {_value(RedisConfig().url)}  # STREAM_REDUCT_REDIS_URL overrides this",
        "",
        f"[{section}]",
        *_settings(table),
        "",
        "# Only these fields are read. A tie goes to the earlier one.",
        "# A number takes part through its `cuts`, or under neighborhood through its `range`",
        "# and, if you give it one, its own `radius`.",
        f"[{section}.attributes]",
        *(
            f"{_key(field)} = {_value(kind)}"
            for field, kind in msgspec.to_builtins(table.attributes).items()
        ),
    ]
    return "\n".join(lines).lstrip() + "\n"


def _settings(table: TableConfig) -> Iterator[str]:
    values = msgspec.to_builtins(table)
    always = {"method", "radius"} if table.compares_numbers else {"method"}
    changed = {
        field.name
        for field in msgspec.structs.fields(table)
        if field.name != "attributes" and getattr(table, field.name) != field.default
    }
    for setting, (comment, example) in _SETTINGS.items():
        if setting in changed | always:
            yield from (f"# {comment}", f"{setting} = {_value(values[setting])}")
        elif example is not None:
            yield from (f"# {comment}", f"# {setting} = {_value(example)}")
    for setting in sorted(changed.difference(_SETTINGS)):
        yield f"{setting} = {_value(values[setting])}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key == "cuts")  # They may run far to the right.
        pairs = (f"{key} = {_value(value[key])}" for key in keys if value[key] is not None)
        return f"{{ {', '.join(pairs)} }}"
    # JSON's strings, numbers and arrays are TOML too, once unprintable characters are escaped.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
