"""A table with its samples in columns, seen the other way round."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from pcatool.compute.rows import Array, spans
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.blocks import Block
from pcatool.io.inputs import Inputs
from pcatool.io.layout import Layout, guessed_layout
from pcatool.io.matrix import MatrixBatch
from pcatool.io.selection import chosen_roles
from pcatool.io.source import Source, no_rows_error
from pcatool.io.table import Piece, Shape, Table
from pcatool.records import Log
from pcatool.settings import Selection
from pcatool.wording import listed, quoted

Summary: TypeAlias = tuple[list[str], Array]
_ANNOTATION = re.compile(
    r"(?i)\W*(gene|entrez|probe|feature|wave ?(length|number)|raman ?shift|ppm|nm|m/?z|rt"
    r"|chr(om(osome)?)?|start|end|strand|pos(ition)?|(gene|effective)?[ _]?length)\s*(\(.*\)|\[.*\])?\W*"
)


def layout_of_stored(inputs: Inputs, selection: Selection, log: Log) -> Layout:
    """The roles of the file's own columns, of which the features are the samples."""
    names = inputs.first.names
    chosen = chosen_roles(inputs, selection)
    annotations = [name for at, name in enumerate(names) if at not in chosen and _ANNOTATION.fullmatch(name)]
    layout = guessed_layout(inputs, replace(selection, label=[*selection.label, *annotations]), log)
    stems = {re.sub(r"[\d_.]+", "", name) for name in names[:2]}
    if not layout.labels and 0 not in chosen and len(stems) > 1:
        raise PcaError(
            f"{inputs.name}: the first column, {quoted(names[0])}, could hold feature names or a sample",
            "for names, give --label 1; if every column is a sample, give -c 1-",
        )
    return layout


class TransposedTable(Table):
    """The first label column of `source` names the features; its numeric columns become the rows."""

    may_hold_ids = False
    worth_storing = False

    def __init__(
        self, source: Source, scan: Callable[[Source, Callable[[Block], Summary]], Iterator[Summary]], memory: int
    ) -> None:
        """`scan` runs a function over the blocks of a source, in parallel and in order."""
        source.keep_blocks(1 / 4, surely_needed=True)
        parts = list(scan(source, _summary))
        filled = np.concatenate([flags for _, flags in parts])
        if not filled.size:
            raise no_rows_error(source.inputs.name)
        names = [name for block_names, _ in parts for name in block_names]
        names = [name or f"row_{row + 1}" for row, name in enumerate(names or [""] * len(filled))]
        super().__init__(source.inputs.name, [*names, "sample"])
        self.label_reasons[len(names)] = "sample names"
        self._source, self._filled, self._memory = source, filled, memory
        self._samples = arrays.texts_of(source.layout.features)
        self.size = self.expected_rows = len(self._samples)
        self.details = source.inputs.first.details
        self.notes[:0] = [*source.inputs.notes, f"samples in columns ({listed(source.layout.features, 3)})"]
        if unused := [column.name for column in source.layout.others if (column.name,) != source.layout.labels[:1]]:
            self.notes.append(f"not samples: {listed(unused)}")

    def plain_numbers(self) -> set[int]:
        return set(np.flatnonzero(self._filled).tolist())

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        features = len(self._filled)
        step = min(shape.rows(features), len(self._samples))
        # One pass over the stored blocks gathers as many samples as the memory allows.
        for band in spans(len(self._samples), max(self._memory // (64 * features * step), 1) * step):
            blocks = [task.load().values[:, band].copy() for task in self._source.tasks()]
            self._source.end_pass()
            values = np.concatenate(blocks).T
            del blocks
            for rows in spans(len(values), step):
                first = band.start + rows.start
                names = self._samples.slice(first, rows.stop - rows.start)
                yield Piece(0, first, len(names), partial(MatrixBatch, values[rows], first, names))


def _summary(block: Block) -> Summary:
    names = [name or "" for name in arrays.as_texts(block.labels[0]).to_pylist()] if block.labels else []
    return names, np.asarray(~np.isnan(block.values).all(axis=1))
