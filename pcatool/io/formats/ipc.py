"""An Arrow (Feather) file or stream, or an Arrow table in memory."""

import os
import struct
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from pcatool.compute.rows import spans
from pcatool.io.formats.columnar import (
    ColumnarBatch,
    ColumnarTable,
    batch_of,
    know_pandas_types,
    rows_within,
    varying_bytes,
)
from pcatool.io.storage.joined import joined_files, refuse_joined
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import Batch, Piece, Shape
from pcatool.settings import Reading

_MAGIC, _END_OF_STREAM = b"ARROW1", b"\xff\xff\xff\xff\0\0\0\0"


class ArrowTable(ColumnarTable):
    def __init__(self, name: str, data: Origin | pa.Table, reading: Reading) -> None:
        self._data = data
        self.origin = data if isinstance(data, Origin) else None
        self.name = name
        schema = self._schema()
        with failures_of(name, UnicodeError):
            super().__init__(name, self._schema() if know_pandas_types(schema) else schema, reading)
        self.details = {"format": "arrow"}
        if isinstance(data, Origin):
            self.size = data.size
            self.expected_rows = (data.size or 0) / (4 * len(self.names) or 1)
        else:
            self.size, self.expected_rows = data.nbytes, len(data)
        self.measure_vectors()

    def _schema(self) -> pa.Schema:
        return next(self._record_batches())[0].schema

    def _record_batches(self) -> Iterator[tuple[pa.Table, int]]:
        """Parts of the table with their sizes; the first is empty."""
        if not isinstance(self._data, Origin):
            yield from ((self._data.slice(0, 0), 0), (self._data, self._data.nbytes))
            return
        with failures_of(self.name, UnicodeError, struct.error), self._data.open_for_arrow() as file:
            read = _file_batches if file.read_at(len(_MAGIC), 0) == _MAGIC else _stream_batches
            for batch in read(self.name, file):
                batch.validate(full=True)
                yield pa.Table.from_batches([batch]), batch.nbytes

    def count_rows(self) -> int:
        return sum(len(part) for part, _ in self._record_batches())

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        def load(part: pa.Table, first_row: int) -> Batch:
            return ColumnarBatch(self, batch_of(part.select(columns)), columns, first_row)

        done, empty, varying = 0, None, self.varying(columns)
        for part, size in self._record_batches():
            empty = part if empty is None else empty
            text_bytes = max(map(varying_bytes, part.select(varying).to_batches()), default=0) if varying else 0
            for rows in spans(len(part), rows_within(shape, text_bytes)):
                count = rows.stop - rows.start
                yield Piece(0, done, size * count / len(part), partial(load, part[rows], done))
                done += count
        if not done:
            yield Piece(0, 0, 0, partial(load, empty, 0))


def _no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def _stream_batches(name: str, file: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    """Streams of the same columns may follow each other, as when a program appends to the file."""
    file.seek(0)
    schema = None
    while file.tell() < file.size():
        reader = pa.ipc.open_stream(file)
        if schema is None:
            yield _no_rows(schema := reader.schema)
        elif reader.schema != schema:
            raise joined_files(name)
        yield from reader
        file.seek(-len(_END_OF_STREAM), os.SEEK_CUR)
        if file.read(len(_END_OF_STREAM)) != _END_OF_STREAM:
            raise EOFError("the stream has no end marker, so its writer did not finish")


def _file_batches(name: str, file: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    reader = pa.ipc.open_file(file)
    yield _no_rows(reader.schema)
    refuse_joined(name, file, _MAGIC, _after_last_batch(file))
    yield from map(reader.get_batch, range(reader.num_record_batches))


def _after_last_batch(file: pa.NativeFile) -> range:
    """Up to the footer. Arrow does not tell, but the footer is a FlatBuffers table whose fourth field lists them."""
    end = file.size() - len(_MAGIC) - 4
    length = int.from_bytes(file.read_at(4, end), "little")
    footer = file.read_at(length, end - length)

    def number(kind: str, at: int) -> int:
        return int(struct.unpack_from(f"<{kind}", footer, at)[0])

    table = number("I", 0)
    fields = table - number("i", table)
    field = number("H", fields + 10) if number("H", fields) > 10 else 0
    batches = table + field + number("I", table + field)
    count = number("I", batches) if field else 0
    last = sum(struct.unpack_from("<qi4xq", footer, batches + 4 + 24 * (count - 1))) if count else 0
    return range(max(last, 0), end - length)
