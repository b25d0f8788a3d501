"""Watches the attributes' raw values, and so needs no labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_reduct.config.table import TableConfig
from stream_reduct.monitor.chart import Chart, lasting_rows
from stream_reduct.monitor.clock import Clock
from stream_reduct.monitor.hashing import HashedColumns
from stream_reduct.monitor.incidents import Endings, Finding, Findings
from stream_reduct.monitor.periods import PERIOD, WARM_UP, BlockSampler, period_ends
from stream_reduct.monitor.signals import (
    SIGNALS,
    SUMS,
    add_to_sums,
    ignore_constant_columns,
    signals_of,
)
from stream_reduct.monitor.wording import describe

IMPORTANT = 0.2
"""An attribute matters if it has this share of the top one's significance."""
_LONGEST_GAP = 1000
"""So many rows have at least one period, since a shift shows only if it spans two."""
_LONGEST_USUAL_ALARM = 16
"""In periods: an attribute's earlier alarms count as no longer than this."""


class InputDrift:
    """A control chart of every attribute, and the sums of the period that is under way."""

    def __init__(self, config: TableConfig) -> None:
        self.chart = Chart((), SIGNALS, confirm=True)
        self._endings: dict[str, str] = {}
        """Why each attribute's last alarm ended."""
        self._numeric: tuple[str, ...] = ()
        self._longest_alarms: dict[str, int] = {}
        self._sampler = BlockSampler()
        self.reconfigure(config)

    def reconfigure(self, config: TableConfig) -> None:
        """Keep what is known of the attributes that stay, unless their type changed."""
        retyped = set(self._numeric) ^ set(config.numeric)
        self.chart.keep((*config.categorical, *config.numeric), fresh=retyped)
        self._numeric, self._lasting_rows = config.numeric, lasting_rows(config.window)
        self._sums, self._rows = np.zeros((len(config.attributes), SUMS)), 0

    def add(self, columns: HashedColumns, clock: Clock) -> bool:
        """Take in rows that have the config's columns. Returns whether a period ended."""
        rows = columns.cells.shape[1]
        if not self._sampler.admits(rows):
            return False
        if rows >= PERIOD:
            warm = self.chart.periods >= WARM_UP
            ends = period_ends(rows, PERIOD, warm, fewest=rows // _LONGEST_GAP)
        else:
            ends = [rows]
        for end in ends:
            start = max(end - PERIOD, 0)
            add_to_sums(*columns, start, end, self._sums)
            self._rows += end - start
            if self._rows < PERIOD:
                return False
            self._end_period(clock, rows - end)
        return True

    def findings(
        self, importance: Callable[[str], float], accounted_for: Callable[[str], bool]
    ) -> tuple[Findings, Endings]:
        """End a micro-batch, and give the shifts that no other notice accounts for."""
        self._sampler.end_batch()
        self.chart.end_batch()
        findings: Findings = {}
        endings: Endings = {("input-shifted", name): text for name, text in self._endings.items()}
        for name, alarm in self.chart.alarms.items():
            alarm.suppressed = alarm.suppressed or accounted_for(name)
            if alarm.suppressed:
                endings["input-shifted", name] = f"another notice now covers {name}"
                continue
            if importance(name) >= IMPORTANT:
                alarm.severity = "critical" if alarm.is_gross else "warning"
            elif not alarm.severity and alarm.periods >= 2 * self._longest_alarms.get(name, 0):
                # A harmless shift that recurs is worth a notice only if it outlasts the others.
                alarm.severity = "info"
            if alarm.severity:
                findings["input-shifted", name] = Finding(
                    alarm.severity, alarm.began, alarm.message
                )
        return findings, endings

    def state(self) -> list[Any]:
        sums = self._sums.tobytes() if self._rows else b""
        return [self.chart.state(), self._numeric, self._longest_alarms, self._rows, sums]

    def load(self, state: list[Any], config: TableConfig) -> None:
        chart, self._numeric, self._longest_alarms, rows, sums = state
        self.chart.load(chart)
        names = self.chart.names
        self.reconfigure(config)
        if rows and names == self.chart.names:
            self._sums, self._rows = np.frombuffer(sums).reshape(-1, SUMS).copy(), rows

    def _end_period(self, clock: Clock, rows_ago: int) -> None:
        signals, errors = signals_of(self._sums, self._rows)
        self._sums[:], self._rows = 0, 0
        chart, alarms = self.chart, dict(self.chart.alarms)
        ignore_constant_columns(chart, signals)
        raised, ended = chart.observe(signals, errors, clock.position(rows_ago), self._lasting_rows)
        for column in raised:
            chart.alarms[chart.names[column]].message = describe(chart, column, signals[column])
        for name, ending in ended.items():
            self._endings[name] = f"{name} {ending}"
            longest = max(self._longest_alarms.get(name, 0), alarms[name].periods)
            self._longest_alarms[name] = min(longest, _LONGEST_USUAL_ALARM)
