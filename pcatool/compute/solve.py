"""From a table's moments to a model."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.compute.adequacy import adequacy_of
from pcatool.compute.advice import warn_of_units
from pcatool.compute.basis import basis_for
from pcatool.compute.component_count import fixed_count, signal_count, wanted_count
from pcatool.compute.merge_state import CountedInput, MergeState, merge_state_of
from pcatool.compute.model import Model, ReadSpec
from pcatool.compute.moments import Moments
from pcatool.compute.outliers.calibration import calibrate, worth_calibrating
from pcatool.compute.outliers.hawkins import quiet_for
from pcatool.compute.passes import Passes
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, joined
from pcatool.compute.solvers.auto import solve
from pcatool.compute.solvers.iterative import residual_power_sums
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.solvers.route import Route
from pcatool.compute.spectrum import Spectrum
from pcatool.compute.standard import check_magnitudes, ranges_in, standard_for
from pcatool.errors import Cure, PcaError
from pcatool.methods import ROTATIONS, method_at
from pcatool.records import Log
from pcatool.settings import Components, WeightsKind

_EQUAL_VARIANCES = 1e-9
_LARGEST_LIKELY_COUNT = 1000  # Surveys store weights as whole numbers, with six implied decimals or as a population.


class FitSpec(NamedTuple):
    """All that a model is made from, but for the rows."""

    name: str
    read_spec: ReadSpec
    recipe: Recipe
    components: Components
    thorough: bool = True  # Whether to find what only a saved model or a report will use.
    counted: Sequence[CountedInput] = ()  # The inputs, if the model is to be mergeable.
    settles_for_rank: bool = False  # Whether a k above the rank is lowered, not refused.
    weights_are: WeightsKind | None = None
    rounding: Array | float = 0.0  # How far the steps' rounding alone can move each feature.
    has_one_unit: bool = True  # Whether the features look like spectra, pixels or counts, which need no scaling.


class Draft(NamedTuple):
    """A model that can score rows, and what it takes to give it its limits and advice."""

    model: Model
    problem: Problem
    spectrum: Spectrum

    @property
    def calibrates(self) -> bool:
        problem = self.problem
        has_rows = isinstance(problem.data, Passes)
        return has_rows and worth_calibrating(problem.rows, problem.width, self.model.k, problem.memory)

    def finished(self) -> Model:
        model, problem, spectrum = self
        # A matrix from pairs of columns has directions of no variance that its rows do vary in.
        has_rows = isinstance(problem.data, Passes) or model.merge_state
        quiet, calibration = quiet_for(problem, model.basis.axes) if has_rows else None, None
        if self.calibrates:
            reference = joined(problem.passes.blocks())
            calibration = calibrate(reference, problem, model.k, quiet=bool(quiet))
        if problem.is_solved_whole(spectrum):
            signal = signal_count(spectrum, model.weight, model.standard) if model.signal is None else model.signal
            return replace(model, quiet=quiet, calibration=calibration, signal=signal)
        second, third = residual_power_sums(problem, spectrum.axes[:, : spectrum.count])
        return replace(model, quiet=quiet, calibration=calibration, discarded=(model.discarded[0], second, third))


def fit_model(spec: FitSpec, data: Passes | MergeState | Array, moments: Moments, route: Route, log: Log) -> Model:
    draft = drafted(spec, data, moments, route, log)
    return draft.finished() if spec.thorough else draft.model


def drafted(spec: FitSpec, data: Passes | MergeState | Array, moments: Moments, route: Route, log: Log) -> Draft:
    name, recipe, request = spec.name, spec.recipe, spec.components
    moments = _weighed(spec, moments)
    if moments.rows < 2:
        raise PcaError(
            f"{name} has {'only one' if moments.rows else 'no'} usable row", "variance takes at least 2 rows"
        )
    if not moments.count > 1 + 1e-9:
        raise PcaError(f"{name}: one row has almost all the weight", "variance takes at least 2 rows")
    check_magnitudes(moments, recipe.features)
    passes = None if isinstance(data, MergeState | np.ndarray) else data
    ranges = ranges_in(passes) if passes and request.scaling == "range" else None
    indicators = recipe.indicators.count if recipe.indicators else 0
    standard = standard_for(moments, request.center is not False, request.scaling, indicators, ranges, spec.rounding)
    if not standard.active.any():
        raise PcaError(f"{name}: every column is constant", "there is no variance to analyse; check the columns")
    wanted = partial(wanted_count, request, standard, moments.count)
    rows = data.root if isinstance(data, MergeState) else data
    problem = Problem(
        rows, moments, standard.without_rounding(moments), wanted, route.memory, fixed_count(request), route.density < 1
    )
    spectrum = solve(problem, route, log)

    is_whole = problem.is_solved_whole(spectrum)
    signal = None
    if is_whole and request.k == "auto":
        signal = signal_count(spectrum, moments.count, standard)
    if request.k == "auto":
        spectrum = replace(spectrum, count=min(spectrum.count, signal or 1))
        if not signal:
            log.warn("no component rises above noise, so -k auto keeps only the first")
    if request.count and request.count > spectrum.count and not spec.settles_for_rank:
        raise PcaError(
            f"{name}: -k {request.count} is above the table's rank; the maximum is {spectrum.count}",
            Cure("to keep them all", k=spectrum.count),
        )
    axes, kept = spectrum.kept_axes(standard.active), spectrum.variances[: spectrum.count]
    if kept.sum() > 1.0001 * standard.variance.sum():  # Negative eigenvalues leave the others too much.
        raise PcaError(f"{name}: that many components hold more than all the matrix's variance", "keep fewer")
    turn = method_at(ROTATIONS[request.rotate])(axes * np.sqrt(kept)) if request.rotate else None
    merge_state = data if isinstance(data, MergeState) else None
    if spec.counted:
        merge_state = merge_state_of(problem.passes, moments, spec.counted, route.memory)
    model = Model(
        read_spec=spec.read_spec,
        recipe=recipe,
        standard=standard,
        basis=basis_for(axes, kept, standard.scale, bool(request.whiten), request.rotate or "", turn),
        rows=moments.rows,
        weight=moments.count,
        weight_unit=moments.weighing.unit,
        solver=spectrum.solver,
        spectrum=spectrum.variances,
        discarded=_discarded(problem, spectrum, is_whole),
        signal=signal,
        adequacy=adequacy_of(spectrum, standard, moments.count),
        calibration=None,
        merge_state=merge_state,
    )
    _warn_of_equal_variances(model, log)
    if request.scale is None and not standard.scaled:
        warn_of_units(model, log, has_one_unit=spec.has_one_unit)
    return Draft(model, problem, spectrum)


def _weighed(spec: FitSpec, moments: Moments) -> Moments:
    is_open = not (spec.weights_are or moments.weighing.is_relative)
    if is_open and moments.weight > _LARGEST_LIKELY_COUNT * moments.rows:
        raise PcaError(
            f"{spec.name}: the weights are whole numbers that average {moments.weight / moments.rows:,.0f}, "
            "so they could be sampling weights or counts of equal rows",
            Cure("for a survey's weights", weights_are="relative"),
            Cure(f"if there are {moments.weight:,.0f} observations", weights_are="counts"),
        )
    return moments.weighed_as(spec.weights_are)


def _discarded(problem: Problem, spectrum: Spectrum, is_whole: bool) -> tuple[float, float, float]:
    rest = spectrum.variances[spectrum.count :]
    if is_whole:
        with np.errstate(over="ignore"):
            first, second, third = (min(float((rest**power).sum()), sys.float_info.max) for power in (1, 2, 3))
        return first, second, third
    return max(float(problem.standard.variance.sum() - spectrum.variances[: spectrum.count].sum()), 0.0), 0.0, 0.0


def _warn_of_equal_variances(model: Model, log: Log) -> None:
    k, spectrum = model.k, model.spectrum
    if k < len(spectrum) and spectrum[k - 1] - spectrum[k] <= _EQUAL_VARIANCES * spectrum[k - 1]:
        log.warn(
            f"PC{k} and PC{k + 1} have equal variances, so the direction of PC{k} is arbitrary; keep both or neither"
        )
