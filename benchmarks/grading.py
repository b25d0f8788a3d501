"""Grading a selector's answers on a stream whose true sets are known."""

from dataclasses import astuple, dataclass, field
from typing import Self

from benchmarks.streams import Stream

WINDOW = 5_000
BATCH = 250

Answers = dict[int, list[int]]
"""The columns chosen after each batch, by the number of rows seen."""


@dataclass
class Grade:
    steady: int = 0
    right: int = 0
    false_events: int = 0
    events: list[int] = field(default_factory=list)
    """For each change of the true set, how many events it caused."""
    delays: list[float] = field(default_factory=list)
    """For each abrupt one, the rows until the new set was named."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def percent_right(self) -> float:
        return 100 * self.right / self.steady


def graded(stream: Stream, answers: Answers) -> Grade:
    """A batch is steady if, before and after it, the window holds one concept alone.

    An event is false in a steady batch, and anywhere around a drift that keeps the true set.
    """
    grade = Grade()
    for index, span in enumerate(stream.spans):
        steady = range(span.start + WINDOW + BATCH, span.stop + 1, BATCH)
        grade.steady += len(steady)
        grade.right += sum(stream.is_true_set(answers[end], index) for end in steady)
        grade.false_events += _events(answers, steady)
        if not index:
            continue
        changing = range(stream.spans[index - 1].stop + BATCH, steady.start, BATCH)
        if stream.concepts[index].true_set == stream.concepts[index - 1].true_set:
            grade.false_events += _events(answers, changing)
            continue
        grade.events.append(_events(answers, changing))
        if span.start == stream.spans[index - 1].stop:
            named = (end for end in (*changing, *steady) if stream.is_true_set(answers[end], index))
            grade.delays.append(next(named, float("inf")) - span.start)
    return grade


def _events(answers: Answers, ends: range) -> int:
    return sum(set(answers[end]) != set(answers[end - BATCH]) for end in ends)
