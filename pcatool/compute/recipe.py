"""The steps that prepare a table's rows, in order. A model repeats them on new rows."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, dropwhile
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Matrix, Sparse, complete_rows, dense
from pcatool.compute.steps.groups import GroupsByName
from pcatool.compute.steps.indicators import Indicators
from pcatool.compute.steps.refusals import UnfitRowError
from pcatool.compute.steps.selection import Keep
from pcatool.compute.steps.step import GapStep, GroupStep, Names, SizeStep, Step, fills


class HiddenGaps(NamedTuple):
    """Missing cells that a step read, and that the prepared rows no longer show."""

    rows: Array  # For each such cell.
    columns: Array  # The name of the table's column.
    lost: Array  # The rows that have no values for that reason. All their gaps are among these cells.

    def merge(self, other: HiddenGaps) -> HiddenGaps:
        return HiddenGaps(*map(np.append, self, other, strict=True))

    def renumbered(self, numbers: Array) -> HiddenGaps:
        """Without the rows whose new number is −1."""
        rows, lost = numbers[self.rows], numbers[self.lost]
        return HiddenGaps(rows[rows >= 0], self.columns[rows >= 0], lost[lost >= 0])


class Prepared(NamedTuple):
    values: Matrix
    estimated: Array | None  # The cells that were missing before any were filled.
    hidden: HiddenGaps | None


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
    def repeated_feature(self) -> str | None:
        return next((name for name, count in Counter(self.features).most_common(1) if count > 1), None)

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

    @cached_property
    def _column_shares(self) -> Array:
        """For each feature, its share of the table's columns: a column with ten levels counts as one."""
        origins = self.origins
        counts = Counter(origins)
        return np.array([1 / (counts[name] * len(counts)) for name in origins])

    def mostly_estimated(self, estimated: Array) -> Array:
        """The positions of the rows that have under half their cells."""
        gappy = np.flatnonzero(estimated.any(axis=1))
        return np.asarray(gappy[estimated[gappy] @ self._column_shares > 0.5 + 1e-9])

    @property
    def indicators(self) -> Indicators | None:
        return next((step for step in self.steps if isinstance(step, Indicators)), None)

    @property
    def indicator_count(self) -> int:
        return self.indicators.count if self.indicators else 0

    @property
    def lasting(self) -> Recipe:
        """The steps that `invert` leaves done."""
        return Recipe(self.inputs, tuple(dropwhile(lambda step: step.inverts, reversed(self.steps)))[::-1])

    @property
    def past_rows(self) -> int:
        return sum(step.past_rows for step in self.steps)

    @property
    def rounds(self) -> bool:
        """Whether any step computes with the table's numbers."""
        return not all(step.keeps_precision for step in self.numeric().steps)

    @property
    def fills(self) -> bool:
        return any(map(fills, self.steps))

    def then(self, *steps: Step) -> Recipe:
        """Columns are dropped before steps that go cell by cell, which gives the same results sooner."""
        chain = list(self.steps)
        for step in steps:
            at = len(chain)
            while isinstance(step, Keep) and at and chain[at - 1].by_cell:
                at -= 1
            chain.insert(at, step.after(chain) if isinstance(step, GapStep) else step)
        return Recipe(self.inputs, tuple(chain))

    def without_filling(self) -> Recipe:
        return Recipe(self.inputs, tuple(step for step in self.steps if not fills(step)))

    def minimal(self) -> Recipe:
        """With the same results, but without reading the columns that it would drop at once."""
        inputs, steps = self.inputs, list[Step]()
        for step, width in zip(self.steps, self.widths, strict=False):
            if isinstance(step, Keep) and not steps:
                inputs = step.outputs(inputs)
            elif not (isinstance(step, Keep) and len(step.columns) == width):
                steps.append(step)
        return Recipe(inputs).then(*steps)

    def numeric(self) -> Recipe:
        """The steps that work on the numbers that a table has."""
        steps = (step for step in self.steps if not (fills(step) or isinstance(step, Indicators)))
        return Recipe(self.inputs, tuple(steps))

    def apply(self, values: Matrix, groups: GroupsByName, start: int = 0, *, has_gaps: bool = True) -> Prepared:
        """The rows after the steps from `start` on."""
        estimated = hidden = None
        for at in range(start, len(self.steps)):
            step, names = self.steps[at], self._names[at]
            if isinstance(step, GapStep) and not has_gaps:
                continue
            if fills(step):
                values = dense(values)
                estimated = np.isnan(values)
            if has_gaps and isinstance(step, Keep) and step.needs_all:
                values, found = self._find_hidden_gaps(values, at)
                hidden = hidden.merge(found) if hidden and found else hidden or found
            try:
                values = applied(step, values, groups)
            except UnfitRowError as unfit:
                unfit.column = names[unfit.column] if isinstance(unfit.column, int) else unfit.column
                if not all(earlier.keeps_precision for earlier in self.steps[:at]):
                    unfit.forget_codes()
                raise
        return Prepared(values, estimated, hidden)

    def _find_hidden_gaps(self, values: Matrix, at: int) -> tuple[Matrix, HiddenGaps | None]:
        """Those that the `Keep` at that place drops. A row that is not mended for one loses all its cells."""
        keep, earlier = self.steps[at], Recipe(self.inputs, self.steps[:at])
        assert isinstance(keep, Keep)
        if (complete := complete_rows(values)) is None:
            return values, None
        gappy = np.flatnonzero(~complete)
        gaps = np.isnan(dense(values[gappy]))
        dropped = gaps.copy()
        dropped[:, keep.columns] = False
        is_affected = dropped.any(axis=1) & ~gaps.all(axis=1)
        affected = gappy[is_affected]
        if not affected.size:
            return values, None
        is_mended = self.fills and earlier.allows_for_gaps
        rows, columns = (dropped if is_mended else gaps)[is_affected].nonzero()
        names = np.array(earlier.origins, object)[columns]
        if is_mended:
            return values, HiddenGaps(affected[rows], names, affected[:0])
        values = np.array(dense(values))
        values[affected] = np.nan
        return values, HiddenGaps(affected[rows], names, affected)

    @property
    def allows_for_gaps(self) -> bool:
        """Whether every row that a step has sized by the cells that it has is then given its right size."""
        sizings = sum(isinstance(step, SizeStep) for step in self.steps)
        return sizings == sum(isinstance(step, GapStep) and not step.fills for step in self.steps)

    @np.errstate(over="ignore")
    def invert(self, values: Array) -> Array:
        """Undo the last steps, as far back as they can be undone."""
        for step in reversed(self.steps[len(self.lasting.steps) :]):
            values = step.invert(values)
        return values


def applied(step: Step, values: Matrix, groups: GroupsByName) -> Matrix:
    if isinstance(values, Sparse) and step.keeps_zeros:
        return step.apply_sparse(values)
    cells = dense(values)
    if not step.keeps_precision:
        cells = np.asarray(cells, np.float64)
    return step.apply_by(cells, groups) if isinstance(step, GroupStep) else step.apply(cells)
