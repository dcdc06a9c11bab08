"""What a model's reference rows say of how far a row may lie from it."""

from typing import NamedTuple

from pcatool.compute.model import Model
from pcatool.compute.outliers.hawkins import Hawkins
from pcatool.compute.outliers.screen import Screen
from pcatool.compute.rows import Array


class Spread(NamedTuple):
    """A statistic's distribution, as far as its limit needs it."""

    mean: float
    variance: float
    high: float  # Its 99th percentile, for rare groups that those two do not tell of.


class Calibration(NamedTuple):
    """The statistics on reference rows that were held out of the fit."""

    t2: Spread
    q: Spread
    hawkins: Spread | None
    rows: float  # How many independent ones they come to.
    is_series: bool


class RawColumns(NamedTuple):
    """What the reference's columns were like before any step."""

    typical: Array | None = None  # One row, if a step spreads a column's fault over other features.
    longest_runs: Array | None = None  # For how many rows in succession each kept one value, or had none.
    mostly_missing: bool = False  # Whether the usual row lacked over half its cells, as in a table of ratings.


class Monitor(NamedTuple):
    discarded: tuple[float, float, float]  # Sums of the discarded variances, their squares and cubes.
    calibration: Calibration | None
    hawkins: Hawkins | None
    refit: Model | None = None  # The model of the reference without its wild rows, if that is another one.
    screen: Screen | None = None  # The one that found those. A row that it rejects is an outlier too.
    columns: RawColumns = RawColumns()
