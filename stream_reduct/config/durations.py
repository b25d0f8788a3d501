"""Durations and start times, as settings spell them."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from stream_reduct.errors import InputError

_UNIT_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


@lru_cache
def milliseconds(duration: str) -> int:
    """The length of a duration. Raises InputError if the text is none.

    >>> milliseconds("15m")
    900000
    """
    match = re.fullmatch(r"([0-9]{1,9}) ?(ms|s|m|h|d)", duration)
    if match is None:
        raise InputError(f"{duration!r} is not a duration such as '90s', '15m', '12h' or '7d'")
    return int(match[1]) * _UNIT_MILLISECONDS[match[2]]


def start_milliseconds(start: str, now: float) -> int:
    """The epoch milliseconds of a `start` that is a time, or a duration before epoch second `now`.

    >>> start_milliseconds("1970-01-02", 0), start_milliseconds("1m", 100)
    (86400000, 40000)
    """
    try:
        moment = datetime.fromisoformat(start)
    except ValueError:
        try:
            return int(now * 1000) - milliseconds(start)
        except InputError:
            raise InputError(
                f"start must be 'earliest', 'latest', a time such as '2027-01-31T09:00:00Z' "
                f"or a duration ago such as '7d', not {start!r}"
            ) from None
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
