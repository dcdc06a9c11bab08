"""What a model's reference rows say of how far a row may lie from it."""

from typing import NamedTuple

from pcatool.compute.rows import Array


class Spread(NamedTuple):
    """A statistic's distribution, as far as its limit needs it."""

    mean: float
    variance: float


class Calibration(NamedTuple):
    """The statistics on reference rows that were held out of the fit."""

    t2: Spread
    q: Spread
    hawkins: Spread | None = None


class Hawkins(NamedTuple):
    """Hawkins' statistic of a standard row z is z · `precision` · z."""

    precision: Array
    freedom: float  # Its mean over the fitted rows: about the number of discarded directions that vary.


class Monitor(NamedTuple):
    discarded: tuple[float, float, float]  # Sums of the discarded variances, their squares and cubes.
    calibration: Calibration | None
    hawkins: Hawkins | None
