"""Steps for rows that are curves."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.refusals import refuse_rows
from pcatool.compute.steps.sizes import row_sums
from pcatool.compute.steps.step import Step, check
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError


class Snv(Step):
    """Give each spectrum mean 0 and deviation 1"""

    example = "snv"
    mixes = True

    @np.errstate(invalid="ignore", divide="ignore")
    def apply(self, values: Array) -> Array:
        counts = np.count_nonzero(values == values, axis=1)
        means = row_sums(values) / counts
        centred = values - means[:, None]
        squares = np.einsum("ij,ij->i", centred, centred)
        gappy = np.isnan(squares)
        squares[gappy] = row_sums(centred[gappy] ** 2)
        refuse_rows(squares <= 1e-28 * counts * means**2, "snv cannot scale a flat spectrum")
        centred /= np.sqrt(squares / (counts - 1))[:, None]
        return np.asarray(centred)

    def describe(self) -> str:
        return "standard normal variate"


@dataclass(frozen=True)
class Savgol(Step):
    """Smooth or differentiate along each spectrum (Savitzky–Golay)"""

    window: int = 11
    order: int = 2
    deriv: int = 0
    example, by_order = "savgol:window=15,order=2,deriv=1", True

    def __post_init__(self) -> None:
        check(self.window % 2 and 3 <= self.window <= 1001, "window must be odd, from 3 to 1001")
        check(0 <= self.deriv <= self.order < min(self.window, 11), "deriv ≤ order < window must hold, and order ≤ 10")

    def learned(self, table: TrainingData) -> Step:
        if len(table.features) < self.window:
            cause = f"{table.name} has {len(table.features)} features, fewer than savgol's window of {self.window}"
            turning = table.transposing("if each spectrum is a column", self.window)
            raise PcaError(cause, turning, "choose a smaller window")
        return self

    @cached_property
    def _weights(self) -> Array:
        """Row i gives, from a window's values, the derivative of their polynomial at its point i."""
        half = self.window // 2
        powers = np.vander(np.arange(-half, half + 1) / half, self.order + 1, increasing=True)
        factors = [math.perm(power, self.deriv) / half**self.deriv for power in range(self.deriv, self.order + 1)]
        return np.asarray((powers[:, : len(factors)] * factors) @ np.linalg.pinv(powers)[self.deriv :])

    def apply(self, values: Array) -> Array:
        if not len(values):
            return values
        half, weights = self.window // 2, self._weights
        # All rows as one long curve. The points where one runs into the next are the ends, which are done anew.
        smooth = np.correlate(values.ravel(), weights[half], "same").reshape(values.shape)
        smooth[:, :half] = values[:, : self.window] @ weights[:half].T
        smooth[:, -half:] = values[:, -self.window :] @ weights[-half:].T
        return smooth

    def describe(self) -> str:
        return f"Savitzky–Golay (window {self.window}, order {self.order}, derivative {self.deriv})"
