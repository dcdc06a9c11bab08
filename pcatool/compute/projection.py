"""From prepared rows to scores, in the fewest steps that lose no digits."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array, minus
from pcatool.compute.sparse import Matrix, Sparse, by_bands
from pcatool.compute.standard import Standard


class _Factors(NamedTuple):
    """Scores are (rows − before) @ weights − after. Centring afterwards, where that is exact, saves a copy."""

    before: Array | None
    weights: Array
    after: Array


@dataclass(frozen=True)
class Projection:
    standard: Standard
    forward: Array  # Scores are the centred rows times this.
    axes: Array
    variances: Array

    def _factors(self, dtype: type, deviations: float) -> _Factors:
        center = self.standard.center
        before: Array | None = None if self.standard.is_near_origin(deviations) else center.astype(dtype)
        forward = np.ascontiguousarray(self.forward)
        after = (center if before is None else center - before) @ forward
        return _Factors(before, forward.astype(dtype, copy=False), after.astype(dtype, copy=False))

    @cached_property
    def _float64(self) -> _Factors:
        return self._factors(np.float64, 30)

    @cached_property
    def _float32(self) -> _Factors:
        """In float32 only where its rounding is far below every score."""
        mixed_in = self.standard.variance @ self.axes**2
        extreme = np.abs(np.log10(self.standard.scale)).max() > 20
        if extreme or (mixed_in > 100 * self.variances).any():
            return self._float64
        return self._factors(np.float32, 1)

    @np.errstate(invalid="ignore")  # Some files mark missing cells with a NaN that signals.
    def scores(self, values: Matrix) -> Array:
        is_float32 = values.dtype == np.float32 and not isinstance(values, Sparse)
        before, weights, after = self._float32 if is_float32 else self._float64
        scores: Array = (
            values @ weights if before is None else by_bands(lambda _, band: minus(band, before) @ weights, values)
        )
        return minus(scores, after, in_place=True)


def distances(standard: Array, axes: Array, variances: Array) -> tuple[Array, Array, Array]:
    """Scores, T² and Q. `standard` is left holding the residuals."""
    scores = standard @ axes
    if axes.shape[0] == axes.shape[1]:
        standard *= 0
    else:
        standard -= scores @ axes.T
    return scores, np.square(scores) @ (1 / variances), np.einsum("ij,ij->i", standard, standard)
