"""Counting rows, missing cells and matched names while a pass runs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.compute.sparse import Sparse, cellwise
from pcatool.errors import Cure, PcaError
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Source, no_rows_error
from pcatool.records import Log
from pcatool.report.outcome import Outcome
from pcatool.wording import counted, listed
from pcatool.workflow.labelling import Labelling, Matches

_MOST_LEFT_OUT = 20


def by_name(counts: Array | int, features: Sequence[str]) -> dict[str, int]:
    """The counts that are not zero, the largest first. A name that repeats gets its largest."""
    counts, named = np.atleast_1d(counts), dict[str, int]()
    for column in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        named.setdefault(features[column], int(counts[column]))
    return named


class RowCounts(NamedTuple):
    rows: int
    early: int  # Those without the past that a step needs.
    incomplete: int  # Of the others, before any filling.
    missing: Array | int  # For each column; a plain 0 while there are none.
    matches: Matches | None
    unseen: Counter[str]

    @staticmethod
    def of(block: Block, labelling: Labelling) -> "RowCounts":
        counts = RowCounts(len(block.values), block.early, 0, 0, labelling.matches(block), block.unseen)
        if block.estimated is None and block.complete is None:
            return counts
        gaps = (cellwise(np.isnan, block.values) if block.estimated is None else block.estimated)[block.early :]
        if isinstance(gaps, Sparse):
            return counts._replace(incomplete=int(np.count_nonzero(gaps.row_sums())), missing=gaps.column_sums())
        gaps = gaps[gaps.any(axis=1)]
        return counts._replace(incomplete=len(gaps), missing=np.count_nonzero(gaps, axis=0))

    def outcome(
        self, source: Source, labelling: Labelling, features: Sequence[str], log: Log, *, filled: bool
    ) -> Outcome:
        """Close the pass: refuse an empty table, report names that did not match, and say what was read."""
        if not self.rows:
            raise no_rows_error(source.inputs.name)
        labelling.report(self.matches, log)
        if unseen := [f"{name} ({count:,})" for name, count in self.unseen.most_common()]:
            log.warn(f"levels that the model has not seen count as missing cells, in {listed(unseen)}")
        early = [f"no past for the first {counted(self.early, 'row')}, so no scores"] if self.early else []
        return Outcome(
            name=source.inputs.name,
            rows_read=self.rows,
            rows_used=self.rows - self.early - (0 if filled else self.incomplete),
            labels=labelling.columns,
            ignored=[column for column in source.layout.columns if column.role == "ignored"],
            notes=[*source.notes, *early],
            missing=by_name(self.missing, features),
            filled=filled,
            dropped_at=source.inspection.dropped.positions if source.inspection else (),
        )

    def gaps(self, features: Sequence[str]) -> str:
        return listed([f"{name} ({count:,})" for name, count in by_name(self.missing, features).items()], 5)

    def require_most_rows(self, inputs: Inputs, features: Sequence[str]) -> None:
        if 2 * self.incomplete <= self.rows:
            return
        counts = by_name(self.missing, features)
        # Without these, no more than half the rows can have a gap.
        worst = list(counts)[: int(np.count_nonzero(2 * np.cumsum(list(counts.values())[::-1]) > self.rows))]
        cures = [Cure("to estimate the cells", missing="impute")]
        if len(worst) <= min(len(set(features)) - 2, _MOST_LEFT_OUT) and not inputs.first.vector_widths:
            without = Cure(
                "to leave out the worst", **{"drop_rows" if inputs.first.is_transposed else "exclude": worst}
            )
            cures.insert(2 * counts[worst[-1]] <= self.rows, without)
        raise PcaError(
            f"{inputs.name}: {self.incomplete:,} of {self.rows:,} rows have missing cells, so dropping them "
            f"would lose most of the table; missing in {self.gaps(features)}",
            *cures,
        )
