"""How a table will be solved, decided once before its first pass."""

from typing import NamedTuple

from pcatool.compute.moments import single_products_pay
from pcatool.settings import SolverName

_WIDEST_ONE_PASS = 1024


class Route(NamedTuple):
    solver: SolverName
    memory: int
    keeps_scatter: bool = False  # Whether the first pass keeps the whole scatter matrix, so that it may be the last.
    single_products: bool = False  # Whether float32 rows are multiplied as such in that pass.
    rows_are_remote: bool = False


def route_for(
    solver: SolverName, width: int, expected_rows: float, memory: int, *, mergeable: bool, rows_are_remote: bool
) -> Route:
    fits = 16 * 8 * width**2 <= memory and width <= min(_WIDEST_ONE_PASS, 2 * expected_rows)
    keeps_scatter = solver in ("auto", "eigen") and fits
    single_products = keeps_scatter and single_products_pay(width) and not mergeable
    return Route(solver, memory, keeps_scatter, single_products, rows_are_remote)
