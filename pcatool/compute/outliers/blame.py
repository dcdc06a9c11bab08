"""The columns whose correction would most lower the sum of a row's statistics, each over its limit.

These are the reconstruction-based contributions of Alcala and Qin (2009).
"""

from contextlib import suppress

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.outliers.monitor import Monitor
from pcatool.compute.recipe import Recipe, applied
from pcatool.compute.rounding import in_first_group
from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.records import positions_of

MOST_BLAMED = 3
MOST_TRACED = 2000  # In a wider table, a step that sizes rows spreads little of one column's fault.
_LEAST_BLAME = 0.25  # Of the first column's; below that a column is a bystander.
_NUDGE = 1e-6


class Blame:
    def __init__(self, model: Model, monitor: Monitor, t2: float, q: float, hawkins: float | None = None) -> None:
        """The last three are the limits."""
        recipe, axes = model.recipe, model.basis.axes
        self._axes = axes
        self._of_scores = q / (t2 * model.basis.variances) if model.k < len(axes) else 1 / model.basis.variances
        self._of_hawkins = q / hawkins if hawkins else 0.0
        self._precision = monitor.hawkins.precision if monitor.hawkins else None
        self._numeric = len(axes) - model.standard.indicators
        origins, self._directions = recipe.origins[: self._numeric], None
        if monitor.columns.typical is not None:
            with suppress(UnfitRowError):  # A row that never changes has differences that no step can scale.
                self._directions = _traced(recipe, monitor.columns.typical) / model.standard.scale[: self._numeric]
                origins = recipe.inputs
        self._leverage = self._leverages(self._directions)
        columns = list(dict.fromkeys(origins))
        self._owners = np.array(list(map(positions_of(columns).get, origins)), np.intp)
        self.names = [*columns, *(recipe.indicators.columns if recipe.indicators else ())]
        # A wrong level changes two indicators, so all those of a column are corrected together.
        levels = recipe.indicators.spans(self._numeric) if recipe.indicators else []
        self._categories = [(span, np.linalg.pinv(self._curvature(span), 1e-9, True)) for _, _, span in levels]

    def _curvature(self, span: slice) -> Array:
        """Of the sum of the statistics, among these features."""
        axes = self._axes[span]
        curvature = np.eye(len(axes)) + (axes * (self._of_scores - 1)) @ axes.T
        return np.asarray(
            curvature if self._precision is None else curvature + self._of_hawkins * self._precision[span, span]
        )

    def _leverages(self, directions: Array | None) -> Array:
        """The same along each of these directions, or along each feature."""
        numeric = slice(self._numeric)
        if directions is not None:
            along = np.square(directions @ self._axes[numeric])
            leverage = np.maximum(np.square(directions).sum(axis=1) - along.sum(axis=1), 0) + along @ self._of_scores
        else:
            along = np.square(self._axes[numeric])
            leverage = np.maximum(1 - along.sum(axis=1), 0) + along @ self._of_scores
        if self._precision is not None:
            precision = self._precision[numeric, numeric]
            quiet = precision.diagonal() if directions is None else ((directions @ precision) * directions).sum(axis=1)
            leverage += self._of_hawkins * quiet
        return np.asarray(np.where(leverage > 0, leverage, np.inf))

    def _gradient(self, scores: Array, residuals: Array, pull: Array | None) -> Array:
        """`pull` is half the gradient of Hawkins' statistic."""
        gradient: Array = residuals + (scores * self._of_scores) @ self._axes.T
        if pull is not None:
            gradient += self._of_hawkins * pull
        return gradient

    def corrections(self, scores: Array, residuals: Array, pull: Array | None) -> Array:
        """By how much each numeric feature alone would have to fall, in standard units, to suit the others best."""
        return np.asarray(self._gradient(scores, residuals, pull)[:, : self._numeric] / self._leverages(None))

    def columns_of(self, scores: Array, residuals: Array, pull: Array | None, estimated: Array | None) -> Array:
        """Positions in `names`, padded with -1."""
        gradient = self._gradient(scores, residuals, pull)
        if estimated is not None:
            gradient[estimated] = 0
        numeric = gradient[:, : self._numeric]
        if self._directions is not None:
            numeric = numeric @ self._directions.T
        blame = np.zeros((len(scores), len(self.names)))
        np.add.at(blame.T, self._owners, (np.square(numeric) / self._leverage).T)  # A column's lags add up.
        for at, (span, inverse) in enumerate(self._categories, len(self.names) - len(self._categories)):
            blame[:, at] = ((gradient[:, span] @ inverse) * gradient[:, span]).sum(axis=1)
        return _largest(blame)


def spreads_faults(recipe: Recipe) -> bool:
    """Whether a fault in one column moves the features of others, and can be traced back."""
    return len(recipe.inputs) <= MOST_TRACED and any(step.mixes or step.by_order for step in recipe.steps)


def _traced(recipe: Recipe, typical: Array) -> Array:
    """For each of the table's columns, the direction in which it moves the features of a typical row."""
    each = recipe.past_rows + 1
    rows = np.tile(typical, (len(typical) + 1, each, 1))
    rows[1:, -1] += np.diag(_NUDGE * np.where(typical, np.abs(typical), np.abs(typical).max()))
    values = rows.reshape(-1, len(typical))
    for step in recipe.numeric().steps:
        values = dense(applied(step, values, in_first_group(step, len(values))))
    features = values[each - 1 :: each]
    return np.asarray(np.nan_to_num(features[1:] - features[0]))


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
