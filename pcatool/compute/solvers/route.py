"""How a table will be solved, decided once before its first pass."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Moments, float32_products_pay, moments_of
from pcatool.compute.passes import Stored
from pcatool.compute.rows import Array
from pcatool.compute.solvers.iterative import FEWEST_PASSES, SPARE_VECTORS
from pcatool.settings import SolverName

WIDEST_QUICK = 1024  # Up to here, the whole scatter matrix and all its eigenvectors cost little.
WIDEST_SCATTER = 4096  # Up to here, blocks are sized for adding up a scatter matrix.
NARROWEST_ITERATED = 400  # Up to here, the bookkeeping of the iterative solver costs more than all it saves.
LEAST_FLOAT32_GAP = 0.01  # The axes of variances that are closer than this share are not told apart in float32.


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

    def judging_by(self, sample: Array, count: int | None, rows: float, *, scaled: bool) -> "Route":
        """Without float32 products if these first rows show that they would have to be done again."""
        sample = sample[: 2 * (count or 0) + 64].astype(np.float64)
        if (
            not count
            or len(sample) <= count + 1
            or sample.shape[1] <= count
            or not float32_products_pay(sample.shape[1])
        ):
            return self
        sample -= sample.mean(axis=0)
        sample /= np.maximum(sample.std(axis=0), 1e-300) if scaled else 1
        variances = np.linalg.eigvalsh(sample @ sample.T)[::-1] / len(sample)
        # Among few rows, the discarded variance is understated, and each kept one is lifted by its share of that.
        lift, last = variances[count:].sum() / (len(sample) - count), variances[count - 1]
        noise_edge = lift * (1 + (len(sample) / sample.shape[1]) ** 0.5) ** 2
        if last > 1.5 * noise_edge:  # Variances that stand clear are about as far apart as they are here.
            spacing = np.median(1 - (variances[1 : count + 1] / variances[:count])[-9:])
            gap = np.clip(0.7 * spacing, LEAST_FLOAT32_GAP, 0.2) * (last - lift)
        else:
            gap = LEAST_FLOAT32_GAP * max(last - noise_edge, lift * len(sample) / (sample.shape[1] - count))
        will_do = float32_suffices(rows, variances.sum() / sample.shape[1], gap)
        return self._replace(float32_products=will_do)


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
    float32_products = keeps_scatter and (float32_products_pay(width) or not needs_spectrum) and not needs_float64
    return Route(solver, memory, keeps_scatter, float32_products, rows_are_remote, density, needs_spectrum)


def passes_for_eigen(rows: float, width: int, count: int, density: float) -> int:
    """How many passes of the iterative solver cost as much as the eigen solver.

    Costs are in multiplications, weighted by how fast each kind runs.
    """
    side, cells = min(rows, width), rows * width
    return int((cells * side + 4 * side**3) / max(8 * cells * min(10 * density, 1) * (count + SPARE_VECTORS), 1))


def float32_suffices(rows: float, mixed_in: Array | float, gaps: Array | float) -> bool:
    """Whether float32 products leave axes within 1e-5. Each lies in columns of variance `mixed_in`."""
    # A product is off by rounding times its columns' deviations; long sums average that down.
    rounding = 2e-7 * max(min(1.0, (4000 / rows) ** 0.5), 0.1)
    return bool(np.all(rounding * mixed_in <= 1e-5 * gaps))
