"""A whole config, and reading it from TOML."""

import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field
from msgspec.structs import replace

from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.redis import RedisConfig
from stream_reduct.config.section import Section, faulty_setting
from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.config.web import WebConfig
from stream_reduct.config.webhooks import WebhookConfig, check_webhooks
from stream_reduct.config.worker import WorkerConfig
from stream_reduct.errors import InputError

_PLAINER_WORDING = {
    r"Object contains unknown field": "there is no setting",
    r"Object missing required field (.*)": r"\1 is missing",
    r"Invalid (?:enum )?value (.*)": r"\1 is not one of the choices",
    r"Expected `object`": "expected a table of `key = value` pairs",
    r"Expected `str` matching regex .*\{1,(\d+)\}.*": r"use 1 to \1 letters, digits, . _ or -",
    r"^Expected": "expected",
}
_ATTRIBUTE_FORMS = '{ type = "categorical" } or { type = "numeric" }'


class Config(Section, frozen=True):
    """All settings of a worker. Its `name` is the consumer group and the prefix of Redis keys."""

    tables: Annotated[dict[str, TableConfig], Meta(min_length=1)]
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,100}\Z")] = "stream-reduct"
    kafka: KafkaConfig = KafkaConfig()
    redis: RedisConfig = RedisConfig()
    worker: WorkerConfig = WorkerConfig()
    web: WebConfig = WebConfig()
    webhooks: dict[str, WebhookConfig] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_webhooks(self.webhooks, self.tables)


def load_config(path: Path) -> Config:
    """Read a config, and apply the environment's overrides.

    Args:
        path: The TOML file.

    Returns:
        The config. `STREAM_REDUCT_BROKERS` and `STREAM_REDUCT_REDIS_URL` replace its addresses.

    Raises:
        InputError: If the file cannot be read or a setting is wrong. The message names it.

    Examples:
        >>> load_config(Path("config/example.toml")).tables["loans"].label
        'defaulted'
    """
    try:
        config = _config_of(msgspec.toml.decode(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (InputError, msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from error
    brokers = os.environ.get("STREAM_REDUCT_BROKERS") or config.kafka.brokers
    url = os.environ.get("STREAM_REDUCT_REDIS_URL") or config.redis.url
    return replace(
        config, kafka=replace(config.kafka, brokers=brokers), redis=replace(config.redis, url=url)
    )


def _config_of(settings: dict[str, Any]) -> Config:
    # From the inside out, since msgspec's errors leave out the names of tables and attributes.
    for name, table in _entries(settings, "tables"):
        for attribute, declared in _entries(table, "attributes"):
            place = f"table {name!r}, attribute {attribute!r}"
            if not isinstance(declared, dict):
                raise InputError(f"{place}: write it as {_ATTRIBUTE_FORMS}")
            _checked(declared, Categorical | Numeric, place)
        if isinstance(table, dict) and isinstance(table.get("start"), date):
            table["start"] = table["start"].isoformat()  # TOML allows a time without quotes.
        _checked(table, TableConfig, f"table {name!r}")
    for name, webhook in _entries(settings, "webhooks"):
        _checked(webhook, WebhookConfig, f"webhook {name!r}")
    config: Config = _checked(settings, Config)
    return config


def _entries(section: object, key: str) -> list[tuple[str, Any]]:
    entries = section.get(key) if isinstance(section, dict) else None
    return list(entries.items()) if isinstance(entries, dict) else []


def _checked(settings: object, kind: Any, place: str = "") -> Any:
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        setting, problem = faulty_setting(error)
        for wording, plainer in _PLAINER_WORDING.items():
            problem = re.sub(wording, plainer, problem)
        if problem.endswith("choices"):
            problem += f": {', '.join(_choices(kind, setting))}"
        where = ", ".join(filter(None, (place, setting)))
        raise InputError(f"{where}: {problem}" if where else problem) from None


def _choices(kind: Any, setting: str) -> Iterator[str]:
    """The values that a setting of this section, or of one within it, may have."""
    for section in msgspec.json.schema(kind)["$defs"].values():
        declared = section["properties"].get(setting.rpartition(".")[2], {})
        for alternative in declared.get("anyOf", [declared]):
            yield from alternative.get("enum", ())
