"""Following a running worker's reducts from Python. Needs Kafka only."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, overload

from stream_reduct.config.file import Config, load_config
from stream_reduct.kafka.announcements import Subscription
from stream_reduct.kafka.following import await_topics, concerns_table
from stream_reduct.table.announced import Announcement
from stream_reduct.table.events import ReductChanged

log = logging.getLogger(__name__)


@overload
def follow(
    config: Config | Path | str, table: str | None = None, *, notices: Literal[False] = False
) -> Iterator[ReductChanged]: ...
@overload
def follow(
    config: Config | Path | str, table: str | None = None, *, notices: bool
) -> Iterator[Announcement]: ...
def follow(
    config: Config | Path | str, table: str | None = None, *, notices: bool = False
) -> Iterator[Announcement]:
    """Yield each table's present reduct, and then every change as the workers publish it.

    It blocks between events and stores no position: a new call starts from the present again.

    Args:
        config: The workers' config, or the path of its file.
        table: One table, with all its segments, or one segment as `"table/segment"`. By default,
            every table of the config.
        notices: Whether to yield notices too: first those that stand, then each new one.

    Yields:
        Each table's newest `ReductChanged`, and then every later one, once and in order. With
        `notices`, also `Notice` objects.

    Raises:
        InputError: If the config is wrong or has no such table, or if `notices` is true and it
            has no `kafka.notices_topic`.
        UnreachableError: If Kafka stays away for 15 seconds.

    Examples:
        Nothing is read until the first event is asked for. An unknown table is then refused:

        >>> from stream_reduct.config.table import Numeric, TableConfig
        >>> config = Config({"loans": TableConfig("defaulted", {"income": Numeric()})})
        >>> next(follow(config, "leases"))
        Traceback (most recent call last):
        stream_reduct.errors.InputError: the config has no table 'leases'

        With a worker running:

        >>> for event in follow(config, "loans"):  # doctest: +SKIP
        ...     print(event.version, event.reduct)
        1 ('income',)
    """
    if not isinstance(config, Config):
        config = load_config(Path(config))
    wanted = concerns_table(config, table)
    await_topics(config, log.warning, notices=notices)
    with Subscription(config.kafka, config.name, notices=notices) as subscription:
        yield from filter(wanted, subscription.present())
        yield from filter(wanted, subscription.coming())
