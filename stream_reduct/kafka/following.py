"""What `follow` and `watch` share: waiting for the topics, and picking a table's announcements."""

import time
from collections.abc import Callable

from stream_reduct.config.file import Config
from stream_reduct.errors import InputError
from stream_reduct.kafka.announcements import announcement_topics
from stream_reduct.kafka.cluster import Cluster
from stream_reduct.table.announced import Announcement


def concerns_table(config: Config, table: str | None) -> Callable[[Announcement], bool]:
    """A test of whether an announcement concerns a table or segment. Raises InputError.

    A notice about a segmented table as a whole concerns each of its segments.
    """
    if table is None:
        return lambda _: True
    if table in config.tables and not config.tables[table].segment:
        return lambda each: each.table == table
    if table in config.tables:
        return lambda each: f"{each.table}/".startswith(f"{table}/")
    if wholes := [n for n, t in config.tables.items() if t.segment and table.startswith(f"{n}/")]:
        return lambda each: each.table in (table, *wholes)
    raise InputError(f"the config has no table {table!r}")


def await_topics(config: Config, tell: Callable[[str], None], *, notices: bool) -> bool:
    """Wait for a worker to make the topics, saying so. True if the changes topic was missing."""
    topics = announcement_topics(config.kafka, notices=notices)
    cluster = Cluster(config.kafka)
    missing = [topic for topic in topics if not cluster.find(topic)]
    if missing:
        tell(f"There is no topic {missing[0]!r} yet; waiting for a worker to start.")
    while not all(map(cluster.find, missing)):
        time.sleep(0.2)
    return config.kafka.changes_topic in missing
