"""Steps that draw in a long tail."""

import math
from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.refusals import as_missing, refuse_cells
from pcatool.compute.steps.step import Step, check
from pcatool.errors import Remedy, StepChange


@dataclass(frozen=True)
class Log(Step):
    """Take the logarithm of x + offset"""

    base: float = 2.0
    offset: float = 1.0
    example = "log:base=10,offset=0"
    inverts = by_cell = takes_logs = True

    def __post_init__(self) -> None:
        check(self.base > 1, "base must be above 1, or e")

    @property
    def keeps_zeros(self) -> bool:
        return self.offset == 1

    def apply(self, values: Array) -> Array:
        if self.offset == 1:  # This is the form for counts, so a negative value is a mistake even above -1.
            advice = "leave out such columns with -x, or the logarithm if the values are logarithms already"
            refuse_cells(values < 0, values, "the logarithm needs values from 0 up", advice)
            logs = np.log1p(values)
        else:
            base = "e" if self.base == math.e else f"{self.base:g}"
            logs = shifted_logs(values, self.offset, "log", f"base={base}")
        logs /= np.log(self.base)
        return np.asarray(logs)

    def invert(self, values: Array) -> Array:
        powers = values * np.log(self.base)
        return np.asarray(np.expm1(powers) if self.offset == 1 else np.exp(powers) - self.offset)

    def describe(self) -> str:
        name = "ln" if self.base == math.e else f"log{self.base:g}"
        return f"{name}(x {'-' if self.offset < 0 else '+'} {abs(self.offset):g})" if self.offset else f"{name}(x)"


class Root(Step):
    """Take the square root"""

    example = "sqrt"
    inverts = by_cell = keeps_zeros = True

    def apply(self, values: Array) -> Array:
        if (negative := values < 0).any():
            refuse_cells(negative, values, "a square root needs values from 0 up", as_missing(values[negative]))
        return np.asarray(np.sqrt(values))

    def invert(self, values: Array) -> Array:
        return np.asarray(np.square(np.maximum(values, 0)))

    def describe(self) -> str:
        return "square root"


def shifted_logs(values: Array, offset: float, step: str, *other_settings: str) -> Array:
    if (too_low := values <= -offset).any():
        remedies: list[Remedy] = []
        if not values[too_low].any() and (values > 0).any():
            # A larger offset would swamp proportions, and a smaller one would set the zeros far apart.
            settings = ",".join([*other_settings, f"offset={values[values > 0].min() / 2:.2g}"])
            remedies.append(StepChange("to add half the least value", step, (f"{step}:{settings}",)))
            remedies.append(StepChange("to replace only the zeros", step, ("fill-low",), keeps_it=True))
        remedies.append(as_missing(values[too_low]))
        refuse_cells(too_low, values, f"{step} needs values above {0 - offset:g}", *remedies)
    return np.asarray(np.log(values + offset if offset else values))
