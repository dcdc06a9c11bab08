"""Rows that resemble their neighbours, as those of a slow process do. They count for fewer than they are."""

from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array

FEW_ROWS = 30
_FIFTHS = 5
_LAGS = 3, 4, 5
_MOST_COLUMNS = 200
_LEAST_RANGE = 1e-100  # Its square is still a float.


class Drift(NamedTuple):
    correlation: float  # Of each row with the next.

    def effective_rows(self, rows: int) -> float:
        """For estimating a variance."""
        return max(rows * (1 - self.correlation**2) / (1 + self.correlation**2), 2.0)


def folds_of(rows: int, drift: Drift | None, of_few: int = _FIFTHS) -> list[tuple[Array, Array]]:
    """Rows to hold out, and those to fit to, where it is not enough to allow for each row's own leverage.

    In a drift they are each fifth, and the rows that are far enough from it (Burman, Chow and Nolan, 1994).
    """
    places = np.arange(rows)
    if not drift:
        folds = places % of_few
        return [(folds == fold, folds != fold) for fold in range(min(rows, of_few))] if rows < FEW_ROWS else []
    margin = min(round(2 * drift.correlation / (1 - drift.correlation)), rows // _FIFTHS)
    ends = pairwise(fold * rows // _FIFTHS for fold in range(_FIFTHS + 1))
    return [
        ((start <= places) & (places < stop), (places < start - margin) | (places >= stop + margin))
        for start, stop in ends
    ]


def drift_in(values: Array) -> Drift | None:
    """In a series, rows differ more as they lie further apart. Rows that are sorted by group only jump now and then."""
    count = len(values)
    if count <= 4 * max(_LAGS):
        return None
    values = values[:, :: ceil(values.shape[1] / _MOST_COLUMNS)].astype(np.float64)
    values = values[:, np.ptp(values, axis=0) > _LEAST_RANGE]
    if not values.size:
        return None
    near = np.square(values[1:] - values[:-1])
    steps = near.mean(axis=0)
    far = np.concatenate([np.square(values[lag:] - values[:-lag]) @ (1 / steps) for lag in _LAGS])
    if not median(far) > (1 + 4 / count**0.5) * median(near @ (1 / steps)):
        return None
    seen = float(np.mean(1 - steps / (2 * values.var(axis=0))))
    return Drift(float(np.clip(seen + (1 + 3 * seen) / count, 0, 1 - 1 / count)))  # A short series understates it.


def median(values: Array) -> Array:
    return quantile(values, 0.5)


def quantile(values: Array, share: float) -> Array:
    """Of each column. numpy's own loads its masked arrays, and is slower."""
    return np.asarray(np.sort(values.T)[..., int(share * (len(values) - 1) + 0.5)])
