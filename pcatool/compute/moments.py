"""Means and centred sums of squares that merge exactly (Chan, Golub and LeVeque, 1979)."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array, Rows, minus, spans
from pcatool.compute.sparse import SparseRows, dense_bands
from pcatool.settings import WeightsKind

LARGEST_VALUE = 1e100  # Its square, summed over any table, is still a float.
_SAFE_FLOAT32_SQUARES = (1e-20, 1e30)
_LONGEST_FLOAT32_SUM = 8192
_NO_COLUMNS = np.empty(0, np.intp)
_TINY = float(np.finfo(float).tiny)
_MOST_TERMS = 128
_LEAST_LEFT = 0.01  # Of a sum of squares, once the mean's share is taken off. Less has lost too many digits.
_SPARSE_PRODUCT_COST = 250  # In dense ones.


class Weighing(NamedTuple):
    """Weights count how often a row occurred, or are relative. Unless the user says, whole numbers are counts."""

    total: float
    squares: float
    is_relative: bool = False

    @staticmethod
    def of(rows: Rows | SparseRows) -> Weighing:
        weights = rows.weights
        if weights is None:
            return Weighing(float(len(rows.values)), float(len(rows.values)))
        return Weighing(float(weights.sum()), float(weights @ weights), bool((weights % 1).any()))

    def merge(self, other: Weighing) -> Weighing:
        return Weighing(self.total + other.total, self.squares + other.squares, self.is_relative or other.is_relative)

    @property
    def kind(self) -> WeightsKind:
        return "relative" if self.is_relative else "counts"

    def as_kind(self, kind: WeightsKind | None) -> Weighing:
        """None leaves it to the weights themselves."""
        return self._replace(is_relative=kind == "relative") if kind and self.total else self

    @property
    def unit(self) -> float:
        """The weight that counts as one row. With it, the total is Kish's effective number of rows."""
        return self.squares / self.total if self.is_relative else 1.0


@dataclass(frozen=True)
class Moments:
    """The mean is `origin + shift`: one float cannot hold 1e9 and the digits that merging needs.

    The `scatter` is the full matrix of centred products, or only its diagonal. A constant column's
    origin is its value, so its scatter is exactly zero.
    """

    rows: int
    weighing: Weighing
    origin: Array
    shift: Array
    products: Array
    from_float32: bool = False  # Whether any of the rows were stored as float32.
    # The scatter is `products` plus each factor times the square of its row. Many cost no more to add than one.
    terms: tuple[tuple[float, Array], ...] = ()
    is_total: bool = False  # Whether it came from `merge`.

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
    def is_full(self) -> bool:
        return self.products.ndim == 2

    @cached_property
    @np.errstate(all="ignore")
    def scatter(self) -> Array:
        if not (self.terms and self.is_full):
            return self.products.astype(np.float64, copy=False) if self.is_full else self.squares
        factors, rows = map(np.array, zip(*self.terms, strict=True))
        scatter: Array = np.dot(rows.T * factors, rows)
        scatter += self.products
        return scatter

    @cached_property
    @np.errstate(all="ignore")
    def squares(self) -> Array:
        squares = np.array(self.products.diagonal() if self.is_full else self.products, np.float64)
        for factor, row in self.terms:
            squares += factor * row * row
        return squares

    def weighed_as(self, kind: WeightsKind | None) -> Moments:
        weighing = self.weighing.as_kind(kind)
        return self if weighing == self.weighing else replace(self, weighing=weighing)

    def with_scatter(self, scatter: Array) -> Moments:
        return replace(self, products=scatter, terms=(), is_total=False)

    def gap_to(self, other: Moments) -> Array:
        """The row whose square is what the difference of the two means adds to the joint scatter."""
        share = self.weight * other.weight / (self.weight + other.weight)
        return np.multiply(self._mean_difference(other), np.sqrt(share))

    def _mean_difference(self, other: Moments) -> Array:
        return np.asarray(np.add(other.origin - self.origin, other.shift - self.shift))

    @np.errstate(all="ignore")
    def merge(self, other: Moments) -> Moments:
        """A running total is added to in place, so it cannot be used again."""
        if not self.rows or not other.rows:
            return self if self.rows else other
        spare = self.products if self.is_total and self.products.flags.writeable else None
        products = np.add(self.products, other.products, out=spare, dtype=np.float64)
        weighing = self.weighing.merge(other.weighing)
        shift = self.shift + self._mean_difference(other) * (other.weight / weighing.total)
        terms = (*self.terms, *other.terms, (1.0, self.gap_to(other)))
        from_float32 = self.from_float32 or other.from_float32
        total = Moments(self.rows + other.rows, weighing, self.origin, shift, products, from_float32, terms, True)
        return total if total.is_full and len(terms) < _MOST_TERMS else total.with_scatter(total.scatter)


def products_of(matrix: Array) -> Array:
    """MᵀM. Its rows are padded, since numpy is slow to mirror a triangle whose rows are a power of two apart."""
    width = matrix.shape[1]
    padding = 16 if width >= 256 and width % 128 == 0 else 0
    return np.asarray(np.matmul(matrix.T, matrix, out=np.empty((width, width + padding), matrix.dtype)[:, :width]))


@np.errstate(all="ignore")  # Overflow shows in the result, where it is reported by column.
def moments_of(rows: Rows | SparseRows, *, full: bool = False, float32: bool = False) -> Moments:
    """One block's moments. `float32` lets a float32 block, or a sparse one that was so, be multiplied as float32."""
    if isinstance(rows, SparseRows):
        return _sparse_moments(rows, full, float32)
    values, weights = rows
    count, width = values.shape
    if not count:
        return Moments(0, Weighing(0.0, 0.0), np.zeros(width), np.zeros(width), np.zeros(width))
    is_float32 = float32 and values.dtype == np.float32 and weights is None
    if is_float32 and count > _LONGEST_FLOAT32_SUM:
        parts = spans(count, _LONGEST_FLOAT32_SUM)
        return reduce(Moments.merge, (moments_of(rows.where(part), full=full, float32=True) for part in parts))
    origin, repeating = _float32_origin(values) if is_float32 else (_float64_origin(rows), _NO_COLUMNS)
    if 4 * len(repeating) > width:
        return moments_of(rows, full=full)
    dtype = origin.dtype
    moments, centred = _moments_about(origin, rows, full, repeating)
    if (is_far := moments.weight * moments.shift**2 > 3 * moments.squares).any():  # That costs digits.
        origin = np.where(is_far, moments.mean, origin).astype(dtype)
        moments, centred = _moments_about(origin, rows, full, np.flatnonzero(is_far | np.isin(range(width), repeating)))

    squares = moments.squares
    low, high = _SAFE_FLOAT32_SQUARES if dtype == np.float32 else (_TINY, np.inf)
    if low < squares.min(initial=1) and squares.max(initial=1) < high:
        return moments
    doubtful = np.flatnonzero(~((squares > low) & (squares < high)))
    varying = doubtful[centred[:, doubtful].any(axis=0)]
    if varying.size and dtype == np.float32:
        return moments_of(rows, full=full)
    if varying.size:  # Squares that underflowed must not pass for a constant column.
        index = (varying, varying) if full else varying
        scatter = moments.scatter
        scatter[index] = np.maximum(scatter[index], _TINY)
        return moments.with_scatter(scatter)
    return moments


def _float64_origin(rows: Rows) -> Array:
    """Close to the mean, from a few rows; exactly the value of a constant column."""
    values, first = rows.values, rows.values[0].astype(np.float64)
    if rows.weights is not None:
        return np.asarray(first + np.average(values - first, axis=0, weights=rows.weights))
    probe = values[:: len(values) // 16 + 1] - first
    return np.asarray(first + probe.sum(axis=0) / len(probe))


def _float32_origin(values: Array) -> tuple[Array, Array]:
    """And the columns that often repeat an inexact number, which float32 would round the same way each time.

    The median leaves small whole numbers whole, and turns the value that most rows share into an exact 0.
    """
    probe = np.sort(values[:: len(values) // 64 + 1].T)
    origin: Array = probe[:, probe.shape[1] // 2].copy()
    probe -= origin[:, None]
    run = probe.shape[1] // 10 + 1
    is_common = probe[:, run:] == probe[:, :-run]
    if not is_common.any():
        return origin, _NO_COLUMNS
    return origin, np.flatnonzero((is_common & (probe != np.rint(probe).clip(-255, 255))[:, run:]).any(axis=1))


def _moments_about(origin: Array, rows: Rows, full: bool, in_float64: Array) -> tuple[Moments, Array]:
    """In the precision of `origin`, but for some columns; and with the rows less it."""
    (values, weights), weighing = rows, Weighing.of(rows)
    centred = minus(values, origin)
    shift = (np.ones(len(values), origin.dtype) if weights is None else weights) @ centred / weighing.total
    if weights is not None:
        centred *= np.sqrt(weights)[:, None]
    products = products_of(centred) if full else np.einsum("ij,ij->j", centred, centred)
    if in_float64.size and origin.dtype == np.float32:
        exact = centred[:, in_float64].astype(np.float64)
        shift[in_float64], own = exact.mean(axis=0), exact.T @ exact
        products[np.ix_(in_float64, in_float64) if full else in_float64] = own if full else own.diagonal()
    origin = origin.astype(np.float64)
    shift = shift.astype(np.float64)
    from_float32 = values.dtype == np.float32
    return Moments(len(values), weighing, origin, shift, products, from_float32, ((-weighing.total, shift),)), centred


def _sparse_moments(rows: SparseRows, full: bool, float32: bool) -> Moments:
    """A column with many zeros is near its origin, so it needs no centring beforehand."""
    values, weights = rows
    weighing = Weighing.of(rows)
    count, width = rows.values.shape

    def densely(chosen: SparseRows) -> Moments:
        return reduce(Moments.merge, (moments_of(band, full=full, float32=float32) for band in dense_bands(chosen)))

    if not count or (full and _SPARSE_PRODUCT_COST * len(values.entries) ** 2 > (count * width) ** 2):
        rounds = float32 and 1e-15 < np.abs(values.entries).max(initial=0) < 1e15
        return densely(rows._replace(values=values.with_entries(values.entries.astype(np.float32))) if rounds else rows)
    doubles = values.with_entries(values.entries.astype(np.float64, copy=False))
    origin, mean = np.zeros(width), doubles.column_sums(weights) / weighing.total
    plain = doubles.with_entries(np.square(doubles.entries)).column_sums(weights)
    squares = plain - weighing.total * mean**2
    offset = np.flatnonzero(~(squares > _LEAST_LEFT * plain) & ((mean != 0) | (plain > 0)))
    from_float32 = values.dtype == np.float32
    if full and offset.size:
        return densely(rows)
    if full:
        matrix = (doubles if weights is None else doubles.times_rows(np.sqrt(weights))).matrix
        products = (matrix.T @ matrix).toarray()
        return Moments(count, weighing, origin, mean, products, from_float32, ((-weighing.total, mean),))
    if offset.size:
        exact = densely(SparseRows(doubles[:, offset], weights))
        origin[offset], mean[offset], squares[offset] = exact.origin, exact.shift, exact.squares
    return Moments(count, weighing, origin, mean, squares, from_float32)
