"""Centring and scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcatool.compute.moments import LARGEST_VALUE, Moments
from pcatool.compute.rows import Array, Rows
from pcatool.errors import PcaError
from pcatool.wording import quoted

_LARGEST_SQUARES = 1e250  # Values within their limit reach this only with absurd weights.


@dataclass(frozen=True)
class Standard:
    """`(x - center) / scale`, and the `variance` of each column after it; zero marks a constant."""

    centered: bool
    scaled: bool
    mean: Array
    scale: Array
    variance: Array
    remainder: Array | None = None  # What rounding took off a mean that is huge beside its spread.

    @cached_property
    def center(self) -> Array:
        return self.mean if self.centered else np.zeros_like(self.mean)

    @property
    def active(self) -> Array:
        return np.greater(self.variance, 0)

    def is_near_origin(self, deviations: float) -> bool:
        """If so, the centre can be taken out of a product afterwards, which saves copying each block."""
        return bool((np.abs(self.center) <= deviations * self.scale * np.sqrt(self.variance)).all())

    def apply(self, values: Array, columns: slice = slice(None)) -> Array:
        standard: Array = values[:, columns] - self.center[columns]
        if self.scaled:
            standard /= self.scale[columns]
        return standard

    def scatter(self, moments: Moments) -> Array:
        """ZᵀZ of the standard rows, from their full moments."""
        scatter = moments.scatter.astype(np.float64)
        if not self.centered:
            scatter += moments.weight * np.outer(moments.mean, moments.mean)
        scatter /= np.outer(self.scale, self.scale)
        return scatter

    def weighted(self, rows: Rows, columns: slice = slice(None)) -> Array:
        """Standard rows whose plain products are the weighted ones."""
        standard = self.apply(rows.values, columns)
        if self.remainder is not None:
            standard -= (self.remainder / self.scale)[columns]
        if rows.weights is not None:
            standard *= np.sqrt(rows.weights)[:, None]
        return standard


@np.errstate(all="ignore")
def standard_for(moments: Moments, *, center: bool, scale: bool) -> Standard:
    squares = moments.squares if center else moments.squares + moments.weight * moments.mean**2
    variance = squares / moments.divisor
    active = variance != 0
    remainder = moments.origin - moments.mean + moments.shift
    return Standard(
        centered=center,
        scaled=scale,
        mean=moments.mean,
        scale=np.where(active, np.sqrt(variance), 1.0) if scale else np.ones_like(variance),
        variance=active.astype(float) if scale else variance,
        remainder=remainder if center and (remainder**2 > 1e-24 * variance).any() else None,
    )


def check_magnitudes(moments: Moments, features: Sequence[str]) -> None:
    """Refuse columns whose squares would leave the range of a float."""
    squares = moments.squares
    too_large, too_small = ~(squares < _LARGEST_SQUARES), (squares > 0) & (squares < LARGEST_VALUE**-2)
    for size, wrong in (("large", too_large), ("small", too_small)):
        if wrong.any():
            raise PcaError(
                f"column {quoted(features[int(wrong.argmax())])}: the values are too {size} to square",
                "express it in other units (1e-100 to 1e100 works), or name a placeholder with --na-value",
            )
