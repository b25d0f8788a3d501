"""From a command's file and flags to an open source and its table's config."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from stream_reduct.commands import render
from stream_reduct.commands.options import FileFlags, StreamFlags, TableFlags, choose_table
from stream_reduct.config.file import load_config
from stream_reduct.config.table import KAFKA_KEY, Categorical, TableConfig
from stream_reduct.errors import InputError
from stream_reduct.reading.files import FileOptions, Source, open_source
from stream_reduct.reading.infer import Choices, infer_table

REJECTIONS_SHOWN = 20

_NO_STREAM_FLAGS = StreamFlags()


class _Reporter:
    """Tells the user on standard error how the reading goes."""

    def __init__(self, advance: Callable[[float], None], strict: bool) -> None:
        self._advance, self._strict = advance, strict
        self.rejected = 0

    def note(self, text: str) -> None:
        render.note(text)

    def reject(self, row: int, reason: str) -> None:
        if self._strict:
            raise InputError(f"row {row:,} cannot be read: {reason}")
        self.rejected += 1
        if self.rejected <= REJECTIONS_SHOWN:
            render.warn(f"row {row:,} is left out: {reason}")

    def advance(self, share: float) -> None:
        self._advance(share)


@contextmanager
def open_file(
    path: Path, flags: FileFlags, text_columns: Collection[str] = (), *, strict: bool = False
) -> Iterator[Source]:
    """Open a file, showing notes, progress and bad rows. With `strict`, a bad row is an error."""
    options = FileOptions(**asdict(flags), text_columns=text_columns)
    with render.progress("Reading", 1 if path.is_file() else None) as advance:
        reporter = _Reporter(advance, strict)
        with open_source(path, options, reporter) as source:
            yield source
    if reporter.rejected > REJECTIONS_SHOWN:
        render.warn(f"{reporter.rejected:,} rows are left out in all")


@contextmanager
def open_table(
    path: Path,
    table: TableFlags,
    reading: FileFlags,
    stream: StreamFlags = _NO_STREAM_FLAGS,
    *,
    strict: bool = False,
) -> Iterator[tuple[Source, str, TableConfig]]:
    """The file, its table's name, and the table that `--config` or else the sample describes."""
    if table.config is not None:
        name, config = _configured(table.config, table, stream)
        texts = [key for key, kind in config.attributes.items() if isinstance(kind, Categorical)]
        with open_file(
            path, reading, [*texts, *filter(None, [config.id])], strict=strict
        ) as source:
            yield source, name, _for_files(config)
        return
    with open_file(path, reading, text_columns(table), strict=strict) as source:
        config, notes = infer_table(source.sample, choices(table, stream, format=source.format))
        for note in notes:
            render.note(note)
        yield source, table.table or table_name(path), _for_files(config)


def table_name(path: Path) -> str:
    return "stdin" if str(path) == "-" else Path(path.name.removesuffix(".gz")).stem


def text_columns(table: TableFlags) -> list[str]:
    """The columns that the flags keep from being read as numbers."""
    return [*(table.categorical or ()), *(table.ignore or ()), *filter(None, [table.id])]


def choices(table: TableFlags, stream: StreamFlags, **more: Any) -> Choices:
    return _checked(_given(table, stream) | more, Choices)


def _given(table: TableFlags, stream: StreamFlags) -> dict[str, Any]:
    """The settings that flags were given for."""
    flags = asdict(table) | asdict(stream) | {"table": None, "config": None}
    if stream.window is not None and stream.window.removeprefix("-").isdecimal():
        flags["window"] = int(stream.window)
        if flags["window"] <= 0:
            raise InputError("--window must be above zero")
    return {setting: value for setting, value in flags.items() if value is not None}


def _configured(path: Path, table: TableFlags, stream: StreamFlags) -> tuple[str, TableConfig]:
    name, config = choose_table(load_config(path), table.table)
    given = _given(table, stream)
    for flag in ("label", "ignore", "numeric", "categorical"):
        if flag in given:
            raise InputError(f"--{flag} cannot be used with --config, which declares the columns")
    return name, _checked(msgspec.to_builtins(config) | given, TableConfig)


def _checked(settings: dict[str, Any], kind: Any) -> Any:
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error


def _for_files(config: TableConfig) -> TableConfig:
    if config.timed and config.time is None:
        raise InputError("a file has no timestamps to measure a duration by: name them with --time")
    if config.keyed and config.id in (None, KAFKA_KEY):
        raise InputError("a file has no message keys to tell rows by: name their ids with --id")
    return config
