"""The method at work on one table: which it is, and how it carries on when the table changes."""

from collections.abc import Callable, Iterable
from typing import Any

from stream_reduct.config.table import TableConfig
from stream_reduct.core import auto
from stream_reduct.core.exact.search import ExactMethod
from stream_reduct.core.kernel import Counts, Slots
from stream_reduct.core.method import Memo, Method, Options
from stream_reduct.core.registry import AUTO, method_named, traits_of
from stream_reduct.table.added_attributes import try_hidden
from stream_reduct.table.checkpoint import Checkpoint
from stream_reduct.table.contents import Contents


class Selection:
    """Runs the configured method, or the one that `auto` stands for, on a table's contents."""

    def __init__(self, config: TableConfig, contents: Contents, state: Checkpoint) -> None:
        self.config, self.contents, self._state = config, contents, state
        self.smallest: dict[str, Any] = {}
        """What a search for the smallest reduct adds to a summary, until the rows change."""
        self.start(state.memo)

    @property
    def method(self) -> Method:
        """Started anew if the rows have been renumbered or coded anew."""
        if self._method.rows is not self.contents.rows:
            self.start(self._method.memo())
        return self._method

    @property
    def choice(self) -> auto.Choice:
        """The method's name, and under `auto` the reason for it."""
        if self.config.method != AUTO:
            return auto.Choice(self.config.method, "")
        return auto.choose(_options(self.config), self._state.verdict)

    @property
    def memorised(self) -> str | None:
        """How it showed, when last judged, that the method has learned its rows by heart."""
        return None if self.config.method == AUTO else self._state.verdict.memorised

    def memo(self) -> Memo:
        return self._method.memo()

    def names(self, attributes: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.contents.rows.attributes[index].name for index in attributes)

    def start(self, memo: Memo) -> None:
        name = self.choice.method
        self.contents.show(name, self._state.hidden)
        self._method = method_named(name)(self.contents.rows, memo, _options(self.config))

    def adopt(self, found_by: str) -> None:
        """Go on from an announced reduct that this method found, in a past that is lost."""
        if self.config.method == AUTO and found_by and not traits_of(found_by).exact:
            self._state.verdict = auto.Verdict("the table used it before its state was replaced")
        self._start_from_announced(found_by)

    def reconfigure(self, config: TableConfig, contents: Contents) -> None:
        """Go on with contents that have taken up another config, or that replace emptied ones."""
        old, method, memo = self.config, self.choice.method, self.memo()
        if config.method != old.method:
            self._state.verdict = auto.Verdict()
        same_rows = contents is self.contents and list(config.attributes) == list(old.attributes)
        self.config, self.contents, self._state.hidden = config, contents, contents.hidden
        if same_rows and self.choice.method == method and _options(config) == _options(old):
            self.start(memo)
        else:
            self._start_from_announced(method)

    def count(self, slots: Slots, deltas: Counts) -> None:
        self._method.count(slots, deltas)
        self.smallest = {}

    def update(self) -> None:
        """End a micro-batch by updating the method's reduct."""
        state, contents = self._state, self.contents
        if state.hidden and contents.seen >= state.next_trial:
            state.hidden, wait = try_hidden(contents, self.method)
            state.next_trial = contents.seen + wait
            contents.show(contents.method, state.hidden)
        self.method.update_reduct(contents.newest, contents.seen)
        if self.config.method == AUTO and isinstance(self._method, ExactMethod):
            state.verdict, exact = auto.judge(self._method, state.verdict), contents.method
            if state.verdict.memorised:
                self._start_from_announced(exact)
                self._method.update_reduct(contents.newest, contents.seen)

    def judge(self, *, now: bool) -> bool:
        """Find out whether an exact method, asked for by name, has learned its rows by heart.

        Unless asked `now`, it waits until a quarter of the rows have come since the last time, or
        since the first batch, which is often the only one. Returns whether the answer changed.
        """
        state, seen, before = self._state, self.contents.seen, self.memorised
        state.judged_at = state.judged_at or seen
        due = now or 4 * (seen - state.judged_at) >= len(self.contents)
        if due and self.config.method != AUTO and isinstance(self._method, ExactMethod):
            state.verdict, state.judged_at = auto.judge(self.method, state.verdict), seen
        return self.memorised != before

    def minimise(self, seconds_left: Callable[[], float]) -> None:
        """Replace an updated exact reduct by the smallest that can be found in time."""
        from stream_reduct.core.exact.smallest import find_smallest

        assert isinstance(self._method, ExactMethod)
        found = find_smallest(self._method, seconds_left)
        self.start({"reduct": found.reduct})
        self.smallest = {
            "smallest": found.lower_bound == len(found.reduct),
            "lower_bound": found.lower_bound,
            "alternatives": tuple(map(self.names, found.alternatives)),
        }

    def _start_from_announced(self, found_by: str) -> None:
        """Start from the last event's attributes, as far as the config still has them."""
        state, names = self._state, list(self.config.attributes)
        kept = [name for name in state.reduct if name in names]
        memo: Memo = {"reduct": list(map(names.index, kept))}
        if found_by == self.choice.method:
            memo["worth"] = [state.significance.get(name, 0) for name in kept]
        else:
            memo["unproven"] = True
        self.start(memo)


def _options(config: TableConfig) -> Options:
    return Options(config.label_type == "numeric", config.max_attributes)
