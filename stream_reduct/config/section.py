"""What all sections of a config share."""

from typing import Annotated

from msgspec import Meta, Struct, ValidationError

Positive = Annotated[int, Meta(gt=0)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the config. A misspelt key is an error."""


def faulty_setting(error: ValidationError) -> tuple[str, str]:
    """The path of the setting that msgspec refused, or "" for the whole, and what is wrong."""
    problem, _, path = str(error).partition(" - at `$.")
    return path.rstrip("`"), problem
