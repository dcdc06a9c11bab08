"""Telling wild rows from the bulk of a table, after ROBPCA (Hubert, Rousseeuw and Vanden Branden, 2005).

It needs no scipy, since every fit that saves limits runs it on a sample.
"""

from typing import NamedTuple

import numpy as np

from pcatool.compute.outliers.hawkins import RIDGE, WIDEST
from pcatool.compute.rows import Array
from pcatool.compute.spectrum import eigenpairs

_FEWEST_ROWS, _ROWS_TO_SHRINK = 6, 30
_CORE_SHARE = 0.75
_ROWS_PER_COLUMN = 5  # From here on the core can estimate a whole covariance matrix.
_DIRECTIONS, _MOST_AXES, _FOLDS = 60, 10, 8
_SKEW_DIRECTIONS, _SKEW_ROUNDS = 16, 8
_SHRINKING_ROUNDS, _GROWING_ROUNDS = 3, 5
_ROW_RISK = 1e-3  # That one statistic sets an ordinary row aside, in a table that has wild ones.
_TABLE_RISK = 0.01  # That one statistic finds a wild row in a table that has none.
_LEAST_EXCESS = 1.25  # Over thousands of columns, rows differ so little that any quirk would be significant.
_GROSS = 3  # Times the cutoff.
_TAME = 7  # An outlyingness that every gross row passes, and hardly any normal one.


class _Gauge(NamedTuple):
    """The principal axes of some rows, and the inverse root of their covariance if they are many enough."""

    center: Array
    axes: Array
    variances: Array  # Along the first k of those.
    next_variance: float
    whitener: Array | None

    def distances(self, values: Array) -> Array:
        """A column each for T², Q, and the Mahalanobis distance or else the Q of all the axes."""
        centred = values - self.center
        scores, k = np.square(centred @ self.axes), len(self.variances)
        q = (1 - 1e-12) * _squares(centred) - scores[:, :k] @ np.ones(k)  # Any less would be rounding.
        quiet = q - scores[:, k:].sum(axis=1) if self.whitener is None else _squares(centred @ self.whitener)
        return np.column_stack([scores[:, :k] @ (1 / self.variances), q, quiet]).clip(0)

    def cutoffs(self, ordinary: Array, risk: float) -> Array:
        """What a further row passes with this risk. Cube roots of such distances are close to normal."""
        roots, mean, freedom, z = np.cbrt(ordinary), ordinary.mean(axis=0), len(ordinary) - 1, _normal_point(risk)
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)  # Student's point.
        t *= 1 + (3.5 / freedom) ** 2  # The tamest of a few rows are much tamer than the rest; set by simulation.
        cutoffs = (roots.mean(axis=0) + t * roots.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(roots))) ** 3
        # One strong direction among the discarded ones gives Q a longer tail than that.
        skewed = mean + np.array([0, self.next_variance, 0]) * _normal_point(risk / 2) ** 2
        rounding = 1e-12 * self.variances.sum() * np.array([0, 1, self.whitener is None])
        return np.asarray(np.max([cutoffs, skewed, _LEAST_EXCESS * mean], axis=0) + rounding)


class Screen(NamedTuple):
    gauge: _Gauge  # In the table's own units, but for `scale`.
    scale: Array | None
    ordinary: Array  # The distances of the sample's kept rows, held out and then as fitted.
    cutoffs: Array

    @np.errstate(over="ignore", invalid="ignore")
    def rejects(self, values: Array) -> Array:
        """A row with gaps is not rejected."""
        distances = self.gauge.distances(values if self.scale is None else values / self.scale)
        return np.asarray((distances > self.cutoffs).any(axis=1))

    def no_riskier_than(self, risk: float) -> "Screen":
        return self._replace(cutoffs=np.maximum(self.cutoffs, self.gauge.cutoffs(self.ordinary, risk).max(axis=0)))


def sample_size(width: int, memory: int) -> int:
    """How many rows a screen is learned from."""
    cells = min(1 << 22, memory // 128)
    return int(np.clip(cells // width, 40, 4000 if width <= WIDEST else 250))


@np.errstate(all="ignore")
def screen_for(sample: Array, rows: int, k: int, *, scaled: bool) -> Screen | None:
    """From a sample of a table's `rows`. None if it has no bulk or, if `quick`, plainly no gross row."""
    count, width = sample.shape
    if count < _FEWEST_ROWS:
        return None
    middle = _quantile(sample, 0.5).astype(np.float64)
    values = sample - middle
    values[:, indicators := _indicators(sample)] = 0
    spread, plain = _quantile(np.abs(values), _CORE_SHARE) / 1.15, values.std(axis=0)
    # A column that is mostly one value, such as a rare count, has only its plain deviation to go by.
    is_tied, spread = spread == 0, np.where(spread > 0, spread, np.where(plain > 0, plain, 1.0))
    scale = spread if scaled else np.ones(width)
    is_tall = count >= _ROWS_PER_COLUMN * width and width <= WIDEST
    ridge = np.where(is_tied, 1.0, RIDGE) * (spread / scale) ** 2 if is_tall else None
    outlyingness = _outlyingness(_in_span(values / spread)[0], is_tall)
    kept = outlyingness <= _quantile(outlyingness, _CORE_SHARE)
    values, span = _in_span(values / scale)
    variances = _principal(values[kept])[1]
    if not (np.isfinite(variances).all() and variances[0] > 0):
        return None
    # Axes that the core cannot pin down would leave no residual to judge by.
    k = min(k, max(int(kept.sum()) // 3, 1))

    kept, distances = _bulk(values, kept, k, ridge)
    gauge = _gauge(values[kept], k, ridge)
    # In a wide table, the rows that made the axes lie further along them than other rows do.
    ordinary = np.stack([distances[kept], gauge.distances(values[kept])], axis=1)
    usual = gauge.cutoffs(ordinary, _ROW_RISK).max(axis=0)
    strict = np.maximum(usual, gauge.cutoffs(ordinary, _TABLE_RISK / rows).max(axis=0))
    cutoffs = usual if (distances > strict).any() else strict
    if span is not None:
        gauge = gauge._replace(center=span @ gauge.center, axes=span @ gauge.axes)
    divisors = np.where(indicators, np.inf, scale)
    gauge = gauge._replace(center=gauge.center + middle / divisors)
    screen = Screen(gauge, None if (divisors == 1).all() else divisors, ordinary, cutoffs)
    left = sample[~screen.rejects(sample)]
    return screen if 2 * len(left) > count and (left != left[0]).any() else None


def _indicators(sample: Array) -> Array:
    """Columns of two values, neither of them rare. The rows with the less common one are not wild for that."""
    lows, highs = ((sample == end).sum(axis=0) for end in (sample.min(axis=0), sample.max(axis=0)))
    return np.asarray((lows + highs == len(sample)) & (np.minimum(lows, highs) >= max(len(sample) / 50, 3)))


def _bulk(values: Array, kept: Array, k: int, ridge: Array | None) -> tuple[Array, Array]:
    """Which rows are ordinary, starting from a core of them, and every row's held-out distances."""
    distances = _held_out(values, kept, k, ridge)
    # Trading the core's worst rows for better ones drives out the last of a nearby cluster.
    for _ in range(_SHRINKING_ROUNDS * (len(values) >= _ROWS_TO_SHRINK)):
        roots = np.cbrt(distances)
        excess = np.nan_to_num((roots - roots[kept].mean(axis=0)) / roots[kept].std(axis=0)).max(axis=1)
        kept = excess <= _quantile(excess, _CORE_SHARE)
        distances = _held_out(values, kept, k, ridge)
    for _ in range(_GROWING_ROUNDS):
        cutoffs = _gauge(values[kept], k, ridge).cutoffs(distances[kept], _ROW_RISK)
        within = np.asarray((distances <= cutoffs).all(axis=1))
        if (within == kept).all() or 2 * within.sum() <= len(values):
            break
        kept, distances = within, _held_out(values, within, k, ridge)
    return kept, distances


def _squares(matrix: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


def _quantile(values: Array, share: float) -> Array:
    """Of each column. numpy's own loads its masked arrays, and is slower."""
    return np.asarray(np.sort(values.T)[..., int(share * (len(values) - 1) + 0.5)])


def _in_span(values: Array) -> tuple[Array, Array | None]:
    """Wide rows in an orthonormal basis of their own span, and that basis."""
    if len(values) >= values.shape[1]:
        return values, None
    span, coordinates = np.linalg.qr(values.T)
    return coordinates.T, span


def _principal(values: Array) -> tuple[Array, Array, Array, Array]:
    center = values.mean(axis=0)
    centred = values - center
    covariance = centred.T @ centred / max(len(values) - 1, 1)
    return center, *eigenpairs(np.nan_to_num(covariance)), covariance


def _outlyingness(values: Array, is_tall: bool) -> Array:
    """Each row's largest robust z-score over many directions (Stahel and Donoho)."""
    center, variances, axes, _ = _principal(values)
    first, second = np.random.default_rng(0).integers(len(values), size=(2, _DIRECTIONS))
    leading = len(axes) if is_tall else max(len(values) // 8, 1)  # Few rows have only these axes in common.
    white = (values - center) @ (axes / np.sqrt(variances + RIDGE))[:, :leading]
    # A group of wild rows draws an axis to itself, or else makes some direction skew.
    skew = white @ white[first[:_SKEW_DIRECTIONS]].T
    for _ in range(_SKEW_ROUNDS):
        skew = white @ (white.T @ np.square(skew / np.abs(skew).max(axis=0).clip(1e-300)))
    projected = np.hstack([white, skew, values @ (values[first] - values[second]).T])
    deviations = np.abs(projected - _quantile(projected, 0.5))
    spread = _quantile(deviations, 0.6)
    return np.asarray((deviations / np.where(spread > 0, spread, np.inf)).max(axis=1))


def _gauge(values: Array, k: int, ridge: Array | None) -> _Gauge:
    center, variances, axes, covariance = _principal(values)
    rank = int((variances > 1e-13 * variances[0]).sum())
    k = min(k, rank)
    following = float(variances[k : k + 1].sum())
    if ridge is None:
        return _Gauge(center, axes[:, : max(k, min(_MOST_AXES, rank // 8))], variances[:k], following, None)
    deviations = np.sqrt(covariance.diagonal() + ridge)
    sizes, turn = eigenpairs((covariance + np.diag(ridge)) / np.outer(deviations, deviations))
    whitener = turn / np.sqrt(np.maximum(sizes, 1e-15)) / deviations[:, None]
    return _Gauge(center, axes[:, :k], variances[:k], following, whitener)


def _held_out(values: Array, kept: Array, k: int, ridge: Array | None) -> Array:
    """Each row's distances from kept rows other than itself, so that kept and rejected rows compare fairly."""
    folds = np.arange(len(values)) % (_FOLDS if len(values) <= 100 else _FOLDS // 2)
    distances = np.empty((len(values), 3))
    for fold in range(folds.max() + 1):
        distances[folds == fold] = _gauge(values[kept & (folds != fold)], k, ridge).distances(values[folds == fold])
    return distances


def _normal_point(risk: float) -> float:
    """What a standard normal passes with this risk, by Hastings' approximation."""
    tail = np.sqrt(-2 * np.log(risk))
    return float(tail - (2.30753 + 0.27061 * tail) / (1 + 0.99229 * tail + 0.04481 * tail**2))
