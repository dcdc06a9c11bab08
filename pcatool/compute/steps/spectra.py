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
class Msc(Step):
    """Take out each spectrum's offset and slope against the mean one"""

    reference: Array | None = None
    example = "msc"
    learns = mixes = True

    def learned(self, table: TrainingData) -> Step:
        mean = table.spreads().mean
        if len(mean) < 3 or np.ptp(mean) <= 1e-12 * np.abs(mean).max():
            cause = f"{table.name}: msc needs a mean spectrum of at least 3 points that is not flat"
            raise PcaError(cause, table.transposing("if each spectrum is a column", 3), "or leave the step out")
        return Msc(mean)

    @np.errstate(invalid="ignore", divide="ignore")
    def apply(self, values: Array) -> Array:
        assert self.reference is not None
        middle = self.reference.mean()
        shape = self.reference - middle
        slopes = values @ shape / (shape @ shape)
        levels = values.mean(axis=1)
        if (gappy := np.flatnonzero(np.isnan(levels))).size:
            slopes[gappy], levels[gappy] = _lines_through(values[gappy], shape)
        is_unlike = np.abs(slopes) * np.abs(shape).max() <= 1e-12 * np.abs(levels)
        refuse_rows(is_unlike, "msc cannot scale a spectrum that is flat, or has nothing of the mean one's shape")
        corrected: Array = values - (levels - slopes * middle)[:, None]
        corrected /= slopes[:, None]
        return corrected

    def describe(self) -> str:
        return "multiplicative scatter correction"


def _lines_through(values: Array, shape: Array) -> tuple[Array, Array]:
    """Each row's slope against the shape, and its level where that is 0, from the cells that it has."""
    has = values == values
    counts = has.sum(axis=1)
    means = has @ shape / counts
    centred = (shape - means[:, None]) * has
    slopes = np.nansum(centred * values, axis=1) / np.square(centred).sum(axis=1)
    return slopes, np.nansum(values, axis=1) / counts - slopes * means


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
