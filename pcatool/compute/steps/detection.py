"""The step for values that were too small to measure."""

from dataclasses import dataclass, replace

import numpy as np

from pcatool.compute.rows import Array, Rows
from pcatool.compute.steps.step import Step, check
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError, StepChange
from pcatool.wording import quoted


@dataclass(frozen=True)
class FillLow(Step):
    """Replace zeros and gaps by a share of the column's least positive value"""

    share: float = 0.2
    least: Array | None = None
    example = "fill-low:share=0.2"
    learns = keeps_counts = True

    def __post_init__(self) -> None:
        check(0 < self.share <= 1, "share must be above 0 and at most 1")

    def learned(self, table: TrainingData) -> Step:
        def least_of(rows: Rows) -> Array:
            return rows.values.min(axis=0, where=rows.values > 0, initial=np.inf)

        least = table.fold(least_of, lambda ours, theirs: np.minimum(ours, theirs))
        if lacking := [table.features[column] for column in np.flatnonzero(np.isinf(least))]:
            table.stats()  # It refuses a table without rows.
            cause = f"{table.name}: {quoted(lacking[0])} has no value above 0 for fill-low to take a share of"
            rare_ones = StepChange("to drop rare features first", "fill-low", ("present",), keeps_it=True)
            raise PcaError(cause, table.leaving_out(lacking), rare_ones)
        return replace(self, least=least.astype(np.float64))

    def apply(self, values: Array) -> Array:
        assert self.least is not None
        gaps = np.isnan(values)
        gaps[gaps.all(axis=1)] = False  # A row without any value was not measured at all.
        return np.where(gaps | (values == 0), self.share * self.least, values)

    def describe(self) -> str:
        return f"zeros and gaps as {self.share:g} of the least value"
