"""How well `robust` names the true attributes of drifting streams, beside three peers.

Each family of benchmarks/streams.py gives eight streams: with 0, 5, 10 and 20% wrong labels, under
abrupt and gradual drift. Every selector answers after each 250 rows, from a window of 5,000.
The peers are the exact `granularity` reduct, and the top k by River's SelectKBest (Pearson) and by
mutual information, both told the true k. benchmarks/grading.py defines the figures.
"""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from benchmarks import selectors, streams
from benchmarks.grading import Answers, Grade, graded
from benchmarks.harness import Figure

_WRONG_LABELS = (0, 0.05, 0.1, 0.2)
_OURS = ("robust", "robust with no window")
_PEERS = ("exact", "SelectKBest", "mutual information")


def run() -> Iterator[Figure]:
    seed = streams.fresh_seed()
    yield Figure("seed", seed, "(repeat with STREAM_REDUCT_SEED)")
    families = {}
    for family in streams.FAMILIES:
        grades = families[family] = _grades(family, seed)
        for peer in _PEERS:
            yield Figure(f"{family}, {peer}", grades[peer].percent_right, "% right")
        best = max(grades[peer].percent_right for peer in _PEERS)
        yield Figure(f"{family}, robust", grades["robust"].percent_right, "% right", at_least=best)

    for name in (*_PEERS, *_OURS):
        total, ours = sum((each[name] for each in families.values()), Grade()), name in _OURS
        yield Figure(f"all, {name}", total.percent_right, "% right", at_least=95 if ours else None)
        rate, unit = 1000 * total.false_events / total.steady, "false events per 1,000 batches"
        yield Figure(f"all, {name}", rate, unit, at_most=1 if ours else None)
        if ours:
            lookups = families["lookup of 2"][name] + families["lookup of 3"][name]
            yield from _changes(name, total.events, lookups.delays)


def _changes(name: str, events: list[int], delays: list[float]) -> Iterator[Figure]:
    yield Figure(f"{name}, events per change", statistics.mean(events), "on average", at_most=2)
    excess = sum(each > 2 for each in events)
    yield Figure(f"{name}, changes with over two events", excess, f"of {len(events)}", at_most=0)
    yield Figure(f"{name}, delay on lookups of 2 and 3", max(delays), "rows at most", at_most=1500)


def _grades(family: str, seed: int) -> dict[str, Grade]:
    grades: dict[str, Grade] = defaultdict(Grade)
    for variant, (wrong, gradual) in enumerate(itertools.product(_WRONG_LABELS, (False, True))):
        stream = streams.stream(family, seed, variant, wrong, gradual=gradual)
        if not variant:
            selectors.check_against_river(stream.values, stream.labels)
        for name, answers in _answers(stream).items():
            grades[name] += graded(stream, answers)
    return grades


def _answers(stream: streams.Stream) -> dict[str, Answers]:
    def true_k(rows: int) -> int:
        begun = sum(span.start < rows for span in stream.spans)
        return len(stream.concepts[begun - 1].true_set)

    frame, numbers = stream.frame(), stream.concepts[0].numbers
    correlations = selectors.correlations(stream.values, stream.labels)
    informations = selectors.informations(stream.values, stream.labels, numbers)
    config, block = selectors.encoded(frame, "robust", numbers)
    return {
        "robust": selectors.reducts(config, block),
        "robust with no window": selectors.reducts(replace(config, window=None), block),
        "exact": selectors.reducts(*selectors.encoded(frame, "granularity", numbers)),
        "SelectKBest": selectors.top_k(correlations, true_k),
        "mutual information": selectors.top_k(informations, true_k),
    }
