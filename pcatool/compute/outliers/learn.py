"""Learning a monitor from a sample of the reference, without its wild rows."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.compute.model import Model
from pcatool.compute.outliers.drift import drift_in, folds_of, quantile
from pcatool.compute.outliers.hawkins import Hawkins, hawkins_for, hawkins_of, hawkins_statistic
from pcatool.compute.outliers.monitor import Calibration, Monitor, RawColumns, Spread
from pcatool.compute.outliers.ordinary import largest_ordinary
from pcatool.compute.outliers.screen import Screen, screen_for, stretch
from pcatool.compute.passes import HeldRows
from pcatool.compute.projection import distances
from pcatool.compute.rows import Array, Rows
from pcatool.compute.sample import Sample
from pcatool.compute.scatter import NO_ROWS, Scatter
from pcatool.compute.solve import FitSpec, Solution, solve
from pcatool.compute.solvers.iterative import residual_power_sums
from pcatool.compute.solvers.route import Route
from pcatool.errors import PcaError
from pcatool.records import Log
from pcatool.settings import Components, WeightsKind

_FEWEST_ROWS = 10
_MOST_DISTORTION = 2  # Of a column's variance in the whole table, beside that in the sample.


class Reference(NamedTuple):
    sample: Rows
    screen: Screen | None


def reference_of(sample: Sample, rows: int, k: int, *, scaled: bool) -> Reference:
    """From a sample of the values and weights of so many rows."""
    values, weights = sample.parts
    return Reference(
        Rows(values, None if (weights == 1).all() else weights), screen_for(values, rows, k, scaled=scaled)
    )


def monitor_learner(solution: Solution, rows: Reference | Sample | None, columns: RawColumns) -> Callable[[], Monitor]:
    """It needs no further pass over the table, so it can wait until the monitor is wanted.

    Without any `rows`, as for merged models, the limits come from theory.
    """
    theory = None if solution.problem.moments.is_full else _theory_of(solution)
    solution = solution._replace(problem=replace(solution.problem, passes=NO_ROWS))
    return partial(_learned, solution, theory, rows, columns)


def _learned(
    solution: Solution, theory: Monitor | None, rows: Reference | Sample | None, columns: RawColumns
) -> Monitor:
    model = solution.model
    if isinstance(rows, Sample):
        rows = reference_of(rows, model.rows, model.k, scaled=model.standard.scaled)
    if rows is None:
        return (theory or _theory_of(solution))._replace(columns=columns)
    kept, screen = rows
    wild = screen.rejects(kept.values) if screen else np.zeros(len(kept.values), bool)
    if wild.any():
        kept = kept.where(~wild)
    elif not model.set_aside:
        screen = None
    refit = None
    if model.set_aside is None and (wild.any() or _has_unseen_wild_rows(model, kept)):
        refit = _refitted(model, kept, solution.problem.memory)
    monitor = _theory_of(refit) if refit else theory or _theory_of(solution)
    if len(kept.values) >= max(_FEWEST_ROWS, model.k + 4):
        monitor = monitor._replace(calibration=_calibrated(refit or solution, monitor.hawkins, kept))
    return monitor._replace(refit=refit.model if refit else None, screen=screen, columns=columns)


def _theory_of(solution: Solution) -> Monitor:
    model, problem, _ = solution
    # A matrix from pairs of columns has directions of no variance that its rows do vary in.
    is_consistent = problem.root is None or model.merge_state
    hawkins = hawkins_for(problem, model.basis.axes) if is_consistent else None
    return Monitor(_discarded_power_sums(solution), None, hawkins)


def _has_unseen_wild_rows(model: Model, kept: Rows) -> bool:
    """Rows too few to be in the sample can still own a component."""
    if len(kept.values) >= model.rows:
        return False
    scores = model.standard.apply(kept.values) @ model.basis.axes
    seen = np.average(np.square(scores - scores.mean(axis=0) * model.standard.centered), 0, kept.weights)
    return bool((model.basis.variances > _MOST_DISTORTION * seen).any())


def _refitted(model: Model, rows: Rows, memory: int) -> Solution | None:
    standard = model.standard
    components = Components(model.k, scale_by=standard.scale_by, center=standard.centered)
    kind: WeightsKind = "counts" if model.weight_unit == 1 else "relative"
    spec = FitSpec("", model.read_spec, model.recipe, components, kind, standard.rounding, True, counts_signal=False)
    count, width = rows.values.shape
    route = Route("auto", memory, keeps_scatter=width <= count)
    try:
        return solve(Scatter(route.moments_of(rows), route, HeldRows([rows])), spec, Log())
    except PcaError:  # What is left does not vary.
        return None


def _discarded_power_sums(solution: Solution) -> tuple[float, float, float]:
    model, problem, spectrum = solution
    if not problem.is_solved_whole(spectrum):
        return model.discarded, *residual_power_sums(problem, spectrum.axes[:, : spectrum.count])
    with np.errstate(over="ignore"):
        second, third = (min(float((model.spectrum[model.k :] ** power).sum()), sys.float_info.max) for power in (2, 3))
    return model.discarded, second, third


def _calibrated(solution: Solution, hawkins: Hawkins | None, rows: Rows) -> Calibration:
    """The statistics that the reference's rows would have, had they not been in the fit."""
    model, count = solution.model, len(rows.values)
    statistics = _statistics(model, hawkins, rows.values)
    statistics[:, 1] *= stretch(statistics[:, 0], model.weight) ** 2
    if model.standard.scaled:  # Its own rows have also set the scale.
        squares = np.square(model.standard.apply(rows.values))
        left_out = squares / np.maximum(1 - squares / model.weight, 0.3)
        statistics[:, 1] *= left_out.sum(axis=1) / np.maximum(squares.sum(axis=1), 1e-300)
    if hawkins:
        statistics[:, 2] *= stretch(statistics[:, 0] + statistics[:, 2], model.weight)
    spreads = [_spread(values, rows.weights) for values in statistics.T]
    drift = drift_in(rows.values)
    if (folds := folds_of(count, drift)) and (apart := _held_out(solution, bool(hawkins), rows, folds)) is not None:
        spreads = [_wider(own, _spread(values, rows.weights)) for own, values in zip(spreads, apart.T, strict=True)]
    effective_rows = drift.effective_rows(count) if drift else float(count)
    return Calibration(spreads[0], spreads[1], spreads[2] if hawkins else None, effective_rows, bool(drift))


def _wider(one: Spread, other: Spread) -> Spread:
    return max(one, other, key=lambda spread: spread.mean + 3 * spread.variance**0.5)


def _held_out(solution: Solution, has_hawkins: bool, rows: Rows, folds: list[tuple[Array, Array]]) -> Array | None:
    held_out = np.zeros((len(rows.values), 2 + has_hawkins))
    for fold, far in folds:
        refit = _refitted(solution.model, rows.where(far), solution.problem.memory)
        if not refit or refit.model.k < solution.model.k:
            return None
        model, moments, hawkins = refit.model, refit.problem.moments, None
        if has_hawkins:
            hawkins = hawkins_of(model.standard.scatter(moments) / moments.divisor, model.standard, model.basis.axes)
        statistics = _statistics(model, hawkins, rows.values[fold])
        # In a table that is also sorted by group, a fold may hold the only rows of a level.
        unseen = ~model.standard.active
        is_new = (rows.values[fold][:, unseen] != rows.values[far][0, unseen]).any(axis=1)
        held_out[fold] = np.where(is_new[:, None], 0, statistics)
    return held_out


def _statistics(model: Model, hawkins: Hawkins | None, values: Array) -> Array:
    residuals = model.standard.apply(values)
    _, *columns = distances(residuals, model.basis.axes, model.basis.variances)
    return np.column_stack([*columns, hawkins_statistic(hawkins, residuals)[0]] if hawkins else columns)


def _spread(values: Array, weights: Array | None) -> Spread:
    # The one row that has a flag set would widen the limit until nothing is beyond it.
    largest = largest_ordinary(values, np.cbrt)  # Of a chi-square, cube roots are close to normal.
    values, weights = Rows(values, weights).where(values <= largest)
    mean = np.average(values, weights=weights)
    variance = np.average((values - mean) ** 2, weights=weights) * len(values) / (len(values) - 1)
    return Spread(float(mean), float(variance), float(quantile(values, 0.99)) if len(values) > 100 else 0.0)
