"""What a summary says about the attributes outside the set."""

from collections.abc import Sequence

import numpy as np

from stream_reduct.core.robust.constants import STAND_IN_FIT
from stream_reduct.core.robust.model import Model
from stream_reduct.core.robust.sample import Sample

_ROWS = 2000


def relevance(sample: Sample, worth: dict[int, float]) -> dict[int, float]:
    """The members with their worth, then all others by the evidence that each has alone."""
    alone = Model(sample).evidence() if sample.labels.any() else np.zeros(len(sample.sizes))
    ranked = np.argsort(-alone, kind="stable").tolist()
    return worth | {each: max(float(alone[each]), 0.0) for each in ranked if each not in worth}


def stand_ins(sample: Sample, members: Sequence[int]) -> dict[int, list[int]]:
    """For each member, the other attributes that hold nearly the same information, best first."""
    some = slice(None, None, len(sample) // _ROWS + 1)
    bins, labels, found = sample.bins[:, some], sample.labels[some], {}
    starts = sample.sizes.cumsum() - sample.sizes
    cells = (bins + starts[:, None]).ravel()
    counts = np.bincount(cells, minlength=sample.sizes.sum())
    freedom = len(labels) - np.add.reduceat(counts > 0, starts)
    for member in members:
        column = bins[member]
        if sample.ordered[member]:
            profile = column.astype(np.float64)
        else:  # Categories differ as far as their labels do.
            profile = np.bincount(column, labels)[column] / np.bincount(column)[column]
        profile -= profile.mean()
        # For each attribute, the adjusted R² of the profile on its bins.
        sums = np.bincount(cells, np.tile(profile, len(bins)), len(counts))
        squares = np.square(profile).sum()
        left = squares - np.add.reduceat(sums**2 / np.maximum(counts, 1), starts)
        fits = 1 - left / np.maximum(freedom, 1) * (len(labels) - 1) / (squares or 1)
        fits[(freedom <= len(labels) / 4) | (squares == 0)] = fits[list(members)] = 0
        ranked = np.argsort(-fits, kind="stable")
        found[member] = ranked[fits[ranked] >= STAND_IN_FIT].tolist()
    return found
