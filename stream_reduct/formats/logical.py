"""Logical types: decimals, dates and times that a message holds as bytes or as plain integers."""

from binascii import a2b_base64
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from types import NoneType
from typing import Any, ClassVar, Protocol

import numpy as np
import polars as pl

from stream_reduct.encoding.columns import (
    DAY,
    YEAR_1,
    YEAR_10000,
    CodedColumn,
    Column,
    Faults,
    Floats,
    numbers_of,
    read_each,
    spread_faults,
)
from stream_reduct.encoding.factorize import categories_of, factorize
from stream_reduct.encoding.values import Reason, Unusable, brief, plain_number
from stream_reduct.formats.fields import Fields
from stream_reduct.formats.records import Records

_DAY, _YEAR_1, _YEAR_10000 = (10**6 * each for each in (DAY, YEAR_1, YEAR_10000))  # Microseconds.
_MAX_SCALE = 20_000  # PostgreSQL allows 16,383.
_EXACT_BYTES, _EXACT_SCALE = 6, 22

_from_base64 = partial(a2b_base64, strict_mode=True)


class LogicalType(Protocol):
    """Gives a field's meaning."""

    suffixes: ClassVar[tuple[str, ...]]
    """Added to the field's path, they name the columns that `convert` takes."""

    def convert(self, faults: Faults, *columns: Column) -> Column: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class Ticks:
    """A time as a count of some unit. Infinity, like all beyond the years 1 to 9999, is missing."""

    microseconds: float
    dtype: pl.DataType
    suffixes: ClassVar[tuple[str, ...]] = ("",)

    def convert(self, faults: Faults, *columns: Column) -> Column:
        counts = numbers_of(columns[0], faults, plain_number) * self.microseconds
        low, high = (0, _DAY) if self.dtype == pl.Time else (_YEAR_1, _YEAR_10000)
        counts[~((low <= counts) & (counts < high))] = np.nan
        if self.dtype in (pl.Date, pl.Time):  # Polars counts their days and nanoseconds.
            counts = counts / _DAY if self.dtype == pl.Date else counts * 1000
        return pl.Series(counts.round(), nan_to_null=True).cast(pl.Int64).cast(self.dtype)


@dataclass(frozen=True)
class ZonedTimestamp:
    """ISO 8601 text with an offset. Any other, such as "infinity", is missing."""

    suffixes: ClassVar[tuple[str, ...]] = ("",)

    def convert(self, faults: Faults, *columns: Column) -> Column:
        texts = categories_of(columns[0], faults)
        series = pl.Series(texts.values, dtype=pl.String)
        return series.str.to_datetime("%+", time_unit="us", strict=False).gather(texts.codes)


@dataclass(frozen=True)
class FixedDecimal:
    """A decimal's digits in two's complement, as bytes or Base64. A number stands for itself."""

    scale: int
    suffixes: ClassVar[tuple[str, ...]] = ("",)

    def convert(self, faults: Faults, *columns: Column) -> Column:
        digits = factorize(columns[0])
        with suppress(ValueError):
            return _short_decimals(digits.values, self.scale).take(digits.codes)
        return _decimals(digits.codes, [(each, self.scale) for each in digits.values], faults)


@dataclass(frozen=True)
class VariableDecimal:
    """An object with a decimal's digits and its own scale."""

    suffixes: ClassVar[tuple[str, ...]] = (".value", ".scale")

    def convert(self, faults: Faults, *columns: Column) -> Column:
        pairs = list(zip(*map(factorize, columns), strict=True))
        return _decimals(np.arange(len(pairs)), pairs, faults)


def _short_decimals(values: list[Any], scale: int) -> Floats:
    """`_decimal` for many at once. Raises ValueError unless floats hold their digits exactly."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds not in ({str}, {bytes}) or not 0 <= scale <= _EXACT_SCALE:
        raise ValueError("not digits of one kind")
    written = [b"" if each is None else each for each in values]
    written = list(map(_from_base64, written)) if str in kinds else written
    sizes = np.fromiter(map(len, written), np.int64, len(written))
    if sizes.max() > _EXACT_BYTES:
        raise ValueError("too many digits")
    unscaled = np.array(written, "S8").view(">i8") >> 64 - 8 * sizes
    return np.where(sizes > 0, unscaled / float(10**scale), np.nan)


def _decimals(codes: Any, pairs: list[tuple[Any, Any]], faults: Faults) -> Column:
    unreadable: Faults = {}
    values = read_each(_decimal, enumerate(pairs), unreadable)
    spread_faults(codes, unreadable, faults)
    return CodedColumn(codes, values)


def _decimal(pair: Any) -> object:
    """A whole number keeps all its digits, and any other is the nearest float."""
    digits, scale = pair or (None, 0)
    if not isinstance(digits, str | bytes):
        return digits
    if not digits:
        return None
    try:
        written = _from_base64(digits) if isinstance(digits, str) else digits
        if abs(scale) > _MAX_SCALE:
            raise OverflowError
        unscaled, unit = int.from_bytes(written, signed=True), 10 ** abs(scale)
        if scale <= 0:
            return unscaled * unit
        return unscaled / unit if unscaled % unit else unscaled // unit
    except ValueError, TypeError, OverflowError:
        raise Unusable(Reason.NOT_A_NUMBER, f"{brief(digits)} is not a decimal") from None


_UNITS = {"millis": 1e3, "micros": 1.0, "nanos": 1e-3}
_DATE = Ticks(_DAY, pl.Date())
AVRO_TYPES: dict[str, LogicalType] = {
    "date": _DATE,
    **{
        f"{name}-{unit}": Ticks(microseconds, dtype)
        for unit, microseconds in _UNITS.items()
        for name, dtype in (
            ("time", pl.Time()),
            ("timestamp", pl.Datetime("us", "UTC")),
            ("local-timestamp", pl.Datetime("us")),
        )
    },
}
_CONNECT_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_CONNECT_TYPES: dict[str, LogicalType] = {
    "org.apache.kafka.connect.data.Date": _DATE,
    "org.apache.kafka.connect.data.Time": AVRO_TYPES["time-millis"],
    "org.apache.kafka.connect.data.Timestamp": AVRO_TYPES["timestamp-millis"],
    "io.debezium.data.VariableScaleDecimal": VariableDecimal(),
    "io.debezium.time.Date": _DATE,
    "io.debezium.time.ZonedTimestamp": ZonedTimestamp(),
    **{
        f"io.debezium.time.{unit}{name}": Ticks(microseconds, dtype)
        for unit, microseconds in zip(("", "Micro", "Nano"), _UNITS.values(), strict=True)
        for name, dtype in (
            ("Time", pl.Duration("us")),  # A database's time of day may be 24:00, or more.
            ("Duration", pl.Duration("us")),
            ("Timestamp", pl.Datetime("us")),
        )
    },
}


def connect_type(name: object, parameters: Mapping[str, Any]) -> LogicalType | None:
    """The type that a Kafka Connect schema names. Raises ValueError if its scale is no number."""
    if name == _CONNECT_DECIMAL:
        return FixedDecimal(int(parameters.get("scale", 0)))
    return _CONNECT_TYPES.get(str(name))


def with_parts(fields: Fields, types: Mapping[str, LogicalType]) -> Fields:
    """The fields to read so that these can be converted."""
    parts = [path + suffix for path, kind in types.items() for suffix in kind.suffixes]
    counts = {path for path, kind in types.items() if isinstance(kind, Ticks)}
    numeric = fields.numeric.difference(types) | counts
    return replace(fields, extra=(*fields.extra, *parts), numeric=numeric)


def convert_columns(records: Records, types: Mapping[str, LogicalType]) -> None:
    for path, kind in types.items():
        parts = (records.column(path + suffix) for suffix in kind.suffixes)
        records.columns[path] = kind.convert(records.faults, *parts)
