"""Covariance matrices that are not those of complete rows: given ones, and those of pairs of columns."""

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.moments import Moments, Weighing
from pcatool.compute.rows import Array, Rows
from pcatool.compute.standard import standard_for
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import Cure, PcaError
from pcatool.records import Log
from pcatool.settings import ScaleBy
from pcatool.wording import quoted

_FLAT = 1e-7  # Of a length about the whole column's mean: what subtracting the squares leaves of a constant.


@np.errstate(all="ignore")
def as_covariances(square: Array) -> Array | None:
    """The whole matrix, if this is one of covariances or correlations, or one triangle of it beside blanks or zeros."""
    if square.shape != square.T.shape:
        return None
    upper = np.triu(np.ones(square.shape, bool), 1)
    for unused, used in ((upper, upper.T), (upper.T, upper)):
        if not square[unused].any() and square[used].any():
            square = np.where(unused, np.nan, square)
    whole = np.where(np.isnan(square), square.T, square).astype(np.float64)
    roots = np.sqrt(square.diagonal())
    correlations = whole / np.outer(roots, roots)
    is_symmetric = (np.abs(correlations - correlations.T) <= 1e-3 * np.ptp(correlations)).all()
    return (whole + whole.T) / 2 if is_symmetric and (np.abs(correlations) <= 1 + 1e-3).all() else None


def pairwise(table: TrainingData, stats: ColumnStats, *, as_correlations: bool) -> Array:
    """Each from the rows that have both columns. Correlations use those rows' own deviations, as R's `cor` does."""
    mean = stats.mean

    def products(rows: Rows) -> Array:
        has = (rows.values == rows.values).astype(np.float64)
        centred = np.nan_to_num(rows.values - mean)
        weights = 1 if rows.weights is None else rows.weights[:, None]
        weighted = centred * weights
        return np.array([(has * weights).T @ has, weighted.T @ has, (weighted * centred).T @ has, weighted.T @ centred])

    counts, sums, squares, crossed = table.fold(products)
    _refuse_pairs(table, counts <= stats.weighing.unit, stats, "fewer than 2 rows have both {} and {}")
    both_vary = np.outer(stats.deviation > 0, stats.deviation > 0)
    crossed = np.where(both_vary, crossed - sums * sums.T / counts, 0)
    if not as_correlations:
        return np.asarray(crossed / (counts - stats.weighing.unit))
    lengths = np.sqrt(np.maximum(squares - sums**2 / counts, 0))
    is_flat = both_vary & (lengths <= _FLAT * np.sqrt(squares))
    _refuse_pairs(table, is_flat, stats, "{} is constant in the rows that have {}, so the two have no correlation")
    correlations = np.divide(crossed, lengths * lengths.T, out=np.zeros_like(crossed), where=lengths * lengths.T > 0)
    return np.asarray(correlations * np.outer(stats.deviation, stats.deviation))


def _refuse_pairs(table: TrainingData, wrong: Array, stats: ColumnStats, cause: str) -> None:
    pairs = np.argwhere(wrong).tolist()
    if not pairs:
        return
    emptier = [table.features[min(pair, key=lambda column: (stats.counts[column], column))] for pair in pairs]
    names = (quoted(table.features[column]) for column in pairs[0])
    remedies = Cure("to estimate the cells", missing="impute"), table.leaving_out(emptier)
    raise PcaError(f"{table.name}: {cause.format(*names)}", *remedies)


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
