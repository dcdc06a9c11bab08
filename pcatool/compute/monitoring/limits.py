"""How large T² and Q may be before a row is an outlier."""

import numpy as np
from scipy.special import chdtri, fdtri

from pcatool.compute.model import Model, Spread
from pcatool.compute.monitoring.distances import Limits
from pcatool.settings import Monitoring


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
    freedom = max(count - k, 1)
    return float(k * (count**2 - 1) / (count * freedom) * fdtri(k, freedom, level))


def q_limit(discarded: tuple[float, float, float], level: float) -> float:
    """The shifted, scaled chi-square with Q's first three moments (Pearson, 1959)."""
    first, second, third = discarded
    if min(second, third) <= 0:
        return first
    scale = third / second
    freedom = second / scale**2
    return float(first + scale * (chdtri(freedom, 1 - level) - freedom))


def _held_out_limit(spread: Spread, count: int, level: float) -> float:
    """The scaled chi-square with this mean and variance (Box, 1954), as an F since the mean is estimated."""
    if min(spread) <= 0:
        return 0.0
    freedom = 2 * spread.mean**2 / spread.variance
    return float(spread.mean * fdtri(freedom, freedom * count, level))
