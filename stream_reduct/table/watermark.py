"""The watermark: the event time that a stream has reached, whatever single rows claim."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_reduct.config.durations import milliseconds
from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.core.kernel import inlined, kernel

Times = NDArray[np.int64]
"""Epoch milliseconds."""

NEVER = -(2**62)
"""The time before any is known."""

LONGEST_BURST = 1000
"""So many rows in a row are believed, whatever their times."""

_ORDINARY_STEPS = 16  # An advance of more than this many typical steps is a leap.
_CONVINCING_ROWS = 100  # It takes so many to show that the stream has slowed down.
_FEW_ROWS = 32
_VETO = 10  # One row at the old time outweighs this many that are ahead.

_STATE = np.dtype(
    [
        (name, np.float64)
        for name in (
            "now",
            "last",  # The time of the last row that was neither ahead nor behind.
            "step",  # The moving average of the distance between such rows.
            "travelled",  # How far `now` has moved since absurd rows were last looked for.
            "leapt_from",
            "leapt_to",
            "support",  # Rows in time since the last leap.
            "ahead",  # The length of the run of rows that are ahead.
            "ahead_last",
            "ahead_progress",
            "behind",  # The length of the run of rows that are behind.
            "undecided",  # Whether that run may yet prove the watermark wrong.
        )
    ]
)


class Watermark(NamedTuple):
    """Where event time stands."""

    now: int = NEVER
    absurd: tuple[int, int] | None = None
    """A time and a sequence number: earlier rows that claim a later time are wrong."""


class WatermarkTracker:
    """Follows the times of a table's rows, and tells which rows are late.

    The watermark follows ordinary advances at once. Rows that leap ahead are kept, but move it
    only once they have gone on for as long as the leap, or for a window, with no row at the old
    time among them. A row is late if it is outside the window, or behind its partition's time by
    more than the grace. If very many in a row are late, the watermark is wrong, and goes back.
    """

    def __init__(self, config: TableConfig) -> None:
        self._drops_rows = isinstance(config.window, str)
        self._span = milliseconds(str(config.window if self._drops_rows else config.label_wait))
        self._grace = min(self._span - 1, milliseconds(config.grace) if config.grace else -NEVER)
        self._state = np.zeros(1, _STATE)
        self._state[["now", "step"]] = NEVER, min(self._span / _ORDINARY_STEPS, self._grace / 2)
        self._ahead = np.zeros(LONGEST_BURST, np.int64)
        """The times of the run of rows that are ahead, sorted."""
        self._partition_times = np.zeros(0, np.int64)
        self._checked_sequence = 0

    def advance(self, block: Block, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Take in the times of these rows of the block, and return which of them are late."""
        if block.times is None:
            return np.zeros(len(rows), np.bool_)
        origins = np.zeros(len(rows), np.int32) if block.origins is None else block.origins[rows]
        if (unseen := origins.max(initial=0) + 1 - len(self._partition_times)) > 0:
            self._partition_times = np.append(self._partition_times, [NEVER] * unseen)
        arrays = self._state, self._ahead, self._partition_times
        late = _advance(block.times[rows], origins, *arrays, self._span, self._grace)
        return late & self._drops_rows

    def watermark(self, next_sequence: int) -> Watermark:
        """The watermark. Once for each window that passes, it also names the absurd rows."""
        state = self._state[0]
        if state["undecided"]:
            return Watermark()
        now = int(state["now"])
        if state["travelled"] < self._span:
            return Watermark(now)
        absurd = now + self._span, self._checked_sequence
        state["travelled"], self._checked_sequence = 0, next_sequence
        return Watermark(now, absurd)

    def state(self) -> dict[str, Any]:
        fields = dict(zip(_STATE.names or (), self._state[0].tolist(), strict=True))
        return {
            "fields": fields,
            "ahead": self._ahead[: int(fields["ahead"])],
            "partition_times": self._partition_times,
            "checked_sequence": self._checked_sequence,
        }

    def load(self, state: dict[str, Any]) -> None:
        """Format 1's state may be stuck at a wrong time, so it is dropped and learned anew."""
        if "fields" in state:
            self._state[list(state["fields"])] = tuple(state["fields"].values())
            self._ahead[: len(state["ahead"])] = state["ahead"]
            self._partition_times = state["partition_times"].copy()
            self._checked_sequence = state["checked_sequence"]


def latest_time(times: Times) -> int | None:
    """The last of the times that is known and no outlier.

    >>> latest_time(np.array([10, 20, 30, 40, 50, 9_999_999, NEVER]))
    50
    """
    recent = times[-_CONVINCING_ROWS:]
    if not len(recent := recent[recent != NEVER]):
        return None
    distances = np.abs(recent - np.sort(recent)[(len(recent) - 1) // 2])
    typical = np.sort(distances)[len(recent) // 2]
    return int(recent[distances <= _ORDINARY_STEPS * typical][-1])


@kernel
def _advance(
    times: Times,
    origins: NDArray[np.int32],
    states: NDArray[Any],
    ahead: Times,
    partition_times: Times,
    span: int,
    grace: int,
) -> NDArray[np.bool_]:
    state, late = states[0], np.zeros(len(times), np.bool_)
    first_behind = 0
    for row, time in enumerate(times):
        if state.now == NEVER:
            _leap(state, NEVER, time, time)
        own = partition_times[origins[row]]
        if time > state.now + _tolerance(state, grace):
            if state.ahead and time - state.now < ahead[int(state.ahead - 1) // 2] - time:
                state.ahead = max(state.ahead - _VETO, 0)
            else:
                _count_ahead(state, ahead, time, span, grace)
        elif time >= state.now - grace:
            state.support += 1
            state.ahead = max(state.ahead - _VETO, 0)
            state.behind = state.undecided = 0
            if time != state.last:
                state.step += (min(abs(time - state.last), 4 * state.step + 1) - state.step) / 8
            state.travelled += max(time - state.now, 0)
            state.now, state.last = max(state.now, time), time
            partition_times[origins[row]] = min(max(own, time), state.now)
        elif time > state.now - span and time >= own - grace and len(partition_times) > 1:
            partition_times[origins[row]] = max(own, time)  # Its whole partition is delayed.
        else:
            late[row] = True
            first_behind = first_behind if state.behind else row
            state.behind += 1
            # A row from the stretch that the last leap has skipped speaks against that leap.
            doubted = state.leapt_from - grace <= time < state.leapt_to - grace
            if state.behind >= LONGEST_BURST or (doubted and state.behind > state.support):
                late[first_behind : row + 1] = False
                _leap(state, NEVER, time, time)
            elif doubted and state.support < _FEW_ROWS and state.now - state.leapt_to < span:
                state.undecided = 1
    if state.undecided:  # Later rows will decide. Until then these stay, and none expires.
        late[first_behind:] = False
    return late


@inlined
def _tolerance(state: Any, grace: int) -> Any:
    """The largest ordinary advance. One wrong row within it makes no good row late."""
    return min(_ORDINARY_STEPS * state.step, max(grace, 2 * state.step))


@inlined
def _leap(state: Any, source: float, first: float, now: float) -> None:
    state.leapt_from, state.leapt_to = source, first
    state.now = state.last = now
    state.support = state.ahead = state.behind = state.undecided = 0


@inlined
def _count_ahead(state: Any, ahead: Times, time: int, span: int, grace: int) -> None:
    """Add a time to the run of those that are ahead, and follow the run if it now convinces."""
    place = int(state.ahead)
    count = place + 1
    while place and ahead[place - 1] > time:
        ahead[place] = ahead[place - 1]
        place -= 1
    ahead[place], state.ahead = time, count
    middle = (count - 1) // 2
    needed = min((ahead[middle] - state.now) / 1.5, span)
    # Steps count with their sign and only so far, so that scattered times make no progress.
    most = max(2 * state.step, needed / _CONVINCING_ROWS)
    progress = state.ahead_progress + min(max(time - state.ahead_last, -most), most)
    state.ahead_progress, state.ahead_last = progress if count > 1 else 0, time
    if state.ahead_progress < needed and count < LONGEST_BURST:
        return
    _leap(state, state.now, ahead[0], ahead[middle])
    state.step = max(state.step, (ahead[middle] - ahead[middle // 2]) / max((middle + 1) // 2, 1))
    for later in ahead[middle:count]:
        if later <= state.now + _tolerance(state, grace):
            state.now = later
