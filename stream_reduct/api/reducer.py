"""A reduct kept current in this process."""

import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stream_reduct.api import migration
from stream_reduct.api.inferring import LABEL, InferringPipeline
from stream_reduct.config.table import LabelType, MethodName, Span, TableConfig
from stream_reduct.core.block import Action
from stream_reduct.core.registry import AUTO
from stream_reduct.core.rules.results import RULES_SHOWN, Rule
from stream_reduct.encoding.encoder import BY_CONTENT
from stream_reduct.encoding.frames import check_paired, column_of, named_columns
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.errors import InputError
from stream_reduct.monitor.notices import Notice
from stream_reduct.schema.infer import Choices, column_names
from stream_reduct.table.events import ReductChanged, Summary
from stream_reduct.table.pipeline import Detail

migration.register_stand_ins()


class Reducer:
    """Finds which few columns determine the label, and keeps that current batch by batch.

    A call that raises InputError takes none of its rows. A reducer can be pickled, and is not
    safe to share between threads.

    Args:
        method: "auto", "granularity", "positive-region", "neighborhood" or "robust". "auto" gives
            the exact reduct where that also holds for new rows, and otherwise uses "robust".
        window: Keep only the newest rows: a count, or a duration such as "15m".
        numeric: Columns to read as numbers. Other columns' types are inferred.
        categorical: Columns to read as categories.
        ignore: Columns to leave out.
        radius: Under "neighborhood", the share of a column's range within which numbers are near.
        id: The column with a row's id. A repeated id replaces its row, and labels may come late.
        time: The column with the event time. By default it is the time of the call.
        grace: How far behind the stream's time a row may arrive, as a duration.
        label_wait: How many rows may wait for their label, or for how long.
        limits: Sizes past which rows are refused, such as `{"categories": 5_000_000}`.
        name: The `table` of its events and notices.
        label_type: "categorical" for classes or "numeric" for a measurement. By default inferred.
        max_attributes: Select the best set of at most so many columns.
        where: Count only the rows that have these values, such as `{"country": ["DE", "FR"]}`.
        monitor: Whether to follow the fit and the input, and to raise notices about them.

    Raises:
        InputError: If the arguments contradict one another.

    Examples:
        >>> reducer = Reducer()
        >>> rows = [{"sky": "sun", "day": 1}, {"sky": "rain", "day": 1}]
        >>> reducer.update(rows, ["go", "stay"]).added
        ('sky',)
        >>> reducer.update([{"sky": "sun", "day": 2}], ["go"]) is None
        True
        >>> reducer.reduct
        ('sky',)
    """

    def __init__(
        self,
        method: MethodName = AUTO,
        window: Span | None = None,
        *,
        numeric: Iterable[str] = (),
        categorical: Iterable[str] = (),
        ignore: Iterable[str] = (),
        radius: float | None = None,
        id: str | None = None,
        time: str | None = None,
        grace: str | None = None,
        label_wait: Span | None = None,
        limits: dict[str, int] | None = None,
        name: str = "table",
        label_type: LabelType | None = None,
        max_attributes: int | None = None,
        where: Mapping[str, Any] | None = None,
        monitor: bool = True,
    ) -> None:
        choices = Choices(
            label=LABEL,
            method=method,
            window=_native(window),
            numeric=column_names(numeric),
            categorical=column_names(categorical),
            ignore=column_names(ignore),
            radius=_native(radius),
            id=None if id is None else str(id),
            time=None if time is None else str(time),
            grace=grace,
            label_wait=_native(label_wait),
            limits=limits,
            label_type=label_type,
            max_attributes=_native(max_attributes),
            where={str(column): test for column, test in (where or {}).items()},
        )
        self._table = InferringPipeline(name, choices, monitor)

    def update(self, X: Any, y: Any = None) -> ReductChanged | None:
        """Take in rows and their labels, as one micro-batch.

        Args:
            X: A pandas or Polars frame, a list of dicts, or a 2-D array, whose columns are named
                x0, x1 and so on. It may bring new columns at any time.
            y: The labels, paired with the rows by position. Without it no row has a label.

        Returns:
            The change event, or None if the set of attributes is unchanged.

        Raises:
            InputError: If a value cannot be read. CapacityError, if the rows pass a limit.
        """
        check_paired(X, y)
        return self._take(named_columns(X), y, BY_CONTENT)

    def label(self, ids: Any, y: Any) -> ReductChanged | None:
        """Give rows their labels, or correct them. It returns and raises as `update` does.

        Args:
            ids: The rows' values in the `id` column. A label may also come before its row.
            y: Their labels.

        Examples:
            >>> reducer = Reducer(id="order")
            >>> reducer.update([{"order": 1, "card": "new"}, {"order": 2, "card": "old"}])
            >>> reducer.label([1, 2], ["fraud", "fine"]).reduct
            ('card',)
        """
        return self._take(self._id_column(ids), y, Action.LABEL)

    def delete(self, ids: Any) -> ReductChanged | None:
        """Remove rows. It returns and raises as `update` does.

        Args:
            ids: The rows' values in the `id` column. An unknown id has no effect.
        """
        return self._take(self._id_column(ids), None, Action.DELETE)

    @property
    def reduct(self) -> tuple[str, ...]:
        """The attributes, in the order of their selection."""
        return self._table.reduct

    @property
    def significances(self) -> dict[str, int | float]:
        """For each attribute of the reduct, how much the cost would rise without it."""
        return self.summary().significance

    @property
    def core(self) -> tuple[str, ...]:
        """The attributes that every reduct holds. Raises InputError unless the method is exact."""
        summary = self.summary(explain=True)
        if summary.core is None:
            raise InputError(f"only the exact methods have a core, and {summary.method} is in use")
        return summary.core

    @property
    def config(self) -> TableConfig | None:
        """The settings and the columns' types. None before the first rows."""
        return self._table.config if self._table.names else None

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column so far, also those that are no attribute."""
        return self._table.names

    @property
    def labels(self) -> int:
        """The number of different labels among the rows. With one, the reduct is empty."""
        return self._table.pipeline.summaries(time.time())[0].labels

    @property
    def learning(self) -> bool:
        """Whether more rows may still change a column's type."""
        return self._table.learning

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The notices that stand: raised, and not yet cleared."""
        self._table.pipeline.judge(now := time.time())
        return self._table.pipeline.summaries(now)[0].notices

    def take_notices(self) -> list[Notice]:
        """The notices that were raised or cleared since the last call, oldest first."""
        self._table.pipeline.judge(time.time())
        return self._table.pipeline.take_notices()

    def summary(self, *, explain: bool = False) -> Summary:
        """The table as it stands: its counts, costs, fit, notices and warnings.

        Args:
            explain: Also find the core, the stand-ins and a ranking of all attributes.
        """
        detail = Detail.EXPLAINED if explain else Detail.EXACT
        return self._table.pipeline.summaries(time.time(), detail)[0]

    def rules(self, limit: int | None = RULES_SHOWN) -> list[Rule]:
        """How the reduct determines the label, as readable rules.

        Args:
            limit: How many rules to give, those first that cover most rows. None gives all.

        Examples:
            >>> reducer = Reducer()
            >>> _ = reducer.update([{"sky": "sun"}] * 2 + [{"sky": "rain"}], ["go", "go", "stay"])
            >>> [rule.rows for rule in reducer.rules()]
            [2, 1]
        """
        return list(self._table.pipeline.rules(limit)[0].rules)

    def __repr__(self) -> str:
        summary = self._table.pipeline.summaries(time.time())[0]
        state = "only one label so far" if summary.labels == 1 else self.reduct
        return f"<Reducer {summary.method}: {state}>"

    def __getstate__(self) -> dict[str, Any]:
        return self._table.state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migration.upgraded(state["_feed"]) if "_feed" in state else state
        self._table = InferringPipeline.restore(state)

    def _id_column(self, ids: Any) -> NamedColumns:
        if (field := self._table.config.id) is None:
            raise InputError("rows have no ids: name their column, as in Reducer(id='order')")
        column = column_of(ids, "ids")
        return NamedColumns({field: column}, len(column))

    def _take(self, columns: NamedColumns, y: Any, action: int) -> ReductChanged | None:
        labels = None if y is None else column_of(y)
        if labels is not None and len(labels) != columns.rows:
            raise InputError(f"there are {columns.rows:,} rows but {len(labels):,} labels")
        if not columns.rows:
            return None
        change, notes = self._table.take(columns, labels, action, time.time())
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return change


def _native(setting: Any) -> Any:
    """Parameter searches pass NumPy scalars."""
    return setting.item() if isinstance(setting, np.generic) else setting
