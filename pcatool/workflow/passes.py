"""A source as the mathematics sees it."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pcatool.compute.impute import Imputer, learn_imputer, mean_imputer
from pcatool.compute.moments import Extent, extent_of
from pcatool.compute.rows import Array, Rows, joined
from pcatool.compute.steps import Steps
from pcatool.errors import PcaError
from pcatool.io.blocks import Block
from pcatool.io.source import Source, no_rows_error
from pcatool.wording import argument, quoted
from pcatool.workflow.executor import Executor

T = TypeVar("T")
_IMPUTER_CELLS = 1_000_000
_IMPUTER_ROWS = 200


@dataclass(frozen=True)
class Adjustment:
    """What only a pass over the whole table can settle: the columns to keep, and how to fill cells."""

    kept: Array | None = None
    imputer: Imputer | None = None
    steps: Steps | None = None

    def narrowed(self, block: Block) -> Block:
        return block if self.kept is None else block.with_values(block.values[:, self.kept])

    def filled(self, block: Block) -> Block:
        if self.imputer is None or block.complete is None:
            return block
        return block.with_values(self.imputer.fill(block.values, self.steps))

    def rows(self, block: Block) -> Rows:
        return self.filled(self.narrowed(block)).rows()


class SourcePasses:
    def __init__(self, executor: Executor, source: Source, adjustment: Adjustment) -> None:
        self._executor, self._source, self._adjustment = executor, source, adjustment

    def fold(self, summarise: Callable[[Rows], T], merge: Callable[[T, T], T]) -> T:
        rows = self._adjustment.rows  # Workers are sent this, and must not be sent `self`.
        return self._executor.fold(self._source, lambda block: summarise(rows(block)), merge)

    def blocks(self) -> Iterator[Rows]:
        return map(self._adjustment.rows, self._executor.blocks(self._source))


def lots(block: Block) -> Array:
    """A number in [0, 1) for each row, the same on every run, to draw samples by."""
    return np.random.default_rng(block.key).random(len(block.values))


def _with_gaps(block: Block) -> Rows:
    rows = Rows(block.values, block.weights)
    return rows if block.weights is None else rows.where(block.weights > 0)


def survey(executor: Executor, source: Source) -> tuple[int, Extent]:
    """The row count, and each column's statistics over the cells it has."""
    count, extent = executor.fold(
        source,
        lambda block: (len(block.values), extent_of(_with_gaps(block))),
        lambda left, right: (left[0] + right[0], left[1].merge(right[1])),
    )
    if not count:
        raise no_rows_error(source.inputs.name)
    return count, extent


def require_some_cells(name: str, extent: Extent, features: tuple[str, ...]) -> None:
    if not extent.count.all():
        column = features[int(extent.count.argmin())]
        raise PcaError(
            f"{name}: column {quoted(column)} has no value to fill its cells from",
            f"leave it out with -x {argument(column)}",
        )


def imputer_for(
    executor: Executor, source: Source, rows: int, extent: Extent, so_far: Adjustment, *, means_only: bool = False
) -> Imputer:
    """Learned from all rows or, in a large table, from a seeded sample of them."""
    if means_only and not (so_far.steps and so_far.steps.normalize):
        return mean_imputer(extent.mean)
    width = len(extent.mean)
    wanted = min(max(_IMPUTER_CELLS // width, _IMPUTER_ROWS), max(executor.memory // (48 * width), 10))

    def sample(block: Block) -> list[Rows]:
        return [Rows(so_far.narrowed(block).values, block.weights).where(lots(block) < wanted / rows)]

    drawn: list[Rows] = executor.fold(source, sample, operator.add)
    return learn_imputer(joined(drawn), extent, so_far.steps, means_only=means_only)
