"""Telling wild rows from the bulk of a table, after ROBPCA (Hubert, Rousseeuw and Vanden Branden, 2005).

It needs no scipy, since every fit that saves a model runs it on a sample.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pcatool.compute.outliers.drift import FEW_ROWS, Drift, drift_in, folds_of, median, quantile
from pcatool.compute.outliers.hawkins import RIDGE, WIDEST
from pcatool.compute.outliers.ordinary import Columns, bends_for, bent, columns_of
from pcatool.compute.rows import Array
from pcatool.compute.spectrum import eigenpairs

DISTANCES = 4
_FEWEST_ROWS = 6
_CORE_SHARE = 0.75
_ROWS_PER_COLUMN = 4  # From here on the core can estimate a whole covariance matrix.
_DIRECTIONS, _MOST_AXES = 60, 10
_SKEW_DIRECTIONS, _SKEW_ROUNDS = 16, 8
_SHRINKING_ROUNDS, _GROWING_ROUNDS = 3, 10
_ROW_RISK = 1e-3  # That one distance sets an ordinary row aside, in a table that has wild ones.
_TABLE_RISK = 0.01  # That one distance finds a wild row in a table that has none.
_WELL_BEYOND = 1.4
_TAIL_SHARE, _ROWS_FOR_A_TAIL = 0.1, 40


class Ellipsoid(NamedTuple):
    """The principal axes of some rows, and the inverse root of their covariance if they are many enough."""

    center: Array
    axes: Array
    variances: Array
    k: int  # How many of the axes T² and Q go by.
    whitener: Array | None

    def distances(self, values: Array, among: int | None = None) -> Array:
        """A column each for T² and Q by the first k axes, and then by all. The third may be the Mahalanobis distance.

        Rows that are `among` so many that it was fitted to get the distances that they would have if left out.
        """
        centred = values - self.center
        scores, squares = np.square(centred @ self.axes), (1 - 1e-12) * _squares(centred)  # Any less is rounding.
        columns = []
        for count in (self.k, len(self.variances)):
            t2 = scores[:, :count] @ (1 / self.variances[:count])
            q = squares - scores[:, :count].sum(axis=1)
            columns += [t2, q * stretch(t2, among) ** 2 if among else q]
        if self.whitener is not None:
            columns[2] = _squares(centred @ self.whitener)
            if among:
                columns[::2] = [t2 * stretch(t2, among) for t2 in columns[::2]]
        return np.column_stack(columns).clip(0)


def stretch(t2: Array, rows: float) -> Array:
    """By how much a fitted row has drawn the fit to itself: 1 / (1 − its leverage)."""
    return np.asarray(1 / np.maximum(1 - 1 / rows - t2 / (rows - 1), 0.1))


class Screen(NamedTuple):
    columns: Columns
    ellipsoid: Ellipsoid
    cutoffs: Array
    slopes: Array  # How far each cutoff rises as its risk falls by a factor of e.

    @np.errstate(over="ignore", invalid="ignore")
    def rejects(self, values: Array) -> Array:
        """A row with gaps has no distances to be rejected by."""
        is_far = (self.ellipsoid.distances(self.columns.apply(values)) > self.cutoffs).any(axis=1)
        return np.asarray(is_far | self.columns.has_slip(values))

    def no_riskier_than(self, risk: float) -> Screen:
        return self._replace(cutoffs=self.cutoffs + self.slopes * max(np.log(_ROW_RISK / risk), 0))


def sample_size(width: int, memory: int) -> int:
    """How many rows a screen and limits are learned from."""
    if width > WIDEST:
        return max(min((1 << 20) // width, 250), 40)
    wanted = min(max((1 << 17) // width, 5 * width), 4000)
    return max(min(wanted, memory // (128 * width)), 40)


@np.errstate(all="ignore")
def screen_for(sample: Array, rows: int, k: int, *, scaled: bool) -> Screen | None:
    """From a sample of a table's `rows`. None if it has no bulk."""
    count = len(sample)
    if count < _FEWEST_ROWS:
        return None
    columns = columns_of(sample, scaled)
    if not (has_say := columns.unit > 0).any():
        return _of_slips_only(columns) if columns.reach.any() else None
    plain, unit = columns.standard(sample)[:, has_say], columns.unit[has_say]
    is_tall = count >= _ROWS_PER_COLUMN * len(unit) and len(unit) <= WIDEST
    ridge = RIDGE * unit**2 if is_tall else None
    # Axes that the core cannot pin down would leave no residual to judge by.
    k = min(k, max(int(_CORE_SHARE * count) // 3, 1))
    core = _core(plain, unit, k, ridge)
    if (bend := bends_for(plain[core])).any():  # The core's own tails were cut off, which hides some of the skew.
        core = _core(bent(plain, bend), unit, k, ridge)
        columns.bend[has_say] = bends_for(plain[core])
    values, span = _in_span(columns.apply(sample)[:, has_say])
    bulk = _grown(values, core, k, ridge)

    usual = bulk.cutoffs(_ROW_RISK)
    strict = np.maximum(usual, bulk.cutoffs(_TABLE_RISK / rows))
    cutoffs = usual if (bulk.distances > strict).any() else strict
    screen = Screen(columns, _in_all_columns(bulk.ellipsoid, span, has_say), cutoffs, bulk.slopes)
    left = sample[~screen.rejects(sample)]
    return screen if 2 * len(left) > count and (left != left[0]).any() else None


def _of_slips_only(columns: Columns) -> Screen:
    origin = np.zeros(len(columns.unit))
    return Screen(columns, Ellipsoid(origin, origin[:, None], np.ones(1), 1, None), *np.zeros((2, DISTANCES)))


def _core(standard: Array, unit: Array, k: int, ridge: Array | None) -> Array:
    """The three quarters of the rows that lie closest together."""
    spanned = _in_span(standard)[0]
    outlyingness = _outlyingness(spanned, is_tall=ridge is not None)
    core = outlyingness <= quantile(outlyingness, _CORE_SHARE)
    values = spanned if (unit == 1).all() else _in_span(standard * unit)[0]
    # Trading the core's worst rows for better ones drives out the last of a nearby cluster.
    for _ in range(_SHRINKING_ROUNDS * (len(values) >= FEW_ROWS)):
        roots = np.cbrt(_Bulk(values, core, k, ridge).distances)
        excess = np.nan_to_num((roots - roots[core].mean(axis=0)) / roots[core].std(axis=0)).max(axis=1)
        core = excess <= quantile(excess, _CORE_SHARE)
    return np.asarray(core)


def _outlyingness(values: Array, *, is_tall: bool) -> Array:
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
    deviations = np.abs(projected - median(projected))
    spread = quantile(deviations, 0.6)
    return np.asarray((deviations / np.where(spread > 0, spread, np.inf)).max(axis=1))


class _Bulk:
    """The rows that are so far taken for ordinary, and every row's distances from those other than itself."""

    def __init__(self, values: Array, kept: Array, k: int, ridge: Array | None, drift: Drift | None = None) -> None:
        self.kept, count = kept, int(kept.sum())
        self.ellipsoid, self._next_variance = _ellipsoid(values[kept], k, ridge)
        self.distances = np.empty((len(values), DISTANCES))
        self.distances[~kept] = self.ellipsoid.distances(values[~kept])
        rows = values[kept]
        self.distances[kept] = self.ordinary = self.ellipsoid.distances(rows, among=count)
        self._freedom = drift.effective_rows(count) + 1 if drift else count - 1
        if folds := folds_of(count, drift, of_few=10):
            self.ordinary = self.ellipsoid.distances(rows)
            for fold, others in folds:
                held_out = _ellipsoid(rows[others], k, ridge)[0].distances(rows[fold])
                self.ordinary[fold] = np.maximum(self.ordinary[fold], held_out)
        self._tail = np.sort(self.ordinary, axis=0)[-max(int(_TAIL_SHARE * count), 3) - 1 :]
        self.slopes = (self._tail[1:] - self._tail[0]).mean(axis=0)

    def stands_apart(self) -> bool:
        """Whether most of the other rows lie well beyond the cutoffs, as the end of a tail does not."""
        excess = np.nan_to_num(self.distances[~self.kept] / self.cutoffs(_ROW_RISK)).max(axis=1)
        return bool(excess.size and median(excess) > _WELL_BEYOND)

    def cutoffs(self, risk: float) -> Array:
        """What a further row passes with this risk: by the distances' bulk or, if that is longer, by their tail."""
        roots = np.cbrt(self.ordinary)
        mean = self.ordinary.mean(axis=0)
        freedom = self._freedom
        z = -NormalDist().inv_cdf(risk)
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)  # Student's point.
        by_bulk = (roots.mean(axis=0) + t * roots.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(roots))) ** 3
        tail = len(self._tail) - 1  # It is taken for an exponential one, whose slope these few rows only estimate.
        by_tail = self._tail[0] + self.slopes * tail * ((tail / len(roots) / risk) ** (1 / tail) - 1)
        by_tail *= len(roots) >= _ROWS_FOR_A_TAIL
        # One strong direction among the discarded ones gives Q a long tail, even if few rows do not show it.
        k, axes = self.ellipsoid.k, len(self.ellipsoid.variances)
        strong = self._next_variance * NormalDist().inv_cdf(risk / 2) ** 2
        by_theory = [
            _hotelling(len(roots), k, z),
            mean[1] + strong,
            _hotelling(len(roots), axes, z),
            mean[3] + strong * (axes == k),
        ]
        rounding = 1e-12 * self.ellipsoid.variances.sum() * np.array([0, 1, 0, 1])
        return np.asarray(np.max([by_bulk, by_tail, by_theory], axis=0) + rounding)


def _hotelling(rows: int, axes: int, z: float) -> float:
    """The limit of a new row's T², through the chi-square point of Wilson and Hilferty."""
    chi_square = axes * (1 - 2 / (9 * axes) + z * (2 / (9 * axes)) ** 0.5) ** 3
    return float((rows - 1) * np.expm1(chi_square / (rows - axes)))


def _grown(values: Array, core: Array, k: int, ridge: Array | None) -> _Bulk:
    drift = drift_in(values[core])
    bulk = _Bulk(values, core, k, ridge, drift)
    earlier, admitted = bulk, len(values)
    for _ in range(_GROWING_ROUNDS):
        within = np.asarray((bulk.distances <= bulk.cutoffs(_ROW_RISK)).all(axis=1))
        if (within == bulk.kept).all() or 2 * within.sum() <= len(values):
            break
        # A tail thins out. Where the rows come thicker again, the bulk is growing into a group beside it.
        more = int(within.sum() - bulk.kept.sum())
        if more > admitted + admitted**0.5 and earlier.stands_apart():
            return earlier
        earlier, admitted = bulk, max(more, 1)
        bulk = _Bulk(values, within, k, ridge, drift)
    return bulk


def _ellipsoid(values: Array, k: int, ridge: Array | None) -> tuple[Ellipsoid, float]:
    """With the largest variance after the first k."""
    center, variances, axes, covariance = _principal(values)
    rank = int((variances > 1e-13 * variances[0]).sum())
    k = max(min(k, rank), 1)
    count, whitener = max(k, min(_MOST_AXES, rank // 8)), None
    if ridge is not None:
        deviations = np.sqrt(covariance.diagonal() + ridge)
        root = np.linalg.cholesky((covariance + np.diag(ridge)) / np.outer(deviations, deviations))
        count, whitener = k, np.linalg.inv(root).T / deviations[:, None]
    return Ellipsoid(center, axes[:, :count], variances[:count], k, whitener), float(variances[k : k + 1].sum())


def _in_all_columns(ellipsoid: Ellipsoid, span: Array | None, has_say: Array) -> Ellipsoid:
    def widened(part: Array) -> Array:
        whole = np.zeros((len(has_say), *part.shape[1:]))
        whole[has_say] = part if span is None else span @ part
        return whole

    whitener = None if ellipsoid.whitener is None else widened(ellipsoid.whitener)
    return ellipsoid._replace(center=widened(ellipsoid.center), axes=widened(ellipsoid.axes), whitener=whitener)


def _in_span(values: Array) -> tuple[Array, Array | None]:
    """Wide rows in an orthonormal basis of their own span, and that basis."""
    if len(values) >= values.shape[1]:
        return values, None
    # This is several times quicker than a QR. At unit length, no gross row takes the digits of the others.
    products = np.nan_to_num(values @ values.T)
    lengths = np.sqrt(products.diagonal()).clip(1e-150)[:, None]
    squares, vectors = eigenpairs(products / lengths / lengths.T)
    rank = max(int((squares > 1e-14 * squares[0]).sum()), 1)
    vectors, roots = vectors[:, :rank], np.sqrt(squares[:rank])
    return lengths * vectors * roots, values.T @ (vectors / lengths / roots)


def _principal(values: Array) -> tuple[Array, Array, Array, Array]:
    center = values.mean(axis=0)
    centred = values - center
    covariance = centred.T @ centred / max(len(values) - 1, 1)
    return center, *eigenpairs(np.nan_to_num(covariance)), covariance


def _squares(matrix: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
