"""Statistics by column, after the config's columns have changed."""

from collections.abc import Collection, Sequence
from typing import Any

from numpy.typing import NDArray

from stream_reduct.core.kernel import grown


def rearranged(
    statistics: NDArray[Any], old: Sequence[str], new: Sequence[str], fresh: Collection[str] = ()
) -> NDArray[Any]:
    """What the `old` names had, in the order of the `new`. Other and `fresh` ones get zeros."""
    places = {name: place for place, name in enumerate(old) if name not in fresh}
    return grown(statistics, len(old) + 1).take([places.get(name, -1) for name in new], axis=0)
