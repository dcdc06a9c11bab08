"""A Parquet row group that is read column by column into one matrix, of which the blocks are slices.

Decoding it row by row would hold a page of every column, twice over, beside the blocks made from them.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array, spans
from pcatool.io.formats.columnar import float_type_for
from pcatool.io.table import BadCellError, Batch, Evidence, Places
from pcatool.threads import thread_pool

_BAND_CELLS = 1 << 18
Read = Callable[[Iterable[Sequence[int]]], Iterator[Batch]]


class WideGroup:
    def __init__(self, read: Read, rows: int, types: Sequence[pa.DataType]) -> None:
        self._read, self._rows, self._types = read, rows, types
        self._lock = threading.Lock()
        self._matrices: dict[bytes, Array] = {}
        self._labels: dict[int, pa.Array] = {}

    def numbers(self, columns: Array) -> Array:
        with self._lock:
            if (key := columns.tobytes()) not in self._matrices:
                self._matrices[key] = self._gathered(columns)
            return self._matrices[key]

    def label(self, column: int) -> pa.Array:
        with self._lock:
            if column not in self._labels:
                (batch,) = self._read([[column]])
                self._labels[column] = batch.label(column)
            return self._labels[column]

    def evidence(self, columns: Array) -> Evidence:
        (batch,) = self._read([sorted(columns.tolist())])
        return batch.evidence(columns)

    def _gathered(self, columns: Array) -> Array:

        bands = list(spans(len(columns), _BAND_CELLS // self._rows))
        target = float_type_for({self._types[column] for column in columns})
        matrix = np.empty((self._rows, len(columns)), f"f{target.byte_width}", order="F")

        def fill(share: list[slice]) -> None:
            batches = self._read(sorted(columns[band].tolist()) for band in share)
            for batch, band in zip(batches, share, strict=True):
                matrix[:, band] = batch.numbers(columns[band])

        workers = pa.cpu_count()
        with thread_pool(workers) as pool:
            list(pool.map(fill, [bands[share] for share in spans(len(bands), -(-len(bands) // workers))]))
        return matrix


class GroupRows(NamedTuple):
    group: WideGroup
    span: slice
    first_row: int  # Of the group, in its file.

    @property
    def rows(self) -> int:
        return int(self.span.stop - self.span.start)

    def numbers(self, columns: Array) -> Array:
        try:
            return self.group.numbers(columns)[self.span]
        except BadCellError as bad:
            bad.row -= self.span.start
            raise

    def label(self, column: int) -> pa.Array:
        return self.group.label(column)[self.span]

    def evidence(self, columns: Array) -> Evidence:
        return Evidence(*(matrix[self.span] for matrix in self.group.evidence(columns)))

    @property
    def places(self) -> Places:
        return Places(self.first_row + self.span.start + 1)
