"""Several files as one table."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats import open_table
from pcatool.io.locations import Location, origin_at
from pcatool.io.origins import Origin, is_pipe, require_unchanged
from pcatool.io.table import BadCellError, Batch, Evidence, Expectation, Piece, Shape, Table, folded
from pcatool.io.text.intruders import REPEATED_HEADER_HINT
from pcatool.settings import Reading
from pcatool.wording import argument, quoted


class Inputs:
    """Tables in order, each opened when it is first needed."""

    def __init__(
        self,
        sources: Sequence[Location | Table],
        reading: Reading,
        known: Collection[str] = (),
        *,
        keep_empty: bool = False,
    ) -> None:
        self.reading, self._sources = reading, list(sources)
        self._origins: list[Origin] = []
        self._stamps: list[object] = []
        self._pipes: list[Origin] = []
        self.repeatable = not any(isinstance(source, Location) and is_pipe(source.path) for source in sources)
        self._expected = Expectation({folded(name) for name in known}, keep_empty)
        self.first = self.table(0)
        if len(sources) > 1 and self.first.details.get("header", True):
            self._expected = Expectation({folded(name) for name in self.first.names}, keep_empty, self.first)

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Table]:
        return map(self.table, range(len(self)))

    @property
    def name(self) -> str:
        return self.first.name if len(self) == 1 else f"{self.first.name} and {len(self) - 1:,} more"

    @property
    def notes(self) -> list[str]:
        tables = (table for table in self._sources if isinstance(table, Table))
        return list(dict.fromkeys(note for table in tables for note in table.notes))

    def table(self, number: int) -> Table:
        source = self._sources[number]
        if isinstance(source, Table):
            return source
        origin = origin_at(source.path)
        self._origins.append(origin)
        self._stamps.append(origin.stamp())
        self._pipes += [] if origin.repeatable else [origin]
        table = open_table(origin, self.reading, self._expected)
        keys = {key: value for key, value in source.partition if key not in table.names}
        self._sources[number] = table = _WithKeys(table, keys) if keys else table
        return table

    def stop_recording(self) -> None:
        """Say that the open tables are now being read for the last time, should they be pipes."""
        for pipe in self._pipes:
            pipe.stop_recording()

    def require_unchanged(self) -> None:
        require_unchanged(self._origins, self._stamps)


@contextmanager
def cells_of(table: Table, batch: Batch) -> Iterator[None]:
    """Give a bad cell its place and cure."""
    try:
        yield
    except BadCellError as bad:
        name = table.names[bad.column]
        cure = bad.cure or (
            f"fix the cell, treat it as missing with --na-value {argument(bad.text.strip())}, "
            f"or leave the column out with -x {argument(name)}"
        )
        if bad.text.strip() == name:
            cure = REPEATED_HEADER_HINT
        what = f"{quoted(bad.text)} {bad.cause}" if bad.text else bad.cause
        raise PcaError(f"{table.name}, {batch.place(bad.row)}, column {quoted(name)}: {what}", cure) from None


class _WithKeys(Table):
    """A file of a partitioned folder, with the keys from its path as further columns."""

    def __init__(self, table: Table, keys: dict[str, str]) -> None:
        vars(self).update(vars(table), is_text=table.is_text, worth_storing=table.worth_storing)
        self._table, self._values = table, dict(enumerate(keys.values(), len(table.names)))
        self.names = [*table.names, *keys]
        self.label_reasons = table.label_reasons | dict.fromkeys(self._values, "partition key")

    def _stored(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if column not in self._values]

    def _keyed(self, load: Callable[[], Batch]) -> Batch:
        return _KeyedBatch(load(), self._values)

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        for piece in self._table.pieces(self._stored(columns), shape, partitions):
            yield piece._replace(load=partial(self._keyed, piece.load))

    def partitions(self, shape: Shape) -> list[range | None]:
        return self._table.partitions(shape)

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        return self._table.sample(columns, rows)

    def plain_numbers(self) -> set[int]:
        return self._table.plain_numbers()


class _KeyedBatch(NamedTuple):
    batch: Batch
    keys: dict[int, str]

    @property
    def rows(self) -> int:
        return self.batch.rows

    def numbers(self, columns: Array) -> Array:
        for column in self.keys.keys() & set(columns.tolist()):
            raise BadCellError(0, column, "", "a partition key cannot be a feature", "leave it out of -c")
        return self.batch.numbers(columns)

    def label(self, column: int) -> pa.Array:
        if column not in self.keys:
            return self.batch.label(column)
        return arrays.take(arrays.texts_of([self.keys[column]]), np.zeros(self.rows, np.intp))

    def evidence(self, columns: Array) -> Evidence:
        return self.batch.evidence(columns)

    def place(self, row: int) -> str:
        return self.batch.place(row)
