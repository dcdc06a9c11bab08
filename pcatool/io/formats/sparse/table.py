"""A sparse matrix as a table."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import canonical
from pcatool.errors import PcaError
from pcatool.io.formats.matrix import Label, MatrixBatch, MatrixTable
from pcatool.io.formats.sparse.layouts import ByRows, Regrouped, turned
from pcatool.io.storage.origins import failures_of
from pcatool.io.table import Shape

MOST_ROWS = 200_000_000  # Where each row starts is held in memory.


class SparseTable(MatrixTable):
    is_packed = False  # Whether reading it takes decompressing.

    def __init__(
        self,
        name: str,
        shape: tuple[int, int],
        dtype: np.dtype,
        entries: int,
        stored: ByRows | Regrouped,
        names: Sequence[str] | None = None,
        labels: Mapping[str, Label] | None = None,
    ) -> None:
        if not 0 <= min(shape) <= shape[0] <= MOST_ROWS:
            raise PcaError(f"{name}: a sparse matrix may have up to {MOST_ROWS:,} rows, not {shape[0]:,}", "split it")
        super().__init__(name, shape, dtype, partial(stored.read, width=shape[-1]), names, labels or {})
        self._stored = stored
        self.density = min(entries / max(shape[0] * shape[-1], 1), 0.999)
        self.stores_float32 = dtype == np.float32
        self.details = {"format": "sparse", "stored_cells": entries}

    def is_worth_storing(self, *, often: bool) -> bool:
        return self.is_packed or bool(self.origin and self.origin.is_remote)

    def plain_numbers(self) -> set[int]:
        return set(range(self._width))

    def partitions(self, shape: Shape) -> list[range | None]:
        return super().partitions(shape) if isinstance(self._stored, ByRows) else [None]

    def _cuts(self, shape: Shape) -> list[slice]:
        with failures_of(self.name, ValueError):
            return cuts_by_entries(self._stored.starts, shape)

    def _batch(self, rows: slice, shape: Shape) -> MatrixBatch:
        with failures_of(self.name, ValueError):
            matrix = self._read(rows)
        return MatrixBatch(canonical(matrix), rows.start, self._labels, stays_sparse=shape.sparse_width > 0)


def cuts_by_entries(starts: Array, shape: Shape) -> list[slice]:
    """Pieces in which neither the stored cells, nor the dense ones that they come to, pass the shape's."""
    tallest = max(shape.cells // (shape.sparse_width or shape.width), 1)
    first = 0
    cuts = []
    while first < len(starts) - 1:
        full = int(np.searchsorted(starts, min(int(starts[first]) + shape.cells, int(starts[-1])), "right")) - 1
        stop = min(max(full, first + 1), first + tallest)
        cuts.append(slice(first, stop))
        first = stop
    return cuts


def by_rows(stored: ByRows, shape: tuple[int, int], *, is_csc: bool) -> ByRows | Regrouped:
    return Regrouped(partial(turned, stored.entries), shape) if is_csc else stored


def scipy_table(matrix: Any, names: Sequence[str] | None = None) -> SparseTable:
    if matrix.ndim != 2:
        raise PcaError(f"the sparse array has shape {matrix.shape}", "give a matrix with one row per sample")
    matrix = matrix.tocsr()
    stored = ByRows(matrix.indptr, matrix.indices, matrix.data)
    return SparseTable("the sparse matrix", matrix.shape, matrix.dtype, matrix.nnz, stored, names)
