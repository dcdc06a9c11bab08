"""A Parquet file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pcatool.compute.rows import spans
from pcatool.io.columnar import ColumnarBatch, ColumnarTable, batch_of, is_number
from pcatool.io.origins import Origin, failures_of
from pcatool.io.table import LARGEST_EXACT_INTEGER, Batch, Piece, Shape
from pcatool.io.wide_group import GroupRows, WideGroup
from pcatool.settings import Reading

_PIECES_PER_PARTITION = 32
_MANY_COLUMNS = 500
_SMALL_FILE = 16 << 20
_ROWS_IN_A_PAGE = 1 << 15


class ParquetTable(ColumnarTable):
    origin: Origin

    def __init__(self, origin: Origin, reading: Reading) -> None:
        self.origin, self.name = origin, origin.name
        self._metadata: Any = None
        with self._reader() as reader:
            self._metadata, schema = reader.metadata, reader.schema_arrow
        super().__init__(origin.name, schema, reading)
        groups = [self._metadata.row_group(group).num_rows for group in range(self._metadata.num_row_groups)]
        self._group_starts = [0, *accumulate(groups)]
        self._is_flat = self._metadata.num_columns == len(self.types)
        self._leaf_starts = (
            range(len(self.types) + 1) if self._is_flat else [0, *accumulate(map(_leaf_count, self.types))]
        )
        self.size, self.expected_rows = origin.size, self._group_starts[-1]
        self.worth_storing = origin.is_remote or self._is_slow_to_decode()
        self.details = {"format": "parquet", "row_groups": len(groups)}
        self.measure_vectors()

    @contextmanager
    def _reader(self, *, in_batches: bool = False) -> Iterator[Any]:
        # Without a buffer, a row group's columns are read whole. Each refill of it is a request to a store.
        buffer_size = 1 << (22 if self.origin.is_remote else 16)
        with failures_of(self.name), self.origin.open_for_arrow() as file:
            reader = pq.ParquetReader()
            reader.open(
                file,
                metadata=self._metadata,
                buffer_size=buffer_size if in_batches else 0,
                pre_buffer=False,
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
            )
            yield reader

    def _is_slow_to_decode(self) -> bool:
        if not self.expected_rows or not self.types:
            return False
        is_nested = any(kind.num_fields for kind in self.kinds)
        codec = self._metadata.row_group(0).column(self._leaf_starts[-1] - 1).compression
        return codec not in ("UNCOMPRESSED", "SNAPPY", "LZ4") or len(self.types) > _MANY_COLUMNS or is_nested

    def count_rows(self) -> int:
        return self._group_starts[-1]

    def plain_numbers(self) -> set[int]:
        if not self.expected_rows:
            return set()
        with self._reader() as reader:
            group = reader.metadata.row_group(0)
        plain = set()
        for column, kind in enumerate(self.types):
            statistics = group.column(self._leaf_starts[column]).statistics if is_number(kind) else None
            if statistics is None or not statistics.has_min_max:
                continue
            # The raw minimum of a large unsigned column is negative.
            if not pa.types.is_integer(kind) or abs(statistics.min_raw) < LARGEST_EXACT_INTEGER:
                plain.add(column)
        return plain

    def _runs(self, shape: Shape) -> list[range]:
        """Row groups by the piece: small ones together, large ones alone."""
        starts, runs, first = self._group_starts, [], 0
        for group in range(1, len(starts) - 1):
            if starts[group + 1] - starts[first] > shape.rows():
                runs.append(range(first, group))
                first = group
        return [*runs, range(first, len(starts) - 1)]

    def _partition_of(self, run: range, shape: Shape) -> int:
        return self._group_starts[run.start] // (_PIECES_PER_PARTITION * shape.rows())

    def partitions(self, shape: Shape) -> list[range | None]:
        numbers = sorted({self._partition_of(run, shape) for run in self._runs(shape)})
        return [range(number, number + 1) for number in numbers]

    def _leaves(self, columns: Sequence[int]) -> Sequence[int]:
        if self._is_flat:
            return columns
        return [leaf for column in columns for leaf in range(*self._leaf_starts[column : column + 2])]

    def _bands(self, run: range, first_row: int, bands: Iterable[Sequence[int]]) -> Iterator[Batch]:
        """All the rows of these row groups, for each set of columns in turn."""
        with self._reader() as reader:
            for columns in bands:
                data = reader.read_row_groups(list(run), column_indices=self._leaves(columns), use_threads=False)
                yield ColumnarBatch(self, batch_of(data), columns, first_row)
        self.let_go()

    def let_go(self) -> None:
        if (self.size or 0) < _SMALL_FILE and not self.origin.is_remote:
            self._metadata = None

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        row_size = (self.size or 0) / max(self.expected_rows, 1)

        def load(run: range, first_row: int) -> Batch:
            (batch,) = self._bands(run, first_row, [columns])
            return batch

        for run in self._runs(shape):
            partition = self._partition_of(run, shape)
            if partitions is not None and partition not in partitions:
                continue
            row, stop = self._group_starts[run.start], self._group_starts[run.stop]
            if stop - row <= 2 * shape.rows():
                yield Piece(partition, row, (stop - row) * row_size, partial(load, run, row))
                continue
            if len(columns) > _MANY_COLUMNS and stop - row <= _ROWS_IN_A_PAGE and not self.vector_widths:
                group = WideGroup(partial(self._bands, run, row), stop - row, self.types)
                for rows in spans(stop - row, shape.rows()):
                    size = (rows.stop - rows.start) * row_size
                    yield Piece(partition, row + rows.start, size, partial(GroupRows, group, rows, row))
                continue
            # A large row group can only be decoded in order; Arrow shares out its columns.
            with self._reader(in_batches=True) as reader:
                for data in reader.iter_batches(shape.rows(), list(run), column_indices=self._leaves(columns)):
                    batch = partial(ColumnarBatch, self, data, columns, row)
                    yield Piece(partition, row, data.num_rows * row_size, batch)
                    row += data.num_rows


def _leaf_count(kind: pa.DataType) -> int:
    """How many of Parquet's own columns make up one of Arrow's."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(index).type) for index in range(kind.num_fields)) or 1
