"""Counting rows, missing cells and matched names while a pass runs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Sparse, cellwise
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.named_rows import MOST_SHOWN, NamedRows
from pcatool.io.stream.source import no_rows_error
from pcatool.records import Log
from pcatool.report.outcome import Outcome
from pcatool.wording import counted, listed, with_counts
from pcatool.workflow.data.dataset import Dataset
from pcatool.workflow.data.labels import Labels, Matches


def by_name(counts: Array | int, features: Sequence[str]) -> dict[str, int]:
    """The counts that are not zero, the largest first. A name that repeats gets its largest."""
    counts, named = np.atleast_1d(counts), dict[str, int]()
    for column in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        named.setdefault(features[column], int(counts[column]))
    return named


class RowCounts(NamedTuple):
    rows: int
    early: int  # Those without the past that a step needs.
    void: int  # Those, and the ones that could not be read.
    matches: Matches | None
    unseen: Counter[str]
    hidden: Counter[str]  # Missing cells of the table's columns that the features do not show.
    incomplete: int = 0  # Of the rows that are not void, before any filling.
    missing: Array | int = 0  # For each feature; a plain 0 while there are none.
    # Where gaps are filled: the rows without any value, those with a gap that cannot be, and those with few values.
    empty: NamedRows = NamedRows()
    lost: NamedRows = NamedRows()
    mostly_estimated: NamedRows = NamedRows()

    @staticmethod
    def of(block: Block, labels: Labels) -> RowCounts:
        void, hidden = block.void, block.hidden
        if void is not None and hidden:
            hidden = hidden.renumbered(np.where(void, -1, np.arange(len(void))))
        hidden_cells = Counter(hidden.columns.tolist() if hidden else ())
        early, idle = (0 if mask is None else int(mask.sum()) for mask in (block.early, void))
        counts = RowCounts(len(block.values), early, idle, labels.matches(block), block.unseen, hidden_cells)
        if block.estimated is None and block.complete is None:
            return counts
        gaps = cellwise(np.isnan, block.values) if block.estimated is None else block.estimated
        if isinstance(gaps, Sparse):
            return counts._replace(incomplete=int(np.count_nonzero(gaps.row_sums())), missing=gaps.column_sums())
        if void is not None:
            gaps = gaps & ~void[:, None]
        gappy = np.flatnonzero(gaps.any(axis=1))
        uncounted = lost = hidden.lost if hidden else gappy[:0]
        if block.mostly_estimated is not None:
            thin = np.intersect1d(block.mostly_estimated, gappy)
            is_empty = gaps[thin].all(axis=1)
            uncounted = thin[is_empty]
            counts = counts._replace(
                empty=block.row_origin.named(uncounted[~np.isin(uncounted, lost)], MOST_SHOWN),
                lost=block.row_origin.named(lost, MOST_SHOWN),
                mostly_estimated=block.row_origin.named(thin[~is_empty], MOST_SHOWN),
            )
        shown = gappy[~np.isin(gappy, uncounted)] if uncounted.size else gappy
        return counts._replace(incomplete=len(gappy), missing=np.count_nonzero(gaps[shown], axis=0))

    def outcome(self, dataset: Dataset, log: Log) -> Outcome:
        """Close the pass: refuse an empty table, report names that did not match, and say what was read."""
        if not self.rows:
            raise no_rows_error(dataset.name)
        dataset.labels.report(self.matches, log)
        if unseen := with_counts(dict(self.unseen.most_common())):
            log.warn(f"levels that the model has not seen count as missing cells, in {listed(unseen)}")
        early = [f"no past for {counted(self.early, dataset.noun)}, so no scores"] if self.early else []
        recipe, findings = dataset.recipe, dataset.findings()
        unused = self.empty.total + self.lost.total if recipe.fills else self.incomplete
        return Outcome(
            name=dataset.name,
            rows_read=self.rows,
            rows_used=self.rows - self.void - unused,
            labels=dataset.labels.columns,
            ignored=findings.ignored,
            noun=dataset.noun,
            notes=[*findings.notes, *early],
            missing=self._by_column(recipe.origins) if self.incomplete or self.hidden else {},
            filled=recipe.fills,
            dropped_at=findings.dropped_at,
        )

    def _by_column(self, features: Sequence[str]) -> dict[str, int]:
        return dict((Counter(by_name(self.missing, features)) + self.hidden).most_common())

    def gaps(self, features: Sequence[str]) -> str:
        return listed(with_counts(self._by_column(features)), 5)

    def warn_of_estimates(self, log: Log, noun: str, fate: str = "got empty scores") -> None:
        if self.empty.total:
            log.warn(f"{counted(self.empty.total, noun)} had no value at all, and {fate}: {self.empty}")
        if self.lost.total:
            log.warn(
                f"{counted(self.lost.total, noun)} {fate}, for gaps that this model cannot allow for when it sizes a "
                f"row: {self.lost}; a new fit of the model can"
            )
        if self.mostly_estimated.total:
            rows = counted(self.mostly_estimated.total, noun)
            log.warn(f"most cells had to be estimated in {rows}: {self.mostly_estimated}")
