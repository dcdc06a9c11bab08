"""The rows that the pictures show."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.association import Association
from pcatool.compute.outliers.judge import Limits
from pcatool.compute.rows import Array

MOST_WORST = 200


class Statistic(NamedTuple):
    field: str  # In `Limits`, and in the charts' rows.
    name: str


# The columns of `Judged.statistics`. A model may lack the last ones.
STATISTICS = (Statistic("t2", "T²"), Statistic("q", "Q"), Statistic("hawkins", "Hawkins"))


class Judged(NamedTuple):
    limits: Limits
    statistics: Array  # Of the drawn rows.
    excess: Array  # The largest of those as a multiple of its limit; above 1 for every flagged row.
    flagged: int  # In the whole table.
    is_robust: bool  # Whether the statistics are those of a fit without wild rows.

    @property
    def kinds(self) -> tuple[Statistic, ...]:
        return STATISTICS[: self.statistics.shape[1]]

    def worst(self) -> Array:
        """The positions of the whole table's worst flagged rows, in order."""
        return np.argsort(-self.excess, kind="stable")[: min(np.count_nonzero(self.excess > 1), MOST_WORST)]


class SampledLabel(NamedTuple):
    name: str
    texts: list[str | None]
    numbers: Array | None
    times: Array | None  # In milliseconds since 1970, if it holds dates.
    weights: dict[str, float] | None  # Of each group in the whole table, unless there are very many.


class RowSample(NamedTuple):
    rows: int  # Of which the arrays below are a sample, or all.
    row_numbers: Array
    by_lot: Array  # False for a row that is here only because it stands out.
    scores: Array
    judged: Judged | None
    labels: list[SampledLabel]
    associations: list[Association]
    color_by: str | None
    time: str | None = None  # The label that --time names.

    def label(self, name: str | None) -> SampledLabel | None:
        return next((label for label in self.labels if label.name == name), None)

    def color_label(self) -> SampledLabel | None:
        """The label asked for, or else the one that goes most with the first two components."""
        usable = [found for found in self.associations if found.correlation is not None or (found.groups or 0) <= 20]
        best = max(usable, key=lambda found: found.strength[:2].sum(), default=None)
        return self.label(self.color_by if self.color_by is not None else best.label if best else None)

    def distinct_label(self) -> SampledLabel | None:
        """The first that tells the rows apart."""
        return next((label for label in self.labels if len(set(label.texts)) == len(label.texts)), None)

    def note(self) -> str:
        drawn, shown = int(self.by_lot.sum()), len(self.scores)
        more = f", and {shown - drawn:,} more of those furthest out" if shown > drawn else ""
        return f"A seeded random sample of {drawn:,} of {self.rows:,} rows{more}." if shown < self.rows else ""
