"""Hash functions for packed rows."""

import numpy as np

from stream_reduct.core.kernel import inlined

ODD_CONSTANT = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@inlined
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    # Two rounds, because fields in a word's high bits must reach the low bits that pick a bucket.
    state = (state ^ value) * ODD_CONSTANT
    state = (state ^ (state >> _HALF)) * ODD_CONSTANT
    return state ^ (state >> _HALF)


@inlined
def bucket_of(key: np.uint64, buckets: np.uint64) -> np.uint64:
    """Hashes one word to one of so many buckets, which must be fewer than 2³²."""
    return ((((key ^ (key >> _HALF)) * ODD_CONSTANT) >> _HALF) * buckets) >> _HALF
