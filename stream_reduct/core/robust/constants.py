"""Every number that tunes `robust`.

Evidence is in nats, and so are these. A split's *gain* is the evidence that it adds. An attribute's
*price* is what it must gain to be used, and a partition's *profit* its gains less their prices. A
member's *worth* is its part of all that the model explains.

A *share* is a part of the label's uncertainty, counted up to one bit a row.
"""

import math
from typing import NamedTuple

# The model.
ROUNDS = 40
DEPTH = 4
"""The most splits in one partition."""
FULL_ROUND = 4
"""Every so many rounds, all attributes are tried."""
LEARNING_RATE = 0.5
PRIOR_PRECISIONS = (1.0, 16.0)
"""The inverse variances of two priors on a class's shift: for large and for slight effects."""
LEAST_DISPERSION = 0.25
"""Residuals smaller than the model expects are stronger evidence, down to this ratio."""

# The choice of attributes.
PRICE = 5.0
"""The evidence that an attribute must bring, plus the logarithm of the number of candidates."""
CERTAIN_NATS = 20.0
"""Evidence that is neither found nor overlooked by chance."""
LEAST_SHARE = 0.001
"""What an attribute must explain in any case. In enough rows any negligible would be certain."""
FEW_MEMBERS = 8
"""Up to this size, a set is refitted without each member in turn."""
NEEDED_SHARES = (0.004, 0.03)
"""Such a member must then still add a third of its worth, within these bounds."""
STAND_IN_FIT = 0.8
"""The part of a member's variance that a stand-in reproduces."""

# Limits on the work.
SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 16_000_000
MOST_LABELS = 32
ROW_PAIRS = 8192
ATTRIBUTES_IN_PAIRS = 1024
ATTRIBUTES_IN_TRIPLES = 128

# Following a stream, in labelled rows.
SCAN_ROWS = 1000
"""The rows between scans for a change, and those after it on which a first answer is given."""
CONFIRMING_ROWS = 4000
"""The steady rows that confirm a change."""
FEWEST_SCANNED = 500
"""A scan of fewer rows misses too much, so a smaller table is reviewed at each turnover."""
PERIOD = 250
"""The rows within which a stream's label rate counts as level."""
LONGEST_PAUSE = 32_000
"""The most rows between quick checks."""
ALARM = 4.0
"""The step in the set's fit, in standard errors, at which a change is suspected."""


class Thresholds(NamedTuple):
    """By how much a new set must beat the present one: the greatest of three amounts."""

    nats: float
    share: float
    part: float
    """A fraction of what the new set explains or of what it leaves, whichever is less."""
    loss: float = 0
    """If nothing enters, members leave only if they had this fraction of the set's worth."""


OPEN = Thresholds(0, 0, 0)
"""There is no set yet."""
PROVISIONAL = Thresholds(PRICE, 0.004, 0)
"""The set was chosen on fewer than `CONFIRMING_ROWS` rows, and now there are enough."""
STEADY = Thresholds(CERTAIN_NATS, 0.004, 0.05)
DRIFTING = Thresholds(CERTAIN_NATS, 0.004, 0.1, loss=0.25)
"""The stream keeps changing, and so may well change back."""
SUDDEN = Thresholds(CERTAIN_NATS, 0.03, 0.2, loss=math.inf)
"""A first answer, on the few rows after a change."""
DRASTIC = Thresholds(CERTAIN_NATS, 0.2, 0.6, loss=math.inf)
"""The same, where there is reason to doubt those rows."""
QUICK = DRASTIC._replace(loss=0.15)
"""A quick check of a steady stream, which also clears away what a gradual change left behind."""
