"""Centring and scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcatool.compute.moments import LARGEST_VALUE, Moments
from pcatool.compute.passes import Passes, Stored
from pcatool.compute.rows import Array, Rows, minus
from pcatool.compute.sparse import Matrix, dense
from pcatool.errors import PcaError
from pcatool.settings import ScaleBy
from pcatool.wording import quoted

_LARGEST_SQUARES = 1e250  # Values within their limit reach this only with absurd weights.
_DOUBLE_DIGIT, _SINGLE_DIGIT = 6e-16, 1.2e-7  # Beside its size, how much a sum of shares differs from 1.


@dataclass(frozen=True)
class Standard:
    """`(x - center) / scale`, and the `variance` of each column after it; zero marks a constant."""

    centered: bool
    scale_by: ScaleBy | None
    mean: Array
    scale: Array
    variance: Array
    remainder: Array | None = None  # What rounding took off a mean that is huge beside its spread.
    indicators: int = 0  # How many of the last columns stand for levels of categories.
    rounding: Array | float = 0.0  # How far the steps' rounding alone can move each column.

    @property
    def scaled(self) -> bool:
        return self.scale_by is not None

    @cached_property
    def center(self) -> Array:
        return self.mean if self.centered else np.zeros_like(self.mean)

    @property
    def active(self) -> Array:
        return np.greater(self.variance, 0)

    @cached_property
    def _divides(self) -> bool:
        return bool((self.scale != 1).any())

    def without_rounding(self, moments: Moments) -> Standard:
        """For solvers. An infinite scale makes exact zeros of a column that varies only by rounding."""
        is_rounding = ~self.active & (moments.squares > 0)
        return replace(self, scale=np.where(is_rounding, np.inf, self.scale)) if is_rounding.any() else self

    @np.errstate(invalid="ignore")
    def is_near_origin(self, deviations: float) -> bool:
        """If so, the centre can be taken out of a product afterwards, which saves copying each block."""
        return bool((np.abs(self.center) <= deviations * self.scale * np.sqrt(self.variance)).all())

    def apply(self, values: Matrix, columns: slice = slice(None)) -> Array:
        standard = minus(dense(values[:, columns]), self.center[columns])
        if self._divides:
            standard /= self.scale[columns]
        return standard

    def refitted(self, moments: Moments) -> Standard:
        """The same kind, for other rows. Moments do not tell a range, so that stays."""
        refitted = standard_for(moments, self.centered, self.scale_by, self.indicators, self.scale, self.rounding)
        return refitted.without_rounding(moments)

    def scatter(self, moments: Moments) -> Array:
        """ZᵀZ of the standard rows, from their full moments."""
        scatter = moments.scatter
        if not self.centered:
            scatter = scatter + moments.weight * np.outer(moments.mean, moments.mean)
        if self._divides:
            scatter = scatter / self.scale
            scatter /= self.scale[:, None]
        return scatter

    def weighted(self, rows: Stored, columns: slice = slice(None)) -> Array:
        """Standard rows whose plain products are the weighted ones."""
        standard = self.apply(rows.values, columns)
        if self.remainder is not None:
            standard -= (self.remainder / self.scale)[columns]
        if rows.weights is not None:
            standard *= np.sqrt(rows.weights)[:, None]
        return standard


@np.errstate(all="ignore")
def standard_for(
    moments: Moments,
    center: bool,
    scale_by: ScaleBy | None,
    indicators: int = 0,
    ranges: Array | None = None,
    rounding: Array | float = 0.0,
) -> Standard:
    squares = moments.squares if center else moments.squares + moments.weight * moments.mean**2
    variance = squares / moments.divisor
    active = varies(np.sqrt(variance), moments.mean, rounding, are_float32=moments.from_float32)
    variance = np.where(active, variance, 0.0)
    remainder = moments.origin - moments.mean + moments.shift
    divisors: Any = {"sd": np.sqrt(variance), "pareto": variance**0.25, "range": ranges, None: 1.0}[scale_by]
    scale = np.where(active & np.greater(divisors, 0), divisors, 1.0)
    standard = active.astype(float) if scale_by == "sd" else variance / scale**2
    if indicators:  # By the root of the level's share, as FAMD and MCA weigh them.
        levels = slice(-indicators, None)
        scale[levels] = np.where(active, np.sqrt(moments.mean * moments.weight / moments.divisor), 1.0)[levels]
        standard[levels] = variance[levels] / scale[levels] ** 2
    is_rounded = center and (active & (remainder**2 > 1e-24 * variance)).any()
    kept_remainder = remainder if is_rounded else None
    return Standard(center, scale_by, moments.mean, scale, standard, kept_remainder, indicators, rounding)


def varies(deviation: Array, mean: Array, rounding: Array | float, *, are_float32: bool = False) -> Array:
    """Which columns differ from a constant by more than their last digit, and than the `rounding` of the steps."""
    last_digit = np.abs(mean) * (_SINGLE_DIGIT if are_float32 else _DOUBLE_DIGIT)
    return np.greater(deviation, np.maximum(last_digit, rounding))


def ranges_in(passes: Passes) -> Array:
    def ends(rows: Rows) -> Array:
        return np.array([rows.values.min(axis=0, initial=np.inf), -rows.values.max(axis=0, initial=-np.inf)], float)

    return np.asarray(-passes.fold(ends, lambda ours, theirs: np.minimum(ours, theirs)).sum(axis=0))


def check_magnitudes(moments: Moments, features: Sequence[str]) -> None:
    """Refuse columns whose squares would leave the range of a float."""
    squares = moments.squares
    too_large = ~(squares < _LARGEST_SQUARES)
    too_small = (squares > 0) & (squares < LARGEST_VALUE**-2)
    for size, wrong in (("large", too_large), ("small", too_small)):
        if wrong.any():
            raise PcaError(
                f"column {quoted(features[int(wrong.argmax())])}: the values are too {size} to square",
                "express it in other units (1e-100 to 1e100 works), or name a placeholder with --na-value",
            )
