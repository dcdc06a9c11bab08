"""Noticing codes such as 9 among answers from 1 to 5. They are not far from the answers, but a gap sets them apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Cure
from pcatool.records import Log
from pcatool.wording import listed

_CODES = (7, 8, 9), (97, 98, 99)
_HIGHEST_ANSWER = 11
_MOST_COLUMNS, _MOST_ROWS = 500, 2000
# Of codes times unused numbers below them. Among many columns of counts, one may have a small gap by chance.
_ENOUGH_IN_ALL, _ENOUGH_IN_ONE = 4, 12


class ScaleCodes(NamedTuple):
    codes: list[int]
    top: int  # The highest answer.
    columns: list[int]

    @staticmethod
    def of(values: Array) -> "ScaleCodes | None":
        """From a table's first rows."""
        if values.shape[1] > _MOST_COLUMNS:
            return None
        values = values[:_MOST_ROWS]
        highest = np.fmax.reduce(values, initial=0)
        for family in _CODES:
            counts = {column: _counts(values[:, column]) for column in np.flatnonzero(highest == family[-1]).tolist()}
            items = {column: its for column, its in counts.items() if its is not None}
            if items and (found := _beyond_gap(np.sum(list(items.values()), axis=0), family, _ENOUGH_IN_ALL)):
                return ScaleCodes(*found, list(items))
            alone = {column: _beyond_gap(its, family, _ENOUGH_IN_ONE) for column, its in items.items()}
            if found := next(filter(None, alone.values()), None):
                return ScaleCodes(*found, [column for column, its in alone.items() if its])
        return None

    def warn(self, features: Sequence[str], log: Log) -> None:
        codes = list(map(str, self.codes))
        names = listed([features[column] for column in self.columns])
        verb, subject = ("stands", "it means") if len(codes) == 1 else ("stand", "they mean")
        log.warn(
            f"{' and '.join(codes)} {verb} apart from the other values, which end at {self.top}, in {names}",
            Cure(f"if {subject} missing", na_values=codes),
        )


def _counts(cells: Array) -> Array | None:
    """How often each whole number from 0 up occurs; None if there are others."""
    cells = cells[~np.isnan(cells)]
    return None if (cells < 0).any() or (cells % 1).any() else np.bincount(cells.astype(np.intp))


def _beyond_gap(counts: Array, family: tuple[int, ...], enough: int) -> tuple[list[int], int] | None:
    """The codes and the highest answer, if the answers fill a scale and end abruptly, as counts do not."""
    seen = np.flatnonzero(counts)
    answers, *others = np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1)
    codes, top = seen[len(answers) :].tolist(), int(answers[-1])
    if not others or answers[0] > 1 or len(answers) < 2 or top > _HIGHEST_ANSWER or not set(codes) <= set(family):
        return None
    coded = int(counts[codes].sum())
    is_abrupt = counts[top] >= max(3, counts[answers].max() / 20)
    is_plain = coded * min(codes[0] - top - 1, 4) >= enough and coded < counts.sum() / 3
    # A lone 99 is far enough off for the search of the whole table to find.
    return (codes, top) if is_abrupt and is_plain and codes != [99] else None
