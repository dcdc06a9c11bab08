"""How large the statistics may be before a row is an outlier."""

import numpy as np
from scipy.special import chdtri, fdtri

from pcatool.compute.model import Model
from pcatool.compute.outliers.judge import Judge, Limits
from pcatool.compute.outliers.monitor import Monitor, Spread
from pcatool.settings import Monitoring


def judge_for(model: Model, monitor: Monitor, monitoring: Monitoring) -> Judge:
    model, screen = monitor.refit or model, monitor.screen
    if screen:
        screen = screen.no_riskier_than((1 - monitoring.confidence) / len(screen.cutoffs))
    return Judge(model, monitor._replace(screen=screen), limits_for(model, monitor, monitoring))


def limits_for(model: Model, monitor: Monitor, monitoring: Monitoring) -> Limits:
    # Residuals this small are rounding, even where the reference had none at all.
    sizes = np.square(model.standard.center / model.standard.scale).sum()
    least_q = float((1e-24 if model.solver == "svd" else 5e-15) * model.total_variance + 1e-28 * sizes)
    least_q += float(np.sum(np.square(3 * model.standard.rounding) * ~model.standard.active))
    has_residual = model.discarded > least_q
    # The statistics share the risk. Q and Hawkins' go together, so a little less than promised is flagged.
    level = monitoring.confidence ** (1 / (1 + has_residual + (monitor.hawkins is not None)))
    t2 = t2_limit(model.weight, model.k, level)
    q = max(q_limit(monitor.discarded, level), least_q)
    hawkins = _hawkins_limit(model.weight, model.k, monitor.hawkins.freedom, level) if monitor.hawkins else None
    calibration = monitor.calibration
    if monitoring.limits == "theory" or calibration is None:
        return Limits("theory", monitoring.confidence, t2, q, hawkins)
    # Few held-out rows can by chance be tamer than theory allows; they are never truly so.
    t2 = max(t2, _held_out_limit(calibration.t2, calibration.rows, level))
    q = max(q, _held_out_limit(calibration.q, calibration.rows, level))
    if hawkins and calibration.hawkins:
        hawkins = max(hawkins, _held_out_limit(calibration.hawkins, calibration.rows, level))
    return Limits("calibrated", monitoring.confidence, t2, q, hawkins)


def t2_limit(count: float, k: float, level: float) -> float:
    """For a row that was not among the `count` fitted ones."""
    freedom = max(count - k, 1)
    return float(k * (count**2 - 1) / (count * freedom) * fdtri(k, freedom, level))


def _hawkins_limit(count: float, k: int, freedom: float, level: float) -> float:
    # For a new row it also bears the error of the k kept axes.
    return t2_limit(count - k, freedom, level) * (count / (count - k)) ** 2


def q_limit(discarded: tuple[float, float, float], level: float) -> float:
    """The shifted, scaled chi-square with Q's first three moments (Pearson, 1959)."""
    first, second, third = discarded
    if min(second, third) <= 0:
        return first
    scale = third / second
    freedom = second / scale**2
    return float(first + scale * (chdtri(freedom, 1 - level) - freedom))


def _held_out_limit(spread: Spread, count: float, level: float) -> float:
    """The scaled chi-square with this mean and variance (Box, 1954), as an F since the mean is estimated."""
    if min(spread.mean, spread.variance) <= 0:
        return 0.0
    freedom = 2 * spread.mean**2 / spread.variance
    return max(float(spread.mean * fdtri(freedom, freedom * count, level)), spread.high if level >= 0.99 else 0)
