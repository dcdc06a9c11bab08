"""The steps that prepare a table's rows, in order. A model repeats them on new rows."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, dropwhile

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, Sparse, dense
from pcatool.compute.steps.groups import GroupsByName
from pcatool.compute.steps.indicators import Indicators
from pcatool.compute.steps.keeping import Keep
from pcatool.compute.steps.step import Names, Step, UnfitRowError


@dataclass(frozen=True)
class Recipe:
    inputs: Names
    steps: tuple[Step, ...] = ()

    @cached_property
    def _names(self) -> list[Names]:
        """Of the columns before each step, and after the last."""
        return list(accumulate(self.steps, lambda names, step: step.outputs(names), initial=self.inputs))

    @property
    def features(self) -> Names:
        return self._names[-1]

    @property
    def widths(self) -> list[int]:
        return [len(names) for names in self._names]

    @property
    def dense_width(self) -> int:
        """The most columns that a sparse block has once a step has made it dense; 0 if none does."""
        if self.past_rows:
            return max(self.widths)
        first = next((at for at, step in enumerate(self.steps) if not step.keeps_zeros), len(self.widths))
        return max(self.widths[first:], default=0)

    @property
    def origins(self) -> Names:
        """For each feature, the table's column that it comes from."""
        return reduce(lambda origins, step: step.origins(origins), self.steps, self.inputs)

    @property
    def indicators(self) -> Indicators | None:
        return next((step for step in self.steps if isinstance(step, Indicators)), None)

    @property
    def lasting(self) -> "Recipe":
        """The steps that `invert` leaves done."""
        return Recipe(self.inputs, tuple(dropwhile(lambda step: step.inverts, reversed(self.steps)))[::-1])

    @property
    def past_rows(self) -> int:
        return sum(step.past_rows for step in self.steps)

    @property
    def fills(self) -> bool:
        return any(step.fills for step in self.steps)

    def then(self, *steps: Step) -> "Recipe":
        """Columns are dropped before steps that go cell by cell, which gives the same results sooner."""
        chain = list(self.steps)
        for step in steps:
            at = len(chain)
            while isinstance(step, Keep) and at and chain[at - 1].by_cell:
                at -= 1
            chain.insert(at, step.after(chain))
        return Recipe(self.inputs, tuple(chain))

    def without_filling(self) -> "Recipe":
        return Recipe(self.inputs, tuple(step for step in self.steps if not step.fills))

    def minimal(self) -> "Recipe":
        """With the same results, but without reading the columns that it would drop at once."""
        inputs, steps = self.inputs, list[Step]()
        for step, width in zip(self.steps, self.widths, strict=False):
            if isinstance(step, Keep) and not steps:
                inputs = step.outputs(inputs)
            elif not (isinstance(step, Keep) and len(step.columns) == width):
                steps.append(step)
        return Recipe(inputs).then(*steps)

    def apply(
        self, values: Matrix, groups: GroupsByName, start: int = 0, *, has_gaps: bool = True
    ) -> tuple[Matrix, Array | None]:
        """The rows after the steps from `start` on, and which of their cells are estimates."""
        estimated = None
        for step, names in zip(self.steps[start:], self._names[start:], strict=False):
            if step.fills and not has_gaps:
                continue
            try:
                if isinstance(values, Sparse) and step.keeps_zeros:
                    values = step.apply_sparse(values)
                    continue
                values = dense(values)
                estimated = np.isnan(values) if step.fills else estimated
                values = step.apply_by(values if step.keeps_precision else np.asarray(values, np.float64), groups)
            except UnfitRowError as unfit:
                unfit.column = names[unfit.column] if isinstance(unfit.column, int) else unfit.column
                raise
        return values, estimated

    @np.errstate(over="ignore")
    def invert(self, values: Array) -> Array:
        """Undo the last steps, as far back as they can be undone."""
        for step in reversed(self.steps[len(self.lasting.steps) :]):
            values = step.invert(values)
        return values
