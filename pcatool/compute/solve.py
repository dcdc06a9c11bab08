"""From a table's scatter to a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.compute.adequacy import adequacy_of
from pcatool.compute.basis import Basis, basis_for
from pcatool.compute.component_count import fixed_count, signal_of, wanted_count
from pcatool.compute.merge_state import merge_state_of
from pcatool.compute.model import Model, ReadSpec
from pcatool.compute.moments import Moments
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.scatter import Scatter
from pcatool.compute.solvers.auto import spectrum_of
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import Spectrum
from pcatool.compute.standard import Standard, check_magnitudes, ranges_in, standard_for
from pcatool.errors import Cure, PcaError
from pcatool.methods import ROTATIONS, method_at
from pcatool.records import Log, items_in, positions_of
from pcatool.settings import Components, WeightsKind, require
from pcatool.wording import listed, quoted, suggestion

_EQUAL_VARIANCES = _NO_WEIGHT = 1e-9
_FAINT_WEIGHT = 0.1  # Of the largest.
_LARGEST_LIKELY_COUNT = 1000  # Surveys store weights as whole numbers, with six implied decimals or as a population.


class FitSpec(NamedTuple):
    """All that a model is made from, but for the rows."""

    name: str
    read_spec: ReadSpec
    recipe: Recipe
    components: Components
    weights_are: WeightsKind | None = None
    rounding: Array | float = 0.0  # How far the steps' rounding alone can move each feature.
    settles_for_rank: bool = False  # Whether a k above the rank is lowered, not refused.
    counts_signal: bool = True  # Whether to find how many components rise above noise, even if k is given.
    set_aside: int | None = None
    measured_share: float = 1.0  # Of the pairs of cells. Estimates add no evidence against chance.


class Solution(NamedTuple):
    """A model, and what was known on the way to it."""

    model: Model
    problem: Problem
    spectrum: Spectrum


def solve(scatter: Scatter, spec: FitSpec, log: Log) -> Solution:
    request = spec.components
    problem, standard = _problem_for(scatter, spec)
    moments = problem.moments
    spectrum = spectrum_of(problem, scatter.route, log)
    is_whole = problem.is_solved_whole(spectrum)

    signal = noise = None
    if is_whole and (spec.counts_signal or request.k == "auto"):
        categories = len(spec.recipe.indicators.columns) if spec.recipe.indicators else 0
        signal, noise = signal_of(spectrum, moments.count * spec.measured_share, standard, categories)
    if request.k == "auto":
        spectrum = replace(spectrum, count=min(spectrum.count, signal or 1))
        if not signal:
            log.warn("no component rises above noise, so -k auto keeps only the first")
    if request.count and request.count > spectrum.count and not spec.settles_for_rank:
        raise PcaError(
            f"{spec.name}: -k {request.count} is above the table's rank; the maximum is {spectrum.count}",
            Cure("to keep them all", k=spectrum.count),
        )

    axes = spectrum.kept_axes(standard.active)
    kept, rest = np.split(spectrum.variances, [spectrum.count])
    total = standard.variance.sum()
    if kept.sum() > 1.0001 * total:  # Negative eigenvalues leave the others too much.
        raise PcaError(f"{spec.name}: that many components hold more than all the matrix's variance", "keep fewer")
    turn = method_at(ROTATIONS[request.rotate])(axes * np.sqrt(kept)) if request.rotate else None
    merge_state = scatter.merge_state
    if scatter.counted:
        merge_state = merge_state_of(scatter.rows, moments, scatter.counted, problem.memory)
    basis = basis_for(axes, kept, standard.scale, bool(request.whiten), request.rotate or "", turn)
    positive = items_in(request.orient, spec.recipe.features)
    if any(positive[len(kept) :]):
        require(not fixed_count(request), f"--orient names more components than the {len(kept)} that are kept")
    if positive := positive[: len(kept)]:
        basis = basis.with_signs(_signs_for(positive, spec.recipe.features, basis, log), standard.scale)
    model = Model(
        read_spec=spec.read_spec,
        recipe=spec.recipe,
        standard=standard,
        basis=basis,
        rows=moments.rows,
        weight=moments.count,
        weight_unit=moments.weighing.unit,
        solver=spectrum.solver,
        spectrum=spectrum.variances,
        discarded=float(rest.sum() if is_whole else max(total - kept.sum(), 0)),
        signal=signal,
        noise=noise,
        adequacy=adequacy_of(spectrum, standard, moments.count),
        merge_state=merge_state,
        set_aside=spec.set_aside,
        orient=tuple(positive),
    )
    _warn_of_equal_variances(model, log)
    return Solution(model, problem, spectrum)


def _problem_for(scatter: Scatter, spec: FitSpec) -> tuple[Problem, Standard]:
    """With the model's own centring and scaling."""
    name, request, route = spec.name, spec.components, scatter.route
    moments = _weighed(spec, scatter.moments)
    if moments.rows < 2:
        noun = "sample" if spec.read_spec.transpose else "row"
        cause = f"{name} has {'only one' if moments.rows else 'no'} usable {noun}"
        raise PcaError(cause, f"variance takes at least 2 {noun}s")
    if not moments.count > 1 + 1e-9:
        raise PcaError(f"{name}: one row has almost all the weight", "variance takes at least 2 rows")
    check_magnitudes(moments, spec.recipe.features)
    ranges = ranges_in(scatter.rows) if request.scaling == "range" else None
    indicators = spec.recipe.indicator_count
    standard = standard_for(moments, request.center is not False, request.scaling, indicators, ranges, spec.rounding)
    if not standard.active.any():
        raise PcaError(f"{name}: every column is constant", "there is no variance to analyse; check the columns")
    problem = Problem(
        scatter.rows,
        moments,
        standard.without_rounding(moments),
        wanted=partial(wanted_count, request, standard, moments.count),
        memory=route.memory,
        count=fixed_count(request),
        is_sparse=route.density < 1,
        root=scatter.root,
    )
    return problem, standard


def _signs_for(positive: Sequence[str], features: Sequence[str], basis: Basis, log: Log) -> Array:
    position, signs = positions_of(features), np.ones(len(basis.names))
    for component, name in enumerate(positive):
        if not name:
            continue
        if name not in position:
            hint = suggestion(name, features) or f"the features are {listed(features)}"
            raise PcaError(f"--orient: there is no feature {quoted(name)}", hint)
        weight = basis.weights[position[name], component]
        if abs(weight) < _NO_WEIGHT:
            raise PcaError(f"--orient: {quoted(name)} has no loading on {basis.names[component]}", "name another")
        if abs(weight) < _FAINT_WEIGHT * np.abs(basis.weights[:, component]).max():
            log.warn(f"--orient: {quoted(name)} hardly loads on {basis.names[component]}, so its sign may be chance")
        signs[component] = np.sign(weight)
    return signs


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


def _warn_of_equal_variances(model: Model, log: Log) -> None:
    k, spectrum = model.k, model.spectrum
    if k < len(spectrum) and spectrum[k - 1] - spectrum[k] <= _EQUAL_VARIANCES * spectrum[k - 1]:
        log.warn(
            f"PC{k} and PC{k + 1} have equal variances, so the direction of PC{k} is arbitrary; keep both or neither"
        )
