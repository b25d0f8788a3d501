"""The methods by name, and what callers need to know of each. Importing this loads no kernel.

To add a method, subclass `Method` in a new file and add it to `METHODS`.
"""

import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

lazy from stream_reduct.core.method import Method


class Traits(NamedTuple):
    """What a method needs from its table, and how its results are shown."""

    path: str
    """The class, as "module:name" below `stream_reduct.core`."""
    exact: bool = True
    """Whether its result is a reduct of an integer cost, with a core and proofs."""
    compares_numbers: bool = False
    """Whether numeric attributes take part as raw numbers rather than through cuts."""
    intervals: int = 8
    """Into how many intervals a number is cut, unless its cuts are declared."""
    uses_unlabelled: bool = False
    """Whether rows without a label belong to the table. If not, `Rows` may still hold some."""
    recent_rows: int = 0
    """Of how many of its newest rows a table without a window must remember the order."""
    cost: str = "conflicts"
    significance: str = "significance"
    """What to call the method's cost, and the worth of a member, in front of a person."""


METHODS = {
    "granularity": Traits("exact.equivalence:Granularity"),
    "positive-region": Traits("exact.equivalence:PositiveRegion", cost="rows undecided"),
    "neighborhood": Traits(
        "neighborhood.method:Neighborhood", compares_numbers=True, uses_unlabelled=True
    ),
    # It finds its own thresholds among the intervals. With the code for missing, they fit a byte.
    "robust": Traits(
        "robust.method:Robust",
        exact=False,
        intervals=255,
        recent_rows=100_000,
        significance="evidence in nats",
    ),
}

AUTO = "auto"
"""The setting that leaves the choice between these two methods to `core/auto.py`."""
AUTO_EXACT, AUTO_ROBUST = "granularity", "robust"

METHOD_NAMES = (AUTO, *METHODS)
"""The values of the `method` setting."""

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[METHOD_NAMES]


def traits_of(name: str) -> Traits:
    """The traits of a method. `auto` starts exact, and keeps what `robust` would need later.

    >>> traits_of("robust").exact, traits_of("auto").exact
    (False, True)
    """
    if name == AUTO:
        return METHODS[AUTO_EXACT]._replace(recent_rows=METHODS[AUTO_ROBUST].recent_rows)
    return METHODS[name]


@cache
def method_named(name: str) -> type[Method]:
    """Import a method's class, and with it the kernels that only it uses."""
    method: type[Method] = pkgutil.resolve_name(f"stream_reduct.core.{METHODS[name].path}")
    return method
