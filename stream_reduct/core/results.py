"""Findings that only some methods have. Importing them loads no kernel."""

from msgspec import Struct


class Evidence(Struct, frozen=True):
    """Why `robust` changed its set."""

    attributes: dict[str, float]
    """In nats, what each added attribute brings (positive) and each removed one brought."""
    explained_before: float
    explained_after: float
    """The share of the labels' uncertainty that the old and the new set explain, from 0 to 1."""
    rows: int
    """How many of the newest rows the decision rests on."""
    began: int
    """About the value of `seen` at which the change began."""


class Ranking(Struct, frozen=True):
    """Attributes by their summed discernibility frequency, highest first."""

    frequency: dict[str, float]
    pairs: int
    """How many pairs of distinct rows were examined."""
    sampled: bool
    """Whether those were a sample, which makes the frequencies estimates."""
