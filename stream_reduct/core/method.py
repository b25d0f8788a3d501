"""What every method offers to a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.results import Evidence, Explanation
from stream_reduct.core.storage.rows import Rows

Memo = dict[str, Any]
"""A few plain values that, with the rows, restore a method. Only "reduct" is always there."""

Newest = Callable[[int], Slots]
"""Gives the slots of up to so many of the table's newest rows, in their order of arrival."""


class Options(NamedTuple):
    """The settings that a method reads. An exact method takes only the defaults."""

    numeric_label: bool = False
    """Whether the label is a measurement rather than a class."""
    max_attributes: int | None = None


DEFAULT_OPTIONS = Options()


class Method(ABC):
    """Keeps a set of attributes current while `rows` changes.

    A method is built anew, from rows that are already counted and its last memo, after a restart
    and whenever the rows are renumbered. So a memo names no slot and no code, and no result may
    depend on their numbering.
    """

    def __init__(self, rows: Rows, memo: Memo, options: Options = DEFAULT_OPTIONS) -> None:
        self.rows, self.options = rows, options
        self.reduct: list[int] = list(memo["reduct"])

    @abstractmethod
    def count(self, slots: Slots, deltas: Counts) -> None:
        """Take in rows that came (+) or left (-), in order. `rows` has already counted them."""

    @abstractmethod
    def update_reduct(self, newest: Newest, seen: int) -> None:
        """End a micro-batch by updating `reduct`. `seen` counts the table's input so far."""

    @abstractmethod
    def costs(self) -> tuple[int, int]:
        """The cost of the reduct and that of all attributes.

        If read after every micro-batch, it passes over the table only when the reduct changed.
        """

    @abstractmethod
    def significance(self) -> list[int] | list[float]:
        """What each attribute of the reduct is worth. May pass over the table."""

    def dependency(self) -> float | None:
        """The share of rows whose label the reduct determines, if the method counts it."""
        return None

    def evidence(self) -> Evidence | None:
        """Why the last `update_reduct` changed the reduct, if the method weighs evidence."""
        return None

    def rows_since_change(self) -> int | None:
        """How many of the newest rows follow the present rule, if older ones are known not to."""
        return None

    def explain(self, newest: Newest) -> Explanation:
        """The reduct's alternatives and a ranking of all attributes. May pass over the table."""
        return Explanation()

    def memo(self) -> Memo:
        return {"reduct": list(self.reduct)}
