"""Steps that bring every sample to one size."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.step import Step, UnfitRowError


@dataclass(frozen=True)
class Sum(Step):
    total: float = 1.0
    sizes_rows = True

    def apply(self, values: Array) -> Array:
        return np.multiply(values, self.total / _sums(values, "sum"))

    def describe(self) -> str:
        return f"each sample summing to {self.total:,.0f}"


class Length(Step):
    sizes_rows = True

    def apply(self, values: Array) -> Array:
        return np.multiply(values, 1 / np.sqrt(_sums(np.square(values), "l2")))

    def describe(self) -> str:
        return "each sample of length 1"


def _sums(terms: Array, kind: str) -> Array:
    """Of the cells that each row has, as a column."""
    sums: Array = terms.sum(axis=1)
    if (gappy := np.isnan(sums)).any():
        some = gappy & ~np.isnan(terms).all(axis=1)
        sums[some] = np.nansum(terms[some], axis=1)
    if (empty := sums <= 0).any():
        cause = f"--normalize {kind} needs a total above zero in every sample"
        raise UnfitRowError(int(empty.argmax()), None, cause, "remove that sample")
    return sums[:, None]
