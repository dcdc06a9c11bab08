"""Getting at the rows of a sparse matrix, in whatever order its entries are stored."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse

from pcatool.compute.rows import Array, spans
from pcatool.errors import PcaError

ENTRIES_AT_ONCE = 1 << 20


class Sliceable(Protocol):
    """An array that is read a slice at a time."""

    def __getitem__(self, part: slice, /) -> Array: ...


class Entries(NamedTuple):
    rows: Array
    columns: Array
    values: Array


class ByRows(NamedTuple):
    """CSR. Row i has the entries from `starts[i]` to `starts[i + 1]`."""

    starts: Array
    columns: Sliceable
    values: Sliceable

    def require_whole(self, rows: int, entries: int) -> ByRows:
        starts = self.starts
        is_rising = starts.dtype.kind in "iu" and starts.shape == (rows + 1,) and (starts[1:] >= starts[:-1]).all()
        if not (is_rising and starts[0] == 0 and starts[-1] == entries):
            raise ValueError("its index of rows does not match its entries")
        return self

    def read(self, rows: slice, width: int) -> Any:
        starts = self.starts[rows.start : rows.stop + 1]
        part = slice(int(starts[0]), int(starts[-1]))
        parts = _summable(self.values[part]), _within(self.columns[part], width), (starts - starts[0]).astype(np.int32)
        return scipy.sparse.csr_array(parts, (len(starts) - 1, width))

    def entries(self) -> Iterator[Entries]:
        for part in spans(int(self.starts[-1]), ENTRIES_AT_ONCE):
            first, stop = np.searchsorted(self.starts, [part.start, part.stop - 1], "right")
            counts = np.diff(self.starts[first - 1 : stop + 1].clip(part.start, part.stop))
            yield Entries(np.repeat(np.arange(first - 1, stop), counts), self.columns[part], self.values[part])


def turned(entries: Callable[[], Iterable[Entries]]) -> Iterator[Entries]:
    return (Entries(columns, rows, values) for rows, columns, values in entries())


def _within(positions: Array, count: int) -> Array:
    """scipy trusts them, and would write outside its arrays."""
    if positions.dtype.kind not in "iu" or (positions.size and not 0 <= positions.min() <= positions.max() < count):
        raise ValueError("an entry lies outside the matrix")
    return positions.astype(np.int32 if count < 2**31 else np.int64, copy=False)


def _summable(values: Array) -> Array:
    """Entries for one cell are added up, which must not overflow."""
    return values.astype(np.float32 if values.dtype.kind == "f" and values.itemsize <= 4 else np.float64, copy=False)


class _Spooled(NamedTuple):
    file: IO[bytes]
    offset: int
    dtype: np.dtype

    def read(self, part: slice) -> Array:
        values = np.empty(part.stop - part.start, self.dtype)
        os.preadv(self.file.fileno(), [values.data], self.offset + part.start * values.itemsize)
        return values


class _Layer(NamedTuple):
    """Some of the entries, in CSR, for the rows from the first to the last that they touch."""

    rows: range
    starts: _Spooled
    columns: _Spooled
    values: _Spooled

    def entries_in(self, rows: slice) -> Entries:
        first, stop = max(rows.start, self.rows.start), min(rows.stop, self.rows.stop)
        starts = self.starts.read(slice(first - self.rows.start, stop - self.rows.start + 1))
        part = slice(int(starts[0]), int(starts[-1]))
        numbers = np.arange(first, stop, dtype=np.int64) - rows.start
        return Entries(
            np.repeat(numbers.astype(np.int32), np.diff(starts)), self.columns.read(part), self.values.read(part)
        )


class Regrouped:
    """Entries in any order are read once, and sorted by row, a part at a time, into a temporary file."""

    def __init__(self, entries: Callable[[], Iterable[Entries]], shape: tuple[int, int]) -> None:
        self._entries, self._shape = entries, shape

    def __reduce__(self) -> tuple[Any, ...]:
        return Regrouped, (self._entries, self._shape)  # Another machine makes its own file.

    @property
    def starts(self) -> Array:
        return self._sorted[0]

    @cached_property
    def _sorted(self) -> tuple[Array, list[_Layer]]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        height, width = self._shape
        counts, layers = np.zeros(height + 1, np.int64), []
        for rows, columns, values in (part for part in self._entries() if len(part.values)):
            first, stop = int(_within(rows, height).min()), int(rows.max()) + 1
            places = _within(rows - first, height), _within(columns, width)
            matrix = scipy.sparse.csr_array((_summable(values), places), (stop - first, width))
            counts[first + 1 : stop + 1] += np.diff(matrix.indptr)
            parts = (_spooled(file, part) for part in (matrix.indptr, matrix.indices, matrix.data))
            layers.append(_Layer(range(first, stop), *parts))
        file.flush()
        return counts.cumsum(), layers

    def read(self, rows: slice, width: int) -> Any:
        touched = (layer for layer in self._sorted[1] if layer.rows.start < rows.stop and rows.start < layer.rows.stop)
        parts = [layer.entries_in(rows) for layer in touched]
        if not parts:
            dtype = self._sorted[1][0].values.dtype if self._sorted[1] else np.float64
            return scipy.sparse.csr_array((rows.stop - rows.start, width), dtype=dtype)
        numbers, columns, values = map(np.concatenate, zip(*parts, strict=True))
        return scipy.sparse.csr_array((values, (numbers, columns)), (rows.stop - rows.start, width))


def _spooled(file: IO[bytes], values: Array) -> _Spooled:
    spooled = _Spooled(file, file.tell(), values.dtype)
    try:
        file.write(values.data)
    except OSError as error:
        raise PcaError("there is no room to sort a sparse matrix by rows", "point TMPDIR at a larger disk") from error
    return spooled
