"""Passwords and other secrets, which come from the environment and not from the config."""

import os

from stream_reduct.errors import InputError

_PREFIX = "STREAM_REDUCT_"


def secret(name: str) -> str | None:
    """The value of the variable with this name after `STREAM_REDUCT_`, unless it is empty."""
    return os.environ.get(_PREFIX + name) or None


def required_secret(name: str, setting: str) -> str:
    """Like `secret`, for one that `setting` cannot do without. Raises InputError if it is unset."""
    if value := secret(name):
        return value
    raise InputError(f"{setting} needs the variable {_PREFIX}{name}")
