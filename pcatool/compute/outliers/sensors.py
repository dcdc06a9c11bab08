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
    same = _is_same if has_gaps else np.equal
    is_same = same(some[1:], some[:-1])
    if is_same.any():  # Rounded readings repeat by chance, but seldom in the rows between as well.
        for step in (_STRIDE // 4, _STRIDE * 5 // 8):
            is_same &= same(values[step::_STRIDE][: len(is_same)], some[:-1])
    runs = np.zeros(values.shape[1], int)
    if (repeating := np.flatnonzero(is_same.any(axis=0))).size:
        places = np.arange(1, len(some))[:, None]
        runs[repeating] = (places - np.maximum.accumulate(np.where(is_same[:, repeating], 0, places))).max(axis=0)
    # A column that never changes here may stay so for any time.
    return np.asarray(np.where((runs == len(some) - 1) & (runs > 0), np.inf, _STRIDE * (1.0 + 2 * runs)))


def _is_same(left: Array, right: Array) -> Array:
    return np.asarray((left == right) | ((left != left) & (right != right)))


class Streak(NamedTuple):
    """For each column, a value and for how many rows in succession it had it."""

    values: Array
    lengths: Array

    def or_longer(self, other: Streak) -> Streak:
        is_longer = other.lengths > self.lengths
        return Streak(np.where(is_longer, other.values, self.values), np.maximum(self.lengths, other.lengths))


class Stillness(NamedTuple):
    """The runs of some rows. A `longest` one of under two strides may be missed."""

    rows: int
    first: Streak
    last: Streak
    longest: Streak

    @staticmethod
    def of(values: Array) -> Stillness:
        if not len(values):
            nothing = Streak(np.zeros(values.shape[1]), np.zeros(values.shape[1], int))
            return Stillness(0, nothing, nothing, nothing)
        first, last = _opening_run(values), _opening_run(values[::-1])
        return Stillness(len(values), first, last, _longest_run(values).or_longer(first).or_longer(last))

    def merge(self, later: Stillness) -> Stillness:
        if not self.rows or not later.rows:
            return self if self.rows else later
        goes_on = _is_same(self.last.values, later.first.values)
        across = Streak(self.last.values, goes_on * (self.last.lengths + later.first.lengths))
        first = self.first.or_longer(Streak(across.values, across.lengths * (self.first.lengths == self.rows)))
        last = later.last.or_longer(Streak(across.values, across.lengths * (later.last.lengths == later.rows)))
        return Stillness(self.rows + later.rows, first, last, self.longest.or_longer(later.longest).or_longer(across))


def _opening_run(values: Array) -> Streak:
    opening, lengths = values[0].astype(np.float64), np.ones(values.shape[1], int)
    still = np.flatnonzero(_is_same(values[:2][-1], opening))
    differs = ~_is_same(values[:, still], opening[still])
    lengths[still] = np.where(differs.any(axis=0), differs.argmax(axis=0), len(values))
    return Streak(opening, lengths)


def _longest_run(values: Array) -> Streak:
    run = Streak(np.zeros(values.shape[1]), np.zeros(values.shape[1], int))
    some = values[::_STRIDE]
    for column in np.flatnonzero(_is_same(some[1:], some[:-1]).any(axis=0)):
        cells = np.ascontiguousarray(values[:, column])
        starts = np.flatnonzero(np.r_[True, ~_is_same(cells[1:], cells[:-1]), True])
        lengths = np.diff(starts)
        run.values[column] = cells[starts[lengths.argmax()]]
        run.lengths[column] = lengths.max()
    return run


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
        rows, (values, lengths) = self._so_far.rows, self._so_far.longest
        is_dead = np.isnan(values)
        is_long = (lengths >= self._limits) & (is_dead | self._knows_values)
        if is_end and rows >= _FEWEST_DEAD:
            is_long |= is_dead & (lengths == rows) & (self._limits == 2 * _STRIDE)
        is_new = is_long & ~self._told
        self._told |= is_new
        dead = [f"{self._names[at]} ({counted(lengths[at], 'row')})" for at in np.flatnonzero(is_new & is_dead)]
        frozen = [
            f"{self._names[at]} (at {values[at]:.10g} for {counted(lengths[at], 'row')})"
            for at in np.flatnonzero(is_new & ~is_dead)
        ]
        findings = {"a sensor may be dead: no value in": dead, "a sensor may be frozen: no change in": frozen}
        return [f"{finding} {listed(names)}" for finding, names in findings.items() if names]
