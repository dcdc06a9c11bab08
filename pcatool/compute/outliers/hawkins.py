"""Hawkins' statistic: the residual with each discarded direction weighed by its own variance (Hawkins, 1974)."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import moments_of
from pcatool.compute.rows import Array, spans
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import eigenpairs
from pcatool.compute.standard import Standard

WIDEST = 255  # The model stores a square matrix, and each row is multiplied by it.
RIDGE = 1e-6  # Of each column's variance, so that rounding does not break an exact relation.
_FEWEST_ROWS, _ROWS_PER_COLUMN = 30, 3
_BATCH_CELLS = 1 << 18


class Hawkins(NamedTuple):
    """Hawkins' statistic of a standard row z is z · `precision` · z."""

    precision: Array
    freedom: float  # Its mean over the fitted rows: about the number of discarded directions that vary.


def hawkins_for(problem: Problem, axes: Array) -> Hawkins | None:
    """None if the table is too short or too wide, or if it would only repeat Q."""
    moments, standard, (width, k) = problem.moments, problem.standard, axes.shape
    if not k + 2 <= width <= WIDEST or min(moments.rows, moments.count) < max(_ROWS_PER_COLUMN * width, _FEWEST_ROWS):
        return None
    if (root := problem.root) is not None:
        moments = moments.with_scatter(root.T @ root)
    elif not moments.is_full:
        moments = problem.passes.fold(partial(moments_of, full=True))
    hawkins = hawkins_of(standard.scatter(moments) / moments.divisor, standard, axes)
    return hawkins if hawkins.freedom > 1.5 else None


def hawkins_of(covariance: Array, standard: Standard, axes: Array) -> Hawkins:
    """From the covariance of the standard rows. A constant column is left to Q."""
    inverse = standard.active / np.sqrt(np.where(standard.active, standard.variance, 1.0))
    sizes, turn = eigenpairs(covariance * np.outer(inverse, inverse))
    whitener = turn / np.sqrt(sizes + RIDGE) * inverse[:, None]
    whitener -= axes @ (axes.T @ whitener)
    precision = whitener @ whitener.T
    return Hawkins(precision, max(float(np.sum(precision * covariance)), 0.0))


def hawkins_statistic(hawkins: Hawkins, residuals: Array, estimated: Array | None = None) -> tuple[Array, Array]:
    """The statistic and half its gradient. Estimated cells take the values that make it least."""
    if estimated is not None and estimated.any():
        residuals = _relaxed(hawkins.precision, residuals, estimated)
    pull = residuals @ hawkins.precision
    return np.maximum(np.einsum("ij,ij->i", pull, residuals), 0), pull


def _relaxed(precision: Array, residuals: Array, estimated: Array) -> Array:
    """An estimate from k components is far too rough for the quietest directions."""
    residuals, counts = residuals.copy(), estimated.sum(axis=1)
    steady = precision + np.diag(1e-10 * precision.diagonal() + (precision.diagonal() == 0))
    for count in set(counts.tolist()) - {0}:
        alike = np.flatnonzero(counts == count)
        for batch in spans(len(alike), _BATCH_CELLS // count**2):
            rows = alike[batch]
            gaps = estimated[rows].nonzero()[1].reshape(-1, count)
            pull = np.take_along_axis(residuals[rows] @ precision, gaps, axis=1)
            shifts = np.linalg.solve(steady[gaps[:, :, None], gaps[:, None, :]], pull[:, :, None])
            residuals[rows[:, None], gaps] -= shifts[:, :, 0]
    return residuals
