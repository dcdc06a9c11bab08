"""How much of a feature's variation may be mere rounding.

A step such as `diff` cancels its input's leading digits, so the size of a result does not tell its error. A few raw
rows therefore go through the steps twice, once with their last digits changed.
"""

import numpy as np

from pcatool.compute.recipe import Recipe, applied
from pcatool.compute.rows import Array, scrambled
from pcatool.compute.sample import Sample
from pcatool.compute.sparse import Matrix, dense
from pcatool.compute.steps.batches import CenterBy
from pcatool.compute.steps.groups import Groups, GroupsByName
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.compute.steps.step import Step

_DOUBLE_NUDGE = 1e-14  # Spreadsheets and R save 15 digits.
_SINGLE_NUDGE = 1.2e-7
_WHOLE_NUDGE = 1e-3  # A whole number is known to its last digit, however long it is.
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1 << 15, 4, 32


def probe_of(values: Matrix, seed: tuple[int, ...]) -> Sample:
    """A few of a block's raw rows, and whether each was stored as float32."""
    size = min(max(_CELLS // max(values.shape[1], 1), _FEWEST_ROWS), _MOST_ROWS)
    rows = np.linspace(0, len(values) - 1, min(size, len(values))).astype(np.intp)
    parts = dense(values[rows]).astype(np.float64), np.full(len(rows), values.dtype == np.float32)
    return Sample(size, np.random.default_rng(seed).random(len(rows)), parts)


@np.errstate(all="ignore")
def rounding_after(recipe: Recipe, probe: Sample) -> Array:
    """For each feature, the largest change that rounding alone can make."""
    values, are_float32 = probe.parts
    rounding = np.zeros(len(recipe.features))
    recipe = recipe.numeric()
    if not recipe.rounds or not len(values):
        return rounding
    plain = np.resize(values, (max(len(values), recipe.past_rows + _FEWEST_ROWS), len(recipe.inputs)))
    plain = np.where(np.isnan(plain), np.fmax.reduce(plain), plain)  # Or one gap could spoil every row.
    nudged = _nudged(plain, are_float32=bool(are_float32.any()))
    for step in recipe.steps:
        groups = in_first_group(step, len(plain))
        try:
            plain = dense(applied(step, plain, groups))
            nudged = dense(applied(step, nudged, groups))
        except UnfitRowError:  # These rows are no series, so their differences may not suit a later step.
            return rounding
        nudged = nudged if step.keeps_precision else _nudged(nudged)
    rounding[: plain.shape[1]] = np.fmax.reduce(np.abs(nudged - plain), initial=0)
    return rounding


def in_first_group(step: Step, rows: int) -> GroupsByName:
    if not isinstance(step, CenterBy):
        return {}
    return {step.label: Groups(np.zeros(rows, np.intp), step.levels[:1])}


def _nudged(values: Array, *, are_float32: bool = False) -> Array:
    """Equal values stay equal, as they do when they are rounded."""
    sizes = np.abs(values) * (_SINGLE_NUDGE if are_float32 else _DOUBLE_NUDGE)
    exact_up_to = 2.0**24 if are_float32 else 2.0**53
    is_whole = (values == np.rint(values)) & (np.abs(values) < exact_up_to)
    sizes[is_whole] = np.minimum(sizes[is_whole], _WHOLE_NUDGE)
    directions = scrambled(np.ascontiguousarray(values).view(np.uint64)).view(np.int64) / 2.0**63
    return np.asarray(values + sizes * directions)
