"""Steps for rows that follow each other in time."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.step import Names, Step, check, refuse_cells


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

    def apply(self, values: Array) -> Array:
        remedies = "use --step diff for rates", "give --na-value 0 if that means no price"
        refuse_cells(values <= 0, values, "returns need prices above 0", *remedies)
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
        return np.hstack([padded[self.n - lag : len(padded) - lag] for lag in range(self.n + 1)])

    def invert(self, values: Array) -> Array:
        return values[:, : values.shape[1] // (self.n + 1)]

    def describe(self) -> str:
        return f"with {self.n} lag{'s' * (self.n > 1)}"
