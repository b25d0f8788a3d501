"""A file's bytes, decompressed, and its text as runs of whole lines."""

import codecs
import gzip
import io
import os
import re
import select
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from stream_reduct.errors import InputError

PIECE_BYTES = 4 << 20
MAX_LINE_BYTES = 16 << 20
HEAD_BYTES = 1 << 16
PAUSE_SECONDS = 0.1


class _File(io.FileIO):
    def brings_more(self) -> bool:
        return bool(select.select([self], [], [], PAUSE_SECONDS)[0])

    def readinto(self, buffer: Any) -> int | None:
        # Under Polars' signal handler, Ctrl-C would not end a read that waits on a pipe.
        while not self.brings_more():
            pass
        return super().readinto(buffer)


class InputFile:
    """A file, or standard input for `-`. The name is never a pattern or a URL."""

    def __init__(self, path: Path, closing: ExitStack) -> None:
        self._closing = closing
        with read_errors_explained():
            file = sys.stdin.fileno() if str(path) == "-" else path
            self._file = _File(file, closefd=file is path)
            self._raw = io.BufferedReader(self._file, HEAD_BYTES)
            closing.enter_context(self._raw)
            self.bytes: Any = self._raw
            if self.head().startswith(b"\x1f\x8b"):
                self.bytes = io.BufferedReader(gzip.GzipFile(fileobj=self._raw), HEAD_BYTES)
        self.is_pipe = not self._raw.seekable()
        self._is_plain_file = self.bytes is self._raw and not self.is_pipe
        self._size = 0 if self.is_pipe else os.fstat(self._raw.fileno()).st_size

    def head(self) -> bytes:
        """The first bytes, which stay unread."""
        with read_errors_explained():
            return bytes(self.bytes.peek(HEAD_BYTES))

    def read(self, size: int) -> bytes:
        """About `size` bytes, but no more than a pipe brings before it pauses."""
        if self._is_plain_file:  # Finding the line's end first spares a copy of the piece.
            start = self._raw.seek(size, os.SEEK_CUR) - size
            size += len(self._raw.readline(HEAD_BYTES))
            self._raw.seek(start)
        if not self.is_pipe:
            return bytes(self.bytes.read(size))
        parts = []
        while size and (part := self.bytes.read1(size)):
            parts.append(part)
            size -= len(part)
            if not self._file.brings_more():
                break
        return b"".join(parts)

    def seekable(self) -> IO[bytes]:
        """For formats with an index at their end. A pipe goes to a temporary file first."""
        if self._is_plain_file:
            return self._raw
        file = self._closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with read_errors_explained():
            shutil.copyfileobj(self.bytes, file)
        file.seek(0)
        return file

    @property
    def share_read(self) -> float:
        return self._raw.tell() / self._size if self._size else 0


class Lines:
    """A file's text as UTF-8, with lines that end in a line feed."""

    def __init__(self, input_file: InputFile, encoding: str | None) -> None:
        head = input_file.head()
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = encoding or "utf-16"
        elif re.match(rb"[^\n]*\r(?![\r\n])", head):  # Text mode turns a lone CR into LF.
            encoding = encoding or "utf-8"
        try:
            self._file: IO[Any] = (
                io.TextIOWrapper(input_file.bytes, encoding) if encoding else input_file.bytes
            )
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is not a known encoding") from None
        self._read = self._file.read if encoding else input_file.read
        self._started = False

    def read(self, size: int) -> bytes:
        """About this much, up to the end of a line; with 0, one line. Empty at the end."""
        with read_errors_explained():
            piece = self._read(size)
            if piece[-1:] not in ("\n", b"\n"):
                rest = self._file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise InputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MB")
                piece += rest
            return self._as_utf8(piece)

    def read_all(self, limit: int) -> bytes | None:
        """None if there is more than `limit`."""
        with read_errors_explained():
            piece = self._file.read(limit + 1)
            return self._as_utf8(piece) if len(piece) <= limit else None

    def _as_utf8(self, piece: str | bytes) -> bytes:
        data = piece.encode() if isinstance(piece, str) else piece
        if self._started:
            return data
        self._started = True
        if (head := data[:HEAD_BYTES]).count(0) > len(head) / 10:
            raise InputError("not a table, or in an encoding that needs naming: try --encoding")
        return data.removeprefix(codecs.BOM_UTF8)


@contextmanager
def read_errors_explained() -> Iterator[None]:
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
