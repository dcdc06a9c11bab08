"""A table with its samples in columns, seen the other way round."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array, spans
from pcatool.compute.sparse import Matrix, Sparse, cellwise, dense
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.known_layouts import layout_having
from pcatool.io.formats.matrix import MatrixBatch, sliced
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source, no_rows_error
from pcatool.io.table import Piece, Shape, Table, skipped_row_note
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Reason
from pcatool.wording import listed, quoted

if TYPE_CHECKING:
    from pcatool.io.formats.sparse.layouts import Regrouped


class _Rows(NamedTuple):
    labels: tuple[pa.Array, ...]
    filled: Array
    file: int


class TransposedTable(Table):
    """A label column of `source` names the features; its numeric columns become the rows."""

    may_hold_ids = False
    is_transposed = True

    def __init__(
        self,
        source: Source,
        scan: Callable[[Callable[[Block], _Rows]], Iterable[_Rows]],
        memory: int,
        wanted: Sequence[str] = (),
    ) -> None:
        """`scan` runs a function over its blocks, in parallel and in order. `wanted` are a model's names."""
        inputs, layout, parts = source.inputs, source.layout, list(scan(_rows_of))
        filled = np.concatenate([part.filled for part in parts])
        if not filled.size:
            raise no_rows_error(inputs.name)
        label, names = _feature_names(layout.labels, parts, set(wanted))
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            _refuse_stacking(inputs, names, parts)
            _refuse_repeats(inputs.name, label, set(repeated), wanted)
        names = [name or f"row_{row + 1}" for row, name in enumerate(names or [""] * len(filled))]
        self._labels = _sample_labels(inputs.first, layout.features)
        super().__init__(inputs.name, [*names, "sample", *self._labels])
        self.label_reasons[len(names)] = "sample names"
        self.label_reasons |= dict.fromkeys(range(len(names) + 1, len(self.names)), Reason.ANNOTATION)
        allele = layout_having(inputs.first.names).allele
        if allele and allele in layout.labels:
            self.alleles = dict(zip(self.names, _texts(parts, layout.labels.index(allele)), strict=False))
        self._source, self._filled, self._memory = source, filled, memory
        self._samples = arrays.texts_of(layout.features)
        self.size = self.expected_rows = len(self._samples)
        self.details, self.style, self.density = inputs.first.details, inputs.first.style, inputs.first.density
        skipped = {skipped_row_note(name) for name in self._labels}  # They are labels now.
        self.notes[:0] = [
            *(note for note in source.notes if note not in skipped),
            f"samples in columns ({listed(layout.features, 3)})",
        ]
        if unused := [column.name for column in layout.others if column.name != label]:
            self.notes.append(f"not samples: {listed(unused)}")

    def plain_numbers(self) -> set[int]:
        return set(np.flatnonzero(self._filled).tolist())

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        return self._dense_pieces(shape) if self._source.inputs.first.density == 1 else self._sparse_pieces(shape)

    @cached_property
    def _regrouped(self) -> Regrouped:
        from scipy.sparse import coo_array

        from pcatool.io.formats.sparse.layouts import Entries, Regrouped

        def entries() -> Iterator[Entries]:
            done = 0
            for values in (block.values for block in self._source.blocks()):
                part = coo_array(values.matrix if isinstance(values, Sparse) else values)
                yield Entries(part.col, part.row + done, part.data)
                done += len(values)

        return Regrouped(entries, (len(self._samples), len(self._filled)))

    def _sparse_pieces(self, shape: Shape) -> Iterator[Piece]:
        from pcatool.io.formats.sparse.table import cuts_by_entries

        def load(rows: slice) -> MatrixBatch:
            values = Sparse(self._regrouped.read(rows, len(self._filled)))
            return self._batch(values, rows.start)._replace(stays_sparse=shape.sparse_width > 0)

        for rows in cuts_by_entries(self._regrouped.starts, shape):
            yield Piece(0, rows.start, rows.stop - rows.start, partial(load, rows))

    def _dense_pieces(self, shape: Shape) -> Iterator[Piece]:
        def load(parts: list[Array], rows: slice, first: int) -> MatrixBatch:
            values = np.empty((rows.stop - rows.start, features), np.result_type(*{part.dtype for part in parts}))
            return self._batch(np.concatenate([part[:, rows].T for part in parts], axis=1, out=values), first)

        features = len(self._filled)
        step = min(shape.rows(features), len(self._samples))
        # One pass over the stored blocks gathers as many samples as the memory allows.
        for band in spans(len(self._samples), max(self._memory // (64 * features * step), 1) * step):
            # A band of all the samples is the blocks themselves; a narrower one must not keep them alive.
            parts = [np.ascontiguousarray(dense(block.values[:, band])) for block in self._source.blocks()]
            for rows in spans(band.stop - band.start, step):
                first = band.start + rows.start
                yield Piece(0, first, rows.stop - rows.start, partial(load, parts, rows, first))

    def _batch(self, values: Matrix, first: int) -> MatrixBatch:
        names = self._samples.slice(first, len(values))
        labels = [partial(sliced, texts) for texts in (self._samples, *self._labels.values())]
        return MatrixBatch(values, first, labels, row_names=names)


def _sample_labels(stored: Table, samples: Sequence[str]) -> dict[str, pa.Array]:
    columns = stored.find(samples) if stored.column_labels else []
    return {
        name: arrays.texts_of(["" if column is None else cells[column] for column in columns])
        for name, cells in stored.column_labels.items()
    }


def _texts(parts: list[_Rows], label: int) -> list[str]:
    return [text or "" for part in parts for text in arrays.as_texts(part.labels[label]).to_pylist()]


def _rows_of(block: Block) -> _Rows:
    gaps = cellwise(np.isnan, block.values)
    missing = gaps.row_sums() if isinstance(gaps, Sparse) else np.count_nonzero(gaps, axis=1)
    return _Rows(block.labels, np.less(missing, gaps.shape[1]), block.key.file)


def _feature_names(labels: Sequence[str], parts: list[_Rows], wanted: set[str]) -> tuple[str | None, list[str]]:
    """The label that has a model's names or, without one, the first that tells the most rows apart."""
    best: tuple[int, str | None, list[str]] = -1, None, []
    for at, label in enumerate(labels):
        names = _texts(parts, at)
        count = len(wanted.intersection(names) if wanted else set(names) - {""})
        if count > best[0]:
            best = count, label, names
        if count == (len(wanted) or len(names)):
            break
    return best[1:]


def _refuse_stacking(inputs: Inputs, names: list[str], parts: list[_Rows]) -> None:
    """The parts of one table have different features. Files with the same ones hold different samples."""
    seen: set[str] = set()
    start = 0
    for file, its_parts in groupby(parts, lambda part: part.file):
        end = start + sum(len(part.filled) for part in its_parts)
        own = set(names[start:end])
        if 2 * len(own & seen) > len(own):
            raise PcaError(
                f"{inputs.table(file).name} repeats the features of an earlier file, such as {quoted(min(own & seen))}",
                "give each part of a table once, or a file for each sample",
            )
        seen |= own
        start = end


def _refuse_repeats(name: str, label: str | None, repeated: set[str], wanted: Sequence[str]) -> None:
    """Rows of one name are numbered in order, and another file may have them in another."""
    for feature in wanted:
        if (stem := feature if feature in repeated else feature.rpartition("_")[0]) in repeated:
            raise PcaError(
                f"{name}: several rows are called {quoted(stem)}, so they cannot be matched with the model's features",
                f"fit the model to a table in which {quoted(label or '')} or another label names each row once",
            )
