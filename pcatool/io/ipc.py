"""An Arrow (Feather) file or stream, or an Arrow table in memory."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from pcatool.compute.rows import spans
from pcatool.io.columnar import ColumnarBatch, ColumnarTable, batch_of
from pcatool.io.origins import Origin, failures_of
from pcatool.io.table import Batch, Piece, Shape
from pcatool.settings import Reading


class ArrowTable(ColumnarTable):
    worth_storing = False

    def __init__(self, name: str, data: Origin | pa.Table, reading: Reading) -> None:
        self._data = data
        self.origin = data if isinstance(data, Origin) else None
        self.name = name
        super().__init__(name, next(self._record_batches())[0].schema, reading)
        self.details = {"format": "arrow"}
        self.size = data.size if isinstance(data, Origin) else data.nbytes
        self.expected_rows = (self.size or 0) / (4 * len(self.names) or 1) if isinstance(data, Origin) else len(data)
        self.measure_vectors()

    def _record_batches(self) -> Iterator[tuple[pa.Table, int]]:
        """Parts of the table with their sizes; the first is empty."""
        if not isinstance(self._data, Origin):
            yield from ((self._data.slice(0, 0), 0), (self._data, self._data.nbytes))
            return
        with failures_of(self.name), self._data.open_for_arrow() as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                file.seek(0)
                batches = reader = pa.ipc.open_stream(file)
            yield pa.Table.from_batches([], reader.schema), 0
            for batch in batches:
                batch.validate(full=True)
                yield pa.Table.from_batches([batch]), batch.nbytes

    def count_rows(self) -> int:
        return sum(len(part) for part, _ in self._record_batches())

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        def load(part: pa.Table, first_row: int) -> Batch:
            return ColumnarBatch(self, batch_of(part.select(columns)), columns, first_row)

        done, empty = 0, None
        for part, size in self._record_batches():
            empty = part if empty is None else empty
            for rows in spans(len(part), shape.rows()):
                count = rows.stop - rows.start
                yield Piece(0, done, size * count / len(part), partial(load, part[rows], done))
                done += count
        if not done:
            yield Piece(0, 0, 0, partial(load, empty, 0))
