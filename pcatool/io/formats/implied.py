"""Label columns that a file implies and does not store: a folder's partition keys, and a pandas range index."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix
from pcatool.io import arrays
from pcatool.io.table import BadCellError, Batch, Evidence, Piece, Places, Shape, Table
from pcatool.records import Reason


class _Implied(NamedTuple):
    name: str
    reason: str
    cells: Callable[[int, int], pa.Array]  # Given a piece's number and its count of rows.


def with_partition_keys(table: Table, keys: Sequence[tuple[str, str]]) -> Table:
    return _with(table, [_Implied(key, "partition key", partial(_repeated, text)) for key, text in dict(keys).items()])


def with_range_index(table: Table, name: str, index: range) -> Table:
    return _with(table, [_Implied(name, Reason.STORED_INDEX, partial(_counting, index))])


def _repeated(text: str, first_row: int, rows: int) -> pa.Array:
    return arrays.take(arrays.texts_of([text]), np.zeros(rows, np.intp))


def _counting(index: range, first_row: int, rows: int) -> pa.Array:
    return arrays.from_numpy(index.start + index.step * np.arange(first_row, first_row + rows))


def _with(table: Table, implied: Sequence[_Implied]) -> Table:
    lacking = [column for column in implied if column.name not in table.names]
    return cast(Table, _ExtendedTable(table, lacking)) if lacking else table


class _ExtendedTable:
    """In all that does not concern the further columns, it is the table itself."""

    find, entries, is_loose_index = Table.find, Table.entries, Table.is_loose_index

    def __init__(self, table: Table, implied: Sequence[_Implied]) -> None:
        self._table, self._implied = table, dict(enumerate(implied, len(table.names)))
        self.names = [*table.names, *(column.name for column in implied)]
        self.label_reasons = table.label_reasons | {at: column.reason for at, column in self._implied.items()}
        self.implied = table.implied | self._implied.keys()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_table"), name)  # Pickle asks before there is a table.

    def _stored(self, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if column not in self._implied]

    def _extended(self, piece: Piece) -> Batch:
        return _ExtendedBatch(piece.load(), piece.number, self._implied)

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        for piece in self._table.pieces(self._stored(columns), shape, partitions):
            yield piece._replace(load=partial(self._extended, piece))

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        return _ExtendedBatch(self._table.sample(self._stored(columns), rows), 0, self._implied)

    def label_type(self, column: int) -> pa.DataType:
        return self._implied[column].cells(0, 0).type if column in self._implied else self._table.label_type(column)


class _ExtendedBatch(NamedTuple):
    batch: Batch
    number: int
    implied: dict[int, _Implied]

    @property
    def rows(self) -> int:
        return self.batch.rows

    def numbers(self, columns: Array) -> Matrix:
        if refused := self.implied.keys() & set(columns.tolist()):
            cause = f"a {self.implied[min(refused)].reason} cannot be a feature"
            raise BadCellError(0, min(refused), "", cause, "leave it out of -c")
        return self.batch.numbers(columns)

    def label(self, column: int) -> pa.Array:
        if column in self.implied:
            return self.implied[column].cells(self.number, self.rows)
        return self.batch.label(column)

    def evidence(self, columns: Array) -> Evidence:
        stored = ~np.isin(columns, list(self.implied))
        evidence = Evidence.of_numbers(np.full((self.rows, len(columns)), np.nan))
        for whole, part in zip(evidence, self.batch.evidence(columns[stored]), strict=True):
            whole[:, stored] = part
        return evidence

    @property
    def places(self) -> Places:
        return self.batch.places
