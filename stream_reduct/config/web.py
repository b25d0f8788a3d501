"""Where the worker serves its page."""

from stream_reduct.config.table import Section


class WebConfig(Section, frozen=True):
    host: str = "127.0.0.1"
    port: int = 6066
