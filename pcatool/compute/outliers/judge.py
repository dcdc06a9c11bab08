"""Each row's statistics, its verdict, and the columns to blame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.outliers.hawkins import hawkins
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.outliers.robust import Screen
from pcatool.compute.projection import distances
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, spans
from pcatool.compute.sparse import Matrix, Sparse, dense

MOST_BLAMED = 3
_CELLS_IN_CACHE = 1 << 17
_LEAST_BLAME = 0.25  # Of the first column's; below that a column is a bystander.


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
    blamed: Array  # rows × MOST_BLAMED positions in `blamed_names`, padded with -1


def blamed_names(recipe: Recipe) -> list[str]:
    """Features that come from one column, such as its lags, are blamed together."""
    return list(dict.fromkeys(recipe.origins))


@dataclass(frozen=True)
class Judge:
    model: Model
    monitor: Monitor
    limits: Limits
    screen: Screen | None = None  # Where the rows are the model's own. Those that it set aside are outliers too.

    @cached_property
    def _balance(self) -> tuple[Array, float, Array]:
        """The weights of the scores and of Hawkins' statistic beside Q, and each column's leverage on the sum."""
        model, limits = self.model, self.limits
        axes, variances = model.basis.axes, model.basis.variances
        of_scores = limits.q / (limits.t2 * variances) if model.k < len(axes) else 1 / variances
        leverage = np.maximum(1 - (axes**2).sum(axis=1), 0) + axes**2 @ of_scores
        of_quiet = limits.q / limits.hawkins if limits.hawkins else 0.0
        return (
            of_scores,
            of_quiet,
            leverage + (of_quiet * self.monitor.hawkins.precision.diagonal() if self.monitor.hawkins else 0),
        )

    @cached_property
    def _groups(self) -> tuple[Array, Array] | None:
        """The features in the order of their columns, and where each column's begin; None if each has one."""
        position = {name: at for at, name in enumerate(blamed_names(self.model.recipe))}
        columns = np.array([position[name] for name in self.model.recipe.origins])
        order = np.argsort(columns, kind="stable")
        return None if len(position) == len(order) else (order, np.searchsorted(columns[order], range(len(position))))

    def verdicts(self, values: Matrix, estimated: Array | None, *, blames: bool = True) -> Verdicts:
        """On prepared rows. Estimates are never blamed. A row with gaps, or only estimates, gets no verdict."""
        values = Sparse(values.matrix.tocsr()) if isinstance(values, Sparse) else values
        bands = list(spans(len(values), max(_CELLS_IN_CACHE // values.shape[1], 16))) or [slice(0)]
        parts = (
            self._verdicts(dense(values[band]), None if estimated is None else estimated[band], blames)
            for band in bands
        )
        return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))

    def _verdicts(self, values: Array, estimated: Array | None, blames: bool) -> Verdicts:
        model, pull = self.model, None
        residuals = model.standard.apply(values)
        scores, *columns = distances(residuals, model.basis.axes, model.basis.variances)
        if self.monitor.hawkins:
            statistic, pull = hawkins(self.monitor.hawkins, residuals, estimated)
            columns.append(statistic)
        statistics = np.column_stack(columns)
        wild = self.screen.rejects(values) if self.screen else np.zeros(len(values), bool)
        if estimated is not None:
            statistics[estimated.all(axis=1)] = np.nan
            wild &= ~estimated.any(axis=1)  # The screen cannot allow for a rough estimate.
        blamed = self._blamed(scores, residuals, pull, estimated) if blames else np.empty((len(values), 0), np.int32)
        return Verdicts(statistics, wild | (statistics > self.limits.bounds).any(axis=1), blamed)

    def _blamed(self, scores: Array, residuals: Array, pull: Array | None, estimated: Array | None) -> Array:
        """By how far correcting one column alone could lower the sum of the statistics, each over its limit.

        These are the reconstruction-based contributions of Alcala and Qin (2009).
        """
        of_scores, of_quiet, leverage = self._balance
        if pull is not None:
            residuals += np.multiply(pull, of_quiet, out=pull)
        residuals += (scores * of_scores) @ self.model.basis.axes.T
        blame = np.square(residuals, out=residuals)
        blame /= leverage
        if estimated is not None:
            blame[estimated] = 0
        if self._groups:
            order, starts = self._groups
            blame = np.add.reduceat(blame[:, order], starts, axis=1)
        return _largest(blame)


def _largest(blame: Array) -> Array:
    rows = np.arange(len(blame))
    blamed = np.empty((len(blame), MOST_BLAMED), np.int32)
    floor = np.zeros(len(blame))
    for place in range(MOST_BLAMED):
        columns = blame.argmax(axis=1)
        sizes = blame[rows, columns]
        blamed[:, place] = np.where(sizes > floor, columns, -1)
        floor = np.maximum(floor, _LEAST_BLAME * sizes)
        blame[rows, columns] = 0
    return blamed


class Runs:
    """Takes the blocks' flags in order, and remembers where the last quiet row was."""

    def __init__(self, length: int) -> None:
        self._length, self._rows, self._last_quiet = length, 0, 0

    def advance(self, flags: Array) -> tuple[Array, Array]:
        """Each row's number, from 1, and whether it ends a run of that length."""
        numbers = self._rows + 1 + np.arange(len(flags))
        last_quiet = np.maximum.accumulate(np.where(flags, self._last_quiet, numbers))
        self._rows, self._last_quiet = self._rows + len(flags), int(last_quiet.max(initial=self._last_quiet))
        return numbers, numbers - last_quiet >= self._length
