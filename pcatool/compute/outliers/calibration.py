"""The statistics of reference rows that are held out of the fit."""

from functools import reduce

import numpy as np

from pcatool.compute.moments import Moments, moments_of
from pcatool.compute.outliers.hawkins import hawkins, quiet_of
from pcatool.compute.outliers.monitor import Calibration, Spread
from pcatool.compute.passes import HeldRows
from pcatool.compute.projection import distances
from pcatool.compute.rows import Array, Rows
from pcatool.compute.solvers.eigen import solve_eigen
from pcatool.compute.solvers.problem import Problem

FOLDS = 5
_GROSS_DEVIATIONS, _GROSS_STEP = 5, 5


def worth_calibrating(rows: int, width: int, k: int, memory: int) -> bool:
    """Whether there are rows enough to hold some out, and few enough to refit five times unnoticed."""
    cells = rows * width
    quick = cells <= 2_000_000 and min(rows, width) <= 500
    # Theory is at its worst on a few rows of many columns, so these are worth a longer wait.
    short = rows <= 200 and 32 * cells <= memory
    return rows >= 2 * FOLDS and rows - rows // FOLDS > k + 2 and (quick or short)


def calibrate(reference: Rows, whole: Problem, k: int, *, quiet: bool) -> Calibration | None:
    """Refit without each fifth of the rows in turn, and measure that fifth.

    The fifths are contiguous because neighbouring rows of a time series resemble each other.
    """
    count, width = reference.values.shape
    folds = [reference.where(slice(fold * count // FOLDS, (fold + 1) * count // FOLDS)) for fold in range(FOLDS)]
    parts = [moments_of(fold, full=width <= count) for fold in folds]
    measured = []
    for held_out, fold in enumerate(folds):
        others = [other for other in range(FOLDS) if other != held_out]
        moments = reduce(Moments.merge, (parts[other] for other in others)).weighed_as(whole.moments.weighing.kind)
        if moments.count <= 1:
            return None
        standard = whole.standard.refitted(moments)
        rest = HeldRows([folds[other] for other in others])
        refit = solve_eigen(Problem(rest, moments, standard, lambda _: k, whole.memory))
        variances = refit.variances[:k]
        if refit.count < k or variances[-1] <= 1e-13 * variances[0]:
            return None
        residuals, axes = standard.apply(fold.values), refit.axes[:, :k]
        _, *statistics = distances(residuals, axes, variances)
        if quiet:
            covariance = standard.scatter(moments) / moments.divisor
            statistics.append(hawkins(quiet_of(covariance, standard, axes), residuals)[0])
        measured.append(statistics)
    return Calibration(*(_spread(np.concatenate(values), reference.weights) for values in zip(*measured, strict=True)))


def _spread(values: Array, weights: Array | None) -> Spread:
    values, weights = Rows(values, weights).where(values <= _largest_ordinary(values))
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights) * len(values) / (len(values) - 1)
    return Spread(float(mean), float(variance))


def _largest_ordinary(values: Array) -> float:
    """One gross slip would widen the limit until nothing is beyond it, but a long tail must.

    Slips are few, far from the bulk, and cut off from it by a step.
    """
    falling = np.sort(values)[::-1]
    roots = np.cbrt(falling)  # Of a chi-square, these are close to normal (Wilson and Hilferty, 1931).
    above = roots - roots[len(roots) // 2]
    deviation = 1.48 * np.sort(np.abs(above))[len(roots) // 2]
    most = max(2, len(values) // 100)
    is_cut_off = falling[:most] > _GROSS_STEP * falling[1 : most + 1]
    slips = np.flatnonzero(is_cut_off & (above[:most] > _GROSS_DEVIATIONS * deviation))
    return float(falling[slips[-1] + 1 if slips.size else 0])
