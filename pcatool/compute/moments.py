"""Means and centred sums of squares that merge exactly (Chan, Golub and LeVeque, 1979)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array, Rows

LARGEST_VALUE = 1e100  # Its square, summed over any table, is still a float.
_SAFE_SINGLE_SQUARES = (1e-20, 1e30)
_NARROWEST_SINGLE = 256  # Below this, float32 products save too little to be worth checking.


class Weighing(NamedTuple):
    """Whole weights count how often a row occurred. Any others are relative, so their scale means nothing."""

    total: float
    squares: float
    is_relative: bool = False

    @staticmethod
    def of(rows: Rows) -> "Weighing":
        weights = rows.weights
        if weights is None:
            return Weighing(float(len(rows.values)), float(len(rows.values)))
        return Weighing(float(weights.sum()), float(weights @ weights), bool((weights % 1).any()))

    def merge(self, other: "Weighing") -> "Weighing":
        return Weighing(self.total + other.total, self.squares + other.squares, self.is_relative or other.is_relative)

    @property
    def unit(self) -> float:
        """The weight that counts as one row. With it, the total is Kish's effective number of rows."""
        return self.squares / self.total if self.is_relative else 1.0


@dataclass(frozen=True)
class Moments:
    """The mean is `origin + shift`: one float cannot hold 1e9 and the digits that merging needs.

    `scatter` is the full matrix of centred products, or only its diagonal. A constant column's
    origin is its value, so its scatter is exactly zero.
    """

    rows: int
    weighing: Weighing
    origin: Array
    shift: Array
    scatter: Array
    from_singles: bool = False  # Whether any of the rows were stored as float32.

    @property
    def weight(self) -> float:
        return self.weighing.total

    @property
    def count(self) -> float:
        """The n of the statistics."""
        return self.weight / self.weighing.unit

    @property
    def divisor(self) -> float:
        """What turns sums of squares into variances."""
        return self.weight - self.weighing.unit

    @property
    def mean(self) -> Array:
        return np.add(self.origin, self.shift)

    @property
    def squares(self) -> Array:
        diagonal = self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()
        return diagonal.astype(np.float64)

    def gap_to(self, other: "Moments") -> Array:
        """The row whose square is what the difference of the two means adds to the joint scatter."""
        share = self.weight * other.weight / (self.weight + other.weight)
        return np.multiply(self._mean_difference(other), np.sqrt(share))

    def _mean_difference(self, other: "Moments") -> Array:
        return np.asarray(np.add(other.origin - self.origin, other.shift - self.shift))

    @np.errstate(all="ignore")
    def merge(self, other: "Moments") -> "Moments":
        if not self.rows or not other.rows:
            return self if self.rows else other
        gap = self.gap_to(other)
        scatter = gap * gap if self.scatter.ndim == 1 else np.outer(gap, gap)
        scatter += self.scatter
        scatter += other.scatter
        weighing = self.weighing.merge(other.weighing)
        shift = self.shift + self._mean_difference(other) * (other.weight / weighing.total)
        return Moments(
            self.rows + other.rows, weighing, self.origin, shift, scatter, self.from_singles or other.from_singles
        )


def single_products_pay(width: int) -> bool:
    return width >= _NARROWEST_SINGLE


@np.errstate(all="ignore")  # Overflow shows in the result, where it is reported by column.
def moments_of(rows: Rows, *, full: bool = False, single: bool = False) -> Moments:
    """One block's moments. `single` lets a float32 block be multiplied as float32."""
    values, weights = rows
    count, width = values.shape
    if not count:
        return Moments(0, Weighing(0.0, 0.0), np.zeros(width), np.zeros(width), np.zeros(width))
    dtype = np.float32 if single and values.dtype == np.float32 and weights is None else np.float64
    first = values[0].astype(dtype)
    probe = values[:: count // 16 + 1] if weights is None else values
    origin = first + np.average(probe - first, axis=0, weights=weights)
    centred = values - origin
    weighing = Weighing.of(rows)
    weight = weighing.total
    shift = (np.ones(count, dtype) if weights is None else weights) @ centred / weight
    if weights is not None:
        centred *= np.sqrt(weights)[:, None]
    if full:
        scatter = centred.T @ centred
        scatter -= np.outer(shift * weight, shift)
    else:
        scatter = np.einsum("ij,ij->j", centred, centred) - weight * shift * shift
    moments = Moments(
        count, weighing, origin.astype(np.float64), shift.astype(np.float64), scatter, values.dtype == np.float32
    )

    squares = moments.squares
    low, high = _SAFE_SINGLE_SQUARES if dtype == np.float32 else (np.finfo(float).tiny, np.inf)
    doubtful = np.flatnonzero(~((squares > low) & (squares < high)))
    varying = doubtful[centred[:, doubtful].any(axis=0)]
    if varying.size and dtype == np.float32:
        return moments_of(rows, full=full)
    # Squares that underflowed must not pass for a constant column.
    index = (varying, varying) if full else varying
    scatter[index] = np.maximum(scatter[index], np.finfo(float).tiny)
    return moments
