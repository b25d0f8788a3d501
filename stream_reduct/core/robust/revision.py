"""Whether a sample's selection differs from the present set by enough to be announced."""

from collections.abc import Collection
from functools import cached_property

from stream_reduct.core.robust.constants import (
    CERTAIN_NATS,
    DRASTIC,
    OPEN,
    PRICE,
    PROVISIONAL,
    STEADY,
    Thresholds,
)
from stream_reduct.core.robust.sample import Sample
from stream_reduct.core.robust.selection import Selection, explained_by


class Revision:
    """Compares a selection with the present set on the same rows.

    `shares` has each present member, with the part of the uncertainty that it used to explain.
    """

    def __init__(self, sample: Sample, selection: Selection, shares: dict[int, float]) -> None:
        self.sample, self.selection = sample, selection
        self._expected = {each: share * selection.uncertainty for each, share in shares.items()}
        self._certain = min(CERTAIN_NATS, max(PRICE, selection.uncertainty / 5))
        """A tiny table has less evidence to give."""
        self._entering = [each for each in selection.worth if each not in shares]

    @cached_property
    def explained_before(self) -> float:
        """The nats that the present set explains, once it is fitted to these rows."""
        return explained_by(self.sample, self._expected)

    def clears(self, thresholds: Thresholds) -> bool:
        """Whether the selection has new attributes, and gains enough by them."""
        _, explained, uncertainty = self.selection
        lesser = min(explained, uncertainty - explained)
        nats = min(thresholds.nats, self._certain)
        bar = max(nats, thresholds.share * self.sample.scale(uncertainty), thresholds.part * lesser)
        return bool(self._entering) and (not bar or explained - self.explained_before > bar)

    def is_suspicious(self) -> bool:
        """Whether these rows, though too few to decide on, suggest that the set is out of date."""
        has_faded = self.selection.explained < sum(self._expected.values()) / 3 - CERTAIN_NATS / 2
        return has_faded or bool(self._refuted(self._certain)) or self.clears(STEADY)

    def revised(self, thresholds: Thresholds, basis: int) -> list[int]:
        """The set that should hold from now on. The present one rests on `basis` rows."""
        worth, is_open = self.selection.worth, thresholds == OPEN
        entering = self._entering if self.clears(thresholds) else []
        if is_open or (entering and self.clears(DRASTIC)):
            least = 0.0  # The past says nothing about so different a rule.
        elif (entering or thresholds == PROVISIONAL) and self.sample.span >= 0.8 * basis > 0:
            least = 0.0  # The rows that showed a member's worth were hardly more than these.
        else:
            least = self._certain
        leaving = self._refuted(least)
        staying = [each for each in self._expected if each not in leaving]
        if leaving and not entering and not self._can_spare(staying, thresholds):
            return list(self._expected)
        return staying + [each for each in entering if is_open or worth[each] > PRICE]

    def _can_spare(self, staying: list[int], thresholds: Thresholds) -> bool:
        """Whether the other members may leave though nothing enters."""
        usual = sum(self._expected.values())
        lost = usual - sum(self._expected[each] for each in staying)
        if thresholds.loss and lost < max(thresholds.loss * usual, 2 * self._certain):
            return False
        # The selection may have done without them by taking an equivalent, or by an oversight.
        return self.explained_before - explained_by(self.sample, staying) < PRICE + lost / 10

    def _refuted(self, least: float) -> Collection[int]:
        """The members that should have brought at least so many nats, and brought not a tenth."""
        return [
            each for each, nats in self._expected.items() if nats >= least and self._is_idle(each)
        ]

    def _is_idle(self, member: int) -> bool:
        (worth, explained, _), negligible = self.selection, self._expected[member] / 10
        if member not in worth or worth[member] > negligible:
            return member not in worth
        # Attributes that matter together share their worth by chance, so a refit decides.
        return explained - explained_by(self.sample, worth.keys() - {member}) <= negligible
