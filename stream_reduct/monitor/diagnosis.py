"""From the alarms of the inputs, the label and the rule to one finding for each incident.

A broken input or a lost label also spoils the fit. Then the cause is reported, with the harm that
it does, and `rule-changed` is left for a fall of the fit that nothing else explains.
"""

from collections.abc import Callable, Mapping
from typing import Any

from stream_reduct.config.table import TableConfig
from stream_reduct.core.kernel import Slots
from stream_reduct.core.method import Newest
from stream_reduct.core.rules.groups import moved_groups
from stream_reduct.core.rules.results import Group
from stream_reduct.core.storage.rows import Rows
from stream_reduct.monitor.chart import Alarm
from stream_reduct.monitor.clock import Clock
from stream_reduct.monitor.fit import RULE, FitMonitor
from stream_reduct.monitor.incidents import Endings, Finding, Findings, Subject
from stream_reduct.monitor.input_drift import IMPORTANT, InputDrift
from stream_reduct.monitor.notices import SEVERITIES, Severity
from stream_reduct.monitor.scoring import Score

_FADING = 0.9
"""For each period. An attribute that breaks may leave the reduct before its alarm goes off."""
_PERIODS_FOR_A_CAUSE = 4
"""For how long after the fit fell an input's alarm may still turn out to be the cause."""
_REVERSED = -0.2
"""Below this correlation, labels are the opposite of their predictions."""

_RULE_CHANGED: Subject = ("rule-changed", None)
_LABEL_SHIFTED: Subject = ("label-shifted", None)


def importance_of(significance: Mapping[str, float]) -> dict[str, float]:
    top = max(significance.values(), default=0)
    return {name: worth / top if top > 0 else 1.0 for name, worth in significance.items()}


class Diagnosis:
    """The charts of one table or segment, and the cause of a fall of its fit."""

    def __init__(self, config: TableConfig) -> None:
        self.inputs, self.fit_monitor = InputDrift(config), FitMonitor(config)
        self.importance: dict[str, float] = {}
        self._numeric_label = config.label_type == "numeric"
        self._cause: Subject | None = None
        self._reduct: tuple[str, ...] = ()
        self._groups: tuple[Group, ...] | None = None

    def reconfigure(self, config: TableConfig) -> None:
        self.inputs.reconfigure(config)
        self.fit_monitor.reconfigure(config)
        self._numeric_label = config.label_type == "numeric"

    def update_importance(self, significance: Mapping[str, float]) -> None:
        """Bring the attributes' importance up to date, once for each look at the inputs."""
        faded = {name: _FADING * old for name, old in self.importance.items() if old >= IMPORTANT}
        for name, importance in importance_of(significance).items():
            faded[name] = max(importance, faded.get(name, 0))
        self.importance = faded

    def check_fit(
        self,
        rows: Rows,
        significance: Mapping[str, float],
        slots: Slots,
        newest: Newest,
        clock: Clock,
    ) -> None:
        columns = {attribute.name: at for at, attribute in enumerate(rows.attributes)}
        members = sorted(filter(columns.__contains__, significance), key=lambda n: -significance[n])
        reduct = [columns[name] for name in members]
        recent = self.fit_monitor.check(rows, reduct, slots, newest, clock)
        alarm = self.fit_monitor.rule_chart.alarms.get(RULE)
        if alarm and self._cause is None:
            # Only now are the rows at hand that a notice of a changed rule would describe.
            since = min(max(clock.seen - alarm.began.seen, 1), len(recent) // 2)
            self._reduct = tuple(members)
            self._groups = moved_groups(
                rows, reduct, recent[:-since], recent[-since:], numeric_label=self._numeric_label
            )

    def findings(self, accounted_for: Callable[[str], bool]) -> tuple[Findings, Endings]:
        """End a micro-batch, and give the shifts and any fall of the fit, joined to its cause.

        `accounted_for` says whether the table's own notices cover an attribute.
        """
        findings, endings = self.inputs.findings(self._importance_of, accounted_for)
        self.fit_monitor.end_batch()
        endings[_RULE_CHANGED] = self.fit_monitor.rule_ending
        endings[_LABEL_SHIFTED] = self.fit_monitor.label_ending
        fall, score = self.fit_monitor.rule_chart.alarms.get(RULE), self.fit_monitor.score
        if fall is None:
            self._cause = None
        elif score and self._cause in (None, _RULE_CHANGED):
            self._cause = self._cause_of(fall, score)
        for alarm in self.fit_monitor.label_chart.alarms.values():
            alarm.suppressed = alarm.suppressed or self._cause not in (None, _LABEL_SHIFTED)
            if alarm.suppressed:
                endings[_LABEL_SHIFTED] = "another notice now covers the label"
            elif self._cause or not fall:
                is_harmless = score is None or score.shift_was_predicted
                alarm.severity = alarm.severity or ("info" if is_harmless else "warning")
                findings[_LABEL_SHIFTED] = Finding(alarm.severity, alarm.began, alarm.message)
        if fall and self._cause and self._cause[0] != "bad-input":
            findings[self._cause] = self._with_effect_on_fit(
                self._cause, findings.get(self._cause), fall
            )
        if fall:
            endings[_RULE_CHANGED] = "another notice now names the cause"
        return findings, endings

    def state(self) -> list[Any]:
        return [self.inputs.state(), self.fit_monitor.state(), self.importance, self._cause]

    def load(self, state: list[Any], config: TableConfig) -> None:
        inputs, fit_monitor, self.importance, cause = state
        self.inputs.load(inputs, config)
        self.fit_monitor.load(fit_monitor)
        self._cause = cause and tuple(cause)

    def _importance_of(self, name: str) -> float:
        return self.importance.get(name, 0)

    def _cause_of(self, fall: Alarm, score: Score) -> Subject | None:
        """The cause of a fall of the fit, or None while an input may yet turn out to be it."""
        if self._cause and fall.periods > _PERIODS_FOR_A_CAUSE:
            return self._cause
        chart, is_reversed = self.inputs.chart, score.correlation < _REVERSED
        suspects = [name for name in chart.names if self._importance_of(name) >= IMPORTANT]
        suspects.sort(key=self._importance_of, reverse=True)
        for name in suspects:
            alarm = chart.alarms.get(name)
            if alarm and _explains(alarm, fall, is_reversed):
                return ("bad-input" if alarm.suppressed else "input-shifted", name)
        if self._cause or is_reversed:
            return _RULE_CHANGED
        if not fall.periods and any(map(chart.is_suspect, suspects)):
            return None
        return _LABEL_SHIFTED if self._label_is_the_cause(score) else _RULE_CHANGED

    def _label_is_the_cause(self, score: Score) -> bool:
        """Whether a measurement moved as a whole, or a class was lost while the others held."""
        if self._numeric_label:
            chart = self.fit_monitor.label_chart
            return chart.is_suspect(chart.names[0]) and score.variance < score.earlier_variance / 2
        errs_both_ways = self.fit_monitor.rule_chart.deviations(0)[1] >= 0.25
        came, predicted = (share * (1 - share) for share in (score.mean, score.predicted_mean))
        return not errs_both_ways and came < 0.8 * predicted

    def _with_effect_on_fit(self, cause: Subject, finding: Finding | None, fall: Alarm) -> Finding:
        """The cause's finding, with the harm that it does."""
        score, usual = self.fit_monitor.score, self.fit_monitor.usual_fit
        fit = score.fit if score else usual
        severity: Severity = "critical" if fit < usual / 2 else "warning"
        harm = f"the set now explains {fit:.0%} of the label"
        if round(fit, 2) < round(usual, 2):
            harm += f", down from {usual:.0%}"
        if cause == _RULE_CHANGED:
            if score and score.correlation < _REVERSED:
                sign = "labels are now mostly the opposite of what the same attributes gave before"
            else:
                sign = "the same attributes now give other labels"
            return Finding(
                severity, fall.began, f"{sign}: {harm}", self._reduct, self._groups or None
            )
        if finding:
            severity = max(severity, finding.severity, key=SEVERITIES.index)
            return Finding(severity, finding.began, f"{finding.message}, and {harm}")
        sign = (
            self.fit_monitor.describe_label() if cause == _LABEL_SHIFTED else f"{cause[1]} changed"
        )
        return Finding(severity, fall.began, f"{sign}, and {harm}")


def _explains(shift: Alarm, fall: Alarm, is_reversed: bool) -> bool:
    """Whether an input's shift is gross or recent. To reverse the labels, it must be both."""
    is_recent = shift.periods <= fall.periods + _PERIODS_FOR_A_CAUSE
    return (shift.is_gross and is_recent) if is_reversed else (shift.is_gross or is_recent)
