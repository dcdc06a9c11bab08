"""Blocks: a table's rows with their roles applied."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.passes import Stored
from pcatool.compute.recipe import HiddenGaps
from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, Sparse, complete_rows, dense, rows_of
from pcatool.compute.steps.groups import GroupsByName
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.columns.by_name import columns_found, named_columns
from pcatool.io.columns.layout import Layout
from pcatool.io.columns.scales import scales_for
from pcatool.io.inspection.placeholders import Extremes, ScaleCodes, ends_of
from pcatool.io.inspection.skipped import Skipped
from pcatool.io.inspection.totals import FileRows
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.named_rows import MOST_LEFT_OUT, NamedRows, UnfitSamplesError
from pcatool.io.stream.pasts import Past
from pcatool.io.stream.series import Order
from pcatool.io.table import BadCellError, Key, Piece, Places, Shape, Table
from pcatool.io.tables.bad_cells import bad_cells_located
from pcatool.io.tables.dropped_rows import is_textual
from pcatool.io.tables.filtered import FilteredBatch
from pcatool.io.tables.mixture import Mixture
from pcatool.records import Reason
from pcatool.wording import listed, quoted

_NO_GROUPS: GroupsByName = {}
_NONE_UNSEEN = Counter[str]()
_MOST_NAMING = 5  # Totals and counters are named in one of the first labels.


class RowOrigin(NamedTuple):
    """Where a block's rows come from."""

    table: str
    places: Places
    names: pa.Array | None

    def named(self, rows: Array, most: int) -> NamedRows:
        first = rows[:most]
        names = [] if self.names is None else arrays.as_texts(arrays.take(self.names, first)).to_pylist()
        places = [self.places.of([row]) for row in first.tolist()]
        return NamedRows(len(rows), most, places, [(name or "").strip() for name in names] or [""] * len(places))

    def error_for(self, unfit: UnfitRowError) -> PcaError:
        if unfit.column is None:
            return UnfitSamplesError(self.table, unfit.cause, self.named(unfit.rows, MOST_LEFT_OUT))
        place = f"{self.table}, {self.places.of([unfit.row])}, column {quoted(str(unfit.column))}"
        return PcaError(f"{place}: {unfit.cause}", *unfit.remedies)


class Block(NamedTuple):
    key: Key
    values: Matrix  # NaN marks a missing cell.
    labels: tuple[pa.Array, ...]
    weights: Array | None
    complete: Array | None  # Which rows have every cell; None if all do.
    row_origin: RowOrigin
    inspection: Inspection
    groups: GroupsByName = _NO_GROUPS  # The columns of text that steps need.
    order: Order | None = None  # Only where the rows are taken as series.
    past: Past | None = None  # The rows before it, if a step needs some.
    steps_done: int = 0  # How many of the recipe's steps `values` has been through.
    estimated: Array | None = None  # The cells that those filled.
    hidden: HiddenGaps | None = None
    mostly_estimated: Array | None = None  # The positions of the rows that have under half their cells.
    early: Array | None = None  # Which rows have no values, for lack of a past.
    broken: Array | None = None  # Which have none, since they could not be read.
    unseen: Counter[str] = _NONE_UNSEEN  # Cells of each category with a level that is new.
    set_aside: Array | None = None  # Which rows a robust fit leaves out.

    @property
    def counted(self) -> Array | None:
        """Which rows a fit learns from; None if all."""
        return _in_all(self.complete, self._weighed, None if self.set_aside is None else ~self.set_aside)

    @property
    def void(self) -> Array | None:
        """Which rows are no samples, and only keep their places."""
        if self.early is None or self.broken is None:
            return self.broken if self.early is None else self.early
        return np.logical_or(self.early, self.broken)

    @property
    def _weighed(self) -> Array | None:
        return None if self.weights is None or self.weights.all() else self.weights > 0

    @property
    def other_bytes(self) -> int:
        """Beside those of its values."""
        parts = [*self.labels, self.order.rows] if self.order else self.labels
        return sum(part.nbytes for part in parts)

    def lots(self) -> Array:
        """A number in [0, 1) for each row, the same on every run, to draw samples by."""
        return np.random.default_rng(self.key).random(len(self.values))

    def rows(self, with_gaps: bool = False, among: Array | None = None) -> Stored:
        return rows_of(self.values, self.weights, self.chosen(with_gaps, among))

    def chosen(self, with_gaps: bool, among: Array | None = None) -> Array | slice:
        are_samples = None if (void := self.void) is None else ~void
        kept = _in_all(self._weighed if with_gaps else self.counted, among, are_samples)
        return slice(None) if kept is None else kept


def _in_all(*masks: Array | None) -> Array | None:
    """None stands for all rows."""
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_and, given) if given else None


class Task(NamedTuple):
    key: Key
    size: float
    load: Callable[[], Block]


class Rules(NamedTuple):
    """What every block must go through."""

    layout: Layout
    shape: Shape
    refuse_missing: bool
    skips_bad_rows: bool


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
    features, order = columns_found(table, layout.features, layout.categories, layout.may_lack)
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

    def __init__(self, number: int, table: Table, rules: Rules, first: BlockReader | None = None) -> None:
        self.number, self.table, self.rules = number, table, rules
        if first and (table.names, table.vector_widths) == (first.table.names, first.table.vector_widths):
            self._at: _Positions = first._at
        else:
            self._at = _positions_in(table, rules.layout, first.table if first else table)
            if first:
                self._refuse_further_columns(first)
        self._scales = scales_for(table, rules.layout.levels)
        if first and self._at.features.size:
            table.settle_notation(np.append(self._at.features, self._at.weights).astype(np.intp), rules.layout.notation)

    def _refuse_further_columns(self, first: BlockReader) -> None:
        table = self.table
        layout = self.rules.layout
        shared = set(table.find(first.table.names))
        further = [name for at, name in enumerate(table.names) if at not in shared and not table.is_loose_index(at)]
        if further := [name for name in further if not layout.tolerates(name)]:
            raise PcaError(
                f"{table.name} has columns that {first.table.name} lacks: {listed(further)}", _leaving_out(further)
            )
        if table.vector_widths and self._entry_count() > first._entry_count():
            raise PcaError(f"{table.name} has longer lists than {first.table.name}", "check what wrote the two files")

    def _entry_count(self) -> int:
        return sum(self.table.vector_widths.get(column, 1) for column in self._at.features.tolist())

    def tasks(self, partitions: range | None = None, *, inspect: bool) -> Iterator[Task]:
        for piece in self.table.pieces(self._at.needed, self.rules.shape, partitions):
            key = Key(self.number, piece.partition, piece.number)
            yield Task(key, piece.size, partial(self._block, key, piece, inspect))

    def _block(self, key: Key, piece: Piece, inspect: bool) -> Block:
        table, at = self.table, self._at
        forgives = self.rules.skips_bad_rows and table.vector_widths.keys().isdisjoint(at.features.tolist())
        patterns = self.rules.layout.dropped_rows
        batch = FilteredBatch(piece.load(), table.style, at.naming, patterns, forgives=forgives, scales=self._scales)
        row_origin = RowOrigin(table.name, batch.places, batch.label(at.naming[0]) if at.naming else None)
        with bad_cells_located(table, batch, at.features, at.naming):
            values = batch.numbers(at.features)
            weights = self._weights_in(batch) if at.weights else None
        if forgives and not isinstance(values, Sparse):
            batch.broken |= (np.abs(values) > np.float64(LARGEST_VALUE)).any(axis=1)
        broken = batch.broken if batch.broken.any() else None
        if broken is not None:
            values = np.where(broken[:, None], np.nan, dense(values))
        if at.order is not None:
            if -1 in at.order:  # The features that the table lacks pick a last column of gaps.
                values = np.insert(dense(values), values.shape[1], np.nan, axis=1)
            values = values[:, at.order]
        cells = values.entries[:, None] if isinstance(values, Sparse) else values
        ends = ends_of(cells)  # They show any cell that is missing, infinite or too large.
        complete = None if (ends > -LARGEST_VALUE).all() else self._check_cells(values, cells, row_origin, broken)
        labels = tuple(pa.nulls(batch.rows) if column is None else batch.label(column) for column in at.labels)
        inspection = self._inspect(batch, piece, values, ends, row_origin.places) if inspect else Inspection()
        if inspect and self.rules.skips_bad_rows:
            inspection = inspection._replace(skipped=Skipped.of(table.name, row_origin.places, batch.broken))
        return Block(key, values, labels, weights, complete, row_origin, inspection, broken=broken)

    def _inspect(self, batch: FilteredBatch, piece: Piece, values: Matrix, ends: Array, places: Places) -> Inspection:
        at, layout, dropped = self._at, self.rules.layout, batch.dropped
        if not self.table.origin:
            dropped = dropped._replace(positions=tuple((piece.number + np.flatnonzero(batch.unwanted)).tolist()))
        if 0 in values.shape or self.table.is_transposed:  # That was inspected as it is stored.
            return Inspection(dropped)
        if isinstance(values, Sparse):  # No person has added totals or remarks to such a table.
            return Inspection(dropped, Extremes.of(values.entries[:, None], ends), [Mixture(0, 0) for _ in at.watched])
        labels = {column: batch.label(column) for column in {*at.naming[:_MOST_NAMING], *at.watched}}
        texts = {column: arrays.as_texts(label) for column, label in labels.items() if is_textual(label.type)}
        names = [texts[column] for column in at.naming[:_MOST_NAMING] if column in texts]
        first, missing = layout.columns[0], self.table.style.missing
        dates = texts.get(0) if first.reason == Reason.DATES or first.name.lower() == "date" else None
        return Inspection(
            dropped,
            Extremes.of(values, ends),
            [Mixture.estimated(texts[column], missing) if column in texts else Mixture(0, 0) for column in at.watched],
            [FileRows.of(self.number, places, values, names, dates)] if layout.seeks_totals else [],
            scale_codes=ScaleCodes.of(values) if (self.number, piece.number) == (0, 0) else None,
        )

    def _check_cells(self, values: Matrix, cells: Array, row_origin: RowOrigin, broken: Array | None) -> Array | None:
        """`cells` are those that are stored."""

        def error(wrong: Array, cause: str, cure: Cure) -> PcaError:
            row, column = np.argwhere(wrong)[0].tolist()
            row, column = values.place_of(row) if isinstance(values, Sparse) else (row, column)
            return row_origin.error_for(UnfitRowError(row, self.rules.layout.features[column], cause, cure))

        if (infinite := np.abs(cells) > np.float64(LARGEST_VALUE)).any():
            cure = Cure("to treat it as missing", na_values=list(map(str, np.unique(cells[infinite])[:10].tolist())))
            raise error(infinite, "the value is infinite or too large; the limit is 1e100", cure)
        if (complete := complete_rows(values)) is not None and self.rules.refuse_missing:
            gaps = np.isnan(cells) if broken is None else np.isnan(cells) & ~broken[:, None]
            if gaps.any():
                raise error(gaps, "the cell is missing", Cure("to estimate it", missing="impute"))
        return complete

    def _weights_in(self, batch: FilteredBatch) -> Array:
        weights = dense(batch.numbers(np.array(self._at.weights)))[:, 0].astype(np.float64)
        weights[batch.broken] = 0
        if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
            cause = "a weight must be a number from 0 up"
            raise BadCellError(int(wrong.argmax()), self._at.weights[0], "", cause, "use 0 to leave a row out")
        return weights
