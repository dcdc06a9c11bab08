"""Steps that choose features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcatool.compute.passes import Stored
from pcatool.compute.rows import Array
from pcatool.compute.sparse import Sparse, SparseRows
from pcatool.compute.steps.skew import Log
from pcatool.compute.steps.step import Names, Step, check
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError, StepChange, UsageError

_BINS = 20


class Chooser(Step):
    """A step that learns which features to `Keep`."""

    learns = keeps_zeros = keeps_counts = keeps_precision = True


@dataclass(frozen=True)
class Keep(Step):
    columns: Array
    needs_all: bool = False  # Whether the kept cells depend on the others, through an earlier step.
    keeps_precision = keeps_zeros = True

    def outputs(self, inputs: Names) -> Names:
        return tuple(inputs[column] for column in self.columns)

    def apply(self, values: Array) -> Array:
        return values[:, self.columns]

    def apply_sparse(self, values: Sparse) -> Sparse:
        return values[:, self.columns]


@dataclass(frozen=True)
class Top(Chooser):
    """Keep the n features of largest variance"""

    n: int = 500
    example = "top:n=500"

    def __post_init__(self) -> None:
        check(self.n >= 1, "n must be at least 1")

    def outputs(self, inputs: Names) -> Names:
        return inputs[: self.n]  # Only their number is known yet.

    def merits(self, table: TrainingData) -> Array:
        return table.stats().deviation

    def learned(self, table: TrainingData) -> Keep:
        if self.n >= len(table.features):
            return Keep(np.arange(len(table.features)))
        return Keep(np.sort(np.argsort(-self.merits(table), kind="stable")[: self.n]))


@dataclass(frozen=True)
class Dispersed(Top):
    """After a log, keep the n most variable for their level, as scanpy does"""

    n: int = 2000
    example = "dispersed:n=2000"

    @np.errstate(all="ignore")
    def merits(self, table: TrainingData) -> Array:
        """Each log of variance over mean, in deviations from those of the features with a like mean."""
        if not (table.steps and isinstance(table.steps[-1], Log)):
            raise UsageError(
                "--step dispersed must follow a logarithm",
                StepChange("to take one", "dispersed", ("log",), keeps_it=True),
            )
        stats = table.after(table.steps[:-1]).spreads()
        levels = np.log1p(stats.mean)
        dispersions = np.log(stats.deviation**2 / stats.mean)
        bins = np.searchsorted(np.linspace(np.nanmin(levels), np.nanmax(levels), _BINS + 1)[1:-1], levels)
        merits = np.full(len(levels), -np.inf)
        for number in range(_BINS):
            if (alike := dispersions[members := (bins == number) & np.isfinite(dispersions)]).size:
                merits[members] = (alike - alike.mean()) / alike.std(ddof=1) if alike.size > 1 else 1
        return merits


@dataclass(frozen=True)
class Present(Chooser):
    """Keep features that are neither 0 nor missing in this share of samples"""

    share: float = 0.8
    example = "present:share=0.8"

    def __post_init__(self) -> None:
        check(0 < self.share <= 1, "share must be above 0 and at most 1")

    def learned(self, table: TrainingData) -> Keep:
        counts, total = _counted(table, lambda values: np.abs(values) > 0)
        return _keeping(counts >= self.share * total * (1 - 1e-12), table, f"is present in {self.share:.0%} of the")


@dataclass(frozen=True)
class Counts(Chooser):
    """Keep features that reach min in that many samples"""

    min: float = 10.0
    samples: int = 1
    example = "counts:min=10,samples=3"

    def __post_init__(self) -> None:
        check(self.samples >= 1, "samples must be at least 1")

    def learned(self, table: TrainingData) -> Keep:
        counts, _ = _counted(table, lambda values: values >= self.min)
        return _keeping(counts >= self.samples, table, f"reaches {self.min:g} in {self.samples:,}")


def _counted(table: TrainingData, counts: Callable[[Array], Array]) -> tuple[Array, float]:
    """In how many samples each feature counts, and how many there are."""

    def summarise(rows: Stored) -> tuple[Array, float]:
        total = len(rows.values) if rows.weights is None else rows.weights.sum()
        if isinstance(rows, SparseRows):
            of_zero = float(counts(np.zeros(1))[0])
            changes = rows.values.with_entries(counts(rows.values.entries) - of_zero)
            return changes.column_sums(rows.weights) + of_zero * total, total
        marks = counts(rows.values)
        return np.count_nonzero(marks, axis=0) if rows.weights is None else rows.weights @ marks, total

    return table.fold_as_stored(summarise)


def _keeping(passes: Array, table: TrainingData, test: str) -> Keep:
    if not passes.any():
        table.stats()  # It refuses a table without rows.
        raise PcaError(f"{table.name}: no feature {test} samples", "lower the step's threshold")
    return Keep(np.flatnonzero(passes))
