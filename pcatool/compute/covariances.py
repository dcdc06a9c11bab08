"""Covariance matrices that are not those of complete rows: given ones, and those of pairs of columns."""

from collections.abc import Sequence

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.moments import Moments, Weighing
from pcatool.compute.passes import Passes
from pcatool.compute.rows import Array, Rows
from pcatool.compute.standard import standard_for
from pcatool.errors import PcaError
from pcatool.records import Log
from pcatool.settings import ScaleBy
from pcatool.wording import quoted


@np.errstate(all="ignore")
def as_covariances(square: Array) -> Array | None:
    """The whole matrix, if this is one of covariances or correlations, or one triangle of it."""
    if square.shape != square.T.shape:
        return None
    whole, roots = np.where(np.isnan(square), square.T, square).astype(np.float64), np.sqrt(square.diagonal())
    correlations = whole / np.outer(roots, roots)
    is_symmetric = (np.abs(correlations - correlations.T) <= 1e-3 * np.ptp(correlations)).all()
    return (whole + whole.T) / 2 if is_symmetric and (np.abs(correlations) <= 1 + 1e-3).all() else None


def pairwise(table: Passes, stats: ColumnStats, features: Sequence[str], *, as_correlations: bool) -> Array:
    """Each from the rows that have both columns. Correlations use those rows' own deviations, as R's `cor` does."""
    mean = stats.mean

    def products(rows: Rows) -> Array:
        has = (rows.values == rows.values).astype(np.float64)
        centred, weights = np.nan_to_num(rows.values - mean), 1 if rows.weights is None else rows.weights[:, None]
        weighted = centred * weights
        return np.array([(has * weights).T @ has, weighted.T @ has, (weighted * centred).T @ has, weighted.T @ centred])

    counts, sums, squares, crossed = table.fold(products)
    if (too_few := counts <= stats.weighing.unit).any():
        first, second = np.argwhere(too_few)[0]
        cause = f"fewer than 2 rows have both {quoted(features[first])} and {quoted(features[second])}"
        raise PcaError(cause, "leave one of them out with -x, or use --missing impute")
    crossed -= sums * sums.T / counts
    if not as_correlations:
        return np.asarray(crossed / (counts - stats.weighing.unit))
    lengths = np.sqrt(np.maximum(squares - sums**2 / counts, 0))
    correlations = np.divide(crossed, lengths * lengths.T, out=np.zeros_like(crossed), where=lengths * lengths.T > 0)
    return np.asarray(correlations * np.outer(stats.deviation, stats.deviation))


def stand_ins(
    covariances: Array, mean: Array, rows: int, weighing: Weighing, scale_by: ScaleBy | None, indicators: int, log: Log
) -> tuple[Array, Moments]:
    """What the solvers take in place of rows: a root of the scatter matrix, and moments."""
    divisor = weighing.total - weighing.unit
    moments = Moments(rows, weighing, mean, np.zeros_like(mean), covariances.diagonal() * divisor)
    scale = standard_for(moments, True, scale_by, indicators).scale
    variances, axes = np.linalg.eigh(covariances / np.outer(scale, scale))
    if variances[0] < -1e-9 * variances[-1]:
        log.warn(f"no complete table could have this matrix: it has a negative eigenvalue, {variances[0]:.2g}")
    variances[variances < 1e-13 * variances[-1]] = 0
    return np.sqrt(variances * divisor)[:, None] * axes.T * scale, moments
