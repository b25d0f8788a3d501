"""Which attributes one sample gives enough evidence for."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stream_reduct.core.kernel import Numbers
from stream_reduct.core.robust.constants import FEW_MEMBERS, LEAST_SHARE, NEEDED_SHARES, PRICE
from stream_reduct.core.robust.model import Model
from stream_reduct.core.robust.sample import Sample


class Selection(NamedTuple):
    worth: dict[int, float]
    """The chosen attributes, best first, each with its part of `explained`."""
    explained: float
    uncertainty: float


def select(
    sample: Sample,
    present: Collection[int] = (),
    most: int | None = None,
    *,
    prune: bool = True,
) -> Selection:
    """At most `most` attributes that are worth their price, which those of `present` have paid.

    Without `prune`, a present attribute need add only half as much as others to stay.
    """
    if not sample.labels.any():
        return Selection({}, 0, 0)
    empty = Model(sample)
    prices = _prices(empty)
    prices[list(present)] = 0
    model = empty.fitted(prices)
    while most is not None and len(model.gains) > max(most, FEW_MEMBERS):
        model = _fitted(empty, list(model.worth())[: (len(model.gains) + most) // 2])
    is_unchanged = model.gains.keys() == set(present) and len(present) <= (most or math.inf)
    if len(model.gains) <= FEW_MEMBERS and (prune or not is_unchanged):
        model = _pruned(empty, model, () if prune else present, most)
    return Selection(model.worth(), model.explained, model.uncertainty)


def explained_by(sample: Sample, attributes: Collection[int]) -> float:
    """The nats that these attributes explain."""
    return _fitted(Model(sample), attributes).explained if sample.labels.any() else 0.0


def _prices(model: Model) -> Numbers:
    """Each attribute's price. One that plainly relates to the label alone pays next to nothing.

    What is plain is decided by a step-up test, like Benjamini and Hochberg's: among more
    attributes the luckiest is luckier, but the more of them pass, the less likely is luck.
    """
    alone = model.evidence()
    ranks = np.arange(1, len(alone) + 1)
    bars = np.maximum(PRICE + np.log(len(alone) / ranks**2), PRICE - 1)
    last = np.flatnonzero(np.sort(alone)[::-1] > bars).max(initial=0)
    price = PRICE + math.log(len(alone) / ranks[last])
    return np.maximum(np.where(alone > bars[last], 0, price), LEAST_SHARE * model.scale)


def _pruned(empty: Model, model: Model, trusted: Collection[int], most: int | None) -> Model:
    """Without the attributes that add little once the others have had their turn, as proxies do."""
    least, plenty = (share * model.scale for share in NEEDED_SHARES)
    needed: dict[int, float] = {}
    for attribute, worth in reversed(model.worth().items()):
        if attribute not in model.gains:
            continue
        rest = _fitted(empty, [each for each in model.gains if each != attribute])
        needed[attribute] = model.explained - rest.explained
        # Two fits differ by chance, so a close call is decided within one, by going on with it.
        if needed[attribute] < 3 * plenty:
            further = _fitted(rest, model.gains)
            bar = min(max(worth / 3, least), plenty) / (2 if attribute in trusted else 1)
            if further.explained - rest.explained <= bar or attribute not in further.gains:
                model = rest
    if most is not None and len(model.gains) > most:
        kept = sorted(model.gains, key=needed.__getitem__)[1:]
        return _pruned(empty, _fitted(empty, kept), trusted, most)
    return model


def _fitted(start: Model, attributes: Collection[int]) -> Model:
    """The model that goes on from `start` with these attributes free, and all others barred."""
    prices = np.full(start.width, math.inf)
    prices[list(attributes)] = 0
    return start.fitted(prices)
