"""Block Krylov iteration with thick restarts, run until the residuals prove the answer."""

from collections.abc import Callable

import numpy as np

from pcatool.compute.rows import Array, Rows
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import Spectrum, eigenpairs, orthonormal, separations
from pcatool.errors import PcaError

MOST_PASSES = 1000
FEWEST_PASSES = 16  # A smaller budget is not worth starting on.
SPARE_VECTORS = 6
_ANGLE = 2e-8  # An axis is wrong by at most residual / gap.
_LEAST_GAP = 1e-3  # Variances closer than this share are not separated.
_ROUNDING = 2e-14  # Of the largest variance: no residual gets below it.
_PROBES = 32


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


def _least_memory(width: int, count: int) -> int:
    return 12 * 8 * width * min(count + SPARE_VECTORS, width)


def _leading(problem: Problem, count: int, budget: int | None) -> tuple[Array, Array]:
    width = problem.width
    if _least_memory(width, count) > problem.memory:
        raise NoConvergenceError(
            f"{count:,} components of {width:,} features do not fit in the memory allowed",
            "raise --memory, or keep fewer components",
        )
    step = min(count + SPARE_VECTORS, width)
    room = min(max(problem.memory // (6 * 8 * width), 3 * step), max(12 * step, 256), width)
    multiply = _covariance_product(problem)
    random = np.random.default_rng(0)
    # Vectors are rows here, so that the filled part of each array is contiguous.
    basis, images, projected = np.empty((room, width)), np.empty((room, width)), np.empty((room, room))
    size = 0
    fresh = random.standard_normal((step, width))
    for done in range(1, (2 * budget if budget else MOST_PASSES) + 1):
        new = slice(size, min(size + step, room))
        basis[new] = _perpendicular(fresh[: new.stop - size], basis[:size], random)
        images[new] = multiply(basis[new])
        size = new.stop
        projected[new, :size] = images[new] @ basis[:size].T
        variances, mix = eigenpairs(projected[:size, :size])
        axes = mix[:, :step].T @ basis[:size]
        fresh = mix[:, :step].T @ images[:size] - variances[:step, None] * axes
        excess = float((np.linalg.norm(fresh[:count], axis=1) / _tolerances(variances, count)).max())
        if size == width:
            return variances, basis.T @ mix
        if excess <= 1:
            return variances, axes[:count].T
        if budget and done >= 4 and _passes_left(excess, variances[count - 1], variances[step]) > budget:
            break
        if size + step > room and room < width:
            kept = max(room // 3, step)
            basis[:kept], images[:kept] = mix[:, :kept].T @ basis[:size], mix[:, :kept].T @ images[:size]
            projected[:kept, :kept] = np.diag(variances[:kept])
            size = kept
    raise NoConvergenceError(
        f"the iterative solver did not converge in {done:,} passes over the data",
        "the variances near the last component are almost equal; change -k, or use --solver eigen",
    )


def _passes_left(excess: float, last_wanted: float, first_outside: float) -> float:
    """By the Kaniel–Paige bound."""
    gain = np.arccosh(max(2 * last_wanted / max(first_outside, 1e-300) - 1, 1 + 1e-12))
    return float(np.log(excess) / gain)


def _tolerances(variances: Array, count: int) -> Array:
    gaps = np.clip(separations(variances, count), _LEAST_GAP * variances[:count], variances[:count])
    return np.asarray(np.maximum(_ANGLE * gaps, _ROUNDING * variances[0]))


def _perpendicular(vectors: Array, basis: Array, random: "np.random.Generator") -> Array:
    # A trace of noise stands in for residuals that vanished or repeat each other.
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors = vectors / np.where(lengths > 0, lengths, 1.0)
    vectors += 1e-13 * (random.random(vectors.shape) - 0.5)
    for _ in range(2):
        vectors = orthonormal((vectors - (vectors @ basis.T) @ basis).T).T
    return vectors


def _covariance_product(problem: Problem) -> Callable[[Array], Array]:
    """V → VC, for vectors in rows, in one pass at most."""
    standard = problem.standard
    if problem.moments.is_full:
        scatter = standard.scatter(problem.moments)
        return lambda vectors: vectors @ scatter / problem.divisor
    is_near = standard.is_near_origin(100)
    remainder = np.zeros(problem.width) if standard.remainder is None else standard.remainder
    early, late = (None, standard.center) if is_near else (standard.center, remainder)

    def multiply(vectors: Array) -> Array:
        directions = np.ascontiguousarray((vectors / standard.scale).T)
        offsets = late @ directions

        def block_product(rows: Rows) -> Array:
            values = rows.values.astype(np.float64, copy=False) if early is None else rows.values - early
            scores = values @ directions - offsets
            if rows.weights is not None:
                scores *= rows.weights[:, None]
            product: Array = scores.T @ values
            product -= np.outer(scores.sum(axis=0), late)
            return product

        return np.asarray(problem.passes.fold(block_product) / (standard.scale * problem.divisor))

    return multiply


def residual_power_sums(problem: Problem, axes: Array) -> tuple[float, float]:
    """Estimates of the sums of the squares and cubes of the variances outside `axes` (Hutchinson, 1989)."""
    multiply = _covariance_product(problem)

    def outside(vectors: Array) -> Array:
        return np.asarray(np.subtract(vectors, (vectors @ axes) @ axes.T))

    probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, problem.width))
    once = outside(multiply(outside(probes)))
    return float(np.vdot(once, once)) / _PROBES, float(np.vdot(once, multiply(once))) / _PROBES
