"""From a dataset to its scatter."""

import numpy as np

from pcatool.compute.component_count import fixed_count
from pcatool.compute.covariances import pairwise, stand_ins
from pcatool.compute.moments import Moments, Weighing
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array
from pcatool.compute.scatter import Scatter
from pcatool.compute.solvers.route import Route, route_for
from pcatool.records import Log
from pcatool.settings import Components, SolverName, require
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.given_matrix import require_room_for_matrix


def route_of(
    table: Dataset,
    components: Components,
    solver: SolverName = "auto",
    *,
    exact_sums: bool = False,
    needs_spectrum: bool = True,
) -> Route:
    """For a dataset whose steps are yet to be learned. Sums that will be merged with others must be `exact_sums`."""
    recipe = Recipe(table.features, table.planned)
    storage = table.storage
    count = fixed_count(components)
    return route_for(
        solver,
        recipe.widths[-1],
        count,
        storage.expected_rows,
        table.memory,
        needs_float64=exact_sums or (storage.density < 1 and not storage.is_float32),
        needs_spectrum=needs_spectrum,
        rows_are_remote=storage.is_remote,
        density=1.0 if recipe.dense_width else storage.density,
    )


def scatter_of_rows(dataset: Dataset, route: Route) -> Scatter:
    return Scatter(dataset.fold_as_stored(route.moments_of, Moments.merge), route, dataset)


def scatter_of_pairs(dataset: Dataset, components: Components, log: Log) -> Scatter:
    """Each covariance is taken from the rows that have both columns."""
    require_room_for_matrix(dataset, "--missing pairwise")
    table = dataset.with_gaps()
    stats = table.stats()
    matrix = pairwise(table, stats, as_correlations=components.scaling == "sd")
    return _of_covariances(dataset, components, matrix, stats.mean, stats.rows, stats.weighing, log)


def scatter_of_matrix(dataset: Dataset, components: Components, matrix: Array, rows: int, log: Log) -> Scatter:
    """Of the `rows` that the matrix was computed from."""
    return _of_covariances(dataset, components, matrix, np.zeros(len(matrix)), rows, Weighing(rows, rows), log)


def _of_covariances(
    dataset: Dataset, components: Components, matrix: Array, mean: Array, rows: int, weighing: Weighing, log: Log
) -> Scatter:
    needs_rows = components.center is False or components.scaling == "range"
    require(not needs_rows, "--no-center and --scale-by range need complete rows, and not a matrix or pairs")
    indicators = dataset.recipe.indicator_count
    root, moments = stand_ins(matrix, mean, rows, weighing, components.scaling, indicators, log)
    return Scatter.of_root(root, moments, dataset.memory)
