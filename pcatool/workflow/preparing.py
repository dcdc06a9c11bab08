"""A recipe at work on a source: applying it to blocks, and teaching its steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TypeVar

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Rows, joined, merged
from pcatool.compute.steps.choosing import Keep
from pcatool.compute.steps.step import Step, UnfitRowError
from pcatool.io.stream.blocks import Block, complete_rows
from pcatool.io.stream.source import Feed, Source, no_rows_error
from pcatool.workflow.executor import Executor

T = TypeVar("T")


def prepared(recipe: Recipe, block: Block) -> Block:
    """The block after the steps that it has not been through yet."""
    if block.steps_done == len(recipe.steps):
        return block
    past = block.values[:0] if block.past is None or not recipe.past_rows else block.past
    values = np.concatenate([past, block.values]) if len(past) else block.values
    has_gaps = block.complete is not None or recipe.past_rows > 0
    try:
        values, estimated = recipe.apply(values, block.steps_done, has_gaps=has_gaps)
    except UnfitRowError as unfit:
        unfit.row = max(unfit.row - len(past), 0)
        raise block.whence.error_for(unfit) from None
    values, estimated = values[len(past) :], None if estimated is None else estimated[len(past) :]
    if early := min(max(recipe.past_rows - len(past), 0), len(values)):
        values[:early] = np.nan
    complete = complete_rows(values) if has_gaps else None
    return replace(
        block, values=values, complete=complete, estimated=estimated, early=early, steps_done=len(recipe.steps)
    )


def feed_for(inputs: Sequence[str], steps: Sequence[Step]) -> Feed:
    """The first steps, which need nothing but the block, are done once and kept with it."""
    first = Recipe(tuple(inputs)).then(*takewhile(lambda step: not (step.learns or step.past_rows), steps))
    return Feed(partial(prepared, first) if first.steps else None, sum(step.past_rows for step in steps))


class PreparedRows:
    """A source as the mathematics sees it. Solvers get its complete rows, and steps `with_gaps` as well."""

    def __init__(self, executor: Executor, source: Source, recipe: Recipe, *, with_gaps: bool = False) -> None:
        self._executor, self._source, self._recipe, self._with_gaps = executor, source, recipe, with_gaps
        self.name, self.features, self.memory = source.inputs.name, recipe.features, executor.memory
        self.steps: Sequence[Step] = recipe.steps
        self._stats: ColumnStats | None = None

    def then(self, step: Step) -> "PreparedRows":
        following = PreparedRows(self._executor, self._source, self._recipe.then(step), with_gaps=self._with_gaps)
        following._stats = self._stats.of_columns(step.columns) if self._stats and isinstance(step, Keep) else None
        return following

    def fold(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T] = merged) -> T:
        recipe, with_gaps = self._recipe, self._with_gaps  # Workers are sent these, and must not be sent `self`.
        return self._executor.fold(
            self._source, lambda block: summarise(prepared(recipe, block).rows(with_gaps)), merge
        )

    def blocks(self) -> Iterator[Rows]:
        return (prepared(self._recipe, block).rows(self._with_gaps) for block in self._executor.blocks(self._source))

    def stats(self) -> ColumnStats:
        self._stats = self._stats or self.fold(ColumnStats.of)
        if not self._stats.rows:
            raise no_rows_error(self.name)
        return self._stats

    def sample(self, share: float) -> Rows:
        recipe, with_gaps = self._recipe, self._with_gaps

        def drawn(block: Block) -> list[Rows]:
            return [prepared(recipe, block).rows(with_gaps, among=block.lots() < share)]

        return joined(self._executor.fold(self._source, drawn))


def learned(steps: Sequence[Step], executor: Executor, source: Source) -> Recipe:
    table = PreparedRows(executor, source, Recipe(source.layout.features), with_gaps=True)
    for step in steps:
        table = table.then(step.learned(table))
    return Recipe(source.layout.features, tuple(table.steps))
