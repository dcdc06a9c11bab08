"""Tables that are one array of numbers: .npy files, and arrays in memory."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array, spans
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.names import default_name
from pcatool.io.storage.joined import joined_files
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import MOST_COLUMNS, Evidence, Piece, Places, Shape, Table, columns_at, too_many_columns

_LONGEST_HEADER = 1 << 14  # numpy reads none longer.


class MatrixBatch(NamedTuple):
    values: Array
    first_row: int
    row_names: pa.Array | None = None  # If present, this is the last column.

    @property
    def rows(self) -> int:
        return len(self.values)

    def numbers(self, columns: Array) -> Array:
        single = self.values.dtype.kind == "f" and self.values.itemsize <= 4
        return np.asarray(columns_at(self.values, columns), np.float32 if single else np.float64)

    def label(self, column: int) -> pa.Array:
        if column == self.values.shape[1]:
            return self.row_names
        values = self.values[:, column]
        return arrays.from_numpy(values, values == values)

    def evidence(self, columns: Array) -> Evidence:
        return Evidence.of_numbers(self.numbers(columns))

    @property
    def places(self) -> Places:
        return Places(self.first_row + 1, names=self.row_names)


class MatrixTable(Table):
    def __init__(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: np.dtype,
        read: Callable[[slice], Array],
        names: Sequence[str] | None = None,
    ) -> None:
        if len(shape) not in (1, 2) or dtype.kind not in "fiub":
            raise PcaError(
                f"{name} is an array of shape {shape} and type {dtype}, not a matrix of real numbers",
                "give a two-dimensional array with one row per sample",
            )
        self._width = shape[1] if len(shape) == 2 else 1
        if self._width > MOST_COLUMNS:
            raise too_many_columns(name)
        super().__init__(name, names or [default_name(position) for position in range(self._width)])
        self._read, self._row_bytes = read, self._width * dtype.itemsize
        self.expected_rows, self.size = shape[0], shape[0] * self._row_bytes
        self.may_hold_ids = names is not None
        self.details = {"format": "npy"}

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        def load(rows: slice) -> MatrixBatch:
            return MatrixBatch(self._read(rows).reshape(rows.stop - rows.start, self._width), rows.start)

        for rows in spans(int(self.expected_rows), shape.rows(self._width)) if self.size else [slice(0, 0)]:
            yield Piece(0, rows.start, (rows.stop - rows.start) * self._row_bytes, partial(load, rows))


def npy_table(origin: Origin) -> MatrixTable:
    with origin.open() as stream:
        head = io.BytesIO(stream.read(_LONGEST_HEADER))
    # The header is Python source, and numpy passes on whatever parsing it raises.
    with failures_of(origin.name, Exception):
        version = np.lib.format.read_magic(head)
        read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        shape, by_columns, dtype = read_header(head)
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
