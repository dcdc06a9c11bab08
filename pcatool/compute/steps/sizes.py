"""Steps that bring every sample to one size, or to shares of its whole."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array, Rows
from pcatool.compute.sparse import Matrix, Sparse, by_bands
from pcatool.compute.steps.refusals import refuse_cells, refuse_rows
from pcatool.compute.steps.skew import Root, shifted_logs
from pcatool.compute.steps.step import SizeStep, Step, check
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError, StepChange


@dataclass(frozen=True)
class Sum(SizeStep):
    """Scale each sample to one total"""

    total: float = 1.0
    example = "sum:total=10000"
    keeps_zeros = True

    def __post_init__(self) -> None:
        check(1e-50 < self.total < 1e50, "total must be above 0")

    def apply(self, values: Array) -> Array:
        return np.multiply(values, self.total / _positive(row_sums(values), "total"))

    def apply_sparse(self, values: Sparse) -> Sparse:
        return values.times_rows(self.total / _positive(row_sums(values), "total")[:, 0])

    def shares(self, values: Array) -> Array:
        return values / self.total

    def describe(self) -> str:
        return f"each sample summing to {self.total:,.10g}"


class Length(SizeStep):
    """Scale each sample to length 1"""

    example = "l2"
    keeps_zeros = True
    share_power = 2

    def apply(self, values: Array) -> Array:
        return np.multiply(values, 1 / np.sqrt(_positive(row_sums(np.square(values)), "length")))

    def apply_sparse(self, values: Sparse) -> Sparse:
        squares = values.with_entries(np.square(values.entries, dtype=np.float64))
        return values.times_rows(1 / np.sqrt(_positive(row_sums(squares), "length")[:, 0]))

    def shares(self, values: Array) -> Array:
        return np.asarray(np.square(values))

    def describe(self) -> str:
        return "each sample of length 1"


class Median(Step):
    """Divide each sample by its median"""

    example = "median"
    mixes = True

    def apply(self, values: Array) -> Array:
        return np.divide(values, _positive(row_medians(values), "median"))

    def describe(self) -> str:
        return "each sample over its median"


@dataclass(frozen=True)
class SizeFactors(Step):
    """Divide counts by DESeq2's size factors"""

    reference: Array | None = None  # Each feature's geometric mean, which is 0 if it has a zero.
    example = "size-factors"
    learns = mixes = needs_counts = True

    def learned(self, table: TrainingData) -> Step:
        @np.errstate(divide="ignore", invalid="ignore")
        def log_sums(rows: Rows) -> Array:
            weights = rows.each_weight
            logs = np.log(rows.values, dtype=np.float64)
            # A sample of zeros must not rule out every feature, so that `apply` can refuse it by name.
            has_value = (rows.values >= 0) & (rows.values > 0).any(axis=1, keepdims=True)
            logs[~has_value] = 0
            return np.array([weights @ logs, weights @ has_value])

        sums, counts = table.fold(log_sums)
        reference = np.exp(sums / np.where(counts > 0, counts, 1)) * (counts > 0)
        if counts.any() and not reference.any():
            cause = f"{table.name}: size factors need a feature that is above 0 in every sample, and there is none"
            purpose = "for such sparse counts"
            raise PcaError(
                cause, StepChange(purpose, "vst", ("sum", "log")), StepChange(purpose, "size-factors", ("sum",))
            )
        return SizeFactors(reference)

    @np.errstate(divide="ignore")
    def apply(self, values: Array) -> Array:
        assert self.reference is not None
        refuse_cells(values < 0, values, "size factors need counts from 0 up", "give the raw counts")
        usable = np.flatnonzero(self.reference)
        ratios = values[:, usable] / self.reference[usable]
        ratios[ratios == 0] = np.nan
        factors = row_medians(ratios, geometric=True)
        if (unknown := np.isnan(factors)).any():
            refuse_rows(unknown & ~np.isnan(values).all(axis=1), "the sample has no count to take a size factor from")
        return np.divide(values, factors[:, None])

    def describe(self) -> str:
        return "over size factors"


def row_sums(terms: Matrix) -> Array:
    """Of the cells that each row has; NaN if it has none."""
    if isinstance(terms, Sparse):
        totals = terms.row_sums()
        if (unknown := np.flatnonzero(np.isnan(totals))).size:
            totals[unknown] = by_bands(lambda _, band: row_sums(band.astype(np.float64)), terms[unknown])
        return totals
    sums: Array = terms.sum(axis=1)
    if (gappy := np.isnan(sums)).any():
        some = gappy & ~np.isnan(terms).all(axis=1)
        sums[some] = np.nansum(terms[some], axis=1)
    return sums


def row_medians(values: Array, *, geometric: bool = False) -> Array:
    """Likewise. Sorting is several times quicker than `nanmedian`."""
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))
    counts = np.full(len(values), values.shape[1])
    gappy = np.isnan(ordered[:, -1])
    counts[gappy] = np.count_nonzero(~np.isnan(ordered[gappy]), axis=1)
    low, high = ordered[rows, (counts - 1) // 2], ordered[rows, counts // 2]
    return np.asarray(np.sqrt(low * high) if geometric else (low + high) / 2)


def _positive(sizes: Array, kind: str) -> Array:
    refuse_rows(sizes < 0, f"the {kind} is negative, as if the table were centred already; scaling needs it above zero")
    refuse_rows(sizes <= 0, f"scaling by the {kind} needs a {kind} above zero in every sample")
    return sizes[:, None]


@dataclass(frozen=True)
class Clr(SizeStep):
    """Take centred log-ratios of x + offset"""

    offset: float = 0.0
    example = "clr:offset=0.5"
    takes_logs = True
    most_resizing = np.inf

    def apply(self, values: Array) -> Array:
        logs = shifted_logs(values, self.offset, "clr")
        logs -= (row_sums(logs) / np.count_nonzero(logs == logs, axis=1))[:, None]
        return logs

    def resized(self, values: Array, sizes: Array) -> Array:
        return np.add(values, np.log(sizes))

    def describe(self) -> str:
        return "centred log-ratios" + (f" of x + {self.offset:g}" if self.offset else "")


class Hellinger(Root):
    """Take the square root of each sample's shares"""

    example, needs = "hellinger", Sum()
