"""Short decimals, as most tables hold, kept exactly in half the bytes."""

import math
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array

_LARGEST_WHOLE = 2**31 - 1
_MOST_PLACES = 22  # Larger powers of ten are not floats.


class Decimals(NamedTuple):
    """How to get the values back from whole numbers."""

    power: float
    gaps: tuple[Array, ...] | None

    def values(self, wholes: Array) -> Array:
        values: Array = wholes / self.power
        if self.gaps is not None:
            values[self.gaps] = np.nan
        return values


@np.errstate(invalid="ignore")
def as_wholes(values: Array, complete: Array | None) -> tuple[Array, Decimals] | None:
    """None unless every value comes back as it is. `complete` marks the rows that have no NaN."""
    if values.dtype != np.float64 or not values.size:
        return None
    if len(values) > 1 and as_wholes(values[:1], None if complete is None else complete[:1]) is None:
        return None  # One row shows it for numbers at full precision.
    largest = max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None))
    if largest > _LARGEST_WHOLE:
        return None
    power = 10.0 ** (min(int(math.log10(_LARGEST_WHOLE / largest)), _MOST_PLACES) if largest > 1e-100 else 0)
    scaled = values * power
    wholes = np.rint(scaled, out=scaled).astype(np.int32)
    same = np.divide(wholes, power, out=scaled) == values
    gaps = None
    if complete is not None:
        rows = np.flatnonzero(~complete)
        among, columns = np.nonzero(np.isnan(values[rows]))
        same[gaps := (rows[among], columns)] = True
    return (wholes, Decimals(power, gaps)) if same.all() else None
