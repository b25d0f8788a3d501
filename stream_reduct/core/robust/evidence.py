"""The evidence that a model errs differently in some classes, from their summed gradients.

Each class may shift the model's prediction by an unknown amount with a normal prior. The evidence
is the log Bayes factor against no shift. A class of one row gives about none, and each further
class costs a little, so an identifier gains nothing.
"""

import math
from typing import Any

import numpy as np

from stream_reduct.core.kernel import bare_inlined, bare_kernel, inlined, summing_kernel
from stream_reduct.core.robust.bins import Integers
from stream_reduct.core.robust.constants import PRIOR_PRECISIONS
from stream_reduct.core.robust.losses import UNIT, Singles

_LOOSE, _TIGHT = map(np.float32, PRIOR_PRECISIONS)
_FACTORS = 64
"""So many classes share one logarithm. The product of more could overflow."""


@bare_inlined
def _terms(total: int, precision: np.float32) -> tuple[Any, Any, Any]:
    """A class's summed residuals and variances, and the precision of its shift once it is seen."""
    residual = np.float32(np.int32(total >> 32)) * np.float32(1 / UNIT)
    variance = np.float32(np.int32(total)) * np.float32(1 / UNIT)
    # The last term is that of Bernstein's inequality: a few surprising rows prove little.
    return residual, variance, variance + precision + abs(residual) * np.float32(1 / 3)


@summing_kernel
def evidence_of(totals: Integers) -> tuple[float, float]:
    """The evidence for classes with these totals, and the prior precision that gives more."""
    loose = tight = 0.0
    for start in range(0, len(totals), _FACTORS):
        some, loose_volume, tight_volume = totals[start : start + _FACTORS], 1.0, 1.0
        for place in range(len(some)):
            residual, variance, posterior = _terms(some[place], _LOOSE)
            loose += residual * residual / posterior
            tight += residual * residual / (posterior + (_TIGHT - _LOOSE))
            loose_volume *= 1.0 + variance * (1 / _LOOSE)
            tight_volume *= 1.0 + variance * (1 / _TIGHT)
        loose, tight = loose - math.log(loose_volume), tight - math.log(tight_volume)
    return (loose / 2, PRIOR_PRECISIONS[0]) if loose >= tight else (tight / 2, PRIOR_PRECISIONS[1])


@inlined
def best_threshold(totals: Integers, width: int) -> Any:
    """The last bin of the better lower half, of bins that have `width` totals each.

    The totals are overwritten: the first two bins become the lower and the upper half.
    """
    step, end = np.uint64(width), np.uint64(len(totals))
    for place in range(step, end):
        totals[place] += totals[place - step]
    last, best, chosen = end - step, np.float32(-1), np.uint64(0)
    for start in range(np.uint64(0), last, step):
        fit = np.float32(0)
        for place in range(step):
            lower, _, below = _terms(totals[start + place], _LOOSE)
            upper, _, above = _terms(totals[last + place] - totals[start + place], _LOOSE)
            fit += lower * lower / below + upper * upper / above
        if fit > best:
            best, chosen = fit, np.uint64(start)
    for place in range(step):
        half = totals[chosen + place]
        totals[place], totals[step + place] = half, totals[last + place] - half
    return np.int64(chosen // step)


@bare_kernel
def shifts_of(totals: Integers, precision: float, shifts: Singles) -> float:
    """Write each total's most probable shift. Returns how many free parameters those are worth."""
    parameters = 0.0
    for place in range(len(totals)):
        residual, variance, posterior = _terms(totals[place], np.float32(precision))
        shifts[place] = residual / posterior
        parameters += variance / posterior
    return parameters
