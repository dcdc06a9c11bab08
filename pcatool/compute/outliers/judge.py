"""Each row's statistics and its verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.outliers.blame import MOST_BLAMED, Blame
from pcatool.compute.outliers.hawkins import hawkins_statistic
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.projection import distances
from pcatool.compute.rows import Array, spans
from pcatool.compute.sparse import Matrix, Sparse, dense

_CELLS_IN_CACHE = 1 << 17


class Limits(NamedTuple):
    kind: str
    confidence: float
    t2: float
    q: float
    hawkins: float | None = None

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.t2, self.q, self.hawkins) if bound is not None]

    @property
    def stated(self) -> dict[str, str | float]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Verdicts(NamedTuple):
    statistics: Array  # A column each for T², Q and, if the model has it, Hawkins' statistic.
    outlier: Array
    blamed: Array  # rows × MOST_BLAMED positions in `Blame.names`, padded with -1


@dataclass(frozen=True)
class Judge:
    model: Model
    monitor: Monitor
    limits: Limits

    @cached_property
    def blame(self) -> Blame:
        return Blame(self.model, self.monitor, *self.limits.bounds)

    def verdicts(self, values: Matrix, estimated: Array | None, *, blames: bool = True) -> Verdicts:
        """On prepared rows. A row with gaps gets no verdict, nor does one that is unusual in being mostly estimates."""
        values = Sparse(values.matrix.tocsr()) if isinstance(values, Sparse) else values
        bands = list(spans(len(values), max(_CELLS_IN_CACHE // values.shape[1], 16))) or [slice(0)]
        parts = (
            self._verdicts(dense(values[band]), None if estimated is None else estimated[band], blames)
            for band in bands
        )
        return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))

    def _verdicts(self, values: Array, estimated: Array | None, blames: bool) -> Verdicts:
        model, hawkins, screen = self.model, self.monitor.hawkins, self.monitor.screen
        residuals, pull = model.standard.apply(values), None
        scores, *columns = distances(residuals, model.basis.axes, model.basis.variances)
        if hawkins:
            statistic, pull = hawkins_statistic(hawkins, residuals, estimated)
            columns.append(statistic)
        statistics = np.column_stack(columns)
        wild = screen.rejects(values) if screen else np.zeros(len(values), bool)
        if estimated is not None:
            if not self.monitor.columns.mostly_missing:
                statistics[model.recipe.mostly_estimated(estimated)] = np.nan
            wild &= ~estimated.any(axis=1)  # The screen cannot allow for a rough estimate.
        outlier = wild | (statistics > self.limits.bounds).any(axis=1)
        blamed = np.full((len(values), MOST_BLAMED), -1, np.int32)
        if blames and outlier.any():
            flagged = (None if part is None else part[outlier] for part in (pull, estimated))
            blamed[outlier] = self.blame.columns_of(scores[outlier], residuals[outlier], *flagged)
        return Verdicts(statistics, outlier, blamed)

    def explained(self, values: Array, estimated: Array | None) -> tuple[Array, Array]:
        """For any rows: the columns to blame, and the value that each feature should have had, given the others."""
        standard, basis, hawkins = self.model.standard, self.model.basis, self.monitor.hawkins
        residuals = standard.apply(values)
        scores = distances(residuals, basis.axes, basis.variances)[0]
        pull = hawkins_statistic(hawkins, residuals, estimated)[1] if hawkins else None
        corrections = np.pad(self.blame.corrections(scores, residuals, pull), ((0, 0), (0, standard.indicators)))
        return self.blame.columns_of(scores, residuals, pull, estimated), values - corrections * standard.scale
