"""Block Lanczos iteration with thick restarts (Wu and Simon, 2000), run until the residuals prove the answer."""

import sys
from collections.abc import Callable

import numpy as np

from pcatool.compute.passes import Stored
from pcatool.compute.rows import Array
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.sparse import Sparse
from pcatool.compute.spectrum import Spectrum, eigenpairs, orthonormal, separations
from pcatool.errors import Cure, PcaError, more_memory

MOST_PASSES = 1000
FEWEST_PASSES = 16  # A smaller budget is not worth starting on.
SPARE_VECTORS = 6
_ANGLE = 2e-8  # An axis is wrong by at most residual / gap.
_LEAST_GAP = 1e-3  # Variances closer than this share are not separated.
_ROUNDING = 2e-14  # Of the largest variance: no residual gets below it.
_PROBES = 32
_SPARSE_STEP = 8
_REPEATED = 1e-6  # Variances within this share of each other may be one.


class NoConvergenceError(PcaError):
    pass


def solve_iterative(problem: Problem, budget: int | None = None) -> Spectrum:
    """With a `budget` of passes, it gives up as soon as that many will plainly not do."""
    count = problem.axes_wanted(np.empty(0))
    while True:
        variances, axes = _leading(problem, count, budget)
        wanted = problem.axes_wanted(variances[:count])
        if wanted <= count:
            return Spectrum("iterative", variances[: min(count + 1, problem.most)], axes, wanted)
        grown = min(max(wanted, 2 * count), problem.most)
        if budget:  # A pass costs in proportion to its vectors.
            budget = budget * (count + SPARE_VECTORS) // (grown + SPARE_VECTORS)
            if budget < FEWEST_PASSES:
                raise NoConvergenceError("too many components for the budget")
        count = grown


def _leading(problem: Problem, count: int, budget: int | None) -> tuple[Array, Array]:
    """Reading dense rows costs as much for a few vectors as for many, and sparse ones cost by the vector."""
    spared = min(count + SPARE_VECTORS, problem.width)
    if (needed := 10 * 8 * problem.width * spared) > problem.memory:
        raise NoConvergenceError(
            f"{count:,} components of {problem.width:,} features do not fit in the memory allowed",
            more_memory(needed),
            "or keep fewer components",
        )
    if problem.is_sparse and not problem.moments.is_full and spared > _SPARSE_STEP:
        variances, axes = _lanczos(problem, count, _SPARSE_STEP, budget and budget * spared // _SPARSE_STEP)
        # A step of so many vectors finds a repeated variance no more than that many times.
        leading = variances[: count + 1]
        if not (leading[_SPARSE_STEP - 1 :] > (1 - _REPEATED) * leading[: 1 - _SPARSE_STEP]).any():
            return variances, axes
    return _lanczos(problem, count, spared, budget)


def _lanczos(problem: Problem, count: int, step: int, budget: int | None) -> tuple[Array, Array]:
    width, spared = problem.width, min(count + SPARE_VECTORS, problem.width)
    room = min(max(problem.memory // (3 * 8 * width), 3 * spared), max(2 * spared + 10 * step, 128), width)
    multiply, unit = _covariance_product(problem)
    random = np.random.default_rng(0)
    # Vectors are rows here, so that the filled part of the basis is contiguous.
    basis, projected, size = np.empty((room, width)), np.zeros((room, room)), 0
    fresh = random.standard_normal((step, width))
    for done in range(1, min(2 * (budget or MOST_PASSES), MOST_PASSES) + 1):
        new = slice(size, min(size + step, room))
        size = new.stop
        basis[new] = _perpendicular(fresh, basis[: new.start], random)[: size - new.start]
        fresh = multiply(basis[new])
        projected[new, :size] = fresh @ basis[:size].T
        variances, mix = eigenpairs(projected[:size, :size])
        if size == width:
            return unit * variances, basis.T @ mix
        # What is left of the newest products is the only part of any residual.
        fresh -= projected[new, :size] @ basis[:size]
        if size >= spared:
            shares = mix[new, :count]
            residuals = np.sqrt(np.abs(np.einsum("ij,ij->j", shares, (fresh @ fresh.T) @ shares)))
            excess = float((residuals / _tolerances(variances, count)).max())
            if excess <= 1:
                return unit * variances, (mix[:, :count].T @ basis[:size]).T
            if budget and done * step >= 4 * spared and _passes_left(excess, *variances[[count - 1, spared]]) > budget:
                break
        if size + step > room and room < width:
            kept = max(min(spared + (room - spared) // 4, room - 2 * step), spared)
            fresh = _perpendicular(fresh, basis[:size], random)
            basis[:kept], size = mix[:, :kept].T @ basis[:size], kept
            projected[:kept, :kept] = np.diag(variances[:kept])
    raise NoConvergenceError(
        f"the iterative solver did not converge in {done:,} passes over the data",
        Cure("where the variances near the last component are almost equal", solver="eigen"),
        "or keep another number of components",
    )


def _passes_left(excess: float, last_wanted: float, first_outside: float) -> float:
    """By the Kaniel–Paige bound."""
    gain = np.arccosh(max(2 * last_wanted / max(first_outside, 1e-300) - 1, 1 + 1e-12))
    return float(np.log(excess) / gain)


def _tolerances(variances: Array, count: int) -> Array:
    gaps = np.clip(separations(variances, count), _LEAST_GAP * variances[:count], variances[:count])
    return np.asarray(np.maximum(_ANGLE * gaps, _ROUNDING * variances[0]))


def _perpendicular(vectors: Array, basis: Array, random: np.random.Generator) -> Array:
    """Orthonormal rows that span `vectors`, which are already close to perpendicular to the `basis`."""
    if (turn := _orthonormalising(vectors, 0)) is not None:
        vectors = turn @ vectors
        vectors -= (vectors @ basis.T) @ basis
        if (turn := _orthonormalising(vectors, 0.25)) is not None:
            return np.asarray(turn @ vectors)
    # A trace of noise stands in for residuals that vanished or repeat each other.
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors = vectors / np.where(lengths > 0, lengths, 1.0) + 1e-13 * (random.random(vectors.shape) - 0.5)
    for _ in range(3):
        vectors = orthonormal((vectors - (vectors @ basis.T) @ basis).T).T
    return vectors


def _orthonormalising(vectors: Array, least: float) -> Array | None:
    """From their products, which is many times quicker than a QR; None if that would lose too many digits.

    That is so if they are close to dependent, or if their squared length in some direction is under `least`.
    """
    squares, turn = eigenpairs(vectors @ vectors.T)
    return np.asarray((turn / np.sqrt(squares)).T) if squares[-1] > max(1e-12 * squares[0], least) else None


def _covariance_product(problem: Problem) -> tuple[Callable[[Array], Array], float]:
    """V → VC / unit, for vectors in rows, in one pass at most; and the unit, in which they can be squared."""
    standard = problem.standard
    unit = 2.0 ** round(np.log2(standard.variance.max()))
    if problem.moments.is_full:
        scatter = standard.scatter(problem.moments)
        return lambda vectors: vectors @ scatter / (problem.divisor * unit), unit
    is_near = standard.is_near_origin(100)
    remainder = np.zeros(problem.width) if standard.remainder is None else standard.remainder
    early, late = (None, standard.center) if is_near else (standard.center, remainder)

    def multiply(vectors: Array) -> Array:
        directions = np.ascontiguousarray((vectors / standard.scale).T)
        offsets = late @ directions

        def block_product(rows: Stored) -> tuple[Array, Array]:
            values = rows.values
            if isinstance(values, Sparse):
                values.arrange_for_products()
            else:
                values = values.astype(np.float64, copy=False) if early is None else values - early
            scores = values @ directions - offsets
            if rows.weights is not None:
                scores *= rows.weights[:, None]
            product = (values.matrix.T @ scores).T if isinstance(values, Sparse) else scores.T @ values
            return product, scores.sum(axis=0)

        fold = problem.passes.fold_as_stored if is_near else problem.passes.fold
        product, sums = fold(block_product, _added)
        product -= np.outer(sums, late)
        return np.ascontiguousarray(product / (standard.scale * (problem.divisor * unit)))

    return multiply, unit


def _added(total: tuple[Array, Array], part: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.add(total[0], part[0], out=total[0] if total[0].flags.writeable else None), total[1] + part[1]


def residual_power_sums(problem: Problem, axes: Array) -> tuple[float, float]:
    """Estimates of the sums of the squares and cubes of the variances outside `axes` (Hutchinson, 1989)."""
    multiply, unit = _covariance_product(problem)

    def outside(vectors: Array) -> Array:
        return np.asarray(np.subtract(vectors, (vectors @ axes) @ axes.T))

    probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, problem.width))
    once = outside(multiply(outside(probes)))
    second, third = (max(float(np.einsum("ij,ij", once, other)), 0) / _PROBES for other in (once, multiply(once)))
    return min(second * unit * unit, sys.float_info.max), min(third * unit * unit * unit, sys.float_info.max)
