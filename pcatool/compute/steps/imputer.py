"""Estimates of missing cells from the other cells of their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, Rows, empty_rows, spans
from pcatool.compute.sparse import Matrix, Sparse, complete_rows, dense
from pcatool.compute.spectrum import eigenpairs, orthonormal
from pcatool.compute.steps.indicators import Indicators
from pcatool.compute.steps.selection import Keep
from pcatool.compute.steps.step import GapStep, SizeStep, Step, check
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError
from pcatool.wording import quoted

_SAMPLE_CELLS, _SAMPLE_ROWS = 1_000_000, 200
_WIDEST_FULL = 256
_LOW_RANK = 15
_MOST_ROUNDS = 100
_SETTLED = 2e-3  # Root mean square change of the filled cells, in deviations.
_NUDGE = 1e-3
_SIZING_ROUNDS = 4
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Imputer(GapStep):
    """A normal distribution whose precision, in standard units, is proportional to I − BBᵀ.

    `factors` is B. A full covariance and a low-rank one both take this form; with no factors
    every missing cell gets its column's mean.
    """

    center: Array
    scale: Array
    factors: Array
    bounds: Array | None = None  # Each column's lowest and highest value, which no estimate passes.
    # The step that brought the rows to one size, if any did, and the steps since.
    sizing: tuple[SizeStep, Recipe] | None = field(default=None, repr=False)
    indicators: int = field(default=0, repr=False)  # The last columns, which those steps did not see.
    fills = inverts = True

    def __post_init__(self) -> None:
        shapes = {self.scale.shape, self.factors.shape[:-1], *([] if self.bounds is None else [self.bounds.shape[1:]])}
        check(shapes == {self.center.shape} and (self.scale > 0).all(), "the parts must have one width")

    def after(self, earlier: Sequence[Step]) -> Imputer:
        changes = [step for step in earlier if not isinstance(step, Keep | Indicators)]
        since: tuple[Step, ...] = ()
        while changes and changes[-1].by_cell and changes[-1].inverts:
            since = (changes.pop(), *since)
        last = changes[-1] if changes else None
        sizing = (last, Recipe((), since)) if isinstance(last, SizeStep) else None
        indicators = sum(step.count for step in earlier if isinstance(step, Indicators))
        return replace(self, sizing=sizing, indicators=indicators)

    def apply(self, values: Array) -> Array:
        filled = self._expected(self.rightly_sized(values), self.bounds)
        if (empty := empty_rows(values)).size:  # Nothing was measured, so there is nothing to estimate from.
            filled[empty] = np.nan
        return filled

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

    def rightly_sized(self, values: Array) -> Array:
        """A row with gaps was divided by the wrong size. Give it the one that suits its cells and its estimates.

        The cells should lie neither above nor below the centre, and the estimates should make up the rest of the whole.
        """
        if not self.sizing:
            return values
        (sizing, since), measured = self.sizing, values.shape[1] - self.indicators
        gappy = np.isnan(values[:, :measured]).any(axis=1)
        absent = np.isnan(values[gappy, :measured])

        def rows(start: Array, sizes: Array) -> Array:
            grown = since.apply(sizing.resized(since.invert(start[:, :measured]), sizes), {})[0]
            return np.hstack([dense(grown), start[:, measured:]])

        def gap_shares(filled: Array) -> Array:
            return np.where(absent, sizing.shares(since.invert(filled[:, :measured])), 0)

        # The direction of growth is taken at the centre. At the row itself, shrinking would pass for a better fit,
        # since it shrinks the noise too.
        center = self.center[None]
        growth = (rows(center, np.array(1 + _NUDGE)) - rows(center, np.array(1.0)))[0] / (_NUDGE * self.scale)
        pull = (growth - self.factors @ (growth @ self.factors)) / self.scale
        doubt = np.square((gap_shares(center + _NUDGE * self.scale) - gap_shares(center)) / _NUDGE).sum(axis=1)
        weight = np.divide(1, doubt, out=np.zeros_like(doubt), where=doubt > 1e-200)

        def misfits(sizes: Array) -> Array:
            filled = self._expected(rows(values[gappy], sizes))
            excess = gap_shares(filled).sum(axis=1) + sizes[:, 0] ** sizing.share_power - 1
            return np.array([(filled - center) @ pull, excess])

        sizes = np.ones((len(absent), 1))
        for _ in range(_SIZING_ROUNDS):  # Newton's method.
            off, excess = here = misfits(sizes)
            off_slope, excess_slope = (misfits(sizes * (1 + _NUDGE)) - here) / _NUDGE
            curvature = np.maximum(off_slope + weight * excess_slope**2, 1e-300)
            step = np.clip((off + weight * excess * excess_slope) / curvature, -1, 0.9)
            sizes = np.minimum(sizes * (1 - step[:, None]), sizing.most_resizing)
        resized = values.copy()
        resized[gappy] = rows(values[gappy], sizes)
        return resized


def mean_imputer(mean: Array) -> Imputer:
    return Imputer(mean, np.ones_like(mean), np.empty((len(mean), 0)))


def factors_of(variances: Array, axes: Array, noise: float) -> Array:
    """B for a covariance with these axes, and the variance `noise` in every other direction."""
    return np.asarray(np.multiply(axes, np.sqrt(1 - noise / np.maximum(variances, noise))))


@dataclass(frozen=True)
class Fill(Step):
    means_only: bool = False
    learns = keeps_precision = True

    def learned(self, table: TrainingData) -> Imputer:
        stats, width = table.stats(), len(table.features)
        if empty := [name for name, count in zip(table.features, stats.counts.tolist(), strict=True) if not count]:
            cause = f"{table.name}: column {quoted(empty[0])} has no value to fill its cells from"
            raise PcaError(cause, table.leaving_out(empty))
        share = min(max(_SAMPLE_CELLS // width, _SAMPLE_ROWS), max(table.memory // (48 * width), 10)) / stats.rows
        imputer = mean_imputer(stats.mean)
        if not imputer.after(table.steps).sizing:
            return imputer if self.means_only else _maximise_likelihood(table.share_of_rows(share), stats)
        # The rows' sizes and the distribution depend on each other, so they are found in turns.
        sample = table.share_of_rows(share)
        for _ in range(3):
            resized = sample._replace(values=imputer.after(table.steps).rightly_sized(sample.values))
            seen = ColumnStats.of(resized)
            seen = seen if seen.counts.all() else stats
            imputer = mean_imputer(seen.mean) if self.means_only else _maximise_likelihood(resized, seen)
        return imputer


@dataclass(frozen=True)
class Resize(GapStep):
    """It follows a step that sizes rows, where later ones would keep an `Imputer` from allowing for the gaps."""

    center: Array | None = None  # The usual row after that step.
    sizing: SizeStep | None = field(default=None, repr=False)

    learns = keeps_zeros = True

    def after(self, earlier: Sequence[Step]) -> Resize:
        if not (earlier and isinstance(sizing := earlier[-1], SizeStep)):
            raise ValueError("it must follow a step that sizes rows")
        return replace(self, sizing=sizing)

    def learned(self, table: TrainingData) -> Step:
        stats = table.spreads()
        if stats.is_whole:
            return Resize(stats.mean)
        return Resize(Fill(means_only=True).learned(table).center)

    def apply(self, values: Array) -> Array:
        assert self.center is not None and self.sizing is not None
        return mean_imputer(self.center).after([self.sizing]).rightly_sized(values)

    def apply_sparse(self, values: Sparse) -> Matrix:
        return values if complete_rows(values) is None else self.apply(dense(values))


def _maximise_likelihood(sample: Rows, stats: ColumnStats) -> Imputer:
    """By expectation–maximisation."""
    scale = np.where(stats.deviation > 0, stats.deviation, 1.0)
    sample = sample.where(np.flatnonzero(~np.isnan(sample.values).all(axis=1)))
    absent = np.isnan(sample.values)
    standard = np.nan_to_num((sample.values - stats.mean) / scale, copy=False)
    count, width = standard.shape
    shares = sample.each_weight / sample.each_weight.sum()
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
    bounds = np.array([stats.low, stats.high])
    return Imputer(stats.mean + center * scale, scale, factors * (stats.deviation > 0)[:, None], bounds)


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
