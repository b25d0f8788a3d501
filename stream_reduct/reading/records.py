"""Rows given as dicts."""

from collections.abc import Iterable, Mapping
from typing import Any

from stream_reduct.config.table import MAX_ATTRIBUTES
from stream_reduct.errors import InputError
from stream_reduct.reading.fields import MAX_PATH_DEPTH

_MAX_KEYS = 2 * MAX_ATTRIBUTES


def flatten(record: Mapping[Any, Any], depth: int = 1) -> Mapping[Any, Any]:
    """The fields of nested objects under dotted paths. A literal dotted key wins.

    >>> flatten({"user": {"age": 3, "tags": []}, "ok": True})
    {'user.age': 3, 'user.tags': [], 'ok': True}
    """
    if depth >= MAX_PATH_DEPTH or dict not in set(map(type, record.values())):
        return record
    flat = {}
    for key, value in record.items():
        if type(value) is dict and "." not in str(key):
            for name, inner in flatten(value, depth + 1).items():
                flat.setdefault(f"{key}.{name}", inner)
        else:
            flat[key] = value
    return flat


def merged_keys(records: Iterable[Mapping[Any, Any]]) -> list[Any]:
    """Every key once. One that the first records lack takes its place among its neighbours.

    >>> merged_keys([{"a": 1, "label": 0}, {"a": 1, "b": 2, "label": 0}])
    ['a', 'b', 'label']
    """
    keys: list[Any] = []
    known: set[Any] = set()
    for record in records:
        if known.issuperset(record):
            continue
        new = []
        for key in record:
            if key not in known:
                new.append(key)
            elif new:
                position = keys.index(key)
                keys[position:position], new = new, []
        keys += new
        known.update(record)
        if len(keys) > _MAX_KEYS:
            raise InputError(f"the objects have over {_MAX_KEYS:,} different fields")
    return keys
