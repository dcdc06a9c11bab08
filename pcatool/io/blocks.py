"""Blocks: a table's rows with their roles applied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.rows import Array, Rows
from pcatool.compute.steps import Steps, UnfitRowError
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.bad_cells import bad_cells_located
from pcatool.io.layout import Layout, feature_columns, named_columns
from pcatool.io.table import BadCellError, Batch, Piece, Shape, Table
from pcatool.io.text.numbers import looks_numeric
from pcatool.wording import argument, listed, quoted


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
    doubtful: list[int]
    needed: list[int]


def _positions_in(table: Table, layout: Layout, first: Table) -> _Positions:
    features, order = feature_columns(table, layout.features)
    labels = table.find(layout.labels)
    for name, column in zip(layout.labels, labels, strict=True):
        if column is None and not (layout.tolerates(name) or first.is_loose_index(first.names.index(name))):
            raise PcaError(f"{table.name} lacks the column {quoted(name)}", f"leave it out with -x {argument(name)}")
    weights = named_columns(table, [layout.weights] if layout.weights else [])
    doubtful = named_columns(table, layout.doubtful)
    needed = sorted({*features, *weights, *(column for column in labels if column is not None)})
    return _Positions(np.array(features, np.intp), order, labels, weights, doubtful, needed)


class BlockReader:
    """Reads one table as the rules say."""

    def __init__(self, number: int, table: Table, rules: Rules, first: "BlockReader | None" = None) -> None:
        self.number, self.table, self.rules = number, table, rules
        if first and (table.names, table.vector_widths) == (first.table.names, first.table.vector_widths):
            self._at: _Positions = first._at
            return
        self._at = _positions_in(table, rules.layout, first.table if first else table)
        if first:
            self._refuse_further_columns(first)

    def _refuse_further_columns(self, first: "BlockReader") -> None:
        table, layout, shared = self.table, self.rules.layout, set(self.table.find(first.table.names))
        further = [name for at, name in enumerate(table.names) if at not in shared and not table.is_loose_index(at)]
        if further := [name for name in further if not layout.tolerates(name)]:
            raise PcaError(
                f"{table.name} has columns that {first.table.name} lacks: {listed(further)}",
                f"leave them out with -x {argument(further[0])}, or choose the columns that all files share with -c",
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
        batch = piece.load()
        with bad_cells_located(self.table, batch):
            values = self._without_placeholders(batch.numbers(self._at.features))
            if self._at.order is not None:
                values = values[:, self._at.order]
            weights = self._weights_in(batch) if self._at.weights else None
            for doubtful in self._at.doubtful:
                self._refuse_late_numbers(batch, doubtful)
        try:
            # One quick sum shows any cell that is missing, infinite or too large.
            is_sound = float(np.einsum("ij,ij", values, values)) < LARGEST_VALUE**2
            complete = None if is_sound else self._check_cells(values)
            prepared = self.rules.steps.apply(values)
        except UnfitRowError as unfit:
            features = self.rules.layout.features
            column = "" if unfit.column is None else f", column {quoted(features[unfit.column])}"
            place = f"{self.table.name}, {batch.place(unfit.row)}{column}"
            raise PcaError(f"{place}: {unfit.cause}", unfit.hint) from None
        labels = (pa.nulls(batch.rows) if column is None else batch.label(column) for column in self._at.labels)
        block = Block(key, values, tuple(labels), weights, complete)
        return block if prepared is values else block.with_values(prepared)

    def _without_placeholders(self, values: Array) -> Array:
        if not self.rules.missing_numbers:
            return values
        with np.errstate(over="ignore"):
            return np.where(np.isin(values, np.array(self.rules.missing_numbers, values.dtype)), np.nan, values)

    def _check_cells(self, values: Array) -> Array | None:
        if (infinite := np.abs(values) > np.float64(LARGEST_VALUE)).any():
            row, column = np.argwhere(infinite)[0]
            hint = f"fix the cell, or treat it as missing with --na-value={values[row, column]}"
            raise UnfitRowError(row, column, "the value is infinite or too large; the limit is 1e100", hint)
        complete = _complete(values)
        if self.rules.refuse_missing and complete is not None:
            row, column = np.argwhere(np.isnan(values))[0]
            raise UnfitRowError(row, column, "the cell is missing", "fill it, or use --missing drop, mean or impute")
        return complete

    def _weights_in(self, batch: Batch) -> Array:
        weights = self._without_placeholders(batch.numbers(np.array(self._at.weights)))[:, 0].astype(np.float64)
        if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
            cause = "a weight must be a number from 0 up"
            raise BadCellError(int(wrong.argmax()), self._at.weights[0], "", cause, "use 0 to leave a row out")
        return weights

    def _refuse_late_numbers(self, batch: Batch, column: int) -> None:
        """A column that began with a placeholder such as "pending" must not be lost to the labels."""
        probe = arrays.take(arrays.as_texts(batch.label(column)), np.arange(0, batch.rows, batch.rows // 64 + 1))
        numeric = looks_numeric(probe)
        numbers = arrays.take(probe, np.flatnonzero(numeric))
        if 2 * len(numbers) > len(probe) and len(arrays.call("unique", numbers)) >= 5:
            name = argument(self.table.names[column])
            raise BadCellError(
                int(numeric.argmax()) * (batch.rows // 64 + 1),
                column,
                "",
                "the column starts with text and goes on with numbers",
                f"name the text with --na-value, or carry the column with --label {name}",
            )
