"""Steps for rows that follow each other in time."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array, empty_rows
from pcatool.compute.steps.refusals import as_missing, refuse_cells
from pcatool.compute.steps.step import Names, Step, check
from pcatool.errors import StepChange
from pcatool.wording import counted


class Difference(Step):
    """Take each row's change from the row before"""

    example, past_rows = "diff", 1

    def apply(self, values: Array) -> Array:
        changes = np.empty_like(values)
        changes[:1] = np.nan
        np.subtract(values[1:], values[:-1], out=changes[1:])
        return changes

    def describe(self) -> str:
        return "differences"


class Returns(Difference):
    """Take the log of each price over the one before"""

    example = "returns"
    takes_logs = True

    def apply(self, values: Array) -> Array:
        if (too_low := values <= 0).any():
            remedies = StepChange("for rates", "returns", ("diff",)), as_missing(values[too_low])
            refuse_cells(too_low, values, "returns need prices above 0", *remedies)
        return super().apply(np.log(values))

    def describe(self) -> str:
        return "log returns"


@dataclass(frozen=True)
class Lags(Step):
    """Add the n rows before as further features"""

    n: int = 1
    example = "lags:n=2"
    inverts = keeps_precision = True

    def __post_init__(self) -> None:
        check(1 <= self.n <= 1000, "n must be from 1 to 1000")

    @property
    def past_rows(self) -> int:
        return self.n

    def outputs(self, inputs: Names) -> Names:
        return inputs + tuple(f"{name}[t-{lag}]" for lag in range(1, self.n + 1) for name in inputs)

    def origins(self, origins: Names) -> Names:
        return origins * (self.n + 1)

    def apply(self, values: Array) -> Array:
        padded = np.concatenate([np.full((self.n, values.shape[1]), np.nan, values.dtype), values])
        lagged = np.hstack([padded[self.n - lag : len(padded) - lag] for lag in range(self.n + 1)])
        lagged[empty_rows(values)] = np.nan  # Its past does not make a sample of an empty row.
        return lagged

    def invert(self, values: Array) -> Array:
        return values[:, : values.shape[1] // (self.n + 1)]

    def describe(self) -> str:
        return f"with {counted(self.n, 'lag')}"
