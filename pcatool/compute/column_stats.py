"""Each column's statistics over the cells it has, for tables with gaps."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Weighing, moments_of
from pcatool.compute.rows import Array, Rows, down_columns
from pcatool.compute.sparse import SparseRows, dense_bands
from pcatool.compute.standard import varies


class ColumnStats(NamedTuple):
    rows: int
    weighing: Weighing
    counts: Array  # Of the cells that each column has, by weight.
    mean: Array
    squares: Array
    low: Array
    high: Array

    @property
    def deviation(self) -> Array:
        unit = self.weighing.unit
        return np.asarray(
            np.where(self.low < self.high, np.sqrt(self.squares / np.maximum(self.counts - unit, unit)), 0.0)
        )

    @property
    def is_whole(self) -> bool:
        """Whether no cell is missing."""
        return bool((self.counts >= self.weighing.total * (1 - 1e-12)).all())

    def without_rounding(self, rounding: Array) -> ColumnStats:
        """A column that varies by no more than that is constant."""
        is_constant = ~varies(self.deviation, self.mean, rounding) & (self.low < self.high)
        low, high = (np.where(is_constant, self.mean, end) for end in (self.low, self.high))
        return self._replace(low=low, high=high)

    def of_columns(self, columns: Array) -> ColumnStats:
        return ColumnStats(self.rows, self.weighing, *(figures[columns] for figures in self[2:]))

    @np.errstate(all="ignore")
    def merge(self, other: ColumnStats) -> ColumnStats:
        counts = self.counts + other.counts
        share = np.where(counts > 0, other.counts / counts, 0.0)
        step = other.mean - self.mean
        squares = self.squares + other.squares + step * share * self.counts * step
        ends = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        weighing = self.weighing.merge(other.weighing)
        return ColumnStats(self.rows + other.rows, weighing, counts, self.mean + step * share, squares, *ends)

    @staticmethod
    @np.errstate(all="ignore")
    def of(rows: Rows | SparseRows, *, with_ends: bool = True) -> ColumnStats:
        """A sparse block's lowest and highest values cost more than all the rest, so they can be left infinite."""
        if isinstance(rows, SparseRows):
            return _of_sparse(rows, with_ends)
        values = rows.values.astype(np.float64, copy=False)
        sizes = (len(rows.values), Weighing.of(rows))
        low = down_columns(np.minimum, values, np.inf)
        high = down_columns(np.maximum, values, -np.inf)
        if values.size and not np.isnan(low).any():
            moments = moments_of(Rows(values, rows.weights))
            return ColumnStats(*sizes, np.full_like(low, moments.weight), moments.mean, moments.squares, low, high)
        weights = rows.each_weight
        absent = np.isnan(values)
        low = down_columns(np.fmin, values, np.inf)
        high = down_columns(np.fmax, values, -np.inf)
        origin = np.where(low <= high, low, 0.0)
        counts = weights @ ~absent
        centred = values - origin
        centred[absent] = 0
        shift = np.where(counts > 0, weights @ centred / counts, 0.0)
        centred -= shift
        centred[absent] = 0
        return ColumnStats(*sizes, counts, origin + shift, weights @ np.square(centred, out=centred), low, high)


def _of_sparse(rows: SparseRows, with_ends: bool) -> ColumnStats:
    moments, matrix = moments_of(rows), rows.values.matrix
    if not moments.rows or np.isnan(moments.mean).any():
        return reduce(ColumnStats.merge, map(ColumnStats.of, dense_bands(rows)))
    counts = np.full_like(moments.mean, moments.weight)
    ends = -np.inf * counts, np.inf * counts
    if with_ends:
        matrix = matrix.tocsc()
        ends = matrix.min(axis=0).toarray().astype(float), matrix.max(axis=0).toarray().astype(float)
    return ColumnStats(moments.rows, moments.weighing, counts, moments.mean, moments.squares, *ends)
