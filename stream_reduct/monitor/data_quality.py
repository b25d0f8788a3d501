"""What is wrong with a table's input as such: `bad-input`, `new-field` and the warnings."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.monitor import presence
from stream_reduct.monitor.bounds import Bounds
from stream_reduct.monitor.clock import Clock, Position
from stream_reduct.monitor.dropped import DroppedInput
from stream_reduct.monitor.hashing import HashedColumns
from stream_reduct.monitor.incidents import Endings, Finding, Findings
from stream_reduct.monitor.input_drift import IMPORTANT
from stream_reduct.monitor.notices import Notice, Severity

_FIRST_ROWS = 100
"""A field that these rows have is not new: the config leaves it out on purpose."""
_NEW_FOR_ROWS = 10_000
_MAX_FIELDS = 200
"""Past this many unread fields, their names are data, and no more are reported."""


class DataQuality:
    """Dropped input, missing columns, outgrown cuts and new fields."""

    def __init__(self, config: TableConfig) -> None:
        self._dropped, self._presence = DroppedInput(), presence.Presence(())
        self._bounds, self._before = Bounds(config), Position()
        self._known_fields: dict[str, None] = {}
        self._new_fields: dict[str, Position] = {}
        self._rows = self._reviewed = 0
        self.warnings: tuple[str, ...] = ()
        self._config = config
        self.reconfigure(config)

    def reconfigure(self, config: TableConfig) -> None:
        for name in config.attributes.keys() - self._config.attributes.keys():
            self._new_fields.pop(name, None)
        self._config, counts, self._bounds = config, self._bounds.state(), Bounds(config)
        self._bounds.load(counts)
        self._presence.keep((*config.categorical, config.label, *config.numeric))
        # Where labels may come later, rows without one are no sign of trouble.
        self._watched = (*config.attributes, *([] if config.keyed else [config.label]))
        self._vanished = self._presence.columns(presence.VANISHED)
        self._changed = True
        self._update_warnings()

    def add_objects(self, block: Block, before: Position) -> None:
        """Count a block's objects, rejected or not, which came after the position `before`."""
        self._before = before
        self._dropped.add_objects(len(block) + block.rejected)
        if block.rejected:
            self._dropped.add("rejected", block.rejected, before)
            self._dropped.name_reason(block.rejected_for)
            self._changed = True
        for name in block.new_fields:
            if name not in self._known_fields and len(self._known_fields) < _MAX_FIELDS:
                self._known_fields[name] = None
                if self._rows >= _FIRST_ROWS:
                    self._new_fields[name], self._changed = before, True

    def add_rows(self, columns: HashedColumns) -> None:
        """Take in the same block's new rows."""
        self._rows += columns.cells.shape[1]
        if self._presence.add(columns):
            self._vanished, self._changed = self._presence.columns(presence.VANISHED), True
        self._changed |= self._bounds.add(columns.numbers)

    def add_losses(self, late: int, expired: int) -> None:
        if late:
            self._dropped.add("late", late, self._before)
        if expired:
            self._dropped.add("expired", expired, self._before)
        self._changed |= bool(late or expired)

    def has_vanished(self, attribute: str) -> bool:
        return attribute in self._vanished

    def end_batch(self, seen: int) -> bool:
        """Bring the warnings up to date, and say whether the findings may have changed."""
        changed, self._changed = self._dropped.end_incidents() or self._changed, False
        # However large the batch that brought a field, it is reported before it is old.
        old_by_now, self._reviewed = self._reviewed - _NEW_FOR_ROWS, seen
        for name, began in list(self._new_fields.items()):
            if began.seen < old_by_now:
                del self._new_fields[name]
                changed = True
        if changed or self._warns_of_drops:
            self._update_warnings()
        return changed

    def findings(
        self, clock: Clock, importance: Callable[[str], float], standing: Iterable[Notice]
    ) -> tuple[Findings, Endings]:
        """What is wrong now, and what to say of the `standing` notices once they end."""
        findings, endings = self._dropped.findings(self._config)
        for name in {name for each in standing for name in each.attributes} & set(self._watched):
            endings["bad-input", name] = f"the values of {name!r} are in order again"
        for name, message in self._bounds.messages().items():
            findings["bad-input", name] = Finding("warning", self._before, message)
        for name, silent in self._presence.columns(presence.EMPTY, presence.VANISHED).items():
            if name in self._watched:
                findings["bad-input", name] = self._silence(
                    name, clock.position(silent), importance
                )
        for name in self._known_fields:
            fate = "is now read" if name in self._config.attributes else "stays unread"
            endings["new-field", name] = f"the field {name!r} {fate}"
        for name, began in self._new_fields.items():
            is_read = name in self._config.attributes
            fate = "is now an attribute" if is_read else "the config does not read"
            message = f"rows have a new field {name!r}, which {fate}"
            findings["new-field", name] = Finding("info", began, message)
        return findings, endings

    def state(self) -> list[Any]:
        fields = [list(self._known_fields), msgspec.to_builtins(self._new_fields), self._rows]
        return [self._dropped.state(), self._presence.state(), self._bounds.state(), *fields]

    def load(self, state: list[Any]) -> None:
        losses, counts, bounds, known_fields, new_fields, self._rows = state
        self._dropped.load(losses)
        self._presence.load(counts)
        self._bounds.load(bounds)
        self._known_fields = dict.fromkeys(known_fields)
        self._new_fields = msgspec.convert(new_fields, dict[str, Position])
        self.reconfigure(self._config)

    def load_format_1(self, losses: dict[str, Any], presences: list[dict[str, Any]]) -> None:
        self._dropped.load_format_1(losses)
        self._presence.load_format_1((*self._config.attributes, self._config.label), presences)
        self.reconfigure(self._config)

    def _silence(self, name: str, began: Position, importance: Callable[[str], float]) -> Finding:
        is_label = name == self._config.label
        if name not in self._vanished:
            message = f"{presence.empty_message([name])}: is it misnamed in the config?"
            return Finding("critical" if is_label else "warning", began, message)
        severity: Severity = "critical" if is_label or importance(name) >= IMPORTANT else "info"
        return Finding(severity, began, presence.vanished_message([name]))

    def _update_warnings(self) -> None:
        of_drops = list(self._dropped.warnings())
        self._warns_of_drops = bool(of_drops)
        of_columns = self._presence.warnings(self._watched)
        self.warnings = (*of_drops, *of_columns, *self._bounds.messages().values())
