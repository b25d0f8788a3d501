"""A file's bytes, decompressed, and its text as runs of whole lines."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from stream_reduct.errors import InputError

PIECE_BYTES = 8 << 20
MAX_LINE_BYTES = 16 << 20
HEAD_BYTES = 1 << 16


class Stream:
    """A file, or standard input for `-`. The name is never a pattern or a URL."""

    def __init__(self, path: Path, closing: ExitStack) -> None:
        with readable():
            file = sys.stdin.fileno() if str(path) == "-" else path
            self._raw = closing.enter_context(
                open(file, "rb", HEAD_BYTES, closefd=file is path)  # noqa: SIM115
            )
            self.bytes: Any = self._raw
            if self.head().startswith(b"\x1f\x8b"):
                self.bytes = io.BufferedReader(gzip.GzipFile(fileobj=self._raw), HEAD_BYTES)
        self.is_pipe = not self._raw.seekable()
        self._size = 0 if self.is_pipe else os.fstat(self._raw.fileno()).st_size

    def head(self) -> bytes:
        """The first bytes, which stay unread."""
        with readable():
            return bytes(self.bytes.peek(HEAD_BYTES))

    @property
    def random_access(self) -> bool:
        return self.bytes is self._raw and not self.is_pipe

    @property
    def share_read(self) -> float:
        return self._raw.tell() / self._size if self._size else 0


class Lines:
    """A stream's text as UTF-8, with lines that end in a line feed."""

    def __init__(self, stream: Stream, encoding: str | None) -> None:
        head = stream.head()
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = encoding or "utf-16"
        elif b"\r" in head and b"\n" not in head:
            encoding = encoding or "utf-8"
        try:
            self._file: IO[Any] = (
                io.TextIOWrapper(stream.bytes, encoding) if encoding else stream.bytes
            )
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is not a known encoding") from None
        self._started = False

    def read(self, size: int) -> bytes:
        """This much, and then the rest of the line. Empty at the end."""
        with readable():
            piece, rest = self._file.read(size), self._file.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise InputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MB")
            piece += rest
            data: bytes = piece.encode() if isinstance(piece, str) else piece
        if self._started:
            return data
        self._started = True
        if b"\0" in data[:HEAD_BYTES]:
            raise InputError("not a table, or in an encoding that needs naming: try --encoding")
        return data.removeprefix(codecs.BOM_UTF8)


@contextmanager
def readable() -> Iterator[None]:
    """Put failures to read into the user's terms."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip data is cut short or damaged ({error})") from error
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 12) : error.end + 12].decode("ascii", "replace")
        raise InputError(
            f"the text near {near!r} is not {error.encoding.upper()}; "
            "name its encoding, as in --encoding cp1252"
        ) from error
    except UnicodeError as error:
        raise InputError(f"{error}; check --encoding") from error
