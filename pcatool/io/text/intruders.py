"""Rows that parse like samples and are none: totals at the end, and a header of numbers that comes again."""

import re

import numpy as np

from pcatool.io.text.grid import Grid
from pcatool.io.text.scanning import TextFaultError
from pcatool.wording import quoted

_TOTAL = re.compile(r"(?i)(grand |sub)?totals?|sum|summe|gesamt|mean|average|avg")
# Max may be a person and SD a state, so these count only in company.
_STATISTIC = re.compile(rf"{_TOTAL.pattern}|median|sd|std|std?\.? ?dev\.?|sem?|min(imum)?|max(imum)?|count|n|cv")
_MOST_LABEL_COLUMNS = 20
_LAST_ROWS = 12
REPEATED_HEADER_HINT = "the header is repeated here; give the files separately and not joined"


def footer_hint(rows: int) -> str:
    return f"leave {'it' if rows == 1 else 'them'} out with --skip-footer {rows}, or go on with --skip-footer 0"


def refuse_totals(grid: Grid) -> None:
    """A last row called "Total" would be the table's greatest outlier."""
    rows = np.arange(max(grid.rows - _LAST_ROWS, 0), grid.rows)
    columns = np.arange(min(grid.width, _MOST_LABEL_COLUMNS))
    cells = grid.texts(np.add.outer(columns, rows[::-1] * grid.width).ravel()).to_pylist()
    for column in columns:
        words = [cell.strip(" :") for cell in cells[column * len(rows) : (column + 1) * len(rows)]]
        count = next((at for at, word in enumerate(words) if not _STATISTIC.fullmatch(word)), 0)
        if not any(map(_TOTAL.fullmatch, words[:count])):
            continue
        labels = grid.texts(grid.flat(np.array([column]))).to_pylist()
        if labels.count(labels[-1]) == 1:  # Otherwise it is a group, such as a rating of "average".
            what = "the last row" if count == 1 else f"the first of the last {count} rows"
            cause = f"{what}, {quoted(words[count - 1])}, looks like a summary and not a sample"
            raise TextFaultError(grid.starts[-count, 0], cause, footer_hint(count))


def refuse_repeated_header(data: bytes, header: bytes) -> None:
    for found in re.finditer(re.escape(header) + rb"[\r\n]", data):
        if not found.start() or data[found.start() - 1] in b"\r\n":
            raise TextFaultError(found.start(), "this row is the same as the header", REPEATED_HEADER_HINT)
