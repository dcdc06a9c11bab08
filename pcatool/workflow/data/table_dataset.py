"""A dataset that is read from files, pipes or frames, by a layout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from pcatool.compute.model import ReadSpec
from pcatool.compute.outliers.sensors import longest_runs
from pcatool.compute.recipe import Recipe
from pcatool.compute.rounding import probe_of
from pcatool.compute.rows import Array
from pcatool.compute.sample import Sample
from pcatool.compute.solvers.route import WIDEST_SCATTER
from pcatool.compute.sparse import WIDEST_DENSE, dense
from pcatool.compute.steps.selection import Chooser
from pcatool.compute.steps.step import Names, Step, labels_of, merges
from pcatool.io.columns.clocks import is_year_name
from pcatool.io.columns.layout import Layout
from pcatool.io.columns.roles import NUMERIC
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.label_types import as_type, common_types
from pcatool.io.stream.pasts import Pasts
from pcatool.io.stream.series import Series
from pcatool.io.stream.source import Feed, Source
from pcatool.io.stream.store import Reuse
from pcatool.io.table import Key, StoredAnnData
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log, Reason
from pcatool.settings import MissingPolicy
from pcatool.workflow.data.block_steps import prepared
from pcatool.workflow.data.categories import grouper
from pcatool.workflow.data.dataset import Dataset, Findings, Storage
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.time_order import series_in
from pcatool.workflow.run.executor import Executor
from pcatool.workflow.run.stream import Stream

_MOST_LOOKED_AT = 300  # Of the columns, for a year.


class OpenTable(NamedTuple):
    """Inputs whose columns have their roles, and the run that reads them."""

    inputs: Inputs
    layout: Layout
    executor: Executor
    log: Log


class _OnExecutor(NamedTuple):
    executor: Executor
    source: Source

    def map[T](self, function: Callable[[Any], T]) -> Iterator[T]:
        return self.executor.map(self.source, function)

    def each_partition[T, R](
        self, function: Callable[[Any], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        return self.executor.each_partition(self.source, function, consume)


class TableDataset(Dataset):
    def __init__(
        self,
        table: OpenTable,
        steps: Sequence[Step] = (),
        labels: Labels | None = None,
        missing: MissingPolicy = "drop",
        *,
        dense_width: int | None = None,
        is_last: bool = True,
        defers_steps: bool = False,
        finds_runs: bool = False,
        follows_time: bool = False,
    ) -> None:
        """`dense_width` is the most numbers that the job makes of one row, if it is not that of the steps.

        Unless this `is_last` of the datasets on these inputs, pipes are recorded for the next. If it `follows_time`,
        its blocks have their order even where no step needs it.
        """
        inputs, layout, executor, log = self._table = table
        super().__init__(inputs.name, Recipe(layout.features), steps, labels or Labels(layout), executor.memory)
        self.inputs, self.layout, self._missing = inputs, layout, missing
        self.is_transposed, self.weights_are = inputs.first.is_transposed, layout.weights_are
        self.column_names = inputs.first.names
        guessed = (column.name for column in layout.columns[:_MOST_LOOKED_AT] if column.reason == NUMERIC.reason)
        self.guessed_years = list(filter(is_year_name, guessed))
        is_float32 = inputs.first.density < 1 and all(one.stores_float32 for one in inputs)
        knows_rows = len(inputs) == 1 and inputs.expected_rows < np.inf and not (layout.dropped_rows or layout.weights)
        self.storage = Storage(inputs.expected_rows, inputs.first.density, is_float32, executor.is_remote, knows_rows)
        recipe = Recipe(layout.features, self.planned)
        stages = self._stages(recipe, defers_steps)
        if finds_runs and self.has_sensors:
            stages.insert(0, _with_longest_runs)
        pasts = None
        if recipe.past_rows or follows_time:
            self.series = series = series_in(inputs, layout)
            stages.insert(0, partial(_with_order, series, len(layout.labels)))
            layout = replace(layout, labels=series.labels)
            pasts = Pasts(series, recipe.past_rows, self.memory) if recipe.past_rows else None
            if series.is_newest_first:
                inputs.wait_for_ends()
        feed = Feed(partial(_through, stages) if stages else None, pasts, dense_width or _dense_width(recipe))
        width = max(*recipe.widths, dense_width or 0)
        self.source = Source(
            inputs,
            layout,
            self.memory,
            log,
            feed,
            refuse_missing=missing == "error",
            output_width=width,
            is_last=is_last,
        )
        if self.series and self.series.is_newest_first:
            self.keep(Reuse.ONCE)

    def _stages(self, recipe: Recipe, defers_steps: bool) -> list[Callable[[Block], Block]]:
        """What is done once and kept with each block. That includes the first steps, which need nothing else."""
        steps = recipe.steps
        ready = [] if defers_steps else list(takewhile(merges, steps))
        if len(ready) < len(steps) and isinstance(steps[len(ready)], Chooser):
            while ready and ready[-1].by_cell:  # These can wait until there are fewer columns.
                ready.pop()
        stages: list[Callable[[Block], Block]] = []
        if recipe.rounds:
            stages.append(_with_rounding_probe)
        if labels_of(steps):
            stages.append(grouper(self.inputs, self.layout, self.labels, steps, self._missing == "error"))
        if ready:
            stages.append(partial(prepared, Recipe(recipe.inputs).then(*ready)))
        return stages

    @property
    def _runner(self) -> _OnExecutor:
        return _OnExecutor(self._table.executor, self.source)

    def _in_this_thread(self) -> Iterator[Block]:
        return self._table.executor.blocks(self.source)

    def keep(self, reuse: Reuse) -> None:
        if reuse is Reuse.PERHAPS and self.series and self.series.is_newest_first:
            reuse = Reuse.ONCE  # It takes a pass to find each block's past.
        self.source.keep(reuse, self._table.executor.jobs, as_read=not self.planned)

    def _keep_as(self, prepare: Callable[[Block], Block], *, narrows: bool) -> None:
        self.source.keep_as(prepare, narrows=narrows)

    def _rounding_probe(self) -> Sample | None:
        return self.source.inspection.rounding_probe if self.source.inspection else None

    def _longest_runs(self) -> Array | None:
        return self.source.inspection.longest_runs if self.source.inspection else None

    def name_of_input(self, number: int) -> str:
        return self.inputs.table(number).name

    def anndata(self, features: Names, log: Log) -> StoredAnnData | None:
        stored = self.inputs.first.anndata
        if stored is None:
            return None
        if len(self.inputs) == 1 and not self.layout.dropped_rows and set(features) <= set(stored.genes):
            return stored
        log.warn(
            f"the result has other cells or genes than {self.inputs.first.name}, so it holds only the labels, "
            "scores and loadings, and not the rest of that file"
        )
        return None

    def findings(self) -> Findings:
        inspection = self.source.inspection
        return Findings(
            notes=[*self.source.notes, *self.labels.notes, *(self.series.notes if self.series else ())],
            ignored=[column for column in self.layout.columns if column.role == "ignored"],
            dropped_at=inspection.dropped.positions if inspection else (),
        )

    def read_spec(self, recipe: Recipe) -> ReadSpec:
        table, reading = self.inputs.first, self.inputs.reading
        stored = self.layout.as_stored or self.layout
        # The unused entries of list columns are named, so that the model knows how long the lists were.
        unused = set(self.layout.features) - set(recipe.inputs) if table.vector_widths else set()
        entries = (entry for column in table.vector_widths for entry in table.entries(column) if entry in unused)
        described = recipe.origins if table.descriptions else ()
        return ReadSpec(
            others=(*stored.others, *(Column(entry, "ignored", Reason.NOT_TOP) for entry in entries)),
            na_values=tuple(reading.na_values),
            missing=self._missing,
            weights=self.layout.weights,
            transpose=self.is_transposed,
            notation=stored.notation,
            ignore_suffix=reading.ignore_suffix,
            sample_column=stored.sample_column,
            alleles=tuple(table.alleles[name] for name in recipe.inputs) if table.alleles else (),
            time=self.layout.time,
            within=self.layout.within,
            pivot=self.layout.pivot,
            levels=self.layout.levels,
            descriptions={name: table.descriptions[name] for name in described if name in table.descriptions},
        )

    def typed_stream(self) -> Stream[Block]:
        if len(self.inputs) == 1:
            return self.stream()
        kinds = common_types(self.inputs, self.layout.labels)
        return self.stream().map(
            lambda block: block._replace(labels=tuple(map(as_type, block.labels, kinds, strict=False)))
        )

    def _before_steps(self, recipe: Recipe) -> Dataset | None:
        if not self.inputs.repeatable:
            return None
        return TableDataset(self._table._replace(log=Log()), recipe.steps, self.labels, defers_steps=True)


def _dense_width(recipe: Recipe) -> int:
    """A block that stays sparse still gives dense scores, and a narrow one may be made dense for its products."""
    width = recipe.widths[-1]
    return recipe.dense_width or (width if width <= WIDEST_SCATTER else WIDEST_DENSE)


def _through(stages: Sequence[Callable[[Block], Block]], block: Block) -> Block:
    for stage in stages:
        block = stage(block)
    return block


def _with_order(series: Series, own_labels: int, block: Block) -> Block:
    origin = block.row_origin
    order = series.order_of(series.stamps(origin.table, origin.places, block.labels, len(block.values)))
    return block._replace(order=order, labels=block.labels[:own_labels])


def _with_longest_runs(block: Block) -> Block:
    runs = longest_runs(dense(block.values), has_gaps=block.complete is not None)
    return block._replace(inspection=block.inspection._replace(longest_runs=runs))


def _with_rounding_probe(block: Block) -> Block:
    return block._replace(inspection=block.inspection._replace(rounding_probe=probe_of(block.values, block.key)))
