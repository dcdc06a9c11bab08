"""A Parquet file."""

import threading
from binascii import a2b_base64
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pcatool.compute.rows import spans
from pcatool.io.formats.columnar import (
    ColumnarBatch,
    ColumnarTable,
    batch_of,
    is_number,
    know_pandas_types,
    rows_within,
    varying_bytes,
)
from pcatool.io.formats.wide_group import GroupRows, WideGroup
from pcatool.io.storage.joined import refuse_joined
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import LARGEST_EXACT_INTEGER, Batch, Piece, Shape
from pcatool.settings import Reading

_PIECES_PER_PARTITION = 32
_MANY_COLUMNS = 500
_SMALL_FILE = 16 << 20
_ROWS_IN_A_PAGE = 1 << 15
_ROWS_PROBED = 16
_FEW_COLUMNS = 40  # Up to here, Arrow's own threads cost more than they save.


class Relay[T]:
    """Workers take turns at one decoder. Each decodes its own piece, and works on it while the next decodes."""

    def __init__(self, pieces: Iterator[T]) -> None:
        self._pieces = enumerate(pieces)
        self._early: dict[int, T] = {}  # Decoded by a worker that overtook theirs.
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def take(self, turn: int) -> T:
        """Each turn can be taken once."""
        with self._lock:
            while turn not in self._early:
                if self._failure:
                    raise self._failure
                try:
                    self._early.update([next(self._pieces)])
                except StopIteration:  # Let through, it would pass for the end of the table.
                    self._failure = IndexError(f"there is no piece {turn}")
                except Exception as failure:
                    self._failure = failure
            return self._early.pop(turn)


class ParquetTable(ColumnarTable):
    origin: Origin
    _metadata: Any = None

    def __init__(self, origin: Origin, reading: Reading) -> None:
        self.origin, self.name = origin, origin.name
        self._int96_unit = "us"  # Nanoseconds wrap around outside the years 1678 to 2261.
        with failures_of(self.name, ValueError):
            super().__init__(origin.name, self._schema(), reading)
        groups = [self._metadata.row_group(group).num_rows for group in range(self._metadata.num_row_groups)]
        self._group_starts = [0, *accumulate(groups)]
        self._check_extent(groups)
        self._is_flat = self._metadata.num_columns == len(self.types)
        self._leaf_starts = (
            range(len(self.types) + 1) if self._is_flat else [0, *accumulate(map(_leaf_count, self.types))]
        )
        self.size, self.expected_rows = origin.size, self._group_starts[-1]
        self.details = {"format": "parquet", "row_groups": len(groups)}
        self.measure_vectors()

    def _schema(self) -> pa.Schema:
        """The types as they went in, where Arrow wrote the file and left a note of them."""
        with self._reader() as reader:
            self._metadata, schema = reader.metadata, reader.schema_arrow
        note = (self._metadata.metadata or {}).get(b"ARROW:schema")
        noted = _noted_types(note) if note else _Noted(0, "us", {}, False)
        self._int96_unit = noted.time_unit
        if noted.needs_pandas or self._int96_unit == "ns":
            with self._reader() as reader:
                schema = reader.schema_arrow
        for column, ordered in noted.categories.items() if noted.width == len(schema) else ():
            if is_number((field := schema.field(column)).type):
                schema = schema.set(column, field.with_type(pa.dictionary(pa.int32(), field.type, ordered)))
        return schema

    def _check_extent(self, groups: Sequence[int]) -> None:
        """Compare what the footer claims with the file."""
        with failures_of(self.name), self.origin.open_for_arrow() as file:
            if min(groups, default=0) < 0:
                raise OSError("a row group has a negative count of rows")
            end = 0
            if groups and (leaves := self._metadata.num_columns):
                last = self._chunk(len(groups) - 1, leaves - 1)
                end = (last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
            refuse_joined(
                self.name, file, b"PAR1", range(max(end, 0), file.size() - self._metadata.serialized_size - 8)
            )

    def _chunk(self, group: int, leaf: int) -> Any:
        return self._metadata.row_group(group).column(leaf)

    @contextmanager
    def _reader(self, *, in_batches: bool = False, as_categories: Sequence[int] | None = None) -> Iterator[Any]:
        # Without a buffer, a row group's columns are read whole. Each refill of it is a request to a store.
        buffer_size = 1 << (22 if self.origin.is_remote else 16)
        with failures_of(self.name, UnicodeError), self.origin.open_for_arrow() as file:
            reader = pq.ParquetReader()
            reader.open(
                file,
                metadata=self._metadata,
                buffer_size=buffer_size if in_batches else 0,
                pre_buffer=False,
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
                coerce_int96_timestamp_unit=self._int96_unit,
                read_dictionary=as_categories,
            )
            yield reader

    def is_worth_storing(self, *, often: bool) -> bool:
        if self.origin.is_remote or not self.expected_rows or not self.types:
            return self.origin.is_remote
        is_nested = any(kind.num_fields for kind in self.kinds)
        last = self._leaf_starts[-1] - 1
        with self._reader(in_batches=True) as reader:  # Asked for an unknown codec Arrow aborts; reading, it raises.
            next(reader.iter_batches(1, [0], column_indices=[last], use_threads=False), None)
            codec = reader.metadata.row_group(0).column(last).compression
        return (
            codec not in ("UNCOMPRESSED", "SNAPPY", "LZ4") or len(self.types) > _MANY_COLUMNS or (is_nested and often)
        )

    def count_rows(self) -> int:
        return self._group_starts[-1]

    def plain_numbers(self) -> set[int]:
        if not self.expected_rows:
            return set()
        with self._reader() as reader:
            group, schema = reader.metadata.row_group(0), reader.metadata.schema
        plain = set()
        for column, kind in enumerate(self.types):
            if not is_number(kind):
                continue
            chunk = group.column(leaf := self._leaf_starts[column])
            # Arrow aborts if asked for statistics that do not have the type, or the length, that the schema gives.
            is_safe = chunk.physical_type == schema.column(leaf).physical_type != "FIXED_LEN_BYTE_ARRAY"
            statistics = chunk.statistics if is_safe else None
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
                self._require_rows(run, len(data))
                yield self._batch(batch_of(data), columns, first_row)
        self.let_go()

    def _batch(self, data: pa.RecordBatch, columns: Sequence[int], first_row: int) -> Batch:
        if varying := self.varying(columns):
            with failures_of(self.name):  # The reader does not check that text is UTF-8.
                data.select(np.searchsorted(columns, varying).tolist()).validate(full=True)
        return ColumnarBatch(self, data, columns, first_row)

    def _require_rows(self, run: range, found: int) -> None:
        if found != (claimed := self._group_starts[run.stop] - self._group_starts[run.start]):
            raise OSError(f"its footer counts {claimed:,} rows where there are {found:,}")

    def _heights(self, runs: Iterable[range], columns: Sequence[int], shape: Shape) -> Iterator[tuple[range, int]]:
        """How many of each run's rows make a piece, given the bytes of their text."""
        leaves, probed = list(self._leaves(self.varying(columns))), {}
        for run in runs:
            size, rows = 0.0, self._group_starts[run.stop] - self._group_starts[run.start]
            if leaves and rows:
                with self._reader(in_batches=True, as_categories=leaves) as reader:
                    groups = map(reader.metadata.row_group, run)
                    size = sum(group.column(leaf).total_uncompressed_size for group in groups for leaf in leaves) / rows
                    # Texts that repeat are stored once, so it takes a look to know their size. Like runs share one.
                    if (like := (self._partition_of(run, shape), f"{size:.0e}")) not in probed:
                        batches = reader.iter_batches(_ROWS_PROBED, list(run), column_indices=leaves, use_threads=False)
                        probed[like] = sum(map(varying_bytes, islice(batches, 1)))
                size = max(size, probed[like])
            yield run, rows_within(shape, size)

    def let_go(self) -> None:
        if (self.size or 0) < _SMALL_FILE and not self.origin.is_remote:
            self._metadata = None

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        row_size = (self.size or 0) / max(self.expected_rows, 1)

        def load(run: range, first_row: int) -> Batch:
            (batch,) = self._bands(run, first_row, [columns])
            return batch

        def take(relay: Relay[pa.RecordBatch], turn: int, first_row: int) -> Batch:
            return self._batch(relay.take(turn), columns, first_row)

        runs = (run for run in self._runs(shape) if partitions is None or self._partition_of(run, shape) in partitions)
        for run, height in self._heights(runs, columns, shape):
            partition = self._partition_of(run, shape)
            row, stop = self._group_starts[run.start], self._group_starts[run.stop]
            if stop - row <= 2 * height:
                yield Piece(partition, row, (stop - row) * row_size, partial(load, run, row))
                continue
            if self._is_best_whole(stop - row, height, columns, shape):
                group = WideGroup(partial(self._bands, run, row), stop - row, self.types)
                for rows in spans(stop - row, height):
                    size = (rows.stop - rows.start) * row_size
                    yield Piece(partition, row + rows.start, size, partial(GroupRows, group, rows, row))
                continue
            relay = Relay(self._decoded(run, height, columns))
            parts = list(spans(stop - row, height))
            for turn, rows in enumerate(parts):
                first, size = row + rows.start, (rows.stop - rows.start) * row_size
                yield Piece(partition, first, size, partial(take, relay, turn, first))

    def _is_best_whole(self, rows: int, height: int, columns: Sequence[int], shape: Shape) -> bool:
        """Whether to decode a large row group column by column, which is quicker."""
        if self.vector_widths:
            return False
        if len(columns) > _MANY_COLUMNS and rows <= _ROWS_IN_A_PAGE:
            return True
        size = rows * len(columns) * (4 if self.stores_float32 else 8)
        has_long_texts = height < shape.rows()
        may_be_kept_narrow = not any(map(pa.types.is_floating, self.kinds))
        return size <= shape.decoded_bytes and not (has_long_texts or may_be_kept_narrow)

    def _decoded(self, run: range, height: int, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """In batches of exactly `height` rows, which Arrow does not promise, and then the rest."""
        rows = self._group_starts[run.stop] - self._group_starts[run.start]
        found = 0
        pending = []
        shares_columns = len(columns) > _FEW_COLUMNS
        with self._reader(in_batches=True) as reader:
            for data in reader.iter_batches(height, list(run), self._leaves(columns), use_threads=shares_columns):
                pending.append(data)
                found += len(data)
                while sum(map(len, pending)) >= height and (found < rows or sum(map(len, pending)) > height):
                    whole = _as_one(pending)
                    pending = [whole[height:]] if len(whole) > height else []
                    yield whole[:height] if pending else whole
            self._require_rows(run, found)
        yield _as_one(pending)


def _as_one(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else batch_of(pa.Table.from_batches(batches))


class _Noted(NamedTuple):
    width: int
    time_unit: str
    categories: dict[int, bool]  # Whether each is ordered.
    needs_pandas: bool


@lru_cache(maxsize=1)  # The parts of a table share one.
def _noted_types(note: bytes) -> _Noted:
    schema = pa.ipc.read_schema(pa.py_buffer(a2b_base64(note)))
    units = {kind.unit for kind in schema.types if isinstance(kind, pa.TimestampType)}
    categories = {at: kind.ordered for at, kind in enumerate(schema.types) if isinstance(kind, pa.DictionaryType)}
    return _Noted(len(schema), "ns" if units == {"ns"} else "us", categories, know_pandas_types(schema))


def _leaf_count(kind: pa.DataType) -> int:
    """How many of Parquet's own columns make up one of Arrow's."""
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(index).type) for index in range(kind.num_fields)) or 1
