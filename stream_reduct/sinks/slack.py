"""Slack's incoming webhooks, which take each announcement as a few lines for a person."""

import html

from stream_reduct.monitor.notices import Notice
from stream_reduct.sinks.webhook import WebhookSink
from stream_reduct.table.announced import Announcement
from stream_reduct.table.events import ReductChanged

_LINE_LENGTH = 1000

_AS_WRITTEN = {
    "mrkdwn": False,
    "parse": "none",
    "link_names": False,
    "unfurl_links": False,
    "unfurl_media": False,
}


class SlackSink(WebhookSink):
    """Posts Slack messages, in which users' names and values format nothing and mention nobody."""

    def _body(self, announcement: Announcement) -> object:
        lines = _notice(announcement) if isinstance(announcement, Notice) else _change(announcement)
        lines += (group.text for group in announcement.groups or ())
        return {"text": "\n".join(map(_literal, lines)), **_AS_WRITTEN}


def _notice(notice: Notice) -> list[str]:
    state = notice.severity.upper() if notice.state == "raised" else "Cleared"
    title = f"{state}: {notice.kind} in {notice.table} (notice {notice.number})"
    return [title, notice.message, *_began(notice)]


def _change(event: ReductChanged) -> list[str]:
    now = ", ".join(event.reduct) or "none"
    if event.version == 1:
        return [f"The first attributes of {event.table}: {now}"]
    moves = {"Added": event.added, "Removed": event.removed}
    return [
        f"The attributes of {event.table} changed (version {event.version})",
        f"Now: {now}",
        *(f"{title}: {', '.join(names)}" for title, names in moves.items() if names),
        *_began(event),
    ]


def _began(announcement: Announcement) -> list[str]:
    return [f"Began about {announcement.began_at}."] if announcement.began_at else []


def _literal(text: str) -> str:
    r"""One line, with Slack's three control characters escaped.

    >>> _literal("<!channel>\nR&D")
    '&lt;!channel&gt; R&amp;D'
    """
    line = " ".join(text.splitlines())
    shortened = line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…"
    return html.escape(shortened, quote=False)
