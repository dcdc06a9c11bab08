"""What is done to each sample before centring; a model repeats it on new rows."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Remedy
from pcatool.settings import Normalization

# Shares of one are so small that log2(x + 1) would leave them as they are.
_TOTAL_BEFORE_LOG = 1e6


class UnfitRowError(Exception):
    """A row that a step cannot take; the caller knows where it is in the file."""

    def __init__(self, row: int, column: int | None, cause: str, *remedies: Remedy) -> None:
        self.row, self.column, self.cause, self.remedies = row, column, cause, remedies


@dataclass(frozen=True)
class Steps:
    """Normalise over all `inputs`, take logs, then keep the columns at `kept`."""

    inputs: tuple[str, ...]
    normalize: Normalization | None = None
    log: bool = False
    kept: Array | None = None

    @property
    def features(self) -> tuple[str, ...]:
        return self.inputs if self.kept is None else tuple(self.inputs[index] for index in self.kept)

    @property
    def total(self) -> float:
        return _TOTAL_BEFORE_LOG if self.normalize == "sum" and self.log else 1.0

    def keeping(self, kept: Array) -> "Steps":
        return Steps(self.inputs, self.normalize, self.log, kept)

    def minimal(self) -> "Steps":
        """The same steps without the inputs that have no effect on the result."""
        return self if self.normalize else Steps(self.features, None, self.log)

    def apply(self, values: Array) -> Array:
        if self.normalize or self.log:
            values = values.astype(np.float64, copy=False)
        if self.log and (negative := values < 0).any():
            row, column = np.argwhere(negative)[0]
            cause = f"--log needs values from 0 up, not {values[row, column]:g}"
            raise UnfitRowError(row, column, cause, "leave --log out if the values are logarithms already")
        factors = self._factors(values) if self.normalize else None
        if self.kept is not None:
            values = values[:, self.kept]
        if factors is not None:
            values = values * factors[:, None]
        return self.take_log(values)

    def _factors(self, values: Array) -> Array:
        terms = values if self.normalize == "sum" else np.square(values)
        sizes = terms.sum(axis=1)
        if (gappy := np.isnan(sizes)).any():
            some = gappy & ~np.isnan(terms).all(axis=1)
            sizes[some] = np.nansum(terms[some], axis=1)
        if (empty := sizes <= 0).any():
            cause = f"--normalize {self.normalize} needs a total above zero in every sample"
            raise UnfitRowError(int(empty.argmax()), None, cause, "remove that sample")
        return np.asarray(self.total / (sizes if self.normalize == "sum" else np.sqrt(sizes)))

    def take_log(self, values: Array) -> Array:
        return np.log1p(values) / np.log(2) if self.log else values

    def undo_log(self, values: Array) -> Array:
        return np.expm1(values * np.log(2)) if self.log else values
