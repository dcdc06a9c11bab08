"""The step that gives every column one spread, and limits how far a cell may lie from its mean."""

from dataclasses import dataclass, replace

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Sparse, canonical
from pcatool.compute.steps.step import Step, check
from pcatool.compute.steps.training_data import TrainingData


@dataclass(frozen=True)
class Standardize(Step):
    """Give each column mean 0 and deviation 1, and clip it, as scanpy's scale does"""

    clip: float = 0.0  # In deviations; 0 for none.
    centers: bool = True  # The last step leaves that to the fit, so that zeros stay zeros.
    mean: Array | None = None
    deviation: Array | None = None
    example = "standardize:clip=10"
    learns = inverts = True

    def __post_init__(self) -> None:
        check(self.clip >= 0, "clip must be above 0, or 0 for none")

    @property
    def keeps_zeros(self) -> bool:
        return not self.centers

    def learned(self, table: TrainingData) -> Step:
        stats = table.stats()
        return replace(self, mean=stats.mean, deviation=np.where(stats.deviation > 0, stats.deviation, 1.0))

    def _scaled(self, cells: Array, columns: Array | slice) -> Array:
        assert self.mean is not None and self.deviation is not None
        middle = self.mean / self.deviation
        if self.centers:
            scaled = (cells - self.mean[columns]) / self.deviation[columns]
            middle = np.zeros_like(middle)
        else:
            scaled = cells / self.deviation[columns]
        if self.clip:
            np.clip(scaled, (middle - self.clip)[columns], (middle + self.clip)[columns], out=scaled)
        return np.asarray(scaled)

    def apply(self, values: Array) -> Array:
        return self._scaled(values, slice(None))

    def apply_sparse(self, values: Sparse) -> Sparse:
        from scipy.sparse import csr_array

        rows = Sparse(values.matrix.tocsr())
        entries = self._scaled(rows.entries, rows.matrix.indices)
        zeros = self.apply(np.zeros(values.shape[1]))
        if not zeros.any():
            return rows.with_entries(entries)
        # A zero is clipped only in a column that has few of them, so filling those in costs little.
        filling = csr_array(np.ones((len(rows), 1))) @ csr_array(zeros[None])
        return canonical(rows.with_entries(entries - zeros[rows.matrix.indices]).matrix + filling)

    def invert(self, values: Array) -> Array:
        assert self.mean is not None and self.deviation is not None
        return np.asarray(values * self.deviation + (self.mean if self.centers else 0))

    def describe(self) -> str:
        return f"standardised and clipped at {self.clip:g}" if self.clip else "standardised"
