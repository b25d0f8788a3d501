"""A pipeline whose config is inferred from the rows that it takes."""

from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_reduct.api.samples import ColumnSample, with_texts_coded
from stream_reduct.config.table import MAX_ATTRIBUTES, Categorical, Numeric, TableConfig
from stream_reduct.core.block import Action, Block
from stream_reduct.encoding.columns import Column
from stream_reduct.encoding.encoder import BY_CONTENT, Encoder
from stream_reduct.encoding.factorize import categories_of
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.encoding.values import brief, folded
from stream_reduct.errors import InputError
from stream_reduct.schema.attribute import ENOUGH_ROWS, infer_attribute
from stream_reduct.schema.infer import SAMPLE_ROWS, Choices, infer_columns, spread, table_config
from stream_reduct.schema.label import TAKEN_AS_MEASUREMENT, infer_label_type, labels_alike
from stream_reduct.table.events import ReductChanged
from stream_reduct.table.pipeline import Pipeline

LABEL = "(label)"
"""The name of the labels' column."""


class InferringPipeline:
    """Infers a column's type again each time its sample doubles, and changes the table in place."""

    def __init__(self, name: str, choices: Choices, monitored: bool) -> None:
        self._name, self._choices, self._monitored = name, choices, monitored
        self.config = table_config(choices, {"(none yet)": Categorical()})
        roles = filter(None, (choices.id, choices.time))
        self._declared = {*choices.numeric, *choices.categorical, *choices.ignore, *roles}
        self.names: tuple[str, ...] = ()
        """Every column so far, also those that are no attribute."""
        self.samples: dict[str, ColumnSample] = {}
        """Of the columns whose type may still change."""
        self.reduct: tuple[str, ...] = ()
        self._noted: set[str] = set()

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self._name, self.config, monitored=self._monitored)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.config)

    @property
    def learning(self) -> bool:
        """Whether more rows may still change a column's type."""
        return bool(self.samples) or not self.names

    def take(
        self, columns: NamedColumns, labels: Column | None, action: int, now: float
    ) -> tuple[ReductChanged | None, list[str]]:
        """One micro-batch, whole or not at all. Returns its change and notes not given before."""
        if self.learning and columns.rows < SAMPLE_ROWS:
            columns = with_texts_coded(columns)
        if self.config.keyed:
            columns.actions = np.full(columns.rows, action, np.uint8)
        if self.config.timed:
            columns.timestamps = np.full(columns.rows, int(now * 1000))
        new = self._new_names(columns) if action == BY_CONTENT else []
        notes = None
        if new or (self.samples and action != Action.DELETE):
            notes = self._add_inferring(columns, labels, new, action)
        else:
            self.pipeline.add_block(_encode(self._encoder, columns, labels))
        change = next(iter(self.pipeline.update_reduct(now)), None)
        self.reduct = change.reduct if change else self.reduct
        if notes is None:
            return change, []
        notes = [note for note in (*notes, *self.pipeline.warnings()) if note not in self._noted]
        self._noted.update(notes)
        return change, notes

    def state(self) -> dict[str, Any]:
        """Plain data, which names no class."""
        return {
            "name": self._name,
            "choices": msgspec.to_builtins(self._choices),
            "monitored": self._monitored,
            "config": msgspec.to_builtins(self.config),
            "names": self.names,
            "samples": {name: sample.state() for name, sample in self.samples.items()},
            "reduct": self.reduct,
            "noted": sorted(self._noted),
            "snapshot": self.pipeline.snapshot(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        restored = cls(state["name"], Choices(**state["choices"]), state["monitored"])
        restored.config = config = msgspec.convert(state["config"], TableConfig)
        restored.names, restored.reduct = state["names"], state["reduct"]
        restored._noted = set(state["noted"])
        for name, sample in state["samples"].items():
            restored.samples.setdefault(name, ColumnSample()).load(sample)
        restored.pipeline = Pipeline.restore(
            state["name"], config, state["snapshot"], [], {}, monitored=state["monitored"]
        )
        return restored

    def _new_names(self, columns: NamedColumns) -> list[str]:
        """The columns that no earlier batch had. Only dicts may lack one."""
        if columns.names == self.names:
            return []
        if LABEL in columns.names:
            raise InputError(f"the name {LABEL!r} is kept for y; rename that column of X")
        known, config = set(self.names), self.config
        new = [name for name in columns.names if name not in known]
        if columns.sparse and known:  # A `null` may stand for a whole object of columns.
            return [name for name in new if any(value is not None for value in columns[name])]
        if columns.sparse:  # The first dicts may lack a key that is declared.
            return list(dict.fromkeys([*new, *self._choices.numeric, *self._choices.categorical]))
        needed = {*config.attributes, config.id, config.time}.difference(columns.names)
        if lacking := [name for name in self.names if name in needed]:
            raise InputError(f"X lacks the column {brief(lacking[0])}, which earlier batches had")
        return new

    def _add_inferring(
        self, columns: NamedColumns, labels: Column | None, new: list[str], action: int
    ) -> list[str] | None:
        """Add a batch under the config that it suggests. Gives notes if it inferred a type."""
        if len(self.names) + len(new) > 2 * MAX_ATTRIBUTES:
            raise InputError(f"a table needs 1 to {MAX_ATTRIBUTES:,} attributes, not {len(new):,}")
        samples = self.samples | {name: ColumnSample() for name in self._undeclared(new)}
        if not self.names:
            samples[LABEL] = ColumnSample()
        # Labels may come apart from their rows, and rows without them.
        sampled = [name for name in samples if name != LABEL] if action == BY_CONTENT else []
        sampled += [LABEL] if labels is not None and LABEL in samples else []

        def column(name: str) -> Column:
            return labels if name == LABEL and labels is not None else columns.column(name)

        if self.names:
            # A value is judged by the types known so far, so a stray word does not change them.
            block = _encode(self._encoder, columns, labels)
            due = [name for name in sampled if samples[name].is_due(columns.rows)]
            values = {name: samples[name].followed_by(column(name)) for name in due}
            config, notes = self._inferred_again(values, new) if due else (self.config, None)
        else:
            config, notes = self._inferred_first(columns, labels, new)
        if config is not self.config:
            encoder = Encoder(config)
            block = _encode(encoder, columns, labels)
            self._reconfigure(config, columns.sparse)
            self._encoder = encoder
        if self.names and new:
            block = replace(block, new_fields=tuple(new))
        self.names, self.samples = (*self.names, *new), samples
        self.pipeline.add_block(block)
        for name in sampled:
            if samples[name].rows + columns.rows < SAMPLE_ROWS:
                samples[name].add(column(name))
            else:
                del samples[name]
        return notes

    def _undeclared(self, names: list[str]) -> list[str]:
        names = [name for name in names if name not in self._declared]
        if not (names and self._declared):
            return names
        known = set(map(folded, self._declared))
        return [name for name in names if folded(name) not in known]

    def _inferred_first(
        self, columns: NamedColumns, labels: Column | None, names: list[str]
    ) -> tuple[TableConfig, list[str]]:
        choices = self._choices
        if columns.sparse:  # A key to ignore need not have come yet.
            choices = replace(choices, ignore=[name for name in choices.ignore if name in names])
        sample: dict[str, Column] = dict.fromkeys(names, ())
        sample[LABEL] = spread(columns.column(LABEL) if labels is None else labels)
        if unknown := [name for name in names if name not in self._declared]:
            if columns.matrix is not None and columns.rows > SAMPLE_ROWS:
                rows = np.asarray(spread(np.arange(columns.rows)))
                columns = NamedColumns.of_matrix(columns.names, columns.matrix[rows])
            sample |= {name: spread(columns.column(name)) for name in unknown}
        return infer_columns(sample, choices)

    def _inferred_again(
        self, due: dict[str, Column], new: list[str]
    ) -> tuple[TableConfig, list[str]]:
        config, notes = self.config, []
        kinds: dict[str, Categorical | Numeric | None] = dict(config.attributes)
        label_type = config.label_type
        if (labels := due.pop(LABEL, None)) is not None and label_type != "numeric":
            if (label_type := self._choices.label_type or infer_label_type(labels)) == "numeric":
                notes.append(f"the label {TAKEN_AS_MEASUREMENT}")
            else:
                notes += labels_alike(LABEL, categories_of(labels, {}).values)
        for name, values in due.items():
            kind, remark = infer_attribute(values)
            if not (isinstance(kind, Categorical) and isinstance(kinds.get(name), Numeric)):
                kinds[name] = kind
            notes += [f"{brief(name)} {remark}"] if remark else []
        attributes = {name: kind for name in (*self.names, *new) if (kind := kinds.get(name))}
        if not attributes:
            raise InputError("; ".join(["no column is left to be an attribute", *notes[:3]]))
        if (attributes, label_type) == (config.attributes, config.label_type):
            return config, notes
        return replace(config, attributes=attributes, label_type=label_type), notes

    def _reconfigure(self, config: TableConfig, sparse: bool) -> None:
        if "pipeline" in vars(self) and self.pipeline.taken:
            # The first few dicts lack a key by chance, not because it did not exist yet.
            by_chance = sparse and self.pipeline.taken < ENOUGH_ROWS
            self.pipeline.reconfigure(config, hide_added=not by_chance)
        else:
            self.pipeline = Pipeline(self._name, config, monitored=self._monitored)
        self.config = config


def _encode(encoder: Encoder, columns: NamedColumns, labels: Column | None) -> Block:
    block, rejections = encoder.encode(columns, labels)
    if rejections:
        raise InputError(f"row {rejections[0].index:,}, column {rejections[0].detail}")
    return block
