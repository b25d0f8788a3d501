"""`init --kafka KEY=VALUE`: settings of the `[kafka]` section, given as flags."""

import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stream_reduct.config.file import load_config
from stream_reduct.config.kafka import KafkaConfig
from stream_reduct.config.section import faulty_setting
from stream_reduct.errors import InputError


def parse_kafka_flags(flags: Iterable[str]) -> dict[str, Any]:
    """The `[kafka]` section that `--kafka KEY=VALUE` flags stand for. Raises InputError.

    Each flag is a line of TOML, in which text needs no quotes.

    >>> parse_kafka_flags(["sasl.username=ada", "tls=false"])
    {'sasl': {'username': 'ada'}, 'tls': False}
    """
    try:
        section = tomllib.loads("\n".join(map(_toml_line, flags)))
        msgspec.convert(section, KafkaConfig)
    except tomllib.TOMLDecodeError:
        raise InputError("--kafka takes KEY=VALUE, and each key only once") from None
    except msgspec.ValidationError as error:
        raise InputError(": ".join(filter(None, ("--kafka", *faulty_setting(error))))) from None
    return section


def kafka_config(path: Path | None, section: dict[str, Any], brokers: str | None) -> KafkaConfig:
    """The `[kafka]` section of the config at `path`, or the default one, overridden by flags."""
    other = msgspec.to_builtins(load_config(path).kafka) if path else {}
    try:
        kafka = msgspec.convert(other | section, KafkaConfig)
    except msgspec.ValidationError as error:
        raise InputError(f"--kafka does not fit {path}: {error}") from error
    return replace(kafka, brokers=brokers or kafka.brokers)


def _toml_line(flag: str) -> str:
    key, equals, value = flag.partition("=")
    try:
        tomllib.loads(flag)
    except tomllib.TOMLDecodeError:
        return key + equals + json.dumps(value, ensure_ascii=False)
    return flag
