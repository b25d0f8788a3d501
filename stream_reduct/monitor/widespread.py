"""Trouble with the label that most segments have at once, which is one incident of their table."""

from typing import Any

import msgspec

from stream_reduct.monitor.clock import Position
from stream_reduct.monitor.incidents import Endings, Finding, Findings
from stream_reduct.monitor.notices import Kind

MANY_SEGMENTS = 20
"""Among so many, what goes wrong in the whole stream is one incident and not one for each."""
KINDS: tuple[Kind, ...] = ("rule-changed", "label-shifted")

_ENDINGS: Endings = {(kind, None): "most segments are as usual again" for kind in KINDS}


class Widespread:
    """Which kinds of trouble the last `MANY_SEGMENTS` segments to be judged had.

    A kind is widespread from when half of them have it until at most one does.
    """

    def __init__(self) -> None:
        self._recent: dict[str, list[Kind]] = {}
        self._findings: dict[Kind, Finding] = {}

    def add(self, segment: str, findings: Findings, rows_per_row: float) -> list[Kind]:
        """Take in what was found in a segment, and return the kinds that are widespread.

        The table has `rows_per_row` rows for each of the segment's.
        """
        recent = self._recent
        recent.pop(segment, None)
        recent[segment] = [kind for kind in KINDS if (kind, None) in findings]
        if len(recent) > MANY_SEGMENTS:
            del recent[next(iter(recent))]
        for kind in KINDS if len(recent) == MANY_SEGMENTS else ():
            count = sum(kind in kinds for kinds in recent.values())
            found, known = findings.get((kind, None)), self._findings.get(kind)
            if count <= 1:
                self._findings.pop(kind, None)
            elif found and (found.rank > known.rank if known else 2 * count >= MANY_SEGMENTS):
                began = Position(int(found.began.seen * rows_per_row), found.began.time)
                message = f"in most segments, {found.message}"
                self._findings[kind] = Finding(found.severity, began, message)
        return list(self._findings)

    def findings(self) -> tuple[Findings, Endings]:
        return {(kind, None): finding for kind, finding in self._findings.items()}, _ENDINGS

    def state(self) -> list[Any]:
        return [self._recent, msgspec.to_builtins(self._findings)]

    def load(self, state: list[Any]) -> None:
        self._recent, findings = state
        self._findings = msgspec.convert(findings, dict[Kind, Finding])
