"""Noticing the codes that loggers and surveys write for a missing value: 9999, −200, or 9 among answers from 1 to 5."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array, down_columns
from pcatool.errors import Cure
from pcatool.records import Log
from pcatool.wording import counted, listed

_WIDEST_BY_COLUMN = 256  # The columns of a wider table are of one kind, and are judged together.
_NINES = [float("9" * digits + decimals) for digits in range(2, 11) for decimals in ("", ".9", ".99", ".999")]
_CODES = np.array([*_NINES, 888, 8888, 777, 7777, 998, 9998, 32767, 32768, 65535, 1e20, 1e30, 1e36, 9.96921e36])
_CODES = np.sort(np.concatenate([_CODES, _CODES.astype(np.float32)]))
_SCALE_CODES = (7, 8, 9), (97, 98, 99)
_HIGHEST_ANSWER = 11
_MOST_COLUMNS, _MOST_ROWS = 500, 2000
# Of codes times unused numbers below them. Among many columns of counts, one may have a small gap by chance.
_ENOUGH_IN_ALL, _ENOUGH_IN_ONE = 4, 12


class Extremes(NamedTuple):
    """Each array has a row for the columns' lowest values, and one for their highest, negated."""

    ends: Array
    counts: Array  # How often an end occurs, if it looks like a code.
    inner: Array  # The next value after such an end; otherwise the end itself.

    @staticmethod
    def of(values: Array, ends: Array) -> Extremes:
        """`ends` are those of `ends_of`."""
        if np.isnan(ends).any():
            ends = ends_of(values, np.fmin, np.fmax)
        counts, inner = np.zeros(ends.shape, int), ends.copy()
        is_code = _CODES[np.searchsorted(_CODES[:-1], np.abs(ends))] == np.abs(ends)
        is_code[0] |= (ends[0] == -9) | ((ends[0] < 0) & (ends[0] == 10 * np.rint(ends[0] / 10)))
        for side, column in zip(*is_code.nonzero(), strict=True):
            cells = (values[:, column] if ends.shape[1] > 1 else values.ravel("K")) * (-1 if side else 1)
            is_end = cells == ends[side, column]
            counts[side, column] = is_end.sum()
            inner[side, column] = np.fmin.reduce(cells[~is_end], initial=np.inf)
        return Extremes(ends, counts, inner)

    def merge(self, other: Extremes) -> Extremes:
        ends = np.minimum(self.ends, other.ends)
        ours, theirs = self.ends == ends, other.ends == ends
        inner = np.minimum(np.where(ours, self.inner, self.ends), np.where(theirs, other.inner, other.ends))
        return Extremes(ends, self.counts * ours + other.counts * theirs, inner)

    @np.errstate(invalid="ignore")
    def warn(self, features: Sequence[str], log: Log) -> None:
        gaps, spread = self.inner - self.ends, -self.inner.sum(axis=0)
        is_alone_negative = np.array([(self.ends[0] < 0) & (self.inner[0] >= 0), np.zeros(len(spread), bool)])
        least_gaps = np.where(self.counts < 3, 3, np.where(is_alone_negative, 0.05, 1)) * spread
        found: dict[float, dict[str, int]] = {}
        for side, column in np.argwhere((self.counts > 0) & (gaps > least_gaps) & (spread > 0)).tolist():
            code = float(f"{self.ends[side, column] * (-1 if side else 1):.10g}")
            code = code if code in _NINES or code % 1 == 0 else float(f"{code:.7g}")
            name = features[column] if len(features) == len(spread) else "the table"
            found.setdefault(code, {})[name] = int(self.counts[side, column])
        for code, counts in found.items():
            log.warn(
                f"{code:.10g} stands far from the other values, in {counted(sum(counts.values()), 'cell')} of "
                f"{listed(list(counts))}",
                Cure("if it means missing", na_values=[f"{code:.10g}"]),
            )


@np.errstate(invalid="ignore")
def ends_of(values: Array, least: np.ufunc = np.minimum, most: np.ufunc = np.maximum) -> Array:
    """NaN where a cell is missing."""
    if values.shape[1] <= _WIDEST_BY_COLUMN:
        return np.array([down_columns(least, values, np.inf), -down_columns(most, values, -np.inf)], float)
    return np.array(
        [[least.reduce(values, None, initial=np.inf)], [-most.reduce(values, None, initial=-np.inf)]], float
    )


class ScaleCodes(NamedTuple):
    codes: list[int]
    top: int  # The highest answer.
    columns: list[int]

    @staticmethod
    def of(values: Array) -> ScaleCodes | None:
        """From a table's first rows."""
        if values.shape[1] > _MOST_COLUMNS:
            return None
        values = values[:_MOST_ROWS]
        highest = np.fmax.reduce(values, initial=0)
        for family in _SCALE_CODES:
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
