"""Naming all the samples that a step refuses, so that one run finds them all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from pcatool.compute.recipe import Recipe
from pcatool.compute.steps.step import UnfitRowError
from pcatool.errors import PcaError
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.named_rows import MOST_LEFT_OUT, NamedRows, UnfitSamplesError
from pcatool.io.stream.source import Source
from pcatool.records import Log
from pcatool.workflow.data.dataset import feed_for
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.run.executor import Executor


@contextmanager
def unfit_samples_gathered(source: Source, labelling: Labels, executor: Executor) -> Iterator[None]:
    """A pass stops at the first block that has any, so it takes another to find the rest."""
    try:
        yield
    except UnfitSamplesError as error:
        inputs, layout, recipe = source.inputs, source.layout, error.recipe
        # Without a row, its neighbours in a series have other values.
        if recipe is None or recipe.past_rows or not inputs.repeatable:
            raise
        feed = feed_for(inputs, layout, labelling, recipe.steps, False, runs_steps=False)
        again = Source(inputs, layout, executor.memory, Log(), feed, output_width=max(recipe.widths))
        rows = error.rows
        with suppress(PcaError):  # Another fault further on must wait its turn.
            rows = executor.fold(again, lambda block: _unfit_in(block, recipe))
        raise UnfitSamplesError(error.table, error.cause, rows if rows.total else error.rows) from None


def _unfit_in(block: Block, recipe: Recipe) -> NamedRows:
    fit = np.arange(len(block.values))
    while fit.size:
        groups = {name: its._replace(codes=its.codes[fit]) for name, its in block.groups.items()}
        try:
            recipe.apply(block.values[fit], groups)
        except UnfitRowError as unfit:
            if unfit.column is None:
                fit = np.delete(fit, unfit.rows)
                continue
        break
    return block.row_origin.named(np.delete(np.arange(len(block.values)), fit), MOST_LEFT_OUT)
