"""Counting rows, missing cells and matched names while a pass runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io.blocks import Block
from pcatool.io.source import Source, no_rows_error
from pcatool.records import Log
from pcatool.report.account import Account
from pcatool.wording import argument, listed
from pcatool.workflow.labelling import Labelling, Matches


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

    @staticmethod
    def of(block: Block, labelling: Labelling) -> "Census":
        if block.complete is None:
            return Census(len(block.values), 0, 0, labelling.matches(block))
        gaps = np.isnan(block.values[~block.complete])
        return Census(len(block.values), len(gaps), np.count_nonzero(gaps, axis=0), labelling.matches(block))

    def merge(self, other: "Census") -> "Census":
        return Census(
            self.rows + other.rows,
            self.incomplete + other.incomplete,
            self.missing + other.missing,
            self.matches and other.matches and self.matches.merge(other.matches),
        )

    def account(
        self, source: Source, labelling: Labelling, features: Sequence[str], log: Log, *, filled: bool
    ) -> Account:
        """Close the pass: refuse an empty table, report names that did not match, and say what was read."""
        if not self.rows:
            raise no_rows_error(source.inputs.name)
        labelling.report(self.matches, log)
        return Account(
            name=source.inputs.name,
            rows_read=self.rows,
            rows_used=self.rows if filled else self.rows - self.incomplete,
            labels=labelling.columns,
            ignored=[column for column in source.layout.columns if column.role == "ignored"],
            notes=source.inputs.notes,
            missing=by_name(self.missing, features),
            filled=filled,
        )

    def gaps(self, features: Sequence[str]) -> str:
        return listed([f"{name} ({count:,})" for name, count in by_name(self.missing, features).items()], 5)

    def require_most_rows(self, name: str, features: Sequence[str]) -> None:
        if 2 * self.incomplete > self.rows:
            worst = argument(features[int(np.argmax(self.missing))])
            raise PcaError(
                f"{name}: {self.incomplete:,} of {self.rows:,} rows have missing cells, so dropping them "
                f"would lose most of the table; missing in {self.gaps(features)}",
                f"fill the cells with --missing impute or --missing mean, or leave columns out with -x {worst}",
            )
