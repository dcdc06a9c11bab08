"""How large T² and Q may be before a row is an outlier."""

from functools import reduce

import numpy as np

from pcatool.compute.model import Calibration, Model, Spread
from pcatool.compute.moments import Moments, moments_of
from pcatool.compute.outliers import Limits, distances
from pcatool.compute.rows import Array, Rows
from pcatool.compute.spectrum import eigenpairs, orthonormal
from pcatool.compute.standard import standard_for
from pcatool.settings import Monitoring

FOLDS = 5


def limits_for(model: Model, monitoring: Monitoring) -> Limits:
    # Residuals this small are rounding, even where the reference had none at all.
    sizes = np.square(model.standard.center / model.standard.scale).sum()
    least_q = float((1e-24 if model.solver == "svd" else 5e-15) * model.total_variance + 1e-28 * sizes)
    has_residual = model.discarded[0] > least_q
    # The two statistics are independent for normal data, so each takes the root of the confidence.
    level = monitoring.confidence**0.5 if has_residual else monitoring.confidence
    t2 = t2_limit(model.weight, model.k, level)
    q = q_limit(model.discarded, level)
    if monitoring.limits == "theory" or model.calibration is None:
        return Limits("theory", monitoring.confidence, t2, max(q, least_q))
    # Few held-out rows can by chance be tamer than theory allows; they are never truly so.
    t2 = max(t2, _held_out_limit(model.calibration.t2, model.rows, level))
    q = max(q, _held_out_limit(model.calibration.q, model.rows, level), least_q)
    return Limits("calibrated", monitoring.confidence, t2, q)


def t2_limit(count: float, k: int, level: float) -> float:
    """For a row that was not among the `count` fitted ones."""
    from scipy.special import fdtri

    freedom = max(count - k, 1)
    return float(k * (count**2 - 1) / (count * freedom) * fdtri(k, freedom, level))


def q_limit(discarded: tuple[float, float, float], level: float) -> float:
    """The shifted, scaled chi-square with Q's first three moments (Pearson, 1959)."""
    first, second, third = discarded
    if min(second, third) <= 0:
        return first
    scale = third / second
    freedom = second / scale**2
    return float(first + scale * (_chi_square(freedom, level) - freedom))


def _held_out_limit(spread: Spread, count: int, level: float) -> float:
    """The scaled chi-square with this mean and variance (Box, 1954), as an F since the mean is estimated."""
    from scipy.special import fdtri

    if min(spread) <= 0:
        return 0.0
    freedom = 2 * spread.mean**2 / spread.variance
    return float(spread.mean * fdtri(freedom, freedom * count, level))


def _chi_square(freedom: float, level: float) -> float:
    from scipy.special import chdtri

    return float(chdtri(freedom, 1 - level))


def worth_calibrating(rows: int, width: int, k: int, memory: int) -> bool:
    """Whether there are rows enough to hold some out, and few enough to refit five times unnoticed."""
    cells = rows * width
    quick = cells <= 2_000_000 and min(rows, width) <= 500
    # Theory is at its worst on a few rows of many columns, so these are worth a longer wait.
    short = rows <= 200 and 32 * cells <= memory
    return rows >= 2 * FOLDS and rows - rows // FOLDS > k + 2 and (quick or short)


def calibrate(model: Model, reference: Rows) -> Calibration | None:
    """Refit without each fifth of the rows in turn, and measure that fifth.

    The fifths are contiguous because neighbouring rows of a time series resemble each other.
    """
    count, width = reference.values.shape
    folds = [reference.where(slice(fold * count // FOLDS, (fold + 1) * count // FOLDS)) for fold in range(FOLDS)]
    parts = [moments_of(fold, full=width <= count) for fold in folds]
    t2, q = [], []
    for held_out, fold in enumerate(folds):
        others = [other for other in range(FOLDS) if other != held_out]
        moments = reduce(Moments.merge, (parts[other] for other in others))
        if moments.weight <= 1:
            return None
        standard = standard_for(moments, center=model.standard.centered, scale=model.standard.scaled)
        if width <= count:
            squares, axes = eigenpairs(standard.scatter(moments))
        else:
            table = np.concatenate([standard.weighted(folds[other]) for other in others])
            squares, vectors = eigenpairs(table @ table.T)
            axes = orthonormal(table.T @ vectors[:, : model.k])
        if squares[model.k - 1] <= 1e-13 * squares[0]:
            return None
        variances = squares[: model.k] / (moments.weight - 1)
        _, fold_t2, fold_q = distances(standard.apply(fold.values), axes[:, : model.k], variances)
        t2.append(fold_t2)
        q.append(fold_q)
    return Calibration(*(_spread(np.concatenate(values), reference.weights) for values in (t2, q)))


def _spread(values: Array, weights: Array | None) -> Spread:
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights) * len(values) / (len(values) - 1)
    return Spread(float(mean), float(variance))
