"""`stream-reduct watch`."""

from itertools import chain
from typing import Annotated

from typer import Option

from stream_reduct.commands.options import ConfigPath, Json, Notices, TableName
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.config.file import load_config
lazy from stream_reduct.kafka.announcements import Subscription
lazy from stream_reduct.kafka.following import await_topics, concerns_table


def watch(
    config_path: ConfigPath,
    table: TableName = None,
    from_start: Annotated[bool, Option("--from-start", help="Begin with past events.")] = False,
    follow: Annotated[bool, Option(help="Wait for more events.")] = True,
    notices: Notices = False,
    as_json: Json = False,
) -> None:
    """Print change events and notices as they come."""
    if not (follow or from_start):
        raise InputError("--no-follow needs --from-start")
    config = load_config(config_path)
    wanted = concerns_table(config, table)
    if not (notices or as_json):
        notices = config.kafka.notices_topic is not None
        if not notices:
            render.note("Notices are not shown, since the config sets no kafka.notices_topic.")
    # If the topics appear only while we wait, all their events have come since we began.
    appeared = follow and await_topics(config, render.note, notices=notices)
    with Subscription(config.kafka, config.name, notices=notices) as subscription:
        if not (from_start or appeared):
            subscription.present()
            render.note("Waiting for the next change; --from-start shows the earlier ones.")
        coming = subscription.coming() if follow else ()
        for announcement in filter(wanted, chain(subscription.past(), coming)):
            render.show(announcement, as_json)
