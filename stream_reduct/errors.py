"""Failures that a user can act on. Each message is one line that names the cause."""


class StreamReductError(Exception):
    """The base of every expected failure; a command exits with status 1."""


class InputError(StreamReductError, ValueError):
    """Bad usage, config or data; a command exits with status 2."""


class CapacityError(InputError):
    """A table would grow past a limit. The rows were not taken."""


class UnreachableError(StreamReductError):
    """A server does not answer. The message names it and its address, without secrets."""
