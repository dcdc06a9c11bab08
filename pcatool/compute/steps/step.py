"""What every step provides, and the kinds of step that provide more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, Sparse
from pcatool.compute.steps.groups import GroupsByName
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.compute.steps.training_data import TrainingData

Names = tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """Its fields are its settings and what it has learned. The model file holds those that its repr shows.

    The settings are the fields that are a number or a text. The class's docstring is what `pcatool steps` prints.
    """

    example: ClassVar[str] = ""  # As --step takes it; empty for a step that is not asked for by name.
    needs: ClassVar[Step | None] = None  # A step that is put before it, unless it stands there already.
    learns: ClassVar[bool] = False  # If so it depends on all the rows, and parts fitted apart cannot be merged.
    inverts: ClassVar[bool] = False
    by_cell: ClassVar[bool] = False  # Whether it is one function of a cell, the same in every column.
    by_order: ClassVar[bool] = False  # Whether the order of the columns matters.
    mixes: ClassVar[bool] = False  # Whether each of a row's results depends on all its cells.
    takes_logs: ClassVar[bool] = False
    needs_counts: ClassVar[bool] = False
    keeps_counts: ClassVar[bool] = False  # Whether raw counts are still such after it.
    keeps_precision: ClassVar[bool] = False  # Whether it leaves the numbers as they are. The others are given float64.

    def apply(self, values: Array) -> Array:
        """NaN marks a missing cell. `values` must be left as it is."""
        raise NotImplementedError

    def learned(self, table: TrainingData) -> Step:
        """The step that is ready to apply, which may be of another class."""
        return self

    def invert(self, values: Array) -> Array:
        return values

    def describe(self) -> str:
        """For the summary; empty if that says it otherwise."""
        return ""

    def outputs(self, inputs: Names) -> Names:
        return inputs

    def origins(self, origins: Names) -> Names:
        """Given the table's column that each input comes from, that of each output."""
        return self.outputs(origins)

    @property
    def past_rows(self) -> int:
        """How many rows before each row it needs. Its first results of that many are not used."""
        return 0

    @property
    def keeps_zeros(self) -> bool:
        """If so, sparse blocks go through `apply_sparse` and stay sparse."""
        return False

    def apply_sparse(self, values: Sparse) -> Matrix:
        """This serves for a step that goes `by_cell`."""
        try:
            return values.with_entries(self.apply(values.entries.astype(np.float64, copy=False)[:, None])[:, 0])
        except UnfitRowError as unfit:
            unfit.row, unfit.column = values.place_of(unfit.row)
            raise


class GroupStep(Step):
    """A step that needs columns of text."""

    @property
    def labels(self) -> Names:
        raise NotImplementedError

    def apply_by(self, values: Array, groups: GroupsByName) -> Array:
        raise NotImplementedError


class SizeStep(Step):
    """A step that divides each row by a size that missing cells distort. It says how to mend that."""

    mixes = True
    most_resizing: ClassVar[float] = 1  # By how much such a row may have to grow.
    share_power: ClassVar[int] = 1  # Its `shares` grow with this power of the size.

    def resized(self, values: Array, sizes: Array) -> Array:
        """Its results, had the rows been `sizes` times as large after it."""
        return np.multiply(values, sizes)

    def shares(self, values: Array) -> Array:
        """What each of its results adds to the row's whole, which is 1; zeros if they make no such whole."""
        return np.zeros_like(values)


class GapStep(Step):
    """A step that changes only rows with gaps: it fills them, or else mends their sizes."""

    fills: ClassVar[bool] = False
    keeps_precision = True

    def after(self, earlier: Sequence[Step]) -> Self:
        """The same step, once it knows what the rows have been through."""
        raise NotImplementedError


def labels_of(steps: Sequence[Step]) -> list[str]:
    return [label for step in steps if isinstance(step, GroupStep) for label in step.labels]


def fills(step: Step) -> bool:
    return isinstance(step, GapStep) and step.fills


def merges(step: Step) -> bool:
    """Whether it needs nothing but the row itself."""
    return not (step.learns or step.past_rows)


def check(condition: object, rule: str) -> None:
    """For a step's own fields, whether they come from an option or from a model file."""
    if not condition:
        raise ValueError(rule)
