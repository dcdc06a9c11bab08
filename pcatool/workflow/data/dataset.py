"""A table as every job sees it: the same blocks in the same order, as often as it asks, wherever they come from."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.model import ReadSpec
from pcatool.compute.outliers.blame import spreads_faults
from pcatool.compute.outliers.monitor import RawColumns
from pcatool.compute.outliers.sensors import MOST_WATCHED
from pcatool.compute.passes import Stored
from pcatool.compute.recipe import Recipe
from pcatool.compute.rounding import rounding_after
from pcatool.compute.rows import Array, Rows, joined, merged
from pcatool.compute.sample import Sample, winners
from pcatool.compute.solve import FitSpec
from pcatool.compute.sparse import by_bands, dense, dense_bands
from pcatool.compute.steps.chain import spreads_gaps
from pcatool.compute.steps.groups import Groups
from pcatool.compute.steps.imputer import Resize
from pcatool.compute.steps.selection import Keep
from pcatool.compute.steps.step import Names, Step
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.named_rows import UnfitSamplesError
from pcatool.io.stream.series import Series
from pcatool.io.stream.source import no_rows_error
from pcatool.io.stream.store import Reuse
from pcatool.io.table import StoredAnnData
from pcatool.records import Column, Log, positions_of
from pcatool.settings import Components, WeightsKind
from pcatool.wording import quoted
from pcatool.workflow.data.block_steps import prepared, unfit_rows
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.lost_rows import require_most_rows
from pcatool.workflow.run.stream import Runner, Stream


class Storage(NamedTuple):
    """What it costs to read a dataset, which decides how it is best solved."""

    expected_rows: float
    density: float = 1.0  # The share of the cells that its sparse blocks store.
    is_float32: bool = False  # For sparse blocks, whose steps hand on float64.
    is_remote: bool = False
    knows_rows: bool = False  # Whether `expected_rows` is near the truth.


class Findings(NamedTuple):
    """What reading a dataset has shown, beside its rows."""

    notes: Sequence[str] = ()
    ignored: Sequence[Column] = ()
    dropped_at: Sequence[int] = ()  # The positions of the rows that were left out of a table in memory.


class View(NamedTuple):
    """What is done to each block. Workers are sent this, and never the dataset."""

    recipe: Recipe
    with_gaps: bool = False  # Whether `rows` has the rows with missing cells.
    is_wild: Callable[[Array], Array] | None = None

    def block(self, block: Block) -> Block:
        block = prepared(self.recipe, block)
        if not (is_wild := self.is_wild):
            return block
        wild = by_bands(lambda _, band: is_wild(band), block.values)
        if block.counted is not None:
            wild &= block.counted
        return block._replace(set_aside=wild) if wild.any() else block

    def rows(self, block: Block) -> Stored:
        return self.block(block).rows(self.with_gaps)


class Dataset(TrainingData):
    """Its views share its blocks. A subclass says where those come from, and what it knows beside the numbers."""

    storage: Storage
    is_transposed = False
    column_names: Sequence[str] = ()  # All those of its file.
    guessed_years: Sequence[str] = ()  # Those that are named as years are, and were taken for features unasked.
    weights_are: WeightsKind | None = None
    series: Series | None = None  # Where its rows are taken as such.

    def __init__(self, name: str, recipe: Recipe, planned: Sequence[Step], labels: Labels, memory: int) -> None:
        """The `planned` steps are not applied until they are `learned`."""
        self.name = name
        self.planned = tuple(planned)
        self.labels = labels
        self.memory = memory
        self._view = View(recipe)
        self._stats: ColumnStats | None = None
        self._spreads: ColumnStats | None = None
        self._earlier_spreads: ColumnStats | None = None  # From before the last step.

    # What a subclass provides.

    @property
    @abstractmethod
    def _runner(self) -> Runner: ...

    @abstractmethod
    def _in_this_thread(self) -> Iterator[Block]:
        """With the cores left to BLAS."""

    def _keep_as(self, prepare: Callable[[Block], Block], *, narrows: bool) -> None:
        """Every later pass starts with this, so blocks that are kept need it only once."""

    def _rounding_probe(self) -> Sample | None:
        return None

    def _longest_runs(self) -> Array | None:
        return None

    def _before_steps(self, recipe: Recipe) -> Dataset | None:
        """The blocks as that recipe gets them, if they can be had again."""
        return self.prepared_by(Recipe(recipe.inputs))

    def keep(self, reuse: Reuse) -> None:
        """Say, before the first pass, how much the blocks will be wanted again."""

    def typed_stream(self) -> Stream[Block]:
        """With one type for each label, whichever file its rows came from."""
        return self.stream()

    def read_spec(self, recipe: Recipe) -> ReadSpec:
        return ReadSpec()

    def name_of_input(self, number: int) -> str:
        return self.name

    def anndata(self, features: Names, log: Log) -> StoredAnnData | None:
        """The .h5ad that it is, if a result for these features can be added to that."""
        return None

    def findings(self) -> Findings:
        return Findings()

    @property
    def noun(self) -> str:
        """What users call its rows."""
        return "sample" if self.is_transposed else "row"

    @property
    def has_sensors(self) -> bool:
        """Whether its columns could be those of instruments that are read again and again."""
        return len(self.recipe.inputs) <= MOST_WATCHED and self.storage.density == 1 and not self.is_transposed

    # Views.

    @property
    def recipe(self) -> Recipe:
        return self._view.recipe

    @property
    def steps(self) -> Sequence[Step]:
        return self.recipe.steps

    @property
    def features(self) -> Names:
        return self.recipe.features

    def _seen_as(self, view: View) -> Self:
        other = copy(self)
        other._view = view
        other._stats = other._spreads = other._earlier_spreads = None
        return other

    def prepared_by(self, recipe: Recipe) -> Self:
        return self._seen_as(self._view._replace(recipe=recipe))

    def with_gaps(self, has_them: bool = True) -> Self:
        return self if has_them == self._view.with_gaps else self._seen_as(self._view._replace(with_gaps=has_them))

    def without(self, is_wild: Callable[[Array], Array]) -> Self:
        """The rows that this function picks stay in the blocks, marked, and are in no summary."""
        return self._seen_as(self._view._replace(is_wild=is_wild))

    def after(self, steps: Sequence[Step]) -> Self:
        other = self.prepared_by(Recipe(self.recipe.inputs).then(*steps))
        if len(steps) + 1 == len(self.steps) and all(map(operator.is_, steps, self.steps, strict=False)):
            other._spreads = self._earlier_spreads
        return other

    def _then(self, step: Step) -> Self:
        """With the statistics that the step leaves true, which saves the next step a pass."""
        following = self.prepared_by(self.recipe.then(step))
        following._earlier_spreads = None if isinstance(step, Keep) else self._spreads
        if isinstance(step, Keep) and self._stats:
            following._stats = self._stats.of_columns(step.columns)
        if isinstance(step, Resize) and self.spreads().is_whole:
            following._spreads = self.spreads()
        return following

    def learned(self, *, drops_rows: bool = False) -> Self:
        """After its planned steps, each of which learns from what the earlier ones leave."""
        if not self.planned:
            return self
        table = self.with_gaps()
        for at, step in enumerate(self.planned):
            is_spread = spreads_gaps(self.planned, at)
            if is_spread and drops_rows:  # Those rows will have no part in the fit, and all their cells are off.
                table = table.with_gaps(False)
            try:
                step = step.learned(table)
            except PcaError:
                if is_spread and drops_rows:  # Too few rows may be left to learn from.
                    table.require_most_rows()
                raise
            table = table._then(replace(step, needs_all=is_spread) if isinstance(step, Keep) else step)
        recipe = table.recipe
        if repeated := recipe.repeated_feature:
            cause = f"{self.name}: two features would be called {quoted(repeated)}"
            raise PcaError(cause, "rename that column, or take lags only once")
        if not recipe.fills:  # The marks of the estimates would take room.
            self._keep_as(partial(prepared, recipe), narrows=2 * recipe.widths[-1] <= recipe.widths[0])
        return self.prepared_by(recipe)

    # Passes.

    def stream(self) -> Stream[Block]:
        return Stream(self._runner, self._view.block)

    def fold_as_stored[T](self, summarise: Callable[[Stored], T], merge: Callable[[T, T], T] = merged) -> T:
        return Stream(self._runner, self._view.rows).map(summarise).fold(merge)

    def blocks_as_stored(self) -> Iterator[Stored]:
        return map(self._view.rows, self._in_this_thread())

    def whole_blocks(self) -> Iterator[Block]:
        return map(self._view.block, self._in_this_thread())

    def fold_groups[T](self, label: str, summarise: Callable[[Rows, Groups], T], merge: Callable[[T, T], T]) -> T:
        def grouped(block: Block) -> T:
            values, weights = block.rows(with_gaps=True)
            groups = block.groups[label]
            return summarise(Rows(dense(values), weights), groups._replace(codes=groups.codes[block.chosen(True)]))

        return self.stream().map(grouped).fold(merge)

    def sampler(self, size: int) -> Callable[[Block], Sample]:
        """For a pass to draw from the rows that a fit learns from: their values and their weights."""
        return partial(_sample_of, size, self.highest_lot(size))

    def highest_lot(self, size: int) -> float:
        """That could win a place in a sample, which saves copying the others. Half the rows may have gaps."""
        return 2.2 * size / max(self.storage.expected_rows, 1) if self.storage.knows_rows else 1.0

    def share_of_rows(self, share: float) -> Rows:
        with_gaps = self._view.with_gaps

        def drawn(block: Block) -> list[Rows]:
            return list(dense_bands(block.rows(with_gaps, among=block.lots() < share)))

        return joined(self.stream().map(drawn).fold())

    def stats(self) -> ColumnStats:
        if self._stats is None:
            self._stats = self._checked(self.fold_as_stored(ColumnStats.of)).without_rounding(self.rounding())
        return self._stats

    def spreads(self) -> ColumnStats:
        if self._spreads is None:
            self._spreads = self._checked(self.fold_as_stored(partial(ColumnStats.of, with_ends=False)))
        return self._spreads

    def _checked(self, stats: ColumnStats) -> ColumnStats:
        if not stats.rows:
            raise no_rows_error(self.name)
        return stats._replace(weighing=stats.weighing.as_kind(self.weights_are))

    # What is known once a pass has been made.

    def rounding(self) -> Array:
        """How far the steps' rounding alone can move each feature."""
        probe = self._rounding_probe() if self.recipe.rounds else None
        return rounding_after(self.recipe, probe) if probe else np.zeros(len(self.features))

    def raw_columns(self, recipe: Recipe) -> RawColumns:
        """Of the inputs that this recipe reads."""
        runs, typical = self._longest_runs(), None
        read: Array | slice = slice(None)
        if recipe.inputs != self.recipe.inputs:
            read = np.array(list(map(positions_of(self.recipe.inputs).get, recipe.inputs)), np.intp)
        if spreads_faults(recipe) and (probe := self._rounding_probe()):
            rows = probe.parts[0][:, read]
            typical = np.nansum(rows, axis=0) / np.maximum(np.count_nonzero(rows == rows, axis=0), 1)
        return RawColumns(typical, None if runs is None else runs[read])

    def fit_spec(self, components: Components) -> FitSpec:
        recipe = self.recipe.minimal()
        return FitSpec(self.name, self.read_spec(recipe), recipe, components, self.weights_are, self.rounding())

    # Cures.

    def leaving_out(self, features: Sequence[str], purpose: str = "to leave out all such features") -> Cure:
        origin = dict(zip(self.features, self.recipe.origins, strict=True))
        columns = list(dict.fromkeys(origin.get(name, name) for name in features))
        return Cure(purpose, drop_rows=columns) if self.is_transposed else Cure(purpose, exclude=columns)

    def transposing(self, purpose: str, features: int) -> Remedy:
        would_help = self.storage.expected_rows >= features and not self.is_transposed
        return Cure(purpose, transpose=True) if would_help else ""

    @contextmanager
    def naming_all_unfit_samples(self) -> Iterator[None]:
        """A pass stops at the first block with samples that a step refuses, so it takes another to find the rest."""
        try:
            yield
        except UnfitSamplesError as error:
            recipe, rows = error.recipe, error.rows
            # Without a row, its neighbours in a series have other values.
            if recipe is None or recipe.past_rows or not (raw := self._before_steps(recipe)):
                raise
            with suppress(PcaError):  # Another fault further on must wait its turn.
                rows = raw.stream().map(partial(unfit_rows, recipe)).fold()
            raise UnfitSamplesError(error.table, error.cause, rows if rows.total else error.rows) from None

    def require_most_rows(self) -> None:
        require_most_rows(self.whole_blocks(), self, self.recipe)


def _sample_of(size: int, highest_lot: float, block: Block) -> Sample:
    lots = block.lots()
    is_candidate = lots < highest_lot
    rows = np.flatnonzero(is_candidate if block.counted is None else is_candidate & block.counted)
    rows = rows[winners(lots[rows], size)]
    weights = np.ones(len(rows)) if block.weights is None else block.weights[rows]
    return Sample(size, lots[rows], (dense(block.values[rows]), weights))
