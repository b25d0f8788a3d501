"""Drifting streams whose relevant attributes are known.

A stream runs through three concepts. The *true set* of a concept is the attributes that its rule
reads, however little one of them matters. Where a column is duplicated, either copy will do.
"""

import functools
import itertools
import os
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.random import Generator
from river.datasets import synth

CONCEPTS = 3
_PURE_ROWS = range(8_000, 12_001, 250)
"""How long a concept holds alone. It varies, so that no selector's rhythm fits by luck."""
GRADUAL_ROWS = 4_000
"""A gradual change draws each row from the new concept with a chance that rises from 0 to 1."""
_DRAWN_ROWS = max(_PURE_ROWS) + 2 * GRADUAL_ROWS

# Function 9 is left out: under 0.5% of its rows have the rarer label.
_AGRAWAL_READS = [
    {2}, {0, 2}, {2, 3}, {0, 2, 3}, {0, 2, 8}, {0, 1, 2}, {0, 1, 8}, {0, 1, 3}, {0, 1, 3, 8},
]  # fmt: skip
_AGRAWAL_NUMBERS = (0, 1, 2, 6, 7, 8)
_STAGGER_READS = [{0, 1}, {1, 2}, {0}]


@dataclass(frozen=True)
class Concept:
    """Rows drawn under one rule, before any label is spoiled."""

    values: np.ndarray
    labels: np.ndarray
    true_set: set[int]
    numbers: tuple[int, ...] = ()
    originals: dict[int, int] = field(default_factory=dict)
    """The column that each duplicate copies."""


@dataclass(frozen=True)
class Stream:
    values: np.ndarray
    labels: np.ndarray
    concepts: list[Concept]
    spans: list[range]
    """The rows in which each concept holds alone."""

    def frame(self) -> pl.DataFrame:
        """Columns named by their position, then "label"."""
        numbers = self.concepts[0].numbers
        columns = {
            str(index): column if index in numbers else column.astype(np.int64)
            for index, column in enumerate(self.values.T)
        }
        return pl.DataFrame(columns | {"label": self.labels})

    def is_true_set(self, chosen: list[int], concept: int) -> bool:
        originals = self.concepts[concept].originals
        named = sorted(originals.get(each, each) for each in chosen)
        return named == sorted(self.concepts[concept].true_set)


def fresh_seed() -> int:
    """A new one for every run, unless STREAM_REDUCT_SEED repeats an earlier run."""
    return int(os.environ.get("STREAM_REDUCT_SEED") or 1000 + secrets.randbelow(10**6))


def stream(family: str, seed: int, variant: int, wrong: float, *, gradual: bool) -> Stream:
    """One stream of a family, with this share of wrong labels."""
    random = np.random.default_rng([seed, variant, list(FAMILIES).index(family)])
    concepts = list(itertools.islice(FAMILIES[family](random, seed), CONCEPTS))
    width = GRADUAL_ROWS if gradual else 0
    lengths = random.choice(_PURE_ROWS, CONCEPTS)
    stops = np.cumsum(lengths + width) - width
    spans = list(map(range, stops - lengths, stops, strict=True))
    source = np.zeros(stops[-1], int)
    for start in (span.start for span in spans[1:]):
        source[start - width : start] += random.random(width) < np.linspace(0, 1, width)
        source[start:] += 1
    values = np.empty((len(source), concepts[0].values.shape[1]))
    labels = np.empty(len(source), np.int64)
    for index, concept in enumerate(concepts):
        drawn = random.permutation(_DRAWN_ROWS)[: np.count_nonzero(source == index)]
        values[source == index] = concept.values[drawn]
        labels[source == index] = concept.labels[drawn]
    # A rare label stays rare: it loses this share of its rows, and gains as many from the other.
    chance = np.where(labels, wrong, wrong / 49) if family == "rare" else wrong
    kinds = labels.max() + 1
    other = (labels + random.integers(1, kinds, len(labels))) % kinds
    labels = np.where(random.random(len(labels)) < chance, other, labels)
    return Stream(values, labels, concepts, spans)


def _tables(
    random: Generator, size: int, arities: np.ndarray, fill: Callable[[tuple], np.ndarray]
) -> Iterator[Concept]:
    """Rules that look the label up in a table, over any `size` uniform categories."""
    while True:
        chosen = random.choice(len(arities), size, replace=False)
        table = fill(tuple(arities[chosen]))
        if all(np.diff(table, axis=axis).any() for axis in range(size)):
            values = random.integers(arities, size=(_DRAWN_ROWS, len(arities)))
            yield Concept(values, table[tuple(values.T[chosen])], set(chosen.tolist()))


def _lookup(size: int, random: Generator, _seed: int) -> Iterator[Concept]:
    arities = random.integers(2, 5, random.integers(24, 101))
    return _tables(random, size, arities, lambda shape: random.integers(2, size=shape))


def _parity(size: int, random: Generator, _seed: int) -> Iterator[Concept]:
    arities = np.full(random.integers(24, 101), 2)
    return _tables(random, size, arities, lambda shape: np.indices(shape).sum(axis=0) % 2)


def _rare(random: Generator, _seed: int) -> Iterator[Concept]:
    def two_percent(shape: tuple) -> np.ndarray:
        cells = np.prod(shape)
        return (random.permutation(cells) < round(cells / 50)).astype(int).reshape(shape)

    size, arity = [(2, 7), (3, 6)][random.integers(2)]
    return _tables(random, size, np.full(random.integers(24, 101), arity), two_percent)


def _many_labels(random: Generator, _seed: int) -> Iterator[Concept]:
    return _tables(random, 2, np.full(10, 20), lambda shape: random.integers(100, size=shape))


def _decoys(random: Generator, seed: int) -> Iterator[Concept]:
    """Lookup tables of 3, a recoded copy of every column, and three of high cardinality."""
    arities = random.integers(2, 5, random.integers(12, 49))
    originals = {len(arities) + index: index for index in range(len(arities))}
    for each in _tables(random, 3, arities, lambda shape: random.integers(2, size=shape)):
        ids = random.integers([100, 2000, 10**9], size=(_DRAWN_ROWS, 3))
        values = np.hstack([each.values, (each.values + 1) % arities, ids])
        yield Concept(values, each.labels, each.true_set, originals=originals)


@functools.cache
def _drawn(generator: type, **settings: object) -> tuple[np.ndarray, np.ndarray]:
    """River's generators are slow, so the streams of one seed shuffle the same rows."""
    rows, labels = zip(*generator(**settings).take(_DRAWN_ROWS), strict=True)
    return np.array([list(row.values()) for row in rows]), np.array(labels, np.int64)


def _stagger(random: Generator, seed: int) -> Iterator[Concept]:
    for rule in random.permutation(3).tolist():
        rows = _drawn(synth.STAGGER, classification_function=rule, seed=seed + rule)
        yield Concept(*rows, _STAGGER_READS[rule])


def _sea(random: Generator, seed: int) -> Iterator[Concept]:
    """Only the threshold moves, so the true set stays and every event is false."""
    for rule in random.permutation(4).tolist():
        yield Concept(*_drawn(synth.SEA, variant=rule, seed=seed + rule), {0, 1}, (0, 1, 2))


def _agrawal(random: Generator, seed: int) -> Iterator[Concept]:
    for rule in random.permutation(len(_AGRAWAL_READS)).tolist():
        rows = _drawn(synth.Agrawal, classification_function=rule, seed=seed + rule)
        yield Concept(*rows, _AGRAWAL_READS[rule], _AGRAWAL_NUMBERS)


def _led(random: Generator, seed: int) -> Iterator[Concept]:
    """With the usual 10% of faulty segments. A change swaps 1 to 7 with irrelevant columns."""
    order = np.arange(24)
    for index in itertools.count():
        values, labels = _drawn(
            synth.LED, noise_percentage=0.1, irrelevant_features=True, seed=seed + index
        )
        segments = np.flatnonzero(order < 7)
        yield Concept(values[:, order], labels, set(segments.tolist()))
        old = random.permutation(segments)[: random.integers(1, 8)]
        new = random.permutation(np.flatnonzero(order >= 7))[: len(old)]
        order[old], order[new] = order[new], order[old]


FAMILIES: dict[str, Callable[[Generator, int], Iterator[Concept]]] = {
    "lookup of 2": functools.partial(_lookup, 2),
    "lookup of 3": functools.partial(_lookup, 3),
    "lookup of 4": functools.partial(_lookup, 4),
    "parity of 2": functools.partial(_parity, 2),
    "parity of 3": functools.partial(_parity, 3),
    "rare": _rare,
    "decoys": _decoys,
    "STAGGER": _stagger,
    "SEA": _sea,
    "Agrawal": _agrawal,
    "LED": _led,
    "100 labels": _many_labels,
}
