"""What one value means. Every reader ends here, so that all of them agree."""

import math
import re
import reprlib
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

MISSING_TEXTS = frozenset({"", "?", "null"})

DATE = re.compile(r"\d{4}-\d\d-\d\d")
"""The start of an ISO 8601 date or time."""
CLOCK = re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(\d{1,4}):([0-5]\d)(?::(\d\d(?:\.\d+)?))?")
"""A time of day, or a duration as Python and pandas write it."""

_MOST_BITS = 14_000  # Python refuses to write longer numbers.

_BRIEF = reprlib.Repr()
_BRIEF.maxlevel = 1
_BRIEF.maxstring = _BRIEF.maxother = 60


class Reason(StrEnum):
    """Why an object or a message was rejected. The values serve as metric labels."""

    NOT_A_NUMBER = "not-a-number"
    NOT_A_VALUE = "not-a-value"
    BAD_TIME = "bad-time"
    NO_ID = "no-id"
    NO_LABEL = "no-label"
    NO_SEGMENT = "no-segment"
    NO_FIELDS = "no-known-fields"
    EMPTY = "empty"
    TOO_LARGE = "too-large"
    TOO_DEEP = "too-deep"
    NOT_JSON = "not-json"
    NOT_AN_OBJECT = "not-an-object"
    BAD_CHANGE = "bad-change-event"
    BAD_SCHEMA = "bad-schema"


class Rejection(NamedTuple):
    """An object that was left out: its row or message number, and why."""

    index: int  # type: ignore[assignment]  # tuple's method of this name is never needed
    reason: Reason
    detail: str
    part: int | None = None
    """The object's position in a message of several; None for a whole message or a row."""


class Unusable(Exception):
    """A value or a message that cannot be read."""

    def __init__(self, reason: Reason, detail: str) -> None:
        self.reason, self.detail = reason, detail

    def at(self, index: int) -> Rejection:
        """The rejection of the row or the message with this number."""
        return Rejection(index, self.reason, self.detail)


def brief(value: object) -> str:
    """A user's value for an error message: short, on one line, with control characters escaped."""
    return _BRIEF.repr(value)


def folded(written: str) -> str:
    """A text without the differences of letter case, width and composition."""
    return normalize("NFKC", written).strip().casefold()


def text(value: object) -> str:
    """The value as a category, an id or a segment. "" is missing.

    >>> [text(value) for value in (" 007 ", 1, 1.0, "1", True, "?", None)]
    ['007', '1', '1', '1', 'true', '', '']
    """
    if isinstance(value, str):
        trimmed = value.strip()
        if not trimmed.isascii():  # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
            trimmed = normalize("NFC", trimmed.encode(errors="backslashreplace").decode())
        return "" if trimmed in MISSING_TEXTS else trimmed
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int):
        if value.bit_length() > _MOST_BITS:
            raise Unusable(Reason.NOT_A_VALUE, "the number has thousands of digits")
        return str(int(value))
    if type(value) is float and abs(value) < 1e15:
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, float | np.floating | Decimal):
        return _text_of_fraction(value)
    if isinstance(value, Mapping | Set | list | tuple | np.ndarray):
        # Of a message's arrays and objects the formats keep no contents.
        shown = brief(value) if isinstance(value, np.ndarray) or value else "an array or an object"
        raise Unusable(Reason.NOT_A_VALUE, f"{shown} is not a single value")
    if isinstance(value, bytes):
        return text(value.decode(errors="backslashreplace"))
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return ""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return text(value.astype(f"{value.dtype.kind}8[us]").item())
    if isinstance(value, date | time):
        return text(value.isoformat())
    return text(str(value))


def _text_of_fraction(value: float | np.floating | Decimal) -> str:
    if math.isnan(value):
        return ""
    # The digits as written, so that 1e23 and a 32-bit 0.1 do not show their binary rounding.
    written = Decimal(str(value))
    if math.isfinite(value) and written == int(written):
        return str(int(written))
    return repr(float(written))


def number(value: object) -> float:
    """The value in a numeric column. NaN is missing.

    A date is its seconds since 1970, and a time of day or a duration its length in seconds.

    >>> [number(value) for value in (" 00202 ", 2, "1e3", "NA", "-inf", "1970-01-02", "0:01:30")]
    [202.0, 2.0, 1000.0, nan, nan, 86400.0, 90.0]
    """
    written = text(value)
    if DATE.match(written):
        with suppress(Unusable):
            return iso_milliseconds(written) / 1000
    elif clock := CLOCK.fullmatch(written):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return plain_number(value)


def plain_number(value: object) -> float:
    """Like `number`, but a date or a time is refused."""
    written = text(value)
    if written in ("", "NA", "NaT"):
        return math.nan
    try:
        if not written.isascii() or "_" in written:  # Only Python reads these as numbers.
            raise ValueError
        parsed = float(written)
    except ValueError:
        raise Unusable(Reason.NOT_A_NUMBER, f"{brief(value)} is not a number") from None
    return parsed if math.isfinite(parsed) else math.nan


def iso_milliseconds(value: object) -> float:
    """An ISO 8601 time as milliseconds since the epoch. Without a zone it is UTC. NaN is missing.

    >>> iso_milliseconds("1970-01-01T01:00:01.5+01:00")
    1500.0
    """
    if not (written := text(value)):
        return math.nan
    try:
        moment = datetime.fromisoformat(written.upper().replace(" UTC", "Z"))
    except ValueError:
        raise Unusable(
            Reason.BAD_TIME, f"{brief(value)} is neither an ISO 8601 nor an epoch time"
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000
