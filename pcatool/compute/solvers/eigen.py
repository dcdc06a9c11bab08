"""Eigenvectors of the covariance matrix, or of the rows' Gram matrix where that is smaller."""

from collections.abc import Iterable, Iterator

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import Spectrum, eigenpairs


def solve_eigen(problem: Problem) -> Spectrum:
    by_rows = problem.moments.scatter.ndim == 1 and problem.rows < problem.width
    products = _summed_products(panel.T for panel in problem.panels()) if by_rows else _scatter(problem)
    squares, vectors = eigenpairs(products)
    variances = squares[: problem.most] / problem.divisor
    count = problem.axes_wanted(variances)
    return Spectrum("eigen", variances, problem.axes_from(vectors[:, :count]) if by_rows else vectors, count)


def _scatter(problem: Problem) -> Array:
    """From the first pass if that kept it, else from another."""
    if problem.moments.scatter.ndim == 1:
        return _summed_products(_slabs(problem))
    return problem.standard.scatter(problem.moments)


def _slabs(problem: Problem) -> Iterator[Array]:
    # Adding up a large product costs as much as computing it, unless it covers many rows.
    pending: list[Array] = []
    for block in problem.passes.blocks():
        pending.append(problem.standard.weighted(block))
        if sum(map(len, pending)) >= problem.width // 2:
            yield np.concatenate(pending)
            pending = []
    if pending:
        yield np.concatenate(pending)


def _summed_products(slabs: Iterable[Array]) -> Array:
    total: Array | None = None
    for slab in slabs:
        product = slab.T @ slab
        total = product if total is None else np.add(total, product, out=total)
    assert total is not None
    return total
