"""What only a pass over the whole table can settle: the columns to keep, and how to fill cells."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcatool.compute.moments import Extent, extent_of
from pcatool.compute.recipe import Steps
from pcatool.compute.rows import Array, Rows, joined
from pcatool.compute.steps.filling import Imputer, learn_imputer
from pcatool.errors import Cure, PcaError
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.source import Source, no_rows_error
from pcatool.settings import MissingPolicy
from pcatool.wording import quoted
from pcatool.workflow.executor import Executor

_IMPUTER_CELLS = 1_000_000
_IMPUTER_ROWS = 200


@dataclass(frozen=True)
class Adjustment:
    steps: Steps  # Those that the rows have been through, once narrowed.
    kept: Array | None = None
    imputer: Imputer | None = None

    def narrowed(self, block: Block) -> Block:
        return block if self.kept is None else block.with_values(block.values[:, self.kept])

    def filled(self, block: Block) -> Block:
        if self.imputer is None or block.complete is None:
            return block
        return block.with_values(self.imputer.fill(block.values, self.steps))

    def rows(self, block: Block) -> Rows:
        return self.filled(self.narrowed(block)).rows()


class Survey(NamedTuple):
    rows: int
    extent: Extent

    @staticmethod
    def of(block: Block) -> "Survey":
        rows = Rows(block.values, block.weights)
        return Survey(len(block.values), extent_of(rows if block.weights is None else rows.where(block.weights > 0)))

    def merge(self, other: "Survey") -> "Survey":
        return Survey(self.rows + other.rows, self.extent.merge(other.extent))


def adjustment_for(
    executor: Executor, source: Source, steps: Steps, missing: MissingPolicy, width: int
) -> tuple[Adjustment, Survey]:
    """Keeps the `width` features of largest variance. The survey is of those."""
    survey, kept = executor.fold(source, Survey.of, Survey.merge), None
    if not survey.rows:
        raise no_rows_error(source.inputs.name)
    if width < len(steps.features):
        kept = np.sort(np.argsort(-survey.extent.deviation, kind="stable")[:width])
        survey, steps = survey._replace(extent=survey.extent.of_columns(kept)), steps.keeping(kept)
    adjustment = Adjustment(steps, kept)
    if missing not in ("mean", "impute"):
        return adjustment, survey
    _require_some_cells(source.inputs.name, survey.extent, steps.features)
    share = min(max(_IMPUTER_CELLS // width, _IMPUTER_ROWS), max(executor.memory // (48 * width), 10)) / survey.rows

    def drawn(block: Block) -> list[Rows]:
        return [Rows(adjustment.narrowed(block).values, block.weights).where(block.lots() < share)]

    def sample() -> Rows:
        """All rows or, of a large table, a seeded share."""
        parts: list[Rows] = executor.fold(source, drawn, operator.add)
        return joined(parts)

    imputer = learn_imputer(sample, survey.extent, steps, means_only=missing == "mean")
    return replace(adjustment, imputer=imputer), survey


def _require_some_cells(name: str, extent: Extent, features: Sequence[str]) -> None:
    if not extent.count.all():
        empty = [name for name, count in zip(features, extent.count.tolist(), strict=True) if not count]
        raise PcaError(
            f"{name}: column {quoted(empty[0])} has no value to fill its cells from",
            Cure("to leave out all such columns", exclude=empty),
        )
