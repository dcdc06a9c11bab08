"""Whether a first row of numbers names the columns, as years, doses and wavelengths do."""

import re
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io.text.dialect import Line
from pcatool.io.text.scanning import TextFaultError

_COLUMN_WORD = re.compile(
    r"(?i)\W*((sample|subject|gene|row)[ _.]?)?(samples?|names?|id|label|class|group|country|region|gene|date|time)\W*"
)


class _Signs(NamedTuple):
    """What sets a row of distinct numbers off from the rows below it."""

    length: int
    apart: bool  # Most lie far outside their columns' ranges.
    ordered: bool
    alone_ordered: bool  # ...and the rows below are not.
    even: bool  # ...and in equal steps.
    whole: bool
    alone_whole: bool
    years: bool
    counts_from: float | None  # 0 or 1, if it counts up from there.

    def prove_names(self, has_words: bool) -> bool:
        counting = self.counts_from is not None
        return (
            (self.apart and (self.alone_ordered or self.years or (self.ordered and self.whole)))
            or (self.alone_whole and (self.years or counting or (self.even and self.length > 2)))
            or (self.alone_ordered and self.length >= 8)
            or (has_words and (self.alone_whole or self.ordered or self.apart))
        )

    def suggest_names(self) -> bool:
        return (
            (self.even and (self.length >= 4 or self.years or self.counts_from == 0))
            or (self.alone_ordered and self.length >= 5)
            or (self.alone_whole and self.length >= 3)
        )


def _signs_of(top: Array, rest: Array) -> _Signs:
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    reach = 2 * (high - low) + (0 if len(rest) > 4 else np.abs(high))  # A few rows say little of a range.
    ordered = len(top) > 1 and bool(_monotonic(top[None])[0])
    alone_ordered = ordered and bool(_monotonic(rest).mean() < 0.5)
    even = alone_ordered and bool(np.ptp(np.diff(top)) < 1e-9 * np.ptp(top))
    whole = bool((top % 1 == 0).all())
    return _Signs(
        length=len(top),
        apart=bool(((top < low - reach) | (top > high + reach)).mean() > 0.5),
        ordered=ordered,
        alone_ordered=alone_ordered,
        even=even,
        whole=whole,
        alone_whole=whole and bool(np.mean(rest % 1 > 0) > 0.5),
        years=whole and bool(((top >= 1800) & (top <= 2200)).all()),
        counts_from=top[0] if even and top[0] in (0, 1) and top[1] == top[0] + 1 else None,
    )


def is_numeric_header(first: Line, below: list[Line], numeric: list[int], cure: str) -> bool:
    """Raises where the evidence is mixed, since either mistake would go unnoticed."""
    table = np.array([[_value(line, at) for at in numeric] for line in [first, *below]])
    has_number = ~np.isnan(table[0])
    top, rest = table[0, has_number], table[1:, has_number]
    is_doubtful = has_words = any(first.kinds[at] == "text" for at in numeric if at < len(first.kinds))
    if below and len(np.unique(top)) == len(top):
        if (top.size or numeric == [0]) and _heads_a_label(first, below, table[1:, 0] if numeric[0] == 0 else None):
            return True
        if top.size:
            signs = _signs_of(top, rest)
            if signs.prove_names(has_words):
                return True
            is_doubtful |= signs.suggest_names()
    if is_doubtful:
        raise names_or_data(first, cure)
    return False


def names_or_data(line: Line, cure: str) -> TextFaultError:
    return TextFaultError(line.start, "this line could be the column names or a row of data", cure)


def _heads_a_label(first: Line, below: list[Line], first_column: Array | None) -> bool:
    """Whether the corner cell is a word such as "sample", or is blank above row names."""
    corner = first.cells[0].strip()
    if corner:
        return _COLUMN_WORD.fullmatch(corner) is not None
    are_names = first_column is None or bool((np.diff(first_column) > 0).all())
    return are_names and all(line.kinds[0] != "missing" for line in below)


def _monotonic(rows: Array) -> Array:
    steps = np.diff(rows, axis=1)
    return np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))


def _value(line: Line, column: int) -> float:
    try:
        return float(line.cells[column].replace(",", "."))
    except (ValueError, IndexError):
        return np.nan
