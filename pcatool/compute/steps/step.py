"""What every step provides."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol, Self

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.rows import Array, Passes, Rows
from pcatool.errors import Remedy
from pcatool.methods import STEPS

Names = tuple[str, ...]


class UnfitRowError(Exception):
    """A row that a step cannot take; the caller knows where it is in the file."""

    def __init__(self, row: int, column: int | str | None, cause: str, *remedies: Remedy) -> None:
        self.row, self.column, self.cause, self.remedies = row, column, cause, remedies


class Teacher(Passes, Protocol):
    """The table as the earlier steps leave it, missing cells and all. Each call may cost a pass."""

    name: str
    steps: Sequence["Step"]
    features: Names
    memory: int

    def stats(self) -> ColumnStats: ...

    def sample(self, share: float) -> Rows:
        """The same rows on every run."""


@dataclass(frozen=True)
class Step:
    """Its fields are its settings and what it has learned. The model file holds those that its repr shows."""

    learns: ClassVar[bool] = False  # If so it depends on all the rows, and parts fitted apart cannot be merged.
    inverts: ClassVar[bool] = False
    by_cell: ClassVar[bool] = False  # Whether each cell's result depends on that cell alone.
    sizes_rows: ClassVar[bool] = False  # Whether it divides each row by a measure of its size.
    fills: ClassVar[bool] = False
    keeps_precision: ClassVar[bool] = False  # The others are given float64.

    @property
    def past_rows(self) -> int:
        """How many rows before each row it needs. Its first results of that many are not used."""
        return 0

    def learned(self, table: Teacher) -> "Step":
        """The step that is ready to apply, which may be of another class."""
        return self

    def after(self, earlier: Sequence["Step"]) -> Self:
        """The same step, for one that must know what the rows have been through."""
        return self

    def outputs(self, inputs: Names) -> Names:
        return inputs

    def apply(self, values: Array) -> Array:
        """NaN marks a missing cell. `values` must be left as it is."""
        raise NotImplementedError

    def invert(self, values: Array) -> Array:
        return values

    def describe(self) -> str:
        """For the summary; empty if that says it otherwise."""
        return ""

    def stored(self) -> dict[str, Any]:
        path = f"{type(self).__module__}.{type(self).__name__}".removeprefix("pcatool.compute.")
        name = next(name for name, its_path in STEPS.items() if its_path == path)
        return {"step": name} | {field.name: getattr(self, field.name) for field in fields(self) if field.repr}
