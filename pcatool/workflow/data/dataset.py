"""A recipe at work on a source: applying it to blocks, and teaching its steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TypeVar

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.passes import Stored
from pcatool.compute.recipe import Recipe
from pcatool.compute.rounding import RoundingProbe
from pcatool.compute.rows import Array, Rows, joined, merged
from pcatool.compute.solvers.route import WIDEST_SCATTER
from pcatool.compute.sparse import WIDEST_DENSE, complete_rows, dense, dense_bands
from pcatool.compute.steps.chain import spreads_gaps
from pcatool.compute.steps.groups import Groups
from pcatool.compute.steps.selection import Chooser, Keep
from pcatool.compute.steps.step import Step, TrainingData, UnfitRowError
from pcatool.errors import Cure, PcaError, Remedy
from pcatool.io import arrays
from pcatool.io.columns.layout import Layout
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.named_rows import UnfitSamplesError
from pcatool.io.stream.source import Feed, Source, no_rows_error
from pcatool.io.tables.inputs import Inputs
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.data.lost_rows import require_most_rows
from pcatool.workflow.run.executor import Executor

T = TypeVar("T")


def prepared(recipe: Recipe, block: Block) -> Block:
    """The block after the steps that it has not been through yet."""
    if block.steps_done == len(recipe.steps):
        return block
    block = replace(block, unseen=recipe.indicators.unseen(block.groups)) if recipe.indicators else block
    past = block.past if block.past is not None and recipe.past_rows and len(block.values) else np.empty(0)
    values = np.concatenate([past, dense(block.values)]) if len(past) else block.values
    has_gaps = block.complete is not None or recipe.past_rows > 0 or bool(block.groups)
    # Steps that need groups come after those that need the past, so any group will do for its rows.
    groups = {
        name: its._replace(codes=np.append(its.codes[:1].repeat(len(past)), its.codes))
        for name, its in block.groups.items()
    }
    try:
        values, estimated, hidden = recipe.apply(values, groups, block.steps_done, has_gaps=has_gaps)
    except UnfitRowError as unfit:
        unfit.row = max(unfit.row - len(past), 0)
        unfit.rows = np.unique(np.maximum(unfit.rows - len(past), 0))
        error = block.row_origin.error_for(unfit)
        if isinstance(error, UnfitSamplesError):
            error.recipe = recipe
        raise error from None
    block = replace(block, values=values[len(past) :], steps_done=len(recipe.steps))
    if not has_gaps:
        return block
    values, early = block.values, min(max(recipe.past_rows - len(past), 0), len(block.values))
    if early:
        values = dense(values)
        values[:early] = np.nan
    if estimated is not None:
        estimated = estimated[len(past) :]
        block = replace(block, mostly_estimated=_mostly_estimated(recipe, estimated))
    hidden = hidden.from_row(len(past)) if hidden else block.hidden
    complete = complete_rows(values)
    return replace(block, values=values, complete=complete, estimated=estimated, hidden=hidden, early=early)


def _mostly_estimated(recipe: Recipe, estimated: Array) -> Array:
    gappy = np.flatnonzero(estimated.any(axis=1))
    return gappy[estimated[gappy] @ recipe.column_shares > 0.5 + 1e-9]


def feed_for(
    inputs: Inputs,
    layout: Layout,
    labelling: Labels,
    steps: Sequence[Step],
    refuse_missing: bool,
    *,
    runs_steps: bool = True,
) -> Feed:
    """The first steps, which need nothing but the block, are done once and kept with it."""
    ready = list(takewhile(lambda step: step.merges and runs_steps, steps))
    if len(ready) < len(steps) and isinstance(steps[len(ready)], Chooser):
        while ready and ready[-1].by_cell:  # These can wait until there are fewer columns.
            ready.pop()
    whole = Recipe(layout.features, tuple(steps))
    stages: list[Callable[[Block], Block]] = []
    if whole.rounds:
        stages.append(_with_rounding_probe)
    if any(step.labels for step in steps):
        from pcatool.workflow.data.categories import grouper

        stages.append(grouper(inputs, layout, labelling, steps, refuse_missing))
    if ready:
        stages.append(partial(prepared, Recipe(layout.features).then(*ready)))
    # A block that stays sparse still gives dense scores, and a narrow one may be made dense for its products.
    width = whole.dense_width or (whole.widths[-1] if whole.widths[-1] <= WIDEST_SCATTER else WIDEST_DENSE)
    return Feed(partial(_through, stages) if stages else None, whole.past_rows, width)


def _through(stages: Sequence[Callable[[Block], Block]], block: Block) -> Block:
    for stage in stages:
        block = stage(block)
    return block


def _with_rounding_probe(block: Block) -> Block:
    return replace(
        block, inspection=block.inspection._replace(rounding_probe=RoundingProbe.of(block.values, block.key))
    )


def rounding_in(source: Source, recipe: Recipe) -> Array:
    """For each feature, once a pass has been made."""
    rounding_probe = source.inspection and source.inspection.rounding_probe
    return rounding_probe.rounding_after(recipe) if rounding_probe else np.zeros(len(recipe.features))


class PreparedRows(TrainingData):
    """A source as the mathematics sees it. Solvers get its complete rows, and steps `with_gaps` as well."""

    def __init__(self, executor: Executor, source: Source, recipe: Recipe, *, with_gaps: bool = False) -> None:
        self._executor, self._source, self._recipe, self._with_gaps = executor, source, recipe, with_gaps
        self.name, self.features, self.memory = source.inputs.name, recipe.features, executor.memory
        self.steps: Sequence[Step] = recipe.steps
        self._stats: ColumnStats | None = None
        self._spreads: tuple[int, ColumnStats] | None = None  # With the number of steps that they come after.

    def after(self, steps: Sequence[Step]) -> "PreparedRows":
        recipe = Recipe(self._recipe.inputs).then(*steps)
        other = PreparedRows(self._executor, self._source, recipe, with_gaps=self._with_gaps)
        other._spreads = self._spreads
        return other

    def complete(self) -> "PreparedRows":
        """Without the rows that have gaps."""
        return PreparedRows(self._executor, self._source, self._recipe) if self._with_gaps else self

    def require_most_rows(self) -> None:
        blocks = (prepared(self._recipe, block) for block in self._executor.blocks(self._source))
        require_most_rows(blocks, self._source.inputs, self._recipe)

    def leaving_out(self, features: Sequence[str]) -> Cure:
        origin = dict(zip(self.features, self._recipe.origins, strict=True))
        option = "drop_rows" if self._source.inputs.first.is_transposed else "exclude"
        return Cure("to leave out all such features", **{option: list(dict.fromkeys(map(origin.get, features)))})

    def transposing(self, purpose: str, features: int) -> Remedy:
        inputs = self._source.inputs
        return (
            Cure(purpose, transpose=True) if inputs.expected_rows >= features and not inputs.first.is_transposed else ""
        )

    def then(self, step: Step) -> "PreparedRows":
        following = self.after([*self.steps, step])
        following._stats = self._stats.of_columns(step.columns) if self._stats and isinstance(step, Keep) else None
        if isinstance(step, Keep):
            following._spreads = None
        elif step.resizes and self.spreads().is_whole:  # It has changed nothing.
            following._spreads = len(following.steps), self.spreads()
        return following

    def fold_as_stored(self, summarise: Callable[[Stored], T], merge: Callable[[T, T], T] = merged) -> T:
        recipe, with_gaps = self._recipe, self._with_gaps  # Workers are sent these, and must not be sent `self`.
        return self._executor.fold(
            self._source, lambda block: summarise(prepared(recipe, block).rows(with_gaps)), merge
        )

    def fold_groups(self, label: str, summarise: Callable[[Rows, Groups], T], merge: Callable[[T, T], T]) -> T:
        recipe = self._recipe

        def grouped(block: Block) -> T:
            block, groups = prepared(recipe, block), block.groups[label]
            values, weights = block.rows(with_gaps=True)
            return summarise(Rows(dense(values), weights), groups._replace(codes=groups.codes[block.chosen(True)]))

        return self._executor.fold(self._source, grouped, merge)

    def blocks_as_stored(self) -> Iterator[Stored]:
        return (prepared(self._recipe, block).rows(self._with_gaps) for block in self._executor.blocks(self._source))

    def stats(self) -> ColumnStats:
        if self._stats is None:
            stats = self._checked(self.fold_as_stored(ColumnStats.of))
            self._stats = stats.without_rounding(rounding_in(self._source, self._recipe))
        return self._stats

    def spreads(self) -> ColumnStats:
        if self._spreads is None or self._spreads[0] != len(self.steps):
            stats = self.fold_as_stored(partial(ColumnStats.of, with_ends=False))
            self._spreads = len(self.steps), self._checked(stats)
        return self._spreads[1]

    def _checked(self, stats: ColumnStats) -> ColumnStats:
        if not stats.rows:
            raise no_rows_error(self.name)
        return stats._replace(weighing=stats.weighing.as_kind(self._source.layout.weights_are))

    def label_texts(self) -> dict[str, list[str]]:
        """For a small table: all the cells of each label."""
        texts: dict[str, list[str]] = {name: [] for name in self._source.layout.labels}
        for block in self._executor.blocks(self._source):
            for cells, label in zip(texts.values(), block.labels, strict=False):
                cells += [text or "" for text in arrays.as_texts(label).to_pylist()]
        return texts

    def sample(self, share: float) -> Rows:
        recipe, with_gaps = self._recipe, self._with_gaps

        def drawn(block: Block) -> list[Rows]:
            return list(dense_bands(prepared(recipe, block).rows(with_gaps, among=block.lots() < share)))

        return joined(self._executor.fold(self._source, drawn))


def learned(steps: Sequence[Step], executor: Executor, source: Source, *, drops_rows: bool = False) -> Recipe:
    table = PreparedRows(executor, source, Recipe(source.layout.features), with_gaps=True)
    for at, step in enumerate(steps):
        is_spread = spreads_gaps(steps, at)
        if is_spread and drops_rows:  # Those rows will have no part in the fit, and all their cells are off.
            table = table.complete()
        try:
            step = step.learned(table)
        except PcaError:
            if is_spread and drops_rows:  # Too few rows may be left to learn from.
                table.require_most_rows()
            raise
        table = table.then(replace(step, needs_all=is_spread) if isinstance(step, Keep) else step)
    recipe = Recipe(source.layout.features, tuple(table.steps))
    if not recipe.fills:  # The marks of the estimates would take room.
        source.keep_as(partial(prepared, recipe), narrows=2 * recipe.widths[-1] <= recipe.widths[0])
    return recipe
