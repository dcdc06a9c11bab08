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
from pcatool.compute.rows import Rows, joined, merged
from pcatool.compute.solvers.route import WIDEST_SCATTER
from pcatool.compute.sparse import WIDEST_DENSE, complete_rows, dense, dense_bands
from pcatool.compute.steps.groups import Groups
from pcatool.compute.steps.keeping import Chooser, Keep
from pcatool.compute.steps.step import Step, Teacher, UnfitRowError
from pcatool.errors import Cure
from pcatool.io.columns.layout import Layout
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Feed, Source, no_rows_error
from pcatool.workflow.executor import Executor
from pcatool.workflow.labelling import Labelling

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
        values, estimated = recipe.apply(values, groups, block.steps_done, has_gaps=has_gaps)
    except UnfitRowError as unfit:
        unfit.row = max(unfit.row - len(past), 0)
        raise block.whence.error_for(unfit) from None
    values, estimated = values[len(past) :], None if estimated is None else estimated[len(past) :]
    if early := min(max(recipe.past_rows - len(past), 0), len(values)):
        values = dense(values)
        values[:early] = np.nan
    complete = complete_rows(values) if has_gaps else None
    return replace(
        block, values=values, complete=complete, estimated=estimated, early=early, steps_done=len(recipe.steps)
    )


def feed_for(inputs: Inputs, layout: Layout, labelling: Labelling, steps: Sequence[Step], refuse_missing: bool) -> Feed:
    """The first steps, which need nothing but the block, are done once and kept with it."""
    ready = list(takewhile(lambda step: step.merges, steps))
    if len(ready) < len(steps) and isinstance(steps[len(ready)], Chooser):
        while ready and ready[-1].by_cell:  # These can wait until there are fewer columns.
            ready.pop()
    first = Recipe(layout.features).then(*ready)
    whole = Recipe(layout.features, tuple(steps))
    # A block that stays sparse still gives dense scores, and a narrow one may be made dense for its products.
    width = whole.dense_width or (whole.widths[-1] if whole.widths[-1] <= WIDEST_SCATTER else WIDEST_DENSE)
    if not any(step.labels for step in steps):
        return Feed(partial(prepared, first) if first.steps else None, whole.past_rows, width)
    from pcatool.workflow.grouping import grouper

    grouped = grouper(inputs, layout, labelling, steps, refuse_missing)
    return Feed(lambda block: prepared(first, grouped(block)), whole.past_rows, width)


class PreparedRows(Teacher):
    """A source as the mathematics sees it. Solvers get its complete rows, and steps `with_gaps` as well."""

    def __init__(self, executor: Executor, source: Source, recipe: Recipe, *, with_gaps: bool = False) -> None:
        self._executor, self._source, self._recipe, self._with_gaps = executor, source, recipe, with_gaps
        self.name, self.features, self.memory = source.inputs.name, recipe.features, executor.memory
        self.steps: Sequence[Step] = recipe.steps
        self._stats: ColumnStats | None = None

    def after(self, steps: Sequence[Step]) -> "PreparedRows":
        recipe = Recipe(self._recipe.inputs).then(*steps)
        return PreparedRows(self._executor, self._source, recipe, with_gaps=self._with_gaps)

    def leaving_out(self, features: Sequence[str]) -> Cure:
        origin = dict(zip(self.features, self._recipe.origins, strict=True))
        option = "drop_rows" if self._source.inputs.first.is_transposed else "exclude"
        return Cure("to leave out all such features", **{option: list(dict.fromkeys(map(origin.get, features)))})

    def then(self, step: Step) -> "PreparedRows":
        following = self.after([*self.steps, step])
        following._stats = self._stats.of_columns(step.columns) if self._stats and isinstance(step, Keep) else None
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
        self._stats = self._stats or self.fold_as_stored(ColumnStats.of)
        if not self._stats.rows:
            raise no_rows_error(self.name)
        return self._stats

    def sample(self, share: float) -> Rows:
        recipe, with_gaps = self._recipe, self._with_gaps

        def drawn(block: Block) -> list[Rows]:
            return list(dense_bands(prepared(recipe, block).rows(with_gaps, among=block.lots() < share)))

        return joined(self._executor.fold(self._source, drawn))


def learned(steps: Sequence[Step], executor: Executor, source: Source) -> Recipe:
    table = PreparedRows(executor, source, Recipe(source.layout.features), with_gaps=True)
    for step in steps:
        table = table.then(step.learned(table))
    recipe = Recipe(source.layout.features, tuple(table.steps))
    if not recipe.fills:  # The marks of the estimates would take room.
        source.keep_as(partial(prepared, recipe), narrows=2 * recipe.widths[-1] <= recipe.widths[0])
    return recipe
