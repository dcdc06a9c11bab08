"""Blocks: a table's rows with their roles applied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.recipe import Steps, UnfitRowError
from pcatool.compute.rows import Array, Rows
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout, feature_columns, named_columns
from pcatool.io.columns.mixture import Mixture
from pcatool.io.columns.roles import DATES
from pcatool.io.inspection.placeholders import Extremes, ends_of
from pcatool.io.inspection.totals import FileRows
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.bad_cells import bad_cells_located
from pcatool.io.stream.dropping import Dropped, KeptRows, is_textual, rows_named
from pcatool.io.table import BadCellError, Batch, Piece, Shape, Table
from pcatool.wording import listed, quoted

_MOST_NAMING = 5  # Totals and counters are named in one of the first labels.


class Key(NamedTuple):
    """A block's place in the input. It follows from the input alone, and orders all merging."""

    file: int
    partition: int
    number: int


@dataclass(frozen=True)
class Block:
    key: Key
    values: Array  # NaN marks a missing cell.
    labels: tuple[pa.Array, ...]
    weights: Array | None
    complete: Array | None  # Which rows have every cell; None if all do.
    inspection: Inspection

    def with_values(self, values: Array) -> "Block":
        """The same rows after filling cells or dropping columns."""
        return replace(self, values=values, complete=None if self.complete is None else _complete(values))

    @property
    def counted(self) -> Array | None:
        """Which rows a fit learns from; None if all."""
        if self.weights is None or self.weights.all():
            return self.complete
        return self.weights > 0 if self.complete is None else self.complete & (self.weights > 0)

    def lots(self) -> Array:
        """A number in [0, 1) for each row, the same on every run, to draw samples by."""
        return np.random.default_rng(self.key).random(len(self.values))

    def rows(self) -> Rows:
        rows, counted = Rows(self.values, self.weights), self.counted
        return rows if counted is None else rows.where(counted)


def _complete(values: Array) -> Array | None:
    complete = np.asarray(~np.isnan(values).any(axis=1))
    return None if complete.all() else complete


class Task(NamedTuple):
    key: Key
    size: float
    load: Callable[[], Block]


class Rules(NamedTuple):
    """What every block must go through."""

    layout: Layout
    steps: Steps
    shape: Shape
    missing_numbers: list[float]
    refuse_missing: bool


class _Positions(NamedTuple):
    """Where one table has the layout's columns."""

    features: Array
    order: list[int] | None  # Where each feature is among those columns' entries, if not in order.
    labels: list[int | None]  # None for one that this table lacks, and may.
    weights: list[int]
    naming: list[int]
    watched: list[int]
    needed: list[int]


def _leaving_out(names: list[str]) -> Cure:
    return Cure(f"to leave {'it' if len(names) == 1 else 'them'} out", exclude=names)


def _positions_in(table: Table, layout: Layout, first: Table) -> _Positions:
    features, order = feature_columns(table, layout.features)
    labels = table.find(layout.labels)
    for name, column in zip(layout.labels, labels, strict=True):
        if column is None and not (layout.tolerates(name) or first.is_loose_index(first.names.index(name))):
            raise PcaError(f"{table.name} lacks the column {quoted(name)}", _leaving_out([name]))
    weights = named_columns(table, [layout.weights] if layout.weights else [])
    naming = [column for column in table.find(layout.naming) if column is not None]
    naming = naming if layout.dropped_rows else naming[:_MOST_NAMING]
    watched = named_columns(table, list(layout.watched))
    needed = sorted({*features, *weights, *naming, *(column for column in labels if column is not None)})
    return _Positions(np.array(features, np.intp), order, labels, weights, naming, watched, needed)


class BlockReader:
    """Reads one table as the rules say."""

    def __init__(self, number: int, table: Table, rules: Rules, first: "BlockReader | None" = None) -> None:
        self.number, self.table, self.rules = number, table, rules
        if first and (table.names, table.vector_widths) == (first.table.names, first.table.vector_widths):
            self._at: _Positions = first._at
        else:
            self._at = _positions_in(table, rules.layout, first.table if first else table)
            if first:
                self._refuse_further_columns(first)
        if first and self._at.features.size:
            table.settle_notation(np.append(self._at.features, self._at.weights).astype(np.intp), rules.layout.notation)

    def _refuse_further_columns(self, first: "BlockReader") -> None:
        table, layout, shared = self.table, self.rules.layout, set(self.table.find(first.table.names))
        further = [name for at, name in enumerate(table.names) if at not in shared and not table.is_loose_index(at)]
        if further := [name for name in further if not layout.tolerates(name)]:
            raise PcaError(
                f"{table.name} has columns that {first.table.name} lacks: {listed(further)}", _leaving_out(further)
            )
        if self._entry_count() > first._entry_count():
            raise PcaError(f"{table.name} has longer lists than {first.table.name}", "check what wrote the two files")

    def _entry_count(self) -> int:
        return sum(self.table.vector_widths.get(column, 1) for column in self._at.features.tolist())

    def tasks(self, partitions: range | None = None) -> Iterator[Task]:
        for piece in self.table.pieces(self._at.needed, self.rules.shape, partitions):
            key = Key(self.number, piece.partition, piece.number)
            yield Task(key, piece.size, partial(self._block, key, piece))

    def _block(self, key: Key, piece: Piece) -> Block:
        batch, at, layout = piece.load(), self._at, self.rules.layout
        cells = {column: batch.label(column) for column in {*at.labels, *at.naming} if column is not None}
        names = [cells[column] for column in at.naming]
        unwanted = rows_named(names, layout.dropped_rows, batch.rows)
        dropped = Dropped.of(names, layout.dropped_rows, unwanted, None if self.table.origin else piece.number)
        if dropped.rows:
            batch = KeptRows(batch, ~unwanted, self.table.style)
            cells = {column: arrays.take(label, np.flatnonzero(~unwanted)) for column, label in cells.items()}
        with bad_cells_located(self.table, batch, at.features, at.naming):
            values = self._without_placeholders(batch.numbers(at.features))
            if at.order is not None:
                values = values[:, at.order]
        with bad_cells_located(self.table, batch):
            weights = self._weights_in(batch) if at.weights else None
        try:
            # The extremes show any cell that is missing, infinite or too large.
            ends = ends_of(values)
            is_sound = bool((ends > -LARGEST_VALUE).all())
            complete = None if is_sound else self._check_cells(values)
            prepared = self.rules.steps.apply(values)
        except UnfitRowError as unfit:
            raise self._located(unfit, batch, [cells[column] for column in at.naming]) from None
        labels = (pa.nulls(batch.rows) if column is None else cells[column] for column in at.labels)
        block = Block(key, values, tuple(labels), weights, complete, self._inspect(batch, values, ends, cells, dropped))
        return block if prepared is values else block.with_values(prepared)

    def _located(self, unfit: UnfitRowError, batch: Batch, names: list[pa.Array]) -> PcaError:
        remedies, features = list(unfit.remedies), self.rules.layout.features
        column = "" if unfit.column is None else f", column {quoted(features[unfit.column])}"
        if unfit.column is None and names:
            name = arrays.as_texts(names[0])[unfit.row].as_py()
            remedies = [Cure("to leave it out", **{"exclude" if self.table.is_transposed else "drop_rows": [name]})]
        return PcaError(f"{self.table.name}, {batch.place(unfit.row)}{column}: {unfit.cause}", *remedies)

    def _inspect(
        self, batch: Batch, values: Array, ends: Array, cells: dict[int, pa.Array], dropped: Dropped
    ) -> Inspection:
        if not values.size or self.table.is_transposed:  # That was inspected as it is stored.
            return Inspection(dropped)
        at, layout = self._at, self.rules.layout
        texts = {column: arrays.as_texts(label) for column, label in cells.items() if is_textual(label.type)}
        names = [texts[column] for column in at.naming[:_MOST_NAMING] if column in texts]
        dates = texts.get(0) if layout.columns[0].reason == DATES or layout.columns[0].name.lower() == "date" else None
        missing = self.table.style.missing
        return Inspection(
            dropped,
            Extremes.of(values, ends),
            [Mixture.estimated(texts[column], missing) if column in texts else Mixture(0, 0) for column in at.watched],
            [FileRows.of(self.number, batch, values, names, dates)] if layout.seeks_totals else [],
        )

    def _without_placeholders(self, values: Array) -> Array:
        if not self.rules.missing_numbers:
            return values
        with np.errstate(over="ignore"):
            return np.where(np.isin(values, np.array(self.rules.missing_numbers, values.dtype)), np.nan, values)

    def _check_cells(self, values: Array) -> Array | None:
        if (infinite := np.abs(values) > np.float64(LARGEST_VALUE)).any():
            row, column = np.argwhere(infinite)[0]
            cure = Cure("to treat it as missing", na_values=list(map(str, np.unique(values[infinite])[:10].tolist())))
            raise UnfitRowError(row, column, "the value is infinite or too large; the limit is 1e100", cure)
        complete = _complete(values)
        if self.rules.refuse_missing and complete is not None:
            row, column = np.argwhere(np.isnan(values))[0]
            raise UnfitRowError(row, column, "the cell is missing", Cure("to estimate it", missing="impute"))
        return complete

    def _weights_in(self, batch: Batch) -> Array:
        weights = self._without_placeholders(batch.numbers(np.array(self._at.weights)))[:, 0].astype(np.float64)
        if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
            cause = "a weight must be a number from 0 up"
            raise BadCellError(int(wrong.argmax()), self._at.weights[0], "", cause, "use 0 to leave a row out")
        return weights
