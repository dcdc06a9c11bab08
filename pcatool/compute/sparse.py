"""Blocks of which most cells are zero. scipy is imported only by the readers that make them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pcatool.compute.rows import Array, Rows, spans

WIDEST_DENSE = 256  # A block of no more columns is made dense when it is read.
_BAND_CELLS = 1 << 21


class Sparse:
    """A CSR or CSC array of floats with no cell stored twice. A stored NaN is a missing cell."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.shape: tuple[int, int] = matrix.shape
        self.entries: Array = matrix.data
        self.dtype = self.entries.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, cells: Any) -> Sparse:
        """By slices and arrays of positions."""
        whole = [slice(None), slice(0, None)]
        rows, columns = cells if isinstance(cells, tuple) else (cells, whole[0])
        if not (isinstance(columns, slice) and columns in (*whole, slice(0, self.shape[1]))):
            return Sparse(self.matrix[:, columns])[rows]
        return self if isinstance(rows, slice) and rows in whole else Sparse(self.matrix[rows])

    def __matmul__(self, other: Array) -> Array:
        return np.asarray(self.matrix @ other)

    @property
    def nbytes(self) -> int:
        return int(self.entries.nbytes + self.matrix.indices.nbytes + self.matrix.indptr.nbytes)

    def with_entries(self, entries: Array) -> Sparse:
        return Sparse(type(self.matrix)((entries, self.matrix.indices, self.matrix.indptr), self.shape))

    def arrange_for_products(self) -> None:
        """Products run several times faster along the longer side, so that the other's vectors stay in the cache."""
        self.matrix = self.matrix.tocsc() if self.shape[1] > self.shape[0] else self.matrix.tocsr()
        self.entries = self.matrix.data

    def row_sums(self) -> Array:
        if self.matrix.format == "csc":
            return self @ np.ones(self.shape[1])
        sums, is_filled = np.zeros(len(self)), np.diff(self.matrix.indptr) > 0
        sums[is_filled] = np.add.reduceat(self.entries, self.matrix.indptr[:-1][is_filled], dtype=np.float64)
        return sums

    def column_sums(self, weights: Array | None = None) -> Array:
        return np.asarray(self.matrix.T @ (np.ones(len(self)) if weights is None else weights))

    def times_rows(self, factors: Array) -> Sparse:
        matrix = self.matrix
        each = np.repeat(factors, np.diff(matrix.indptr)) if matrix.format == "csr" else factors[matrix.indices]
        return self.with_entries(np.multiply(each, self.entries, out=each))

    def place_of(self, entry: int) -> tuple[int, int]:
        outer = int(np.searchsorted(self.matrix.indptr, entry, "right")) - 1
        inner = int(self.matrix.indices[entry])
        return (outer, inner) if self.matrix.format == "csr" else (inner, outer)

    def bands(self, cells: int = _BAND_CELLS) -> Iterator[tuple[slice, Array]]:
        """Dense, a few rows at a time. There is at least one."""
        count = max(round(self.shape[0] * self.shape[1] / cells), 1)
        if count == 1:
            yield slice(None), self.matrix.toarray()
            return
        by_rows = self.matrix.tocsr()
        for rows in spans(len(self), -(-len(self) // count)):
            yield rows, by_rows[rows].toarray()


def canonical(matrix: Any) -> Sparse:
    """From a CSR array of scipy's, which may store a cell twice."""
    if not matrix.has_canonical_format:  # Turning it sorts a copy, sooner than sorting would.
        matrix = matrix.tocsc()
        matrix.sum_duplicates()
    return Sparse(matrix)


type Matrix = Array | Sparse


class SparseRows(NamedTuple):
    values: Sparse
    weights: Array | None = None


def rows_of(values: Matrix, weights: Array | None, keep: Array | slice = slice(None)) -> Rows | SparseRows:
    weights = None if weights is None else weights[keep]
    if not isinstance(values, Sparse):
        return Rows(values[keep], weights)
    return SparseRows(values[keep if isinstance(keep, slice) else np.flatnonzero(keep)], weights)


def dense(values: Matrix) -> Array:
    return np.asarray(values.matrix.toarray()) if isinstance(values, Sparse) else values


def dense_bands(rows: Rows | SparseRows) -> Iterator[Rows]:
    """For mathematics that has no sparse form."""
    if isinstance(rows, Rows):
        return iter([rows])
    return (Rows(values, None if rows.weights is None else rows.weights[band]) for band, values in rows.values.bands())


def by_bands(function: Callable[[slice, Array], Array], values: Matrix) -> Array:
    """A result for each row, from a function of some rows' positions and dense values."""
    if not isinstance(values, Sparse):
        return function(slice(None), values)
    return np.concatenate([function(rows, band) for rows, band in values.bands()])


def cellwise(function: Callable[[Array], Array], values: Matrix) -> Matrix:
    """For a function that leaves 0 as it is."""
    return values.with_entries(function(values.entries)) if isinstance(values, Sparse) else function(values)


def complete_rows(values: Matrix) -> Array | None:
    """Which rows have every cell; None if all do."""
    gappy = np.isnan(values.row_sums()) if isinstance(values, Sparse) else np.isnan(values).any(axis=1)
    return np.asarray(~gappy) if gappy.any() else None
