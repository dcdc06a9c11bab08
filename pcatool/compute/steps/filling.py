"""Estimates of missing cells from the other cells of their rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pcatool.compute.moments import Extent, extent_of
from pcatool.compute.recipe import Steps
from pcatool.compute.rows import Array, Rows, spans
from pcatool.compute.spectrum import eigenpairs, orthonormal

_WIDEST_FULL = 256
_LOW_RANK = 15
_MOST_ROUNDS = 100
_SETTLED = 2e-3  # Root mean square change of the filled cells, in deviations.
_NUDGE = 1e-3
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Imputer:
    """A normal distribution whose precision, in standard units, is proportional to I − BBᵀ.

    `factors` is B. A full covariance and a low-rank one both take this form; with no factors
    every missing cell gets its column's mean.
    """

    center: Array
    scale: Array
    factors: Array
    bounds: Array | None = None  # Each column's lowest and highest value, which no estimate passes.

    def fill(self, values: Array, steps: Steps | None = None) -> Array:
        """`steps` are those that the rows have been through."""
        if steps and steps.normalize:
            values = self.resized(values, steps)
        return self._expected(values, self.bounds)

    def _expected(self, values: Array, bounds: Array | None = None) -> Array:
        absent = np.isnan(values)
        gappy = np.flatnonzero(absent.any(axis=1))
        if not gappy.size:
            return values
        standard = np.nan_to_num((values[gappy] - self.center) / self.scale, copy=False)
        if self.factors.size:
            _expect(standard, absent[gappy], self.factors)
        filled = values.copy()
        estimates = standard * self.scale + self.center
        filled[absent] = (estimates if bounds is None else np.clip(estimates, bounds[0], bounds[1]))[absent[gappy]]
        return filled

    def resized(self, values: Array, steps: Steps) -> Array:
        """A row with gaps was normalised by too small a total. Give it the size at which it is most likely."""
        gappy = np.isnan(values).any(axis=1)
        shares = steps.undo_log(values[gappy])

        def standard(sizes: Array) -> Array:
            return np.asarray((self._expected(steps.take_log(shares * sizes)) - self.center) / self.scale)

        sizes = np.ones((len(shares), 1))
        for _ in range(4 if steps.log else 1):  # Gauss–Newton steps; without a logarithm the first is exact.
            here = standard(sizes)
            slope = (standard(sizes * (1 + _NUDGE)) - here) / _NUDGE
            pulled = slope - (slope @ self.factors) @ self.factors.T
            step = (here * pulled).sum(axis=1) / np.maximum((slope * pulled).sum(axis=1), 1e-300)
            sizes = np.clip(sizes * (1 - step[:, None]), 0.1 * sizes, 1)
        values = values.copy()
        values[gappy] = steps.take_log(shares * sizes)
        return values


def mean_imputer(mean: Array) -> Imputer:
    return Imputer(mean, np.ones_like(mean), np.empty((len(mean), 0)))


def factors_of(variances: Array, axes: Array, noise: float) -> Array:
    """B for a covariance with these axes, and the variance `noise` in every other direction."""
    return np.multiply(axes, np.sqrt(1 - noise / np.maximum(variances, noise)))


def learn_imputer(sample: Callable[[], Rows], extent: Extent, steps: Steps, *, means_only: bool = False) -> Imputer:
    """`extent` describes the whole table. `sample` gives some of its rows, and costs a pass."""
    imputer = mean_imputer(extent.mean)
    if not steps.normalize:
        return imputer if means_only else _maximise_likelihood(sample(), extent)
    # The rows' sizes and the distribution depend on each other, so they are found in turns.
    values, weights = sample()
    for _ in range(3):
        resized = Rows(imputer.resized(values, steps), weights)
        seen = extent_of(resized)
        seen = seen if seen.count.all() else extent
        imputer = mean_imputer(seen.mean) if means_only else _maximise_likelihood(resized, seen)
    return imputer


def _maximise_likelihood(sample: Rows, extent: Extent) -> Imputer:
    """By expectation–maximisation."""
    scale = np.where(extent.deviation > 0, extent.deviation, 1.0)
    sample = sample.where(np.flatnonzero(~np.isnan(sample.values).all(axis=1)))
    absent = np.isnan(sample.values)
    standard = np.nan_to_num((sample.values - extent.mean) / scale, copy=False)
    count, width = standard.shape
    shares = np.ones(count) if sample.weights is None else sample.weights
    shares = shares / shares.sum()
    full = width <= _WIDEST_FULL and count > width
    axes = np.random.default_rng(0).standard_normal((width, max(min(_LOW_RANK, count // 3, width - 1), 1)))
    doubt = np.diag(shares @ absent) if full else None
    center = np.zeros(width)
    for _ in range(_MOST_ROUNDS):
        shift = shares @ standard
        center += shift
        standard -= shift
        weighted = standard * np.sqrt(shares)[:, None]
        if doubt is not None:
            variances, axes = eigenpairs(weighted.T @ weighted + doubt)
            variances += _ridge(count, width)
            noise = float(variances[-1])
        else:
            variances, axes, noise = _low_rank_step(weighted, axes)
        factors = factors_of(variances, axes, noise)
        before = standard[absent]
        standard[absent] = 0
        doubt = np.zeros((width, width)) if full else None
        _expect(standard, absent, factors, doubt, shares * noise)
        if np.square(standard[absent] - before).sum() <= _SETTLED**2 * before.size:
            break
    bounds = np.array([extent.low, extent.high])
    return Imputer(extent.mean + center * scale, scale, factors * (extent.deviation > 0)[:, None], bounds)


def _ridge(count: int, width: int) -> float:
    # The fewer rows per column, the less the covariance's small directions can be trusted.
    return max(0.05 * width / count, 1e-6)


def _low_rank_step(weighted: Array, axes: Array) -> tuple[Array, Array, float]:
    """One step of subspace iteration, and the noise level of regularised PCA (Josse and Husson, 2012)."""
    count, width = weighted.shape
    rank = axes.shape[1]
    reduced = orthonormal(weighted @ axes).T @ weighted
    _, singular, directions = np.linalg.svd(reduced, full_matrices=False)
    variances = singular**2
    left_over = float(np.vdot(weighted, weighted) - variances.sum())
    # Noise alone gives sample variances of this size, which for wide tables is far above its own.
    noise = left_over * max(count, width) / max((count - 1 - rank) * (width - rank), 1)
    return variances, directions.T, max(noise, 1e-6)


def _expect(
    standard: Array, absent: Array, factors: Array, doubt: Array | None = None, shares: Array | None = None
) -> None:
    """Replace the zeros at `absent` by their conditional means; add their covariances to `doubt`."""
    width, rank = factors.shape
    pulls = standard @ factors
    for rows, columns in _equal_gaps(absent, rank):
        chosen = factors[columns]
        across = chosen.transpose(0, 2, 1)
        pull = pulls[rows, :, None]
        gaps = columns.shape[1]
        if doubt is not None and shares is not None:
            inverse = np.linalg.inv(np.eye(gaps) - chosen @ across)
            estimate = inverse @ (chosen @ pull)
            cells = columns[:, :, None] * width + columns[:, None, :]
            np.add.at(doubt.reshape(-1), cells.ravel(), (inverse * shares[rows, None, None]).ravel())
        elif gaps <= rank:
            estimate = np.linalg.solve(np.eye(gaps) - chosen @ across, chosen @ pull)
        else:
            estimate = chosen @ np.linalg.solve(np.eye(rank) - across @ chosen, pull)
        standard[rows[:, None], columns] = estimate[:, :, 0]


def _equal_gaps(absent: Array, rank: int) -> Iterator[tuple[Array, Array]]:
    """Rows that lack the same number of cells, with those cells' columns, so they can be solved at once."""
    counts = absent.sum(axis=1)
    for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
        alike = np.flatnonzero(counts == count)
        for part in spans(len(alike), int(_BATCH_CELLS // (count * rank))):
            rows = alike[part]
            yield rows, np.nonzero(absent[rows])[1].reshape(len(rows), count)
