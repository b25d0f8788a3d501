"""Where nearness ends. Every path decides it here."""

from fractions import Fraction
from math import copysign
from sys import float_info

import numpy as np

from stream_reduct.core.kernel import Numbers, inlined, kernel

# Binary floats miss decimals: 1000000.3 - 1000000.1 is 0.20000000007. That error grows with the
# values, so the allowance does too. It is two to four units in their last place.
_ALLOWANCE = 2 * float_info.epsilon


def reach_of(radius: float, low: float, high: float) -> float:
    """A share of a range, worked out in decimals so that a large offset costs no precision.

    >>> reach_of(0.2, 1000000.1, 1000001.2)
    0.22
    """
    exact = Fraction(str(radius)) * (Fraction(str(high)) - Fraction(str(low)))
    return float(min(exact, Fraction(float_info.max)))


@inlined
def horizon(value: float, reach: float) -> float:
    """The highest number that is near `value`. The index relies on its never falling."""
    allowance = _ALLOWANCE if reach > 0 else 0.0
    return value * (1 + copysign(allowance, value)) + reach * (1 + allowance)


@inlined
def apart(value: float, other: float, reach: float) -> bool:
    """A missing value is NaN, which fails both comparisons and so is near everything."""
    return (other > horizon(value, reach)) | (value > horizon(other, reach))


@kernel
def apart_by_attribute(left: Numbers, right: Numbers, reaches: Numbers) -> np.ndarray:
    """Compare values of shape (attributes, pairs)."""
    result = np.empty(left.shape, np.bool_)
    for attribute, reach in enumerate(reaches):
        for pair in range(left.shape[1]):
            result[attribute, pair] = apart(left[attribute, pair], right[attribute, pair], reach)
    return result
