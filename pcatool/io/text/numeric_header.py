"""Whether a first row of numbers names the columns, as years, doses and wavelengths do."""

import re

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io.text.dialect import Line
from pcatool.io.text.scanning import TextFaultError

_COLUMN_WORD = re.compile(
    r"(?i)\W*((sample|subject|gene|row)[ _.]?)?(samples?|names?|id|label|class|group|country|region|gene|date|time)\W*"
)


def is_numeric_header(first: Line, below: list[Line], numeric: list[int]) -> bool:
    """Raises where the evidence is mixed, since either mistake would go unnoticed."""
    table = np.array([[_value(line, at) for at in numeric] for line in [first, *below]])
    has_number = ~np.isnan(table[0])
    top, rest = table[0, has_number], table[1:, has_number]
    has_words = any(first.kinds[at] == "text" for at in numeric if at < len(first.kinds))
    is_doubtful = has_words
    if below and top.size and len(np.unique(top)) == len(top):
        if _heads_a_label(first, below, table[1:, 0] if numeric[0] == 0 else None):
            return True
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        reach = 2 * (high - low) + (0 if len(rest) > 4 else np.abs(high))
        apart = ((top < low - reach) | (top > high + reach)).mean() > 0.5
        ordered = len(top) > 1 and _monotonic(top[None])[0]
        alone_ordered = ordered and _monotonic(rest).mean() < 0.5
        even = alone_ordered and np.ptp(np.diff(top)) < 1e-9 * np.ptp(top)
        whole = (top % 1 == 0).all()
        alone_whole = whole and np.mean(rest % 1 > 0) > 0.5
        years = whole and ((top >= 1800) & (top <= 2200)).all()
        counting = even and whole and top[0] in (0, 1) and top[1] == top[0] + 1
        if (
            (apart and (alone_ordered or years or (ordered and whole)))
            or (alone_whole and (years or counting or (even and len(top) > 2)))
            or (alone_ordered and len(top) >= 8)
            or (has_words and (alone_whole or ordered or apart))
        ):
            return True
        is_doubtful |= bool(
            (even and (len(top) >= 4 or years or (counting and top[0] == 0)))
            or (alone_ordered and len(top) >= 5)
            or (alone_whole and len(top) >= 3)
        )
    if is_doubtful:
        raise TextFaultError(
            first.start,
            "this line could be the column names or a row of data",
            "say which with --header or --no-header",
        )
    return False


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
