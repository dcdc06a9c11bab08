"""How a table will be solved, decided once before its first pass."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Moments, moments_of
from pcatool.compute.passes import Stored
from pcatool.compute.solvers.iterative import FEWEST_PASSES, SPARE_VECTORS
from pcatool.settings import SolverName

WIDEST_QUICK = 1024  # Up to here, the whole scatter matrix and all its eigenvectors cost little.
WIDEST_SCATTER = 4096  # Up to here, blocks are sized for adding up a scatter matrix.
NARROWEST_ITERATED = 400  # Up to here, the bookkeeping of the iterative solver costs more than all it saves.


class Route(NamedTuple):
    solver: SolverName
    memory: int
    keeps_scatter: bool = False  # Whether the first pass keeps the whole scatter matrix, so that it may be the last.
    float32_products: bool = False  # Whether float32 rows are multiplied as such in that pass.
    rows_are_remote: bool = False
    density: float = 1.0  # The share of the cells that sparse blocks store.
    needs_spectrum: bool = True  # Whether all the variances are wanted, where they cost little.

    def moments_of(self, rows: Stored) -> Moments:
        """A block's, in the first pass."""
        return moments_of(rows, full=self.keeps_scatter, float32=self.float32_products)


def route_for(
    solver: SolverName,
    width: int,
    count: int | None,
    expected_rows: float,
    memory: int,
    *,
    needs_float64: bool = False,
    needs_spectrum: bool = True,
    rows_are_remote: bool = False,
    density: float = 1.0,
) -> Route:
    """`count` is the number of components, if that is known."""
    if width <= WIDEST_QUICK and (needs_spectrum or not count or width <= NARROWEST_ITERATED):
        pays = 16 * 8 * width**2 <= memory and width <= 2 * expected_rows
    else:
        pays = 12 * 8 * width**2 <= memory and width <= expected_rows < np.inf
        pays = pays and (
            solver == "eigen" or passes_for_eigen(expected_rows, width, count or width, density) < FEWEST_PASSES
        )
    keeps_scatter = solver in ("auto", "eigen") and pays
    float32_products = keeps_scatter and not needs_float64
    return Route(solver, memory, keeps_scatter, float32_products, rows_are_remote, density, needs_spectrum)


def passes_for_eigen(rows: float, width: int, count: int, density: float) -> int:
    """How many passes of the iterative solver cost as much as the eigen solver.

    Costs are in multiplications, weighted by how fast each kind runs.
    """
    side, cells = min(rows, width), rows * width
    return int((cells * side + 4 * side**3) / max(8 * cells * min(10 * density, 1) * (count + SPARE_VECTORS), 1))
