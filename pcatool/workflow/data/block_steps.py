"""A recipe at work on a block."""

import numpy as np

from pcatool.compute.recipe import Recipe
from pcatool.compute.sparse import complete_rows, dense
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.named_rows import MOST_LEFT_OUT, NamedRows, UnfitSamplesError


def prepared(recipe: Recipe, block: Block) -> Block:
    """The block after the steps that it has not been through yet."""
    if block.steps_done == len(recipe.steps):
        return block
    if recipe.indicators:
        block = block._replace(unseen=recipe.indicators.unseen(block.groups))
    past, values = np.empty(0), block.values
    if block.past is not None and len(block.past) and recipe.past_rows and len(values):
        past, values = block.past, np.concatenate([block.past, dense(values)])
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
    block = block._replace(values=values[len(past) :], steps_done=len(recipe.steps))
    if not has_gaps:
        return block
    values, early = block.values, min(max(recipe.past_rows - len(past), 0), len(block.values))
    if early:
        values = dense(values)
        values[:early] = np.nan
    if estimated is not None:
        estimated = estimated[len(past) :]
        block = block._replace(mostly_estimated=recipe.mostly_estimated(estimated))
    hidden = hidden.from_row(len(past)) if hidden else block.hidden
    complete = complete_rows(values)
    return block._replace(values=values, complete=complete, estimated=estimated, hidden=hidden, early=early)


def unfit_rows(recipe: Recipe, block: Block) -> NamedRows:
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
