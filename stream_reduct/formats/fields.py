"""The fields to read from messages, named by dotted paths."""

from collections.abc import Iterator, KeysView, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stream_reduct.encoding.records import MAX_PATH_DEPTH

WHOLE = "\0"
"""The path under which a record that is not an object has its value."""


@dataclass(frozen=True)
class Fields:
    """The dotted paths to read.

    Attributes:
        row: Those of the table's row.
        extra: Any others, such as an envelope's.
        numeric, distinct: Those that should hold numbers, and those whose values seldom repeat.
            These affect only the speed.
        connect_types: Whether to convert Kafka Connect's decimals and times.
    """

    row: tuple[str, ...]
    extra: tuple[str, ...] = ()
    numeric: frozenset[str] = frozenset()
    distinct: frozenset[str] = frozenset()
    connect_types: bool = True

    @cached_property
    def paths(self) -> KeysView[str]:
        return dict.fromkeys((*self.row, *self.extra)).keys()

    @cached_property
    def parents(self) -> set[str]:
        """The paths of the objects that hold the fields."""
        return {parent for path in self.paths for parent in parents_of(path)}

    def keys_under(self, prefix: str) -> list[str]:
        """The keys of an object that lead to fields, given its path and a dot.

        >>> Fields(("a.b.c", "d")).keys_under("a.")
        ['b', 'b.c']
        """
        every = sorted({*self.paths, *self.parents})
        return [path.removeprefix(prefix) for path in every if path.startswith(prefix)]

    def unread(self, record: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
        """A record's other fields. It looks only into objects that hold some of these.

        >>> list(Fields(("a.b",)).unread({"a": {"b": 1, "c": 2}, "d": {"e": 3}}))
        ['a.c', 'd']
        """
        for key, value in record.items():
            if (path := prefix + key) in self.parents:
                yield from self.unread(value, f"{path}.") if isinstance(value, dict) else ()
            elif path not in self.paths:
                yield path


def parents_of(path: str) -> list[str]:
    """The paths of the objects around a field, outermost first.

    >>> parents_of("order.customer.age")
    ['order', 'order.customer']
    """
    return [path[:at] for at, letter in enumerate(path) if letter == "."][: MAX_PATH_DEPTH - 1]


def printable_name(path: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot hold."""
    return path.encode(errors="backslashreplace").decode()
