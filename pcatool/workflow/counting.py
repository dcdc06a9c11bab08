"""Counting rows, missing cells and matched names while a pass runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io.inspection.whole_table import Inspection
from pcatool.io.stream.blocks import Block
from pcatool.io.stream.inputs import Inputs
from pcatool.io.stream.source import Source, no_rows_error
from pcatool.records import Log
from pcatool.report.outcome import Account
from pcatool.wording import listed
from pcatool.workflow.labelling import Labelling, Matches

_MOST_LEFT_OUT = 20


def by_name(counts: Array | int, features: Sequence[str]) -> dict[str, int]:
    """The counts that are not zero, the largest first."""
    counts = np.atleast_1d(counts)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return {features[column]: int(counts[column]) for column in order}


@dataclass(frozen=True)
class Census:
    rows: int
    incomplete: int
    missing: Array | int  # For each column; a plain 0 while there are none.
    matches: Matches | None
    inspection: Inspection

    @staticmethod
    def of(block: Block, labelling: Labelling) -> "Census":
        if block.complete is None:
            return Census(len(block.values), 0, 0, labelling.matches(block), block.inspection)
        gaps = np.isnan(block.values[~block.complete])
        return Census(
            len(block.values), len(gaps), np.count_nonzero(gaps, axis=0), labelling.matches(block), block.inspection
        )

    def merge(self, other: "Census") -> "Census":
        return Census(
            self.rows + other.rows,
            self.incomplete + other.incomplete,
            self.missing + other.missing,
            self.matches and other.matches and self.matches.merge(other.matches),
            self.inspection.merge(other.inspection),
        )

    def account(
        self, source: Source, labelling: Labelling, features: Sequence[str], log: Log, *, filled: bool
    ) -> Account:
        """Close the pass: refuse an empty table, report names that did not match, and say what was read."""
        if not self.rows:
            raise no_rows_error(source.inputs.name)
        notes = self.inspection.conclude(source.inputs, source.layout, log)
        labelling.report(self.matches, log)
        return Account(
            name=source.inputs.name,
            rows_read=self.rows,
            rows_used=self.rows if filled else self.rows - self.incomplete,
            labels=labelling.columns,
            ignored=[column for column in source.layout.columns if column.role == "ignored"],
            notes=[*source.inputs.notes, *notes],
            missing=by_name(self.missing, features),
            filled=filled,
            dropped_at=self.inspection.dropped.positions,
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
        if len(worst) <= min(len(features) - 2, _MOST_LEFT_OUT) and not inputs.first.vector_widths:
            without = Cure(
                "to leave out the worst", **{"drop_rows" if inputs.first.is_transposed else "exclude": worst}
            )
            cures.insert(2 * counts[worst[-1]] <= self.rows, without)
        raise PcaError(
            f"{inputs.name}: {self.incomplete:,} of {self.rows:,} rows have missing cells, so dropping them "
            f"would lose most of the table; missing in {self.gaps(features)}",
            *cures,
        )
