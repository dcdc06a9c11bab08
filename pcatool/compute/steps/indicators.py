"""The step that makes features of categorical columns."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.steps.groups import MISSING, UNSEEN, Groups, GroupsByName
from pcatool.compute.steps.step import GroupStep, Names
from pcatool.wording import counted


@dataclass(frozen=True)
class Indicators(GroupStep):
    """After the other features, one for each level: 1 in the rows that have it, and 0 in the others."""

    columns: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    learns = inverts = True

    @property
    def labels(self) -> Names:
        return self.columns

    @property
    def count(self) -> int:
        return sum(map(len, self.levels))

    def spans(self, first: int) -> list[tuple[str, Names, slice]]:
        spans = (slice(*ends) for ends in pairwise(accumulate(map(len, self.levels), initial=first)))
        return list(zip(self.columns, self.levels, spans, strict=True))

    def outputs(self, inputs: Names) -> Names:
        return inputs + tuple(f"{column}={level}" for column, levels, _ in self.spans(0) for level in levels)

    def origins(self, origins: Names) -> Names:
        return origins + tuple(column for column, levels, _ in self.spans(0) for _ in levels)

    def apply_by(self, values: Array, groups: GroupsByName) -> Array:
        rows, width = values.shape
        wider = np.zeros((rows, width + self.count))
        wider[:, :width] = values
        starts = np.arange(rows) * wider.shape[1]
        for column, levels, span in self.spans(width):
            codes = groups[column].among(levels)
            wider.put(starts + span.start + np.maximum(codes, 0), 1)
            if codes.min(initial=0) < 0:
                wider[codes < 0, span] = np.nan
        return wider

    def unseen(self, groups: GroupsByName) -> Counter[str]:
        """How many cells of each column have a level that the fitted table lacked."""
        unseen = Counter[str]()
        for name, known, _ in self.spans(0):
            if not set(groups[name].levels) <= set(known):
                unseen[name] = int((groups[name].among(known) == UNSEEN).sum())
        return +unseen

    def invert(self, values: Array) -> Array:
        return values[:, : -self.count]

    def likeliest(self, values: Array) -> list[Groups]:
        """For each column, the level whose indicator is largest."""
        return [
            Groups(np.where(np.isnan(values[:, span.start]), MISSING, values[:, span].argmax(axis=1)), levels)
            for _, levels, span in self.spans(values.shape[1] - self.count)
        ]

    def describe(self) -> str:
        return f"{counted(len(self.columns), 'categorical column')} as indicators"
