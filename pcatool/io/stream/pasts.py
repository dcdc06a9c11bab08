"""Giving each block the rows that come before its own in time, for each of its series."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, dense
from pcatool.errors import PcaError
from pcatool.io.stream.series import Order, Series, Stamps, directions
from pcatool.io.table import Key

_NEVER = -(2**62)  # As a count of earlier rows, for those that have no owner.
_NO_ROWS = np.empty(0, np.intp)


class Tail(NamedTuple):
    """What later blocks need of one."""

    key: Key
    order: Order  # Without its rows.
    rows: Array  # series × count × width: the newest of each. One that has fewer starts with NaN.

    @staticmethod
    def of(key: Key, order: Order, values: Matrix, count: int) -> Tail:
        back = np.arange(-count, 0)
        has_row = -back <= order.lengths[:, None]
        rows = np.full((*has_row.shape, values.shape[1]), np.nan)
        rows[has_row] = dense(values[order.rows[(np.cumsum(order.lengths)[:, None] + back)[has_row]]])
        return Tail(key, order._replace(rows=_NO_ROWS), rows)


class Past(NamedTuple):
    rows: Array  # As in a `Tail`, for each of the block's series.
    seen: Array  # How many rows each has had so far.

    def laid_out(self, order: Order, values: Array) -> tuple[Array, Array]:
        """One matrix of each series' past and then its own rows; and where in it each of the block's rows is."""
        series, count, width = self.rows.shape
        places = np.empty(len(values), np.intp)
        places[order.rows] = np.arange(len(values)) + np.repeat(count * np.arange(1, series + 1), order.lengths)
        starts = np.cumsum(order.lengths) - order.lengths + count * np.arange(series)
        matrix = np.empty((len(values) + series * count, width), values.dtype)
        matrix[places] = values
        matrix[starts[:, None] + np.arange(count)] = self.rows
        return matrix, places

    def early(self, order: Order, needed: int) -> Array | None:
        """Which rows have fewer than that many before them; None if none."""
        if (self.seen >= needed).all(where=order.lengths > 0):
            return None
        starts = np.cumsum(order.lengths) - order.lengths
        is_early = np.empty(len(order.rows), bool)
        is_early[order.rows] = np.arange(len(order.rows)) + np.repeat(self.seen - starts, order.lengths) < needed
        return is_early


class Pasts:
    def __init__(self, series: Series, count: int, memory: int) -> None:
        self.series, self.count, self._memory = series, count, memory
        self.found: dict[Key, Past] | None = None

    @property
    def must_look_ahead(self) -> bool:
        return self.series.is_newest_first and self.found is None

    def look_ahead(self, tails: Iterable[Tail]) -> None:
        """For where the blocks do not come in the order of time. `tails` are those of a whole pass."""
        held, size = [], 0
        for tail in tails:
            held.append(tail)
            size += tail.rows.nbytes + 200 * len(tail.rows)
            _require_room(size, self._memory, "sort the rows oldest first, or series after series")
        history, self.found = _History(self.series, self._memory), {}
        while held:
            tail = held.pop(-1 if self.series.is_newest_first else 0)
            self.found[tail.key] = history.before(tail)

    def walk(self) -> Callable[[Tail], Past]:
        """For one pass. Unless they were looked for ahead, it must be given the blocks in order."""
        if (found := self.found) is not None:
            return lambda tail: found[tail.key]
        return _History(self.series, self._memory).before


class _History:
    """The last rows of every series so far."""

    def __init__(self, series: Series, memory: int) -> None:
        self._series, self._memory = series, memory
        self._slots: dict[str | None, int] = {}
        self._rows, self._seen = np.empty((0, 0, 0)), np.empty(0, np.int64)
        self._times = np.empty((0, len(series.clocks)))
        self._newest: list[tuple[Stamps, int] | None] = []  # The row that has that time.

    def before(self, tail: Tail) -> Past:
        """It then takes in the tail itself."""
        order, (_, count, width) = tail.order, tail.rows.shape
        slots = np.array([self._slots.setdefault(owner, len(self._slots)) for owner in order.owners])
        if (lacking := len(self._slots) - len(self._seen)) > 0:
            _require_room(len(self._slots) * (8 * count * width + 200), self._memory, "take fewer lags")
            self._grow(max(lacking, len(self._seen)), count, width)
        if None in self._slots:
            self._seen[self._slots[None]] = _NEVER
        self._follow(slots[order.dated], order)
        past = Past(self._rows[slots], self._seen[slots])
        # Where a series has fewer new rows than are kept, its older ones move up.
        older = np.arange(count) + order.lengths[:, None]
        moved = np.take_along_axis(past.rows, np.minimum(older, count - 1)[:, :, None], 1)
        self._rows[slots] = np.where((older < count)[:, :, None], moved, tail.rows)
        self._seen[slots] += order.lengths
        return past

    def _grow(self, more: int, count: int, width: int) -> None:
        self._rows = np.concatenate([self._rows.reshape(-1, count, width), np.full((more, count, width), np.nan)])
        self._seen = np.append(self._seen, np.zeros(more, np.int64))
        self._times = np.concatenate([self._times, np.full((more, self._times.shape[1]), np.nan)])
        self._newest += [None] * more

    def _follow(self, slots: Array, order: Order) -> None:
        for at in np.flatnonzero(directions(self._times[slots], order.oldest.times) <= 0)[:1].tolist():
            newest = self._newest[slots[at]]
            assert newest is not None
            raise self._series.disorder(newest[0].of(np.array([newest[1]])), order.oldest.of(np.array([at])))
        self._times[slots] = order.newest.times
        for at, slot in enumerate(slots.tolist()):
            self._newest[slot] = order.newest, at


def _require_room(size: int, memory: int, otherwise: str) -> None:
    if size > memory // 4:
        cause = "the last rows of all the series take over a quarter of --memory"
        raise PcaError(cause, f"raise --memory, or {otherwise}")
