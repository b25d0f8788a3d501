"""A whole config, and reading it from TOML."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from stream_reduct.config.servers import KafkaConfig, RedisConfig
from stream_reduct.config.table import Section, TableConfig
from stream_reduct.config.web import WebConfig
from stream_reduct.config.worker import WorkerConfig
from stream_reduct.errors import InputError


class Config(Section, frozen=True):
    """Workers with the same `name` share the work: it is their consumer group and key prefix."""

    tables: Annotated[dict[str, TableConfig], Meta(min_length=1)]
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,100}\Z")] = "stream-reduct"
    kafka: KafkaConfig = KafkaConfig()
    redis: RedisConfig = RedisConfig()
    worker: WorkerConfig = WorkerConfig()
    web: WebConfig = WebConfig()


def load_config(path: Path) -> Config:
    """Read a config and apply the environment's overrides. Raises InputError."""
    try:
        config = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Config)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from error
    brokers = os.environ.get("STREAM_REDUCT_BROKERS") or config.kafka.brokers
    url = os.environ.get("STREAM_REDUCT_REDIS_URL") or config.redis.url
    return replace(
        config, kafka=replace(config.kafka, brokers=brokers), redis=replace(config.redis, url=url)
    )
