"""Tables in files, as people save them, read piece by piece."""

from stream_reduct.reading.files.formats import open_source
from stream_reduct.reading.files.source import FileOptions, Listener, Source

__all__ = ["FileOptions", "Listener", "Source", "open_source"]
