"""From a table's moments to a model."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.compute.choosing import signal_count, wanted_count
from pcatool.compute.model import Intake, Model
from pcatool.compute.moments import Moments
from pcatool.compute.recipe import Steps
from pcatool.compute.rotations.varimax import varimax
from pcatool.compute.rows import Array, Passes
from pcatool.compute.solvers.auto import solve
from pcatool.compute.solvers.iterative import residual_power_sums
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import Spectrum
from pcatool.compute.standard import check_magnitudes, standard_for
from pcatool.errors import Cure, PcaError
from pcatool.records import Log
from pcatool.settings import Components, SolverName
from pcatool.wording import quoted

_EQUAL_VARIANCES = 1e-9
_DOMINANT_SHARE = 0.5


class Resources(NamedTuple):
    """What the solvers have to work with."""

    solver: SolverName
    memory: int
    single_input: bool = False
    single_products: bool = False
    rows_are_remote: bool = False
    thorough: bool = True  # Whether to find what only a saved model or a report will use.


def fit_model(
    name: str, data: Passes | Array, moments: Moments, steps: Steps, request: Components, resources: Resources, log: Log
) -> Model:
    """`data` is the rows or, for the svd solver, a root of their centred scatter."""
    if moments.rows < 2:
        raise PcaError(
            f"{name} has {'only one' if moments.rows else 'no'} usable row", "variance takes at least 2 rows"
        )
    if not moments.count > 1 + 1e-9:
        raise PcaError(f"{name}: one row has almost all the weight", "variance takes at least 2 rows")
    check_magnitudes(moments, steps.features)
    standard = standard_for(moments, center=request.center is not False, scale=bool(request.scale))
    if not standard.active.any():
        raise PcaError(f"{name}: every column is constant", "there is no variance to analyse; check the columns")
    wanted = partial(wanted_count, request, standard, moments.count)
    problem = Problem(
        data, moments, standard, wanted, resources.memory, resources.single_input, resources.single_products
    )
    spectrum = solve(problem, resources.solver, log, rows_are_remote=resources.rows_are_remote)

    is_whole = len(spectrum.variances) == problem.most
    signal = None
    if is_whole and (resources.thorough or request.k == "auto"):
        signal = signal_count(spectrum, moments.count, standard)
    if request.k == "auto":
        spectrum = replace(spectrum, count=min(spectrum.count, signal or 1))
        if not signal:
            log.warn("no component rises above noise, so -k auto keeps only the first")
    if request.count and request.count > spectrum.count:
        raise PcaError(
            f"{name}: -k {request.count} is above the table's rank; the maximum is {spectrum.count}",
            Cure("to keep them all", k=spectrum.count),
        )
    axes = spectrum.kept_axes(standard.active)
    kept = spectrum.variances[: spectrum.count]
    model = Model(
        intake=Intake(),
        steps=steps,
        standard=standard,
        rows=moments.rows,
        weight=moments.count,
        weight_unit=moments.weighing.unit,
        solver=spectrum.solver,
        axes=axes,
        spectrum=spectrum.variances,
        discarded=_discarded(problem, spectrum, is_whole, resources.thorough),
        signal=signal,
        whiten=bool(request.whiten),
        rotation=varimax(axes * np.sqrt(kept)) if request.rotate else None,
    )
    _warn_of_doubts(model, log)
    return model


def _discarded(problem: Problem, spectrum: Spectrum, is_whole: bool, thorough: bool) -> tuple[float, float, float]:
    rest = spectrum.variances[spectrum.count :]
    if is_whole:
        with np.errstate(over="ignore"):
            first, second, third = (float(np.nan_to_num(np.sum(rest**power))) for power in (1, 2, 3))
        return first, second, third
    first = max(float(problem.standard.variance.sum() - spectrum.variances[: spectrum.count].sum()), 0.0)
    second, third = residual_power_sums(problem, spectrum.axes[:, : spectrum.count]) if thorough else (0.0, 0.0)
    return first, second, max(third, 0.0)


def _warn_of_doubts(model: Model, log: Log) -> None:
    k, spectrum, variance = model.k, model.spectrum, model.standard.variance
    if k < len(spectrum) and spectrum[k - 1] - spectrum[k] <= _EQUAL_VARIANCES * spectrum[k - 1]:
        log.warn(
            f"PC{k} and PC{k + 1} have equal variances, so the direction of PC{k} is arbitrary; keep both or neither"
        )
    if model.standard.active.sum() < 2:
        return
    runner_up, largest = np.partition(variance, -2)[-2:]
    # Among a few columns one often has the majority by chance; units show as a wide lead.
    if largest > _DOMINANT_SHARE * model.total_variance and largest > 5 * runner_up:
        log.warn(
            f"column {quoted(model.features[int(variance.argmax())])} holds {largest / model.total_variance:.1%} "
            "of the variance",
            Cure("if the columns have different units", scale=True),
        )
