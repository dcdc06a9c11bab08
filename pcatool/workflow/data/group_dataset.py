"""One group of a dataset's rows, after its steps."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pcatool.compute.model import Model, ReadSpec
from pcatool.compute.outliers.monitor import RawColumns
from pcatool.compute.recipe import Recipe
from pcatool.compute.rows import Array, spans
from pcatool.compute.sparse import complete_rows, dense
from pcatool.compute.steps.groups import in_order, level_key
from pcatool.errors import PcaError
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block, RowOrigin
from pcatool.io.table import Key, Places
from pcatool.wording import quoted
from pcatool.workflow.data.dataset import Dataset, Storage
from pcatool.workflow.data.grouping import Grouping
from pcatool.workflow.data.labels import Labels

MOST_GROUPS = 10_000
_BLOCK_CELLS = 1 << 20
_NO_LABELS, _NOT_INSPECTED = Labels(), Inspection()


class _Members(NamedTuple):
    """Some rows, group after group."""

    codes: Array
    values: Array
    weights: Array | None


class GroupDataset(Dataset):
    def __init__(self, name: str, groups: GroupedRows, size: int, parts: Callable[[], Iterator[_Members]]) -> None:
        whole = groups.whole
        super().__init__(name, whole.recipe, (), _NO_LABELS, whole.memory // 2)
        self.storage, self.weights_are = Storage(size, knows_rows=True), groups.weights_are
        self._groups, self._parts = groups, parts

    @property
    def _runner(self) -> Self:
        return self

    def map[T](self, function: Callable[[Any], T]) -> Iterator[T]:
        return map(function, self._in_this_thread())

    def each_partition[T, R](
        self, function: Callable[[Any], T], consume: Callable[[Key, Iterator[T]], R]
    ) -> Iterator[R]:
        yield consume(Key(0, 0, 0), self.map(function))

    def _in_this_thread(self) -> Iterator[Block]:
        done = 0
        for _, values, weights in self._parts():
            complete = complete_rows(values) if self._groups.with_gaps else None
            origin = RowOrigin(self.name, Places(done + 1), None)
            yield Block(
                Key(0, 0, done), values, (), weights, complete, origin, _NOT_INSPECTED, steps_done=len(self.steps)
            )
            done += len(values)

    def rounding(self) -> Array:
        return np.asarray(self._groups.model.standard.rounding)

    def read_spec(self, recipe: Recipe) -> ReadSpec:
        return self._groups.model.read_spec

    def raw_columns(self, recipe: Recipe) -> RawColumns:
        return self._groups.whole.raw_columns(recipe)._replace(longest_runs=None)


class GroupedRows:
    """The rows that a fit learns from, by group. `model` is that of the `whole` dataset."""

    def __init__(self, whole: Dataset, model: Model, grouping: Grouping) -> None:
        self.whole, self.model, self._grouping = whole, model, grouping
        self.with_gaps = model.read_spec.missing == "pairwise"
        self.weights_are = whole.weights_are or (None if model.weight_unit == 1 else "relative")
        sizes = whole.stream().map(self._sizes).fold(self._added)
        self.names = in_order(list(sizes))
        by_key = Counter[str]()
        for name, size in sizes.items():
            by_key[level_key(name)] += size
        self._counts = np.array([by_key[level_key(name)] for name in self.names], np.intp)

    def _sizes(self, block: Block) -> Counter[str]:
        codes, levels = self._grouping.of(block)
        counts = np.bincount(codes[block.chosen(self.with_gaps)] + 1, minlength=len(levels) + 1)[1:]
        sizes = Counter[str]()
        for level, count in zip(levels, counts.tolist(), strict=True):
            sizes[level] += count
        return sizes

    def _added(self, total: Counter[str], more: Counter[str]) -> Counter[str]:
        total.update(more)
        return self._checked(total)

    def _checked(self, sizes: Counter[str]) -> Counter[str]:
        if len(sizes) > MOST_GROUPS:
            cause = f"--by: {quoted(self._grouping.name)} has more than {MOST_GROUPS:,} groups, which is the limit"
            raise PcaError(cause, "name a coarser label")
        return sizes

    def __iter__(self) -> Iterator[GroupDataset]:
        """Each pass gathers as many groups as fit in memory. One that does not fit is picked out on every pass."""
        self._checked(Counter(self.names))
        width = len(self.whole.features)
        room, first = self.whole.memory // (4 * 8 * width), 0
        while first < len(self.names):
            count = int(np.searchsorted(np.cumsum(self._counts[first:]), room, "right"))
            if count:
                yield from self._held(range(first, first + count), max(_BLOCK_CELLS // width, 1))
            else:
                parts = partial(iter, self.whole.stream().map(partial(self._members, range(first, first + 1))))
                yield GroupDataset(self.names[first], self, int(self._counts[first]), parts)
            first += max(count, 1)

    def _members(self, band: range, block: Block) -> _Members:
        codes = self._grouping.of(block).among(self.names)
        rows = np.arange(len(codes))[block.chosen(self.with_gaps, (band.start <= codes) & (codes < band.stop))]
        rows = rows[np.argsort(codes[rows].astype(np.int16), kind="stable")]
        weights = None if block.weights is None else block.weights[rows]
        return _Members(codes[rows] - band.start, dense(block.values[rows]), weights)

    def _held(self, band: range, height: int) -> Iterator[GroupDataset]:
        counts = self._counts[band.start : band.stop]
        starts = np.cumsum(counts) - counts
        values, weights, free = np.empty((0, 0)), None, starts.copy()
        for number, part in enumerate(self.whole.stream().map(partial(self._members, band))):
            if not number:
                values = np.empty((counts.sum(), part.values.shape[1]), part.values.dtype)
                weights = None if part.weights is None else np.empty(counts.sum())
            values = values.astype(np.result_type(values, part.values), copy=False)
            own = np.bincount(part.codes, minlength=len(band))
            places = np.arange(len(part.codes)) + (free - (np.cumsum(own) - own))[part.codes]
            values[places] = part.values
            if weights is not None:
                weights[places] = part.weights
            free += own
        for name, start, count in zip(self.names[band.start :], starts.tolist(), counts.tolist(), strict=False):
            cuts = [slice(start + rows.start, start + rows.stop) for rows in spans(count, height)] or [slice(0)]
            parts = [_Members(starts[:0], values[rows], None if weights is None else weights[rows]) for rows in cuts]
            yield GroupDataset(name, self, count, parts.__iter__)
