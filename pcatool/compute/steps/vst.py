"""The variance-stabilising transformation of counts (Anders and Huber, 2010), fitted as DESeq2's `vst` fits it."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.selection import Keep
from pcatool.compute.steps.sizes import SizeFactors
from pcatool.compute.steps.step import Step
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError, StepChange

_MOST_FEATURES, _MOST_SAMPLES = 1000, 200
_LEAST_MEAN = 5
_LEAST_DISPERSION = 1e-6
_LEAST_SCATTER = 0.1  # Of a variance over its mean. Counting alone makes that 1.
_PLAIN_LOGS = StepChange("if these are raw counts", "vst", ("size-factors", "log"))


@dataclass(frozen=True)
class Vst(Step):
    """Stabilise the variance of raw counts, as DESeq2 does"""

    trend: Array | None = None  # a and b of the dispersion a + b / mean.
    example, needs = "vst", SizeFactors()
    learns = inverts = by_cell = needs_counts = takes_logs = True

    def learned(self, table: TrainingData) -> Step:
        stats = table.stats()
        usable = np.flatnonzero((stats.mean > _LEAST_MEAN) & (stats.counts == stats.counts.max()))
        if len(usable) < 10 or stats.rows < 2:
            cause = f"{table.name}: vst needs 2 samples, and 10 features whose mean count is above {_LEAST_MEAN}"
            raise PcaError(cause, "give raw counts", _PLAIN_LOGS)
        ranks = np.linspace(0, len(usable) - 1, min(len(usable), _MOST_FEATURES)).round().astype(int)
        keep = Keep(usable[np.argsort(stats.mean[usable], kind="stable")[ranks]])
        counts, normalised = (
            np.nan_to_num(
                table.after([*steps, keep]).share_of_rows(_MOST_SAMPLES / stats.rows).values.astype(np.float64)
            )
            for steps in (table.steps[:-1], table.steps)
        )
        seen = normalised.any(axis=1)
        sizes = counts[seen].sum(axis=1) / normalised[seen].sum(axis=1)
        means = stats.mean[keep.columns]
        # Like DESeq2, leave out the features that vary no more than counting alone would make them.
        varies = stats.deviation[keep.columns] ** 2 > means * max(np.mean(1 / sizes), stats.rows / (stats.rows - 1))
        if not varies.any() or np.median(stats.deviation[usable] ** 2 / stats.mean[usable]) < _LEAST_SCATTER:
            cause = f"{table.name}: vst needs raw counts, and these values vary far less than counts do"
            raise PcaError(cause, "give raw counts, and not their logarithms", _PLAIN_LOGS)
        expected = np.maximum(np.outer(sizes, means[varies]), 0.5)
        return Vst(_trend(means[varies], _dispersions(counts[seen][:, varies], expected)))

    def apply(self, values: Array) -> Array:
        assert self.trend is not None
        a, b = self.trend
        roots = np.sqrt(values + (1 + b) / a)
        roots += np.sqrt(values)
        return np.asarray(2 * np.log2(roots, out=roots) - 2)

    def invert(self, values: Array) -> Array:
        assert self.trend is not None
        roots = np.exp2(values / 2 + 1)
        return np.asarray(np.maximum(roots - (1 + self.trend[1]) / self.trend[0] / roots, 0) ** 2 / 4)

    def describe(self) -> str:
        return "variance-stabilised"


def _dispersions(counts: Array, expected: Array) -> Array:
    """Each column's, by the Cox–Reid adjusted likelihood of a negative binomial."""
    from scipy.special import gammaln

    def likelihood(logs: Array) -> Array:
        size = np.exp(-logs)
        terms = gammaln(counts + size) - gammaln(size) - counts * np.log(expected + size)
        terms -= size * np.log1p(expected / size)
        return np.asarray(terms.sum(axis=0) - np.log((1 / (1 / expected + 1 / size)).sum(axis=0)) / 2)

    # From a coarse grid, ever smaller steps to whichever side is higher.
    lowest, highest = np.log([_LEAST_DISPERSION / 2, max(10, len(counts))])
    grid, step = np.linspace(lowest, highest, 8, retstep=True)
    logs, best = np.zeros(counts.shape[1]), np.full(counts.shape[1], -np.inf)

    def keep_if_better(tried: Array) -> None:
        is_better = (found := likelihood(tried)) > best
        logs[is_better], best[is_better] = tried[is_better], found[is_better]

    for point in grid:
        keep_if_better(np.full_like(logs, point))
    for halving in range(1, 10):
        for side in (1, -1):
            keep_if_better(np.clip(logs + side * step / 2**halving, lowest, highest))
    return np.asarray(np.exp(logs))


def _trend(means: Array, dispersions: Array) -> Array:
    """By gamma regression, without the features far from it. Where that fails, one dispersion serves for all."""
    usable = dispersions > _LEAST_DISPERSION
    design = np.column_stack([np.ones(len(means)), 1 / means])[usable]
    dispersions = dispersions[usable]
    trend = np.array([0.1, 1.0])
    for _ in range(30):
        ratios = dispersions / (fitted := design @ trend)
        near = (ratios > 1e-4) & (ratios < 15)
        trend = np.linalg.lstsq((design / fitted[:, None])[near], ratios[near])[0]
        if not (trend > 0).all():
            return np.array([dispersions.mean() if usable.any() else _LEAST_DISPERSION, 0.0])
    return trend
