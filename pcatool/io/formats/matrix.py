"""Tables that are one array of numbers, such as .npy files and arrays in memory."""

import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array, spans
from pcatool.compute.sparse import Matrix, Sparse, cellwise, dense
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.columnar import floats_of, is_number, typed_evidence
from pcatool.io.names import default_name
from pcatool.io.notation import NumberStyle
from pcatool.io.storage.joined import joined_files
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import (
    MOST_COLUMNS,
    BadCellError,
    Evidence,
    Piece,
    Places,
    Shape,
    Table,
    columns_at,
    too_many_columns,
)
from pcatool.records import Reason

_LONGEST_HEADER = 1 << 14  # numpy reads none longer.
_PIECES_PER_PARTITION = 32
_SAMPLED_CELLS = 1 << 20


Label = Callable[[slice], pa.Array]  # A column's cells in these rows.


def sliced(label: pa.Array, rows: slice) -> pa.Array:
    """Makes a `Label` of a column in memory."""
    return label[rows]


class MatrixBatch(NamedTuple):
    values: Matrix
    first_row: int
    labels: Sequence[Label] = ()  # The columns after those of `values`.
    stays_sparse: bool = False
    row_names: pa.Array | None = None  # For messages, where the rows are columns of the file.

    @property
    def rows(self) -> int:
        return len(self.values)

    def numbers(self, columns: Array) -> Matrix:
        if (labels := columns[columns >= self.values.shape[1]]).size:
            if len(columns) > 1 or not is_number((label := self.label(labels[0])).type):
                raise BadCellError(0, labels[0], "", "a label of the matrix cannot be a feature", "leave it out of -c")
            return floats_of(label, pa.float64())[:, None]
        values = self.values
        precision = np.float32 if values.dtype.kind == "f" and values.dtype.itemsize <= 4 else np.float64
        chosen = columns_at(values, columns) if isinstance(values, Sparse) else np.asarray(columns_at(values, columns))
        floats = cellwise(lambda cells: cells.astype(precision, copy=False), chosen)
        return floats if self.stays_sparse else dense(floats)

    def label(self, column: int) -> pa.Array:
        if (beyond := column - self.values.shape[1]) >= 0:
            return self.labels[beyond](slice(self.first_row, self.first_row + self.rows))
        values = dense(self.values[:, column : column + 1])[:, 0]
        return arrays.from_numpy(values, values == values)

    def evidence(self, columns: Array) -> Evidence:
        return typed_evidence(self, columns, columns < self.values.shape[1], NumberStyle())

    @property
    def places(self) -> Places:
        return Places(self.first_row + 1, names=self.row_names)


class MatrixTable(Table):
    def __init__(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: np.dtype,
        read: Callable[[slice], Any],
        names: Sequence[str] | None = None,
        labels: Mapping[str, Label] | None = None,
    ) -> None:
        if len(shape) not in (1, 2) or dtype.kind not in "fiub":
            raise PcaError(
                f"{name} is an array of shape {shape} and type {dtype}, not a matrix of real numbers",
                "give a two-dimensional array with one row per sample",
            )
        self._width = shape[1] if len(shape) == 2 else 1
        if self._width > MOST_COLUMNS:
            raise too_many_columns(name)
        self.may_hold_ids = names is not None and labels is None
        super().__init__(name, [*(names or map(default_name, range(self._width))), *(labels or ())])
        self._read, self._labels = read, list((labels or {}).values())
        self.label_reasons |= dict.fromkeys(range(self._width, len(self.names)), Reason.ANNOTATION)
        self.expected_rows = self.size = shape[0]
        self.details = {"format": "npy"}

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        for number, rows in enumerate(self._cuts(shape) or [slice(0, 0)]):
            if (partition := number // _PIECES_PER_PARTITION) in (partitions or [partition]):
                yield Piece(partition, rows.start, rows.stop - rows.start, partial(self._batch, rows, shape))

    def partitions(self, shape: Shape) -> list[range | None]:
        count = max(-(-len(self._cuts(shape)) // _PIECES_PER_PARTITION), 1)
        return [range(number, number + 1) for number in range(count)]

    def _cuts(self, shape: Shape) -> list[slice]:
        return list(spans(int(self.expected_rows), shape.rows(self._width))) if self._width else []

    def _batch(self, rows: slice, shape: Shape) -> MatrixBatch:
        return MatrixBatch(self._read(rows).reshape(rows.stop - rows.start, self._width), rows.start, self._labels)

    def sample(self, columns: Sequence[int], rows: int) -> MatrixBatch:
        count = min(rows, max(_SAMPLED_CELLS // self._width, 10), int(self.expected_rows)) if self._width else 0
        return self._batch(slice(0, count), Shape(rows, 1))


def npy_header(name: str, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The array's shape, whether it is stored by columns, and its type."""
    # The header is Python source, and numpy passes on whatever parsing it raises.
    with failures_of(name, Exception):
        version = np.lib.format.read_magic(stream)
        read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        return read_header(stream)


def npy_table(origin: Origin) -> MatrixTable:
    with origin.open() as stream:
        head = io.BytesIO(stream.read(_LONGEST_HEADER))
    shape, by_columns, dtype = npy_header(origin.name, head)
    start = head.tell()
    table = MatrixTable(origin.name, shape, dtype, partial(_read_rows, origin, start, shape, by_columns, dtype))
    table.origin = origin
    end = start + math.prod(shape) * dtype.itemsize
    with failures_of(origin.name), origin.open_for_arrow() as file:
        if min(shape) < 0 or end > file.size():
            raise EOFError(f"its header promises an array of shape {shape}, which the file does not hold")
        if rest := file.read_at(len(np.lib.format.MAGIC_PREFIX), end):
            raise joined_files(origin.name) if rest == np.lib.format.MAGIC_PREFIX else OSError("bytes follow its array")
    return table


def _read_rows(
    origin: Origin, start: int, shape: tuple[int, ...], by_columns: bool, dtype: np.dtype, rows: slice
) -> Array:
    count, width = rows.stop - rows.start, int(np.prod(shape[1:]))
    if by_columns:
        runs = [(column * shape[0] + rows.start, count) for column in range(width)]
    else:
        runs = [(rows.start * width, count * width)]
    with failures_of(origin.name), origin.open_for_arrow() as file:
        data = b"".join(file.read_at(length * dtype.itemsize, start + at * dtype.itemsize) for at, length in runs)
        if len(data) < count * width * dtype.itemsize:
            raise EOFError("it ends before its last row")
    return np.frombuffer(data, dtype).reshape((count, width), order="F" if by_columns else "C")
