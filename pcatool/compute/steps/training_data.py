"""What a step can ask of the table that it learns from."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pcatool.compute.column_stats import ColumnStats
from pcatool.compute.passes import Passes
from pcatool.compute.rows import Rows
from pcatool.compute.steps.groups import Groups
from pcatool.errors import Cure, Remedy

if TYPE_CHECKING:
    from pcatool.compute.steps.step import Step


class TrainingData(Passes):
    """The table as the earlier steps leave it, missing cells and all. Each call may cost a pass."""

    name: str
    memory: int

    @property
    @abstractmethod
    def steps(self) -> Sequence[Step]: ...

    @property
    @abstractmethod
    def features(self) -> tuple[str, ...]: ...

    @abstractmethod
    def stats(self) -> ColumnStats: ...

    @abstractmethod
    def spreads(self) -> ColumnStats:
        """Without the lowest and highest values, which are dear in a sparse table."""

    @abstractmethod
    def share_of_rows(self, share: float) -> Rows:
        """The same rows on every run."""

    @abstractmethod
    def fold_groups[T](self, label: str, summarise: Callable[[Rows, Groups], T], merge: Callable[[T, T], T]) -> T: ...

    @abstractmethod
    def after(self, steps: Sequence[Step]) -> TrainingData:
        """The table after other steps. They may differ from its own only from the first that learned.

        A `Chooser` may also leave out the steps just before it that go `by_cell`.
        """

    @abstractmethod
    def leaving_out(self, features: Sequence[str], purpose: str = "to leave out all such features") -> Cure: ...

    @abstractmethod
    def transposing(self, purpose: str, features: int) -> Remedy:
        """The cure of doing so, if it would give at least that many features."""
