"""The fastest solver that gives the exact answer."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pcatool.compute.adequacy import MOST_FEATURES
from pcatool.compute.moments import products_of
from pcatool.compute.rows import Array
from pcatool.compute.solvers.eigen import solve_eigen
from pcatool.compute.solvers.iterative import FEWEST_PASSES, NoConvergenceError, solve_iterative
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.solvers.route import NARROWEST_ITERATED, WIDEST_QUICK, Route, passes_for_eigen
from pcatool.compute.solvers.svd import refined, solve_svd
from pcatool.compute.spectrum import Spectrum, eigenpairs
from pcatool.errors import Cure, PcaError, more_memory
from pcatool.records import Log
from pcatool.wording import size_text

_EPSILON = float(np.finfo(float).eps)
_SQUARING_LIMIT = 1e-6  # Variances below this share of the first lose their ninth digit when squared.
_WORTH_PICKING, _WORTH_LOADING_SCIPY = 40, 1600  # Sides from which it pays to find only some eigenvectors.
_SQUARE_COPIES = {"eigen": 5, "svd": 10}  # Square matrices alive at the peak, LAPACK's included.


def spectrum_of(problem: Problem, route: Route, log: Log) -> Spectrum:
    """The wanted axes, less those beyond the numerical rank. An answer that lost digits is repaired once."""
    solver = route.solver
    if solver == "auto":
        spectrum = _fastest(problem, route)
    elif solver == "iterative":
        spectrum = solve_iterative(problem)
    else:
        _require_memory(problem, solver)
        spectrum = solve_svd(problem) if solver == "svd" else solve_eigen(problem)

    if solver == "auto" and _blurred(spectrum):
        _require_memory(problem, "svd")
        spectrum = solve_svd(problem)
    elif _blurred(spectrum):
        spectrum = refined(problem, spectrum)
    elif route.float32_products and problem.moments.from_float32 and _lost_digits(problem, spectrum, route):
        spectrum = solve_eigen(replace(problem, moments=problem.moments.with_scatter(problem.moments.squares)))

    spectrum = replace(spectrum, count=_numerical_rank(problem, spectrum))
    if _blurred(spectrum):
        log.warn(
            f"the smallest kept variance is under a millionth of the largest, where --solver {solver} may lose digits",
            Cure("to keep them", solver="auto"),
        )
    return spectrum


def _fastest(problem: Problem, route: Route) -> Spectrum:
    has_scatter, count = problem.moments.is_full, problem.axes_wanted(np.empty(0))
    if has_scatter and ((route.needs_spectrum and problem.width <= WIDEST_QUICK) or count == problem.most):
        return solve_eigen(problem)
    if count == problem.most:
        _require_memory(problem, "eigen")
        return solve_eigen(problem)
    if not has_scatter and (route.rows_are_remote or _memory_needed(problem, "eigen") > problem.memory):
        return solve_iterative(problem)
    affordable = passes_for_eigen(problem.rows, problem.width, count, route.density)
    if has_scatter:  # A pass is then over the scatter matrix, which is square.
        affordable = passes_for_eigen(problem.width, problem.width, count, 1)
    if affordable >= FEWEST_PASSES and problem.width > NARROWEST_ITERATED:
        with suppress(NoConvergenceError):
            return solve_iterative(problem, affordable)
    return solve_eigen(problem, whole_up_to=_WORTH_LOADING_SCIPY if route.needs_spectrum else _WORTH_PICKING)


def _memory_needed(problem: Problem, solver: str) -> int:
    return _SQUARE_COPIES[solver] * 8 * min(problem.rows, problem.width) ** 2


def _require_memory(problem: Problem, solver: str) -> None:
    needed = _memory_needed(problem, solver)
    if needed > problem.memory:
        raise PcaError(
            f"the {solver} solver needs about {size_text(needed)} for {problem.rows:,} rows of "
            f"{problem.width:,} features, and --memory allows {size_text(problem.memory)}",
            more_memory(needed),
            "a few components, asked for by number with --solver iterative, need less",
        )


def _blurred(spectrum: Spectrum) -> bool:
    smallest = spectrum.variances[spectrum.count - 1]
    return spectrum.squared and bool(smallest < _SQUARING_LIMIT * spectrum.variances[0])


def _lost_digits(problem: Problem, spectrum: Spectrum, route: Route) -> bool:
    """Whether float32 products may have moved a kept variance by 1e-5, or a narrow table's others by 1e-3."""
    count = spectrum.count
    if route.needs_spectrum and problem.width <= MOST_FEATURES:  # Its adequacy rests on the smallest.
        count = min(len(spectrum.variances), spectrum.axes.shape[1])
    tolerances = np.where(np.arange(count) < spectrum.count, 1e-5, 1e-3)
    # A product is off by rounding times its columns' deviations; long sums average that down.
    rounding = 1e-6 * np.clip((4000 / problem.rows) ** 0.5, 0.1, 1)
    mixed_in = problem.standard.variance @ spectrum.axes[:, :count] ** 2
    bounds, allowed = rounding * mixed_in, tolerances * spectrum.variances[:count]
    if (bounds <= allowed).all():
        return False
    # The error is often a tenth of its bound. Along few axes, measuring it costs far less than new products.
    is_worth_measuring = 4 * count <= problem.width and (bounds <= 10 * allowed).all()
    return not is_worth_measuring or _error_of(problem, spectrum, count) > 5e-6


def _error_of(problem: Problem, spectrum: Spectrum, count: int) -> float:
    """The largest share by which the first variances differ from those of the scores, in float64.

    `refined` would find those too, but its QR is slower, and no variance here is small enough to need it.
    """
    axes = np.ascontiguousarray(spectrum.axes[:, :count])
    standard = problem.standard
    scatter = problem.passes.fold(lambda rows: products_of(standard.weighted(rows) @ axes))
    variances = eigenpairs(scatter)[0] / problem.divisor
    return float(np.abs(variances / spectrum.variances[:count] - 1).max())


def _numerical_rank(problem: Problem, spectrum: Spectrum) -> int:
    """How many of the axes rise above the rounding of the solver and of the stored numbers."""
    standard = problem.standard
    variances: Array = spectrum.variances[: spectrum.count]
    # Every small variance has come from an SVD by now, whatever the solver.
    solver_floor = (max(problem.rows**0.5, problem.width, 8) * _EPSILON) ** 2 * variances[0]
    precision = 7e-8 if problem.moments.from_float32 else 4e-15  # Spreadsheets and R save 15 digits.
    magnitudes = ((standard.center / standard.scale) ** 2 + standard.variance) * standard.active
    errors = np.maximum(precision**2 * magnitudes, (standard.rounding / standard.scale) ** 2 * standard.active)
    real = variances > np.maximum(solver_floor, errors @ spectrum.axes[:, : spectrum.count] ** 2)
    return int(np.flatnonzero(real)[-1]) + 1 if real.any() else 1
