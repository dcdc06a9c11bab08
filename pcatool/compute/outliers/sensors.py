"""Noticing a sensor that is dead, or frozen at one value, for much longer than it ever was in the reference."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.step import Names
from pcatool.wording import counted, listed

MOST_WATCHED = 5000
_STRIDE = 8
_FEWEST_DEAD = 3


def longest_runs(values: Array, *, has_gaps: bool) -> Array:
    """At least as many rows as each column keeps one value for. Looking at some rows only costs far less."""
    some = values[::_STRIDE]
    is_same = _is_same(some[1:], some[:-1]) if has_gaps else some[1:] == some[:-1]
    runs = np.zeros(values.shape[1], int)
    if (repeating := np.flatnonzero(is_same.any(axis=0))).size:
        places = np.arange(1, len(some))[:, None]
        runs[repeating] = (places - np.maximum.accumulate(np.where(is_same[:, repeating], 0, places))).max(axis=0)
    # A column that never changes here may stay so for any time.
    return np.asarray(np.where((runs == len(some) - 1) & (runs > 0), np.inf, _STRIDE * (1.0 + 2 * runs)))


def _is_same(left: Array, right: Array) -> Array:
    return np.asarray((left == right) | ((left != left) & (right != right)))


class Stillness(NamedTuple):
    """Each column's last value, and for how many rows it has had it."""

    rows: int
    last: Array
    lengths: Array

    @staticmethod
    def of(values: Array) -> "Stillness":
        if not len(values):
            return Stillness(0, np.zeros(values.shape[1]), np.zeros(values.shape[1], int))
        last, lengths = values[-1].astype(np.float64), np.ones(values.shape[1], int)
        still = np.flatnonzero(_is_same(values[-2:][0], last))
        differs = ~_is_same(values[::-1, still], last[still])
        lengths[still] = np.where(differs.any(axis=0), differs.argmax(axis=0), len(values))
        return Stillness(len(values), last, lengths)

    def merge(self, later: "Stillness") -> "Stillness":
        if not later.rows:
            return self
        goes_on = (later.lengths == later.rows) & _is_same(self.last, later.last)
        return Stillness(self.rows + later.rows, later.last, later.lengths + goes_on * self.lengths)


class SensorWatch:
    """It takes the blocks in order, and names each sensor once."""

    def __init__(self, names: Names, longest: Array | None) -> None:
        """Without the reference's `longest` runs, it can only tell a dead sensor."""
        self._names, self._knows_values = names, longest is not None
        self._limits = 2 * (np.full(len(names), _STRIDE) if longest is None else longest)
        self._so_far = Stillness.of(np.empty((0, len(names))))
        self._told = np.zeros(len(names), bool)

    def see(self, stillness: Stillness) -> None:
        self._so_far = self._so_far.merge(stillness)

    def news(self, *, is_end: bool) -> list[str]:
        rows, last, lengths = self._so_far
        is_dead = np.isnan(last)
        is_long = (lengths >= self._limits) & (is_dead | self._knows_values)
        if is_end and rows >= _FEWEST_DEAD:
            is_long |= is_dead & (lengths == rows) & (self._limits == 2 * _STRIDE)
        is_new = is_long & ~self._told
        self._told |= is_new
        dead = [f"{self._names[at]} ({counted(lengths[at], 'row')})" for at in np.flatnonzero(is_new & is_dead)]
        frozen = [
            f"{self._names[at]} (at {last[at]:.10g} for {counted(lengths[at], 'row')})"
            for at in np.flatnonzero(is_new & ~is_dead)
        ]
        findings = {"a sensor may be dead: no value in": dead, "a sensor may be frozen: no change in": frozen}
        return [f"{finding} {listed(names)}" for finding, names in findings.items() if names]
