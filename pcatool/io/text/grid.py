"""From scanned cells to rows of one width: blank rows and comments go, and any other misfit is a fault."""

import re

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.text.scanning import HASH, NUMBER, QUOTE, Cells, TextFaultError, bounds_of
from pcatool.wording import counted, quoted

_DATUM = re.compile(NUMBER.pattern + rb"|\s*(n/?a|nan|null|#n/a|#[a-z/0]+[!?])\s*", re.IGNORECASE)
_LONGEST_PREAMBLE, _LONGEST_FOOTER = 100, 12
_SPACES_HINT = "spaces separate the cells here, so put quotes around names that hold one, or save the table as CSV"


class Grid:
    def __init__(self, text: Array, bounds: Array, width: int) -> None:
        self.text, self.bounds, self.width = text, bounds, width
        self.starts = bounds[:-1:2].reshape(-1, width)
        self.ends = bounds[1::2].reshape(-1, width)
        self.rows = len(self.starts)

    def head(self, rows: int) -> "Grid":
        return Grid(self.text, self.bounds[: 2 * rows * self.width + 1], self.width)

    def texts(self, cells: Array) -> pa.Array:
        """The cells at these flat positions, as they were meant."""
        texts = arrays.take(arrays.texts_over(self.text, self.bounds), 2 * cells)
        if arrays.holds_any(texts, b'"'):
            was_quoted = self.text[self.bounds[2 * cells] - 1] == QUOTE
            return arrays.choose(was_quoted, arrays.replaced(texts, '""', '"'), texts)
        return texts

    def flat(self, columns: Array) -> Array:
        """The flat positions of these columns' cells, row by row."""
        return np.add.outer(np.arange(self.rows) * self.width, columns).ravel()


def is_comment(row: list[bytes], width: int) -> bool:
    """Whether a row that starts with # is a remark, and not data with a label such as #12."""
    if row[0].startswith((b"# ", b"##")) and len(row) != width:
        return True
    return not any(map(_DATUM.fullmatch, row))


def grid_of(cells: Cells, width: int, footer_rows: int = 0, *, keep_empty: bool, spaced: bool) -> Grid:
    """`keep_empty` takes a row of bare separators as a row of missing cells; `spaced` says spaces separate."""
    firsts = cells.row_starts
    counts = cells.row_ends - firsts
    first_starts = cells.starts[firsts]
    hashed = (cells.text[first_starts] == HASH) & (cells.text[first_starts - 1] != QUOTE)
    maybe_blank = (cells.ends[firsts] == first_starts) | (cells.text[first_starts] <= 32)
    if not (footer_rows or hashed.any() or maybe_blank.any() or (counts != width).any()):
        return Grid(cells.text, cells.bounds, width)

    filled = cells.ends > cells.starts
    keep = np.logical_or.reduceat(filled, firsts)
    if keep_empty:
        keep |= (counts == width) & ((width > 1) | (cells.text[first_starts - 1] == QUOTE))
    for row in np.flatnonzero(hashed | (maybe_blank & filled[firsts])).tolist():
        content = cells.raw(firsts[row], cells.row_ends[row])
        keep[row] = not is_comment(content, width) if hashed[row] else bool(b"".join(content).strip(b" \t\x1a"))
    if footer_rows:
        keep[np.flatnonzero(keep)[-footer_rows:]] = False

    misfit = keep & (counts < width)
    if (counts > width).any():
        beyond = filled & (np.arange(len(filled)) - np.repeat(firsts, counts) >= width)
        misfit |= keep & np.logical_or.reduceat(beyond, firsts)
    if misfit.any():
        row = int(misfit.argmax())
        start = cells.text[first_starts[row] : cells.ends[cells.row_ends[row] - 1]][:200].tobytes()
        cause = (
            f"{counted(counts[row], 'field')} where the table has {width:,}: {quoted(start.decode(errors='replace'))}"
        )
        hint = _cure_for_misfit(row, counts[row:][keep[row:]], misfit[row:][keep[row:]], width, footer_rows)
        raise TextFaultError(first_starts[row], cause, _SPACES_HINT if spaced and counts[row] > width else hint)
    return Grid(cells.text, bounds_of(cells, np.add.outer(firsts[keep], np.arange(width)).ravel()), width)


def _cure_for_misfit(row: int, counts: Array, misfit: Array, width: int, footer_rows: int) -> str:
    """`counts` and `misfit` are of this row and those after it."""
    if misfit.all() and (len(counts) == 1 or counts.max() < width):
        if len(counts) > _LONGEST_FOOTER and (counts > 2).all():
            return "a second table seems to start here, or the rest of this one's columns; save one table per file"
        return f"the file may be cut off; if this is a footer, use --skip-footer {footer_rows + len(counts)}"
    hint = "mend the row, and put quotes around any text that holds the delimiter"
    if misfit.sum() > 1 and counts[0] > width:
        return hint + "; if the table starts here, use --skip-rows {lines_above}"
    return hint + ("; if the table starts further down, use --skip-rows" if row < _LONGEST_PREAMBLE else "")
