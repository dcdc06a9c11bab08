"""Looking at some of a table's cells before its roles are known."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.table import LOOKING, Batch, Evidence, Table
from pcatool.io.tables.bad_cells import bad_cells_located
from pcatool.io.tables.filtered import FilteredBatch

_SAMPLE_CELLS, _SAMPLE_ROWS = 40_000, 999
_MOST_SAMPLED_FILES = 20


class Preview(NamedTuple):
    """Some batches, with the position in each of the first table's columns."""

    parts: list[tuple[Table, Batch, Array]]

    def evidence(self, columns: Array) -> Evidence:
        found = []
        for table, batch, positions in self.parts:
            with bad_cells_located(table, batch):
                found.append(batch.evidence(positions[columns]))
        return Evidence(*map(np.concatenate, zip(*found, strict=True)))

    def texts(self, column: int) -> pa.Array:
        return pa.concat_arrays([arrays.as_texts(batch.label(places[column])) for _, batch, places in self.parts])

    def cells(self, column: int) -> list[str]:
        return [text or "" for text in self.texts(column).to_pylist()]


def previews_of(
    tables: Iterator[Table], names: list[str], columns: Array, naming: Sequence[int], patterns: Sequence[str]
) -> Iterator[Preview]:
    """First a sample; then all the rows, for as long as the caller asks. `names` are those of the first table."""
    wanted = min(max(_SAMPLE_CELLS // len(columns), 10), _SAMPLE_ROWS)
    opened = list[tuple[Table, Array]]()

    needed = [*columns.tolist(), *naming]

    def placed() -> Iterator[tuple[Table, Array]]:
        for table in tables:
            positions = np.array([-1 if at is None else at for at in table.find(names)])
            if (positions[needed] >= 0).all():  # Otherwise, reading the table will say how it differs.
                opened.append((table, positions))
                yield table, positions

    def part(batch: Batch, table: Table, positions: Array) -> tuple[Table, Batch, Array]:
        return table, FilteredBatch(batch, table.style, positions[list(naming)].tolist(), patterns), positions

    parts = []
    for table, positions in placed():
        parts.append(part(table.sample(sorted(set(positions[needed].tolist())), wanted), table, positions))
        if sum(batch.rows for _, batch, _ in parts) >= min(wanted, 50) or len(parts) == _MOST_SAMPLED_FILES:
            break
    yield Preview(parts)
    for table, positions in chain(list(opened), placed()):
        for piece in table.pieces(sorted(set(positions[needed].tolist())), LOOKING._replace(width=len(columns))):
            yield Preview([part(piece.load(), table, positions)])
