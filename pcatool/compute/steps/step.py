"""What every step provides."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.passes import Passes
from pcatool.compute.rows import Array, Rows, T
from pcatool.compute.sparse import Matrix, Sparse
from pcatool.compute.steps.groups import Groups, GroupsByName
from pcatool.errors import Cure, Remedy
from pcatool.methods import STEPS

Names = tuple[str, ...]


_UNSUITED = "check that the step suits these values"


class UnfitRowError(Exception):
    """A row that a step cannot take; the caller knows where it is in the file."""

    def __init__(self, row: int, column: int | str | None, cause: str, *remedies: Remedy) -> None:
        self.row, self.column, self.cause, self.remedies = row, column, cause, remedies
        self.rows = np.array([row])  # With the others that are unfit as a whole, for the same cause.

    def forget_codes(self) -> None:
        """For a value that an earlier step computed, and that is therefore no code in the file."""
        kept = [one for one in self.remedies if not (isinstance(one, Cure) and "na_values" in one.settings)]
        self.remedies = tuple(kept) or (_UNSUITED,)


def refuse_cells(wrong: Array, values: Array, cause: str, *remedies: Remedy) -> None:
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        raise UnfitRowError(row, column, f"{cause}, not {values[row, column]:g}", *remedies)


def as_missing(refused: Array) -> Remedy:
    """For cells that all hold one value, which may be a code."""
    if refused.min() < refused.max():
        return _UNSUITED
    return Cure("if that means missing", na_values=[f"{refused[0]:.15g}"])


def refuse_rows(wrong: Array, cause: str) -> None:
    if wrong.any():
        unfit = UnfitRowError(int(wrong.argmax()), None, cause)
        unfit.rows = np.flatnonzero(wrong)
        raise unfit


def check(condition: object, rule: str) -> None:
    """For a step's own fields, whether they come from an option or from a model file."""
    if not condition:
        raise ValueError(rule)


class TrainingData(Passes):
    """The table as the earlier steps leave it, missing cells and all. Each call may cost a pass."""

    name: str
    steps: Sequence["Step"]
    features: Names
    memory: int

    @abstractmethod
    def transposing(self, purpose: str, features: int) -> Remedy:
        """The cure of doing so, if it would give at least that many features."""

    @abstractmethod
    def stats(self) -> ColumnStats: ...

    @abstractmethod
    def spreads(self) -> ColumnStats:
        """Without the lowest and highest values, which are dear in a sparse table."""

    @abstractmethod
    def sample(self, share: float) -> Rows:
        """The same rows on every run."""

    @abstractmethod
    def fold_groups(self, label: str, summarise: Callable[[Rows, Groups], T], merge: Callable[[T, T], T]) -> T: ...

    @abstractmethod
    def after(self, steps: Sequence["Step"]) -> "TrainingData":
        """The table after other steps. They may differ from its own only from the first that learned.

        A `Chooser` may also leave out the steps just before it that go `by_cell`.
        """

    @abstractmethod
    def leaving_out(self, features: Sequence[str]) -> Cure: ...


@dataclass(frozen=True)
class Step:
    """Its fields are its settings and what it has learned. The model file holds those that its repr shows.

    The settings are the fields that are a number or a text. The class's docstring is what `pcatool steps` prints.
    """

    example: ClassVar[str] = ""  # As --step takes it; empty for a step that is not asked for by name.
    needs: ClassVar["Step | None"] = None  # A step that is put before it, unless it stands there already.
    learns: ClassVar[bool] = False  # If so it depends on all the rows, and parts fitted apart cannot be merged.
    inverts: ClassVar[bool] = False
    by_cell: ClassVar[bool] = False  # Whether it is one function of a cell, the same in every column.
    by_order: ClassVar[bool] = False  # Whether the order of the columns matters.
    mixes: ClassVar[bool] = False  # Whether each of a row's results depends on all its cells.
    needs_counts: ClassVar[bool] = False
    keeps_counts: ClassVar[bool] = False  # Whether raw counts are still such after it.
    takes_logs: ClassVar[bool] = False
    # If it divides each row by a size that missing cells distort: by how much such a row may have to grow.
    most_resizing: ClassVar[float] = 0
    share_power: ClassVar[int] = 1  # Its `shares` grow with this power of the size.
    resizes: ClassVar[bool] = False  # Whether it mends the sizes that the step before it gave to rows with gaps.
    fills: ClassVar[bool] = False
    keeps_precision: ClassVar[bool] = False  # The others are given float64.

    @property
    def past_rows(self) -> int:
        """How many rows before each row it needs. Its first results of that many are not used."""
        return 0

    @property
    def labels(self) -> Names:
        """The text columns that `apply_by` needs."""
        return ()

    @property
    def keeps_zeros(self) -> bool:
        """If so, sparse blocks go through `apply_sparse` and stay sparse."""
        return False

    @property
    def merges(self) -> bool:
        return not (self.learns or self.past_rows)

    def learned(self, table: TrainingData) -> "Step":
        """The step that is ready to apply, which may be of another class."""
        return self

    def after(self, earlier: Sequence["Step"]) -> Self:
        """The same step, for one that must know what the rows have been through."""
        return self

    def outputs(self, inputs: Names) -> Names:
        return inputs

    def origins(self, origins: Names) -> Names:
        """Given the table's column that each input comes from, that of each output."""
        return self.outputs(origins)

    def apply_by(self, values: Array, groups: GroupsByName) -> Array:
        return self.apply(values)

    def resized(self, values: Array, sizes: Array) -> Array:
        """Its results, had the rows been `sizes` times as large after it."""
        return np.multiply(values, sizes)

    def shares(self, values: Array) -> Array:
        """What each of its results adds to the row's whole, which is 1; zeros if they make no such whole."""
        return np.zeros_like(values)

    def apply(self, values: Array) -> Array:
        """NaN marks a missing cell. `values` must be left as it is."""
        raise NotImplementedError

    def apply_sparse(self, values: Sparse) -> Matrix:
        """This serves for a step that goes `by_cell`."""
        try:
            return values.with_entries(self.apply(values.entries.astype(np.float64, copy=False)[:, None])[:, 0])
        except UnfitRowError as unfit:
            unfit.row, unfit.column = values.place_of(unfit.row)
            raise

    def invert(self, values: Array) -> Array:
        return values

    def describe(self) -> str:
        """For the summary; empty if that says it otherwise."""
        return ""

    def stored(self) -> dict[str, Any]:
        path = f"{type(self).__module__}.{type(self).__name__}".removeprefix("pcatool.compute.")
        name = next(name for name, its_path in STEPS.items() if its_path == path)
        return {"step": name} | {field.name: getattr(self, field.name) for field in fields(self) if field.repr}
