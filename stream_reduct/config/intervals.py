"""Cuts, and the intervals between them, as text."""

from collections.abc import Sequence
from itertools import pairwise


def cut_text(cut: float) -> str:
    """The cut with all its digits, and without a trailing ".0"."""
    return repr(cut).removesuffix(".0")


def interval_names(cuts: Sequence[float]) -> list[str]:
    """The intervals between cuts, lowest first. No name begins as a spreadsheet formula does.

    >>> interval_names([-2.5, 40.0]), interval_names([])
    (['<-2.5', '[-2.5, 40)', '>=40'], ['any'])
    """
    if not cuts:
        return ["any"]
    ends = [cut_text(cut) for cut in cuts]
    return [f"<{ends[0]}", *(f"[{low}, {high})" for low, high in pairwise(ends)), f">={ends[-1]}"]
