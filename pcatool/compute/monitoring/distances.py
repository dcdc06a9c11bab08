"""Hotelling's T², the squared residual Q, and the columns to blame for them."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.rows import Array, spans

MOST_BLAMED = 3
_CELLS_IN_CACHE = 1 << 17
_LEAST_BLAME = 0.25  # Of the first column's; below that a column is a bystander.


class Limits(NamedTuple):
    kind: str
    confidence: float
    t2: float
    q: float


class Verdicts(NamedTuple):
    t2: Array
    q: Array
    outlier: Array
    blamed: Array  # rows × MOST_BLAMED feature positions, padded with -1


def distances(standard: Array, axes: Array, variances: Array) -> tuple[Array, Array, Array]:
    """Scores, T² and Q. `standard` is left holding the residuals."""
    scores = standard @ axes
    if axes.shape[0] == axes.shape[1]:
        standard *= 0
    else:
        standard -= scores @ axes.T
    return scores, np.square(scores) @ (1 / variances), np.einsum("ij,ij->i", standard, standard)


def judge(model: Model, limits: Limits, values: Array, estimated: Array | None) -> Verdicts:
    """Verdicts on prepared rows. Estimates are never blamed. A row with gaps, or only estimates, gets no verdict."""
    axes, variances = model.basis.axes, model.basis.variances
    # Reconstruction-based contributions to T²/limit + Q/limit (Alcala and Qin, 2009): how far
    # correcting one column alone could lower it.
    balance = limits.q / (limits.t2 * variances) if model.k < len(axes) else 1 / variances
    leverage = np.maximum(1 - (axes**2).sum(axis=1), 0) + axes**2 @ balance

    def verdicts(band: slice) -> Verdicts:
        residuals = model.standard.apply(values[band])
        scores, t2, q = distances(residuals, axes, variances)
        residuals += (scores * balance) @ axes.T
        blame = np.square(residuals, out=residuals)
        blame /= leverage
        if estimated is not None:
            blame[estimated[band]], unjudged = 0, estimated[band].all(axis=1)
            t2[unjudged] = q[unjudged] = np.nan
        return Verdicts(t2, q, (t2 > limits.t2) | (q > limits.q), _largest(blame))

    bands = list(spans(len(values), max(_CELLS_IN_CACHE // values.shape[1], 16))) or [slice(0)]
    return Verdicts(*map(np.concatenate, zip(*map(verdicts, bands), strict=True)))


def _largest(blame: Array) -> Array:
    rows = np.arange(len(blame))
    blamed = np.empty((len(blame), MOST_BLAMED), np.int32)
    floor = np.zeros(len(blame))
    for place in range(MOST_BLAMED):
        columns = blame.argmax(axis=1)
        sizes = blame[rows, columns]
        blamed[:, place] = np.where(sizes > floor, columns, -1)
        floor = np.maximum(floor, _LEAST_BLAME * sizes)
        blame[rows, columns] = 0
    return blamed
