"""The step that takes out the differences between batches."""

from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array, Rows
from pcatool.compute.steps.groups import UNSEEN, Groups, GroupsByName, in_order, level_key
from pcatool.compute.steps.refusals import refuse_rows
from pcatool.compute.steps.step import GroupStep, Names, Step, check
from pcatool.compute.steps.training_data import TrainingData
from pcatool.errors import PcaError
from pcatool.wording import quoted

_MOST_MEANS = 10_000_000
Sums = dict[str, Array]  # For each group, the columns' sums and their counts.


@dataclass(frozen=True)
class CenterBy(GroupStep):
    """Subtract from each sample the mean of its group"""

    label: str = ""
    levels: tuple[str, ...] = ()
    means: Array | None = None
    example, learns = "center-by:label=batch", True

    def __post_init__(self) -> None:
        check(self.label, "label must name a column")

    @property
    def labels(self) -> Names:
        return (self.label,)

    def learned(self, table: TrainingData) -> Step:
        name = table.name

        def merge(ours: Sums, theirs: Sums) -> Sums:
            ours |= {level: sums + ours.get(level, 0) for level, sums in theirs.items()}
            if len(ours) * next(iter(ours.values()), np.empty(0)).size > 2 * _MOST_MEANS:
                cause = f"{name}: {quoted(self.label)} has too many groups; center-by holds {_MOST_MEANS:,} means"
                raise PcaError(cause, "name a label with fewer groups, or keep fewer features first")
            return ours

        sums = table.fold_groups(self.label, _sums, merge)
        levels = in_order(list(sums))
        totals, counts = np.reshape([sums[level] for level in levels], (-1, 2, len(table.features))).swapaxes(0, 1)
        return CenterBy(self.label, levels, totals / np.where(counts > 0, counts, 1))

    def apply_by(self, values: Array, groups: GroupsByName) -> Array:
        assert self.means is not None
        own = groups[self.label]
        codes = own.among(self.levels)
        if (codes < 0).any() and (lost := (codes < 0) & ~np.isnan(values).all(axis=1)).any():
            level = [*own.levels, ""][own.codes[lost.argmax()]]
            lack = f"{quoted(level)} was not in the fitted table" if codes[lost.argmax()] == UNSEEN else "is missing"
            refuse_rows(lost, f"its {self.label} {lack}, so center-by has no mean for it")
        means = np.vstack([self.means, np.zeros((2, values.shape[1]))])  # MISSING and UNSEEN pick these zeros.
        return np.asarray(values - means[codes])

    def describe(self) -> str:
        return f"centred within each {self.label}"


def _sums(rows: Rows, groups: Groups) -> Sums:
    order = np.argsort(groups.codes, kind="stable")[np.count_nonzero(groups.codes < 0) :]
    codes, starts = np.unique(groups.codes[order], return_index=True)
    weights = rows.each_weight
    sums = Sums()
    for code, members in zip(codes, np.split(order, starts[1:]), strict=False):
        gaps = np.isnan(values := rows.values[members])
        values[gaps] = 0
        level = level_key(groups.levels[code])
        sums[level] = np.array([weights[members] @ values, weights[members] @ ~gaps]) + sums.get(level, 0)
    return sums
