"""A recipe at work on a block."""

import numpy as np

from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.sparse import complete_rows, dense
from pcatool.compute.steps.groups import MISSING, Groups
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.named_rows import MOST_LEFT_OUT, NamedRows, UnfitSamplesError


def prepared(recipe: Recipe, block: Block) -> Block:
    """The block after the steps that it has not been through yet."""
    if block.steps_done == len(recipe.steps):
        return block
    if recipe.indicators:
        block = block._replace(unseen=recipe.indicators.unseen(block.groups))
    values, groups, early = block.values, block.groups, None
    places: Array | slice = slice(None)
    row_at = np.arange(len(values))
    if recipe.past_rows and block.past and block.order:
        early = block.past.early(block.order, recipe.past_rows)
        values, places = block.past.laid_out(block.order, dense(values))
        row_at = np.full(len(values), -1)
        row_at[places] = np.arange(len(block.values))
        groups = {name: _laid_out(its, row_at) for name, its in groups.items()}
    has_gaps = block.complete is not None or recipe.past_rows > 0 or bool(groups)
    try:
        values, estimated, hidden = recipe.apply(values, groups, block.steps_done, has_gaps=has_gaps)
    except UnfitRowError as unfit:
        from_there = row_at[unfit.row :]  # A row of the past stands for the first own row after it.
        unfit.row = max(int(from_there[(from_there >= 0).argmax()]), 0)
        if unfit.column is None:
            unfit.rows = np.union1d(row_at[unfit.rows][row_at[unfit.rows] >= 0], [unfit.row])
        error = block.row_origin.error_for(unfit)
        if isinstance(error, UnfitSamplesError):
            error.recipe = recipe
        raise error from None
    block = block._replace(values=values[places], steps_done=len(recipe.steps), early=early)
    if not has_gaps:
        return block
    if (void := block.void) is not None:
        block = block._replace(values=np.where(void[:, None], np.nan, dense(block.values)))
    if estimated is not None:
        estimated = estimated[places]
        block = block._replace(mostly_estimated=recipe.mostly_estimated(estimated))
    hidden = hidden.renumbered(row_at) if hidden else block.hidden
    return block._replace(complete=complete_rows(block.values), estimated=estimated, hidden=hidden)


def _laid_out(groups: Groups, row_at: Array) -> Groups:
    """Steps that need groups come after those that need the past, so any group will do for its rows."""
    any_code = groups.codes.max(initial=MISSING)
    return groups._replace(codes=np.append(groups.codes, any_code)[row_at])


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
