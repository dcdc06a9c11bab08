"""Rows that parse like samples and are none: totals, and a header of numbers that comes again."""

import re

import numpy as np

from pcatool.io import arrays
from pcatool.io.notation import NumberStyle
from pcatool.io.text.grid import Grid
from pcatool.io.text.numbers import evidence_in
from pcatool.io.text.scanning import SPACE, TextFaultError
from pcatool.wording import quoted

_TOTAL = re.compile(r"(?i:(grand |sub)?totals?|sum|summe|gesamt|mean|average|avg)|All")
# Max may be a person and SD a state, so these count only in company.
_SPREAD = re.compile(r"(?i:sd|std|std?\.? ?dev\.?|sem?|%? ?(cv|rsd) ?(%|\(%\))?)")
_STATISTIC = re.compile(
    rf"{_TOTAL.pattern}|{_SPREAD.pattern}|(?i:median|min(imum)?|max(imum)?|count|n|range|var(iance)?|lo[dq])"
)
_MOST_LABEL_COLUMNS = 20
_LAST_ROWS = 12
REPEATED_HEADER_HINT = "the header is repeated here; give the files separately and not joined"


def footer_hint(rows: int) -> str:
    return f"leave {'it' if rows == 1 else 'them'} out with --skip-footer {rows}, or go on with --skip-footer 0"


def refuse_totals(grid: Grid) -> None:
    """A last row called "Total" would be the table's greatest outlier."""
    rows = np.arange(max(grid.rows - _LAST_ROWS, 0), grid.rows)
    initials = grid.text[grid.starts[rows, :_MOST_LABEL_COLUMNS]]
    for column in np.flatnonzero(((initials > ord("9")) | (initials == SPACE)).any(axis=0)):
        words = [cell.strip(" :") for cell in grid.texts(rows[::-1] * grid.width + column).to_pylist()]
        count = _summary_rows(words)
        if not count:
            continue
        labels = grid.texts(grid.flat(np.array([column]))).to_pylist()
        if labels.count(labels[-count]) == 1:  # Otherwise it is a group, such as a rating of "average".
            what = "the last row" if count == 1 else f"the first of the last {count} rows"
            cause = f"{what}, {quoted(words[count - 1])}, looks like a summary and not a sample"
            raise TextFaultError(grid.starts[-count, 0], cause, footer_hint(count))


def _summary_rows(words: list[str]) -> int:
    """How many rows make up a summary, given the last rows' labels from the bottom up."""
    known = [bool(_STATISTIC.fullmatch(word)) for word in words]
    for start in range(len(words)) if any(known) else ():
        end = next((at for at in range(start, len(words)) if not known[at]), start)
        run = words[start:end]
        # Rows with unknown labels may follow, once a mean and a deviation have shown that the samples are over.
        if any(map(_TOTAL.fullmatch, run)) and (not start or any(map(_SPREAD.fullmatch, run))):
            return end
    return 0


def mentions_totals(rows: bytes) -> bool:
    # Looking for one byte is far quicker than for several, and settles it for a table of numbers.
    return any(word[-1] in rows and word in rows for word in (b"otal", b"OTAL"))


def refuse_subtotals(grid: Grid, style: NumberStyle) -> None:
    """A row called "… total" that is the sum of the rows before it or, at the top, of those after it."""
    columns = np.arange(min(grid.width, _MOST_LABEL_COLUMNS))
    named = arrays.matches(grid.texts(grid.flat(columns)), r"(?i)\b(sub)?totals?\b").reshape(grid.rows, len(columns))
    marked = np.flatnonzero(named.any(axis=1)).tolist()
    values = evidence_in(grid, columns, style).values
    for before, row, after in zip([-1, *marked], marked, [*marked[1:], grid.rows], strict=False):
        group = values[before + 1 : row] if row else values[1:after]
        figures = np.nan_to_num(values[row]) != 0
        is_sum = figures & np.isclose(np.nansum(group, axis=0), values[row], rtol=1e-3, atol=0)
        if len(group) > 1 and 2 * is_sum.sum() > max(figures.sum(), 2) and row < grid.rows - 1:
            raise TextFaultError(
                grid.starts[row, 0],
                "this row holds the totals of other rows, and is no sample",
                "remove the totals from the table, or go on with --skip-footer 0",
            )


def refuse_repeated_header(data: bytes, header: bytes) -> None:
    for found in re.finditer(re.escape(header) + rb"[\r\n]", data):
        if not found.start() or data[found.start() - 1] in b"\r\n":
            raise TextFaultError(found.start(), "this row is the same as the header", REPEATED_HEADER_HINT)
