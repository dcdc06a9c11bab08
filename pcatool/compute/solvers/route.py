"""How a table will be solved, decided once before its first pass."""

from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import single_products_pay
from pcatool.compute.rows import Array
from pcatool.compute.solvers.iterative import SPARE_VECTORS
from pcatool.settings import SolverName

WIDEST_QUICK = 1024  # Up to here, the whole scatter matrix and all its eigenvectors cost little.
LEAST_SINGLE_GAP = 0.01  # The axes of variances that are closer than this share are not told apart in float32.
_COLUMNS_PER_VECTOR = 200  # Passes with one vector, until it converges, cost as much as this much of the scatter.


class Route(NamedTuple):
    solver: SolverName
    memory: int
    keeps_scatter: bool = False  # Whether the first pass keeps the whole scatter matrix, so that it may be the last.
    single_products: bool = False  # Whether float32 rows are multiplied as such in that pass.
    rows_are_remote: bool = False
    density: float = 1.0  # The share of the cells that sparse blocks store.

    def judging_by(self, sample: Array, count: int | None, rows: float, *, scaled: bool) -> "Route":
        """Without float32 products if these first rows show that they would have to be done again."""
        sample = sample[: 2 * (count or 0) + 64].astype(np.float64)
        if not count or len(sample) <= count + 1 or sample.shape[1] <= count:
            return self
        sample -= sample.mean(axis=0)
        sample /= np.maximum(sample.std(axis=0), 1e-300) if scaled else 1
        variances = np.linalg.eigvalsh(sample @ sample.T)[::-1] / len(sample)
        # Among few rows, the discarded variance is understated, and each kept one takes its share of that.
        rest = variances[count:].sum() * len(sample) / (len(sample) - count)
        last = max(variances[count - 1] - rest / len(sample), rest / (sample.shape[1] - count))
        will_do = single_suffices(rows, variances.sum() / sample.shape[1], LEAST_SINGLE_GAP * last)
        return self._replace(single_products=will_do)


def route_for(
    solver: SolverName,
    width: int,
    count: int | None,
    expected_rows: float,
    memory: int,
    *,
    mergeable: bool = False,
    rows_are_remote: bool = False,
    density: float = 1.0,
) -> Route:
    """`count` is the number of components, if that is known."""
    if width <= WIDEST_QUICK:
        pays = 16 * 8 * width**2 <= memory and width <= 2 * expected_rows
    else:
        beats_iterating = solver == "eigen" or width <= _COLUMNS_PER_VECTOR * (
            (count or width) + SPARE_VECTORS
        ) * pass_share(density)
        pays = 12 * 8 * width**2 <= memory and width <= expected_rows < np.inf and beats_iterating
    keeps_scatter = solver in ("auto", "eigen") and pays
    single_products = keeps_scatter and single_products_pay(width) and not mergeable
    return Route(solver, memory, keeps_scatter, single_products, rows_are_remote, density)


def pass_share(density: float) -> float:
    """What a pass over sparse blocks costs, beside one over the same blocks made dense."""
    return min(10 * density, 1)


def single_suffices(rows: float, mixed_in: Array | float, gaps: Array | float) -> bool:
    """Whether float32 products leave axes within 1e-5. Each lies in columns of variance `mixed_in`."""
    # A product is off by rounding times its columns' deviations; long sums average that down.
    rounding = 2e-7 * max(min(1.0, (4000 / rows) ** 0.5), 0.1)
    return bool(np.all(rounding * mixed_in <= 1e-5 * gaps))
