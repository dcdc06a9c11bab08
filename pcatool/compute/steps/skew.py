"""Steps that draw in a long tail."""

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.step import Step, UnfitRowError


class Log(Step):
    inverts = by_cell = True

    def apply(self, values: Array) -> Array:
        for row, column in np.argwhere(values < 0)[:1].tolist():
            cause = f"--log needs values from 0 up, not {values[row, column]:g}"
            raise UnfitRowError(row, column, cause, "leave --log out if the values are logarithms already")
        return np.divide(np.log1p(values), np.log(2))

    def invert(self, values: Array) -> Array:
        return np.asarray(np.expm1(values * np.log(2)))

    def describe(self) -> str:
        return "log2(x + 1)"
