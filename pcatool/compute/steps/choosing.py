"""Steps that choose features. Once they have chosen, they are all the same step."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.step import Names, Step, Teacher


@dataclass(frozen=True)
class Keep(Step):
    columns: Array
    keeps_precision = True

    def outputs(self, inputs: Names) -> Names:
        return tuple(inputs[column] for column in self.columns)

    def apply(self, values: Array) -> Array:
        return values[:, self.columns]


@dataclass(frozen=True)
class Top(Step):
    n: int
    learns = True

    def learned(self, table: Teacher) -> Keep:
        return Keep(np.sort(np.argsort(-table.stats().deviation, kind="stable")[: self.n]))
