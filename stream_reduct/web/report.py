"""The page as a single file that needs no server."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from stream_reduct.monitor.notices import Notice
from stream_reduct.table.announced import Announcement
from stream_reduct.table.events import ReductChanged, Summary
from stream_reduct.web.document import document
from stream_reduct.web.overview import details, overview
from stream_reduct.web.rules import shown_rules
lazy from stream_reduct.table.pipeline import Pipeline


def report_html(
    pipeline: Pipeline,
    summaries: Iterable[Summary],
    announcements: Iterable[Announcement],
    seconds: float,
) -> str:
    """The HTML of a run that took so many seconds, to be saved as UTF-8.

    The summaries must leave out what is table-wide, which the report says once.
    """
    events: dict[str, list[ReductChanged]] = defaultdict(list)
    notices: dict[str, list[Notice]] = defaultdict(list)
    for each in announcements:
        if isinstance(each, Notice):
            notices[each.table].append(each)
        else:
            events[each.table].append(each)
    table = {
        "name": pipeline.name,
        "summaries": list(summaries),
        "table_wide": pipeline.table_wide(),
        **details(pipeline.config, {table: changes[-1] for table, changes in events.items()}),
    }
    saved = {
        "overview": overview(pipeline.name, [table]) | {"seconds": seconds},
        "history": list(events.items()),
        "notices": list(notices.items()),
        "rules": list(shown_rules(pipeline).items()),
    }
    return document(msgspec.json.encode(saved))
