"""Watches the labelled rows: the label itself, and how well the reduct predicts it."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from stream_reduct.config.table import TableConfig
from stream_reduct.core.kernel import Numbers, Slots
from stream_reduct.core.method import Newest
from stream_reduct.core.storage.rows import Rows
from stream_reduct.monitor.chart import Chart, lasting_rows
from stream_reduct.monitor.clock import Clock, Position
from stream_reduct.monitor.hashing import HashedColumns, hash_texts
from stream_reduct.monitor.history import extended
from stream_reduct.monitor.notices import Fit, FitPoint
from stream_reduct.monitor.periods import PERIOD, WARM_UP, BlockSampler, period_ends
from stream_reduct.monitor.scoring import Score, explained, scores
from stream_reduct.monitor.signals import SIGNALS, SUMS, add_to_sums, angle, signals_of
from stream_reduct.monitor.wording import describe

RULE = "rule"
"""The one column of the rule's chart."""

_LEARNED_PERIODS = 8
"""How many periods' rows the predictions are learned from."""
_RARER_LABELS = 20
_LONGEST_PERIOD = 4000
"""A period grows until it can expect `_RARER_LABELS` rows that lack the commonest label."""
_MAX_MEMBERS = 32
_LEAST_CORRELATION = 0.2
"""With less than this to begin with, there is no rule that could change."""
_MEMORY = 0.75
"""For each period, so that the fit is that of about the last four."""


class _Progress(Struct, array_like=True):
    unscored: int = -PERIOD
    """The labelled rows since the last period. The very first are only learned from."""
    period: int = PERIOD
    loss: float = 0
    baseline: float = 0
    usual_fit: float = 0
    """The fit when the rule's chart last showed no deviation."""


class FitMonitor:
    """Scores each period's predictions before learning from it.

    It keeps no model: each time, it learns anew from the table's newest rows. So a restart, new
    cuts or a compaction leave nothing to mend.
    """

    def __init__(self, config: TableConfig) -> None:
        self.label_chart = Chart([config.label], SIGNALS, confirm=True)
        self.rule_chart = Chart([RULE], 3, confirm=False)
        self.fit: Fit | None = None
        self.score: Score | None = None
        """That of the last period."""
        self.label_ending = self.rule_ending = ""
        """Why each chart's last alarm ended."""
        self._progress, self._sampler = _Progress(), BlockSampler()
        self._label_signals = np.full(SIGNALS, np.nan)
        self.reconfigure(config)

    @property
    def usual_fit(self) -> float:
        return self._progress.usual_fit

    def reconfigure(self, config: TableConfig) -> None:
        self._numeric = config.label_type == "numeric"
        self._lasting_rows = lasting_rows(config.window)

    def is_due(self, arrivals: int) -> bool:
        """Count labelled rows that arrive, and say whether they complete a period."""
        self._progress.unscored += arrivals
        return self._progress.unscored >= self._progress.period and self._sampler.admits(arrivals)

    def end_batch(self) -> None:
        for part in (self._sampler, self.label_chart, self.rule_chart):
            part.end_batch()

    def check(
        self, rows: Rows, reduct: Sequence[int], slots: Slots, newest: Newest, clock: Clock
    ) -> Slots:
        """Score the rows up to the arriving `slots`. Returns all rows looked at, oldest first.

        The `earlier` rows are in the table already. The last of them are still `waiting` to be
        scored, and the others are `known`: the predictions are learned from those.
        """
        progress, warm = self._progress, self.rule_chart.periods >= WARM_UP
        period, waiting = progress.period, max(progress.unscored - len(slots), 0)
        progress.unscored, progress.period = 0, _period(rows, self._numeric)
        # A table that began with a large batch learns what is usual from those rows.
        backlog = 0 if self.rule_chart.periods else _LEARNED_PERIODS * period
        earlier = newest(_LEARNED_PERIODS * period + max(waiting, backlog))
        waiting = max(waiting, min(backlog, len(earlier) - _LEARNED_PERIODS * period // 2))
        known = max(len(earlier) - waiting, min(len(earlier), PERIOD // 2))
        recent = np.concatenate([earlier, slots])
        new = recent[known:]
        if known < PERIOD // 2 or len(new) < PERIOD // 2:
            return recent
        period = min(period, len(new))
        ends = period_ends(len(new), period, warm)
        used = np.concatenate([recent[:known], *(new[end - period : end] for end in ends)])
        results = scores(rows, reduct[:_MAX_MEMBERS], used, known, period, self._numeric)
        labels = _label_column(rows, used[known:], self._numeric)
        for index, (end, score) in enumerate(zip(ends, results, strict=True)):
            position = clock.position(len(new) - end)
            self._observe_label(labels, index * period, period, position)
            self._observe_rule(score, period, position)
        self._extend_history(results, clock.position())
        return recent

    def describe_label(self) -> str:
        return describe(self.label_chart, 0, self._label_signals)

    def state(self) -> list[Any]:
        history = self.fit and [(each.seen, each.fit, each.at) for each in self.fit.history]
        progress = msgspec.to_builtins(self._progress)
        return [self.label_chart.state(), self.rule_chart.state(), progress, history]

    def load(self, state: list[Any]) -> None:
        label_chart, rule_chart, progress, history = state
        self.label_chart.load(label_chart)
        self.rule_chart.load(rule_chart)
        self._progress = msgspec.convert(progress, _Progress)
        if history:
            self.fit = Fit(self._current(), tuple(FitPoint(*each) for each in history))

    def _observe_label(
        self, labels: HashedColumns, start: int, rows: int, position: Position
    ) -> None:
        sums = np.zeros((1, SUMS))
        add_to_sums(*labels, start, start + rows, sums)
        signals, errors = signals_of(sums, rows)
        self._label_signals = signals[0]
        raised, ended = self.label_chart.observe(signals, errors, position, self._lasting_rows)
        (label,) = self.label_chart.names
        if raised:
            self.label_chart.alarms[label].message = self.describe_label()
        if ended:
            self.label_ending = f"{label} {ended[label]}"

    def _observe_rule(self, score: Score, rows: int, position: Position) -> None:
        progress, chart = self._progress, self.rule_chart
        progress.loss = _MEMORY * progress.loss + score.loss
        progress.baseline = _MEMORY * progress.baseline + score.baseline
        if any(alarm.is_new for alarm in chart.alarms.values()):
            return  # The period that set it off is the one to report.
        self.score = score
        signals, errors = _rule_signals(score, rows, self._numeric)
        if not chart.periods and not score.correlation:
            return  # No reduct has been found yet, and that says nothing about what is usual.
        _, ended = chart.observe(signals, errors, position, self._lasting_rows)
        deviations = chart.deviations(0).tolist()
        # Neither a better fit nor a worse one that was never good is a reason for an alarm.
        if chart.alarms and (
            max(deviations) < 0.25 or math.cos(chart.usual(0)[0]) < _LEAST_CORRELATION
        ):
            has_improved = deviations[0] <= -0.5
            chart.accept(0, signals[0] if has_improved else np.full(3, np.nan))
            ended = {RULE: "is as usual again"}
        if ended:
            explains = f"the set explains {self._current():.0%} of the label"
            self.rule_ending = f"the fit {ended[RULE]}: {explains}"
        if not chart.alarms and max(deviations) <= 0:
            progress.usual_fit = self._current()

    def _extend_history(self, results: Sequence[Score], position: Position) -> None:
        fit = explained(sum(each.loss for each in results), sum(each.baseline for each in results))
        point = FitPoint(position.seen, round(fit, 3), position.timestamp())
        self.fit = Fit(self._current(), extended(self.fit.history if self.fit else (), point))

    def _current(self) -> float:
        return round(explained(self._progress.loss, self._progress.baseline), 3)


def _label_column(rows: Rows, slots: Slots, numeric: bool) -> HashedColumns:
    cells = rows.labels.take(slots)[None]
    if numeric:
        return HashedColumns(cells, rows.values(-1)[cells], *hash_texts([]))
    return HashedColumns(cells, np.empty((0, 0)), *hash_texts([rows.texts(-1)]))


def _rule_signals(score: Score, rows: int, numeric: bool) -> tuple[Numbers, Numbers]:
    """Signals that rise when predictions get worse, and their standard errors.

    They are the angle between predictions and labels, the error of the surest predictions, and how
    many fewer rare labels came than were predicted. As angles, correlations and shares have about
    the same standard error whatever their size.
    """
    between, error = math.acos(score.correlation), 1 / math.sqrt(rows)
    if numeric:
        return np.array([[between, np.nan, np.nan]]), np.full((1, 3), error)
    came, predicted = (angle(min(max(each, 0), 1)) for each in (score.mean, score.predicted_mean))
    # With a rare label, the correlation rests on few rows.
    balance = min(max(4 * score.earlier_variance, 1 / rows), 1)
    errors = [error / math.sqrt(balance), error / 2, error]
    return np.array([[between, score.sure_error, came - predicted]]), np.array([errors])


def _period(rows: Rows, numeric: bool) -> int:
    """The rows of the next period."""
    counts = [] if numeric else rows.label_weights[1:].tolist()
    if not (total := sum(counts)):
        return PERIOD
    needed: int = _RARER_LABELS * total // max(total - max(counts), 1)
    return max(min(needed, total // 4, _LONGEST_PERIOD), PERIOD)
