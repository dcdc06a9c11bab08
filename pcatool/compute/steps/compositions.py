"""Steps for rows whose parts only mean something as shares of their whole."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.sizes import Sum, row_sums
from pcatool.compute.steps.skew import Root, shifted_logs
from pcatool.compute.steps.step import Step


@dataclass(frozen=True)
class Clr(Step):
    """Take centred log-ratios of x + offset"""

    offset: float = 0.0
    example = "clr:offset=0.5"
    mixes = takes_logs = True
    most_resizing = np.inf

    def apply(self, values: Array) -> Array:
        logs = shifted_logs(values, self.offset, "clr")
        logs -= (row_sums(logs) / np.count_nonzero(logs == logs, axis=1))[:, None]
        return logs

    def resized(self, values: Array, sizes: Array) -> Array:
        return np.add(values, np.log(sizes))

    def describe(self) -> str:
        return "centred log-ratios" + (f" of x + {self.offset:g}" if self.offset else "")


class Hellinger(Root):
    """Take the square root of each sample's shares"""

    example, needs = "hellinger", Sum()
