"""Eigenvectors of the covariance matrix, or of the rows' Gram matrix where that is smaller."""

from collections.abc import Iterable, Iterator

import numpy as np

from pcatool.compute.moments import products_of
from pcatool.compute.rows import Array
from pcatool.compute.solvers.problem import Problem
from pcatool.compute.spectrum import Spectrum, eigenpairs, leading_eigenpairs


def solve_eigen(problem: Problem, *, whole_up_to: float = np.inf) -> Spectrum:
    """A matrix with a longer side than `whole_up_to` gives only the variances that are needed."""
    by_rows = not problem.moments.is_full and problem.rows < problem.width
    products = _summed_products(panel.T for panel in problem.panels()) if by_rows else _scatter(problem)
    if len(products) <= whole_up_to or not problem.count or len(products) < 4 * problem.count:
        squares, vectors = eigenpairs(products)
    else:
        squares, vectors = leading_eigenpairs(products, problem.count + 1)
    variances = squares[: problem.most] / problem.divisor
    count = problem.axes_wanted(variances)
    return Spectrum("eigen", variances, problem.axes_from(vectors[:, :count]) if by_rows else vectors, count)


def _scatter(problem: Problem) -> Array:
    """From the first pass if that kept it, else from another."""
    if not problem.moments.is_full:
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
        product = products_of(slab)
        total = product if total is None else np.add(total, product, out=total)
    assert total is not None
    return total
