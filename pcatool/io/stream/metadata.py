"""Labels from a second table, joined by sample name."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.names import EXTENSION, folded
from pcatool.io.table import Shape, Table
from pcatool.wording import quoted


class Metadata:
    """The key is a column that both tables have and that does not repeat; failing that, each one's first."""

    def __init__(self, table: Table, labels: Sequence[str]) -> None:
        if not labels:
            raise PcaError("--metadata needs sample names, and the table has no label column", "use --label")
        everything = range(len(table.names))
        batches = [piece.load() for piece in table.pieces(everything, Shape(1 << 18, len(everything)))]
        columns = [pa.concat_arrays([batch.label(column) for batch in batches]) for column in everything]
        ours = [folded(name) for name in labels]
        shared = (column for column in everything if folded(table.names[column]) in ours)
        key = next((column for column in shared if _first_repeat(columns[column]) is None), 0)
        self.label = ours.index(folded(table.names[key])) if folded(table.names[key]) in ours else 0
        if (repeat := _first_repeat(columns[key])) is not None:
            raise PcaError(
                f"{table.name}: the sample {quoted(repeat)} has more than one row",
                "put the sample names in the first column, once each",
            )
        self.name, self.keys = table.name, _keys(columns[key])
        added = [column for column in everything if column != key and folded(table.names[column]) not in ours]
        self.names = [table.names[column] for column in added]
        self._columns = [columns[column] for column in added]

    def rows_for(self, labels: Sequence[pa.Array]) -> Array:
        """By the exact name or, failing that, where one name is the other without its folder and extensions."""
        names = self.names_in(labels)
        rows = arrays.positions_in(names, self.keys)
        if (rows < 0).any():
            for shorter in _shortenings(names):
                rows = np.where(rows < 0, arrays.positions_in(shorter, self.keys), rows)
            short_keys, owners = self._short_keys
            rows = np.where(rows < 0, owners[arrays.positions_in(names, short_keys)], rows)
        return rows

    def names_in(self, labels: Sequence[pa.Array]) -> pa.Array:
        return _keys(labels[self.label])

    @cached_property
    def _short_keys(self) -> tuple[pa.Array, Array]:
        """Every shortening of a key with its row, or -1 if two keys share it. A last -1 stands for no match."""
        owners: dict[str, int] = {}
        for shorter in _shortenings(self.keys):
            for row, name in enumerate(shorter.to_pylist()):
                if name:
                    owners[name] = row if owners.get(name, row) == row else -1
        return arrays.texts_of(list(owners)), np.array([*owners.values(), -1])

    def labels_for(self, labels: Sequence[pa.Array]) -> list[pa.Array]:
        rows = self.rows_for(labels)
        return [arrays.take(column, rows) for column in self._columns]


def _keys(column: pa.Array) -> pa.Array:
    return arrays.call("utf8_trim_whitespace", arrays.as_texts(column))


def _first_repeat(column: pa.Array) -> str | None:
    return arrays.first_repeat(_keys(column))


def _shortenings(names: pa.Array) -> Iterator[pa.Array]:
    """Without their folders, and then with one extension fewer at a time."""
    shorter = arrays.replaced(names, r"^.*[/\\](.)", r"\1", regex=True)
    while True:
        yield (names := shorter)
        if (shorter := arrays.replaced(names, f"(.){EXTENSION}$", r"\1", regex=True)).equals(names):
            return
