"""The files that commands write."""

import sys
from pathlib import Path

from stream_reduct.commands import render
from stream_reduct.errors import InputError


def check_output(path: Path, force: bool) -> None:
    """Refuse, before any long work, a path that cannot or should not be written."""
    if str(path) == "-":
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if path.is_file() and not force:
        raise InputError(f"{path} exists; replace it with --force")


def write_output(path: Path, text: str) -> None:
    """`-` is standard output."""
    if str(path) == "-":
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
        return
    try:
        path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    render.note(f"Wrote {path}")
