"""A dataset that is an array of numbers in this process. It has nothing to parse, and no labels or gaps."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, reduce
from itertools import chain
from typing import Any, Self

import numpy as np

from pcatool.compute.moments import LARGEST_VALUE
from pcatool.compute.outliers.sensors import longest_runs
from pcatool.compute.projection import Projection
from pcatool.compute.recipe import Recipe
from pcatool.compute.rounding import probe_of
from pcatool.compute.rows import Array, spans
from pcatool.compute.sample import Sample
from pcatool.compute.solvers.route import WIDEST_QUICK
from pcatool.compute.sparse import Matrix, Sparse
from pcatool.compute.steps.step import Step
from pcatool.io.inspection.placeholders import Extremes, ScaleCodes, ends_of
from pcatool.io.inspection.totals import FileRows
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block, RowOrigin
from pcatool.io.table import Key, Places
from pcatool.records import Log
from pcatool.threads import BLAS_THREADS, thread_pool
from pcatool.workflow.data.dataset import Dataset, Storage
from pcatool.workflow.data.labels import Labels
from pcatool.workflow.run.resources import default_memory, usable_cores

ALL_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_CELLS_IN_CACHE = 1 << 18
_MOST_CELLS = 1 << 21
_FEWEST_CELLS_FOR_THREADS = 1 << 21
_MOST_PARTITIONS = 8  # Each thread merges a partition's blocks by itself. Their number must not follow the cores'.
_NO_LABELS, _NOT_INSPECTED = Labels(), Inspection()


@cache
def _machine() -> tuple[int, int]:
    """Asking for its cores and memory takes as long as a small fit."""
    return usable_cores(), default_memory()


class ArrayDataset(Dataset):
    def __init__(
        self, name: str, values: Matrix, recipe: Recipe, planned: Sequence[Step] = (), memory: int | None = None
    ) -> None:
        """The steps of `recipe` are ready to apply."""
        super().__init__(name, recipe, planned, _NO_LABELS, memory or _machine()[1])
        density = 1.0
        if isinstance(values, Sparse):
            values = Sparse(values.matrix.tocsr())
            density = min(len(values.entries) / (values.shape[0] * values.shape[1]), 0.999)
        self.values = values
        self.cells = values.entries if isinstance(values, Sparse) else values  # Those that are stored.
        self.storage = Storage(len(values), density, values.dtype == "float32", knows_rows=True)
        self._partitions = self._cut(_CELLS_IN_CACHE)
        self._inspection = _NOT_INSPECTED
        self._cores = 1
        if self.cells.size >= _FEWEST_CELLS_FOR_THREADS:
            # A caller that has limited BLAS, as joblib does in its workers, has limited us.
            self._cores = min(_machine()[0], BLAS_THREADS.current(_machine()[0]))

    def _cut(self, least_cells: int) -> list[list[Block]]:
        """Narrow blocks fit in the cache. Wide ones must be tall enough to be worth adding up."""
        count, width = self.values.shape
        if count * width <= least_cells:
            return [[self._block(0, slice(0, None))]]
        cells, each = self.cells.size, min(max(4 * width**2, least_cells), _MOST_CELLS)
        if self.storage.density < 1:
            dense_width = Recipe(self.recipe.inputs, (*self.steps, *self.planned)).dense_width
            cells, each = max(cells, count * dense_width), _MOST_CELLS
        parts = min(max(round(cells / each), 1), count)
        parts += parts % 2 if parts > 2 else 0  # So that two cores share them evenly.
        cuts = list(spans(count, -(-count // parts)))
        partitions = min(len(cuts), _MOST_PARTITIONS)
        ends = [at * len(cuts) // partitions for at in range(partitions + 1)]
        return [[self._block(at, rows) for rows in cuts[ends[at] : ends[at + 1]]] for at in range(partitions)]

    def _block(self, partition: int, rows: slice) -> Block:
        origin = RowOrigin(self.name, Places(rows.start + 1), None)
        return Block(Key(0, partition, rows.start), self.values[rows], (), None, None, origin, _NOT_INSPECTED)

    @property
    def _runner(self) -> Self:
        return self

    def map[T](self, function: Callable[[Any], T]) -> Iterator[T]:
        return chain.from_iterable(self.each_partition(function, lambda _, results: list(results)))

    def each_partition[T, R](
        self, function: Callable[[Any], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        def work(blocks: list[Block]) -> R:
            return consume(blocks[0].key, map(function, blocks))

        workers = min(self._cores, len(self._partitions))
        return map(work, self._partitions) if workers == 1 else self._on_threads(work, workers)

    def _on_threads[R](self, work: Callable[[list[Block]], R], workers: int) -> Iterator[R]:
        with BLAS_THREADS.at(self._cores // workers), thread_pool(workers) as pool:
            yield from pool.map(work, self._partitions)

    def _in_this_thread(self) -> Iterator[Block]:
        return chain.from_iterable(self._partitions)

    def _keep_as(self, prepare: Callable[[Block], Block], *, narrows: bool) -> None:
        if narrows:
            self._partitions = list(self.each_partition(prepare, lambda _, blocks: list(blocks)))

    def _rounding_probe(self) -> Sample:
        return probe_of(self.values, (0, 0, 0))

    def _longest_runs(self) -> Array | None:
        return self._inspection.longest_runs if self.has_sensors else None

    def without_idle_threads(self) -> AbstractContextManager[object]:
        """For all the work on a narrow array. After each call, BLAS's threads spin on the cores that ours need."""
        is_narrow = self.values.shape[1] <= min(WIDEST_QUICK, len(self.values))
        return BLAS_THREADS.at(1) if self._cores > 1 and is_narrow else nullcontext()

    def scores(self, projection: Projection) -> Array:
        """Of all its rows, in the array's own precision."""
        if len(self._partitions) == 1:
            return projection.scores(self._view.block(self._partitions[0][0]).values).astype(
                self.values.dtype, copy=False
            )
        scores = np.empty((len(self.values), projection.forward.shape[1]), self.values.dtype)

        def fill(block: Block) -> int:
            scores[block.key.number :][: len(block.values)] = projection.scores(block.values)
            return 0

        self.stream().map(fill).fold()
        return scores

    def passes_inspection(self, log: Log) -> bool:
        """False if it has gaps, infinite cells or a row of totals, which it takes a table's reading to deal with."""
        large_blocks = self.with_gaps()
        large_blocks._partitions = self._cut(_MOST_CELLS)
        inspections = list(large_blocks.map(_inspected))
        if None in inspections:
            return False
        inspection = self._inspection = reduce(Inspection.merge, filter(None, inspections))
        if any(rows.finding() for rows in inspection.open_files):
            return False
        inspection.warn_of_codes(self.features, log)
        return True


def _inspected(block: Block) -> Inspection | None:
    values = block.values
    assert not isinstance(values, Sparse)
    if not ((ends := ends_of(values)) > -LARGEST_VALUE).all():
        return None
    return Inspection(
        extremes=Extremes.of(values, ends),
        open_files=[FileRows.of(0, block.row_origin.places, values, (), None)],
        scale_codes=None if block.key.number else ScaleCodes.of(values),
        longest_runs=longest_runs(values, has_gaps=False),
    )
