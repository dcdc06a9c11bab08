"""An array in this process as passes. It needs no reading, so none of the machinery for files."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache, reduce

import numpy as np

from pcatool.compute.component_count import fixed_count
from pcatool.compute.moments import Moments
from pcatool.compute.passes import Passes, Stored
from pcatool.compute.projection import Projection
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, T, merged, spans
from pcatool.compute.solvers.route import WIDEST_QUICK, Route, route_for
from pcatool.compute.sparse import Matrix, Sparse, by_bands, rows_of
from pcatool.compute.steps.step import Names, Step, UnfitRowError
from pcatool.io.columns.layout import Layout
from pcatool.io.formats.dataframes import matrix_table
from pcatool.io.stream.blocks import RowOrigin
from pcatool.io.stream.source import Source
from pcatool.io.table import Places
from pcatool.io.tables.inputs import Inputs
from pcatool.records import Column, Log
from pcatool.settings import Components, Reading, Running, SolverName
from pcatool.threads import BLAS_THREADS
from pcatool.workflow.data.dataset import PreparedRows, feed_for, learned
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.run.executor import Executor
from pcatool.workflow.run.resources import default_memory, usable_cores

_NAME = "the array"
_CELLS_IN_CACHE = 1 << 18
_MOST_CELLS = 1 << 21
_FEWEST_CELLS_FOR_THREADS = 1 << 21
_MOST_SHARES = 8  # Each thread merges a share of the blocks by itself. Their number must not follow the cores'.
_ANY_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")  # scikit-learn's programs set no budget.


@cache
def _machine() -> tuple[int, int]:
    """Asking for its cores and memory takes as long as a small fit."""
    return usable_cores(), default_memory()


def _cores() -> int:
    """A caller that has limited BLAS, as joblib does in its workers, has limited us."""
    return min(cores := _machine()[0], BLAS_THREADS.current(cores))


class ArrayRows(Passes):
    def __init__(self, values: Matrix, *, large_blocks: bool = False) -> None:
        self.values = Sparse(values.matrix.tocsr()) if isinstance(values, Sparse) else values
        self.cells = values.entries if isinstance(values, Sparse) else values  # Those that are stored.
        count, width = values.shape
        self.density = min(self.cells.size / (count * width), 0.999) if isinstance(values, Sparse) else 1.0
        # Narrow blocks fit in the cache. Wide ones must be tall enough to be worth adding up.
        cells = (
            _MOST_CELLS if large_blocks or self.density < 1 else min(max(4 * width**2, _CELLS_IN_CACHE), _MOST_CELLS)
        )
        parts = min(max(round(self.cells.size / cells), 1), count)
        parts += parts % 2 if parts > 2 else 0  # So that two cores share them evenly.
        self._blocks = [(rows, self.values[rows]) for rows in spans(count, -(-count // parts))]
        self.cores = _cores() if self.cells.size >= _FEWEST_CELLS_FOR_THREADS else 0  # 0: not worth threads.

    def without_idle_threads(self) -> AbstractContextManager[object]:
        """For all the work on a narrow array. After each call, BLAS's threads spin on the cores that ours need."""
        is_narrow = self.values.shape[1] <= min(WIDEST_QUICK, len(self.values))
        return BLAS_THREADS.at(1) if self.cores > 1 and is_narrow else nullcontext()

    def _in_shares(self, work: Callable[[Sequence[tuple[slice, Matrix]]], T]) -> Iterator[T]:
        blocks, count = self._blocks, min(len(self._blocks), _MOST_SHARES)
        if not self.cores or count < 2:
            yield work(blocks)
            return
        shares = [blocks[at * len(blocks) // count : (at + 1) * len(blocks) // count] for at in range(count)]
        workers = min(self.cores, count)
        with BLAS_THREADS.at(self.cores // workers), ThreadPoolExecutor(workers) as pool:
            yield from pool.map(work, shares)

    def fold_as_stored(self, summarise: Callable[[Stored], T], merge: Callable[[T, T], T] = merged) -> T:
        def of_share(blocks: Sequence[tuple[slice, Matrix]]) -> T:
            return reduce(merge, (summarise(rows_of(values, None)) for _, values in blocks))

        return reduce(merge, self._in_shares(of_share))

    def blocks_as_stored(self) -> Iterator[Stored]:
        return (rows_of(values, None) for _, values in self._blocks)

    def route(self, components: Components, solver: SolverName, *, as_estimator: bool) -> Route:
        """The estimator needs only the kept components, and need not match the command to the last digit."""
        (count, width), values, k = self.values.shape, self.values, fixed_count(components)
        route = route_for(
            solver,
            width,
            k,
            count,
            _ANY_MEMORY if as_estimator else _machine()[1],
            needs_float64=values.dtype != np.float32,
            needs_spectrum=not as_estimator,
            narrow_float32=as_estimator,
            density=self.density,
        )
        if route.float32_products and not isinstance(values, Sparse):
            return route.judging_by(values, k, count, scaled=bool(components.scaling))
        return route

    def scores(self, recipe: Recipe, projection: Projection) -> Array:
        if len(self._blocks) == 1:
            return _scores_of(self.values, recipe, projection, 0).astype(self.values.dtype, copy=False)
        scores = np.empty((len(self.values), projection.forward.shape[1]), self.values.dtype)

        def fill(blocks: Sequence[tuple[slice, Matrix]]) -> None:
            for rows, values in blocks:
                scores[rows] = _scores_of(values, recipe, projection, rows.start)

        list(self._in_shares(fill))
        return scores


def prepared_rows(values: Matrix, recipe: Recipe, first_row: int = 0) -> Matrix:
    """For rows without gaps, and a recipe that needs neither labels nor earlier rows."""
    try:
        return recipe.apply(values, {}, has_gaps=False)[0]
    except UnfitRowError as unfit:
        raise RowOrigin(_NAME, Places(first_row + 1), None).error_for(unfit) from None


def _scores_of(values: Matrix, recipe: Recipe, projection: Projection, first_row: int) -> Array:
    def of_band(rows: slice, band: Matrix) -> Array:
        return projection.scores(prepared_rows(band, recipe, first_row + (rows.start or 0)))

    return by_bands(of_band, values) if recipe.steps and recipe.dense_width else of_band(slice(None), values)


def first_pass(passes: Passes, route: Route) -> Moments:
    return passes.fold_as_stored(route.moments_of, Moments.merge)


@contextmanager
def with_steps(
    rows: ArrayRows, names: Names, steps: Sequence[Step], components: Components
) -> Iterator[tuple[Recipe, Passes, Route]]:
    """The steps as they have learned from the rows, the rows after them, and how to solve those. No role is guessed."""
    values = rows.values
    if not steps:
        yield Recipe(names), rows, rows.route(components, "auto", as_estimator=True)
        return
    inputs = Inputs([matrix_table(values.matrix if isinstance(values, Sparse) else values, names)], Reading())
    layout = Layout(tuple(Column(name, "feature", "") for name in names), names, (), seeks_totals=False)
    feed = feed_for(inputs, layout, Labels(layout, None), steps, True)
    with closing(Executor(Running(rows.cores or _cores()))) as executor:
        width = max(Recipe(names, tuple(steps)).widths)
        source = Source(inputs, layout, executor.memory, Log(), feed, refuse_missing=True, output_width=width)
        recipe = learned(steps, executor, source)
        route = route_for(
            "auto",
            len(recipe.features),
            fixed_count(components),
            len(values),
            _ANY_MEMORY,
            needs_float64=values.dtype != np.float32,
            density=1.0 if recipe.dense_width else rows.density,
        )
        yield recipe, PreparedRows(executor, source, recipe), route
