"""The files that commands write."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from stream_reduct.commands import render
from stream_reduct.errors import InputError


def check_output(path: Path, force: bool, *inputs: Path | None, as_json: bool = False) -> None:
    """Refuse, before any long work, a path that cannot or should not be written."""
    if str(path) == "-":
        if as_json:
            raise InputError("--json keeps standard output for itself; name a file instead of -")
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if path.is_file() and any(each and each.is_file() and each.samefile(path) for each in inputs):
        raise InputError(f"{path} is being read, so it cannot be the output too")
    if path.is_file() and not force:
        raise InputError(f"{path} exists; replace it with --force")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: permission denied")


def write_output(path: Path, text: str) -> None:
    """Write all of the text or none. `-` is standard output."""
    if str(path) == "-":
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
        return
    try:
        if path.exists() and not path.is_file():  # A pipe or a device, which cannot be replaced.
            path.write_bytes(text.encode())
        else:
            _replace(path.resolve(), text.encode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    render.note(f"Wrote {path}")


def _replace(path: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        temporary = Path(folder, path.name)
        temporary.write_bytes(data)
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
