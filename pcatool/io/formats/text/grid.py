"""From scanned cells to rows of one width: blank rows and comments go, and any other misfit is a fault."""

import re

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure
from pcatool.io import arrays
from pcatool.io.formats.text.cells import NUMBER, Cells, Syntax, TextFaultError, bounds_of, line_ends, skip_footer
from pcatool.io.table import SKIPPING
from pcatool.wording import counted, quoted

_DATUM = re.compile(NUMBER.pattern + rb"|\s*(n/?a|nan|null|#n/a|#[a-z/0]+[!?])\s*", re.IGNORECASE)
_LONGEST_PREAMBLE, _LONGEST_FOOTER = 100, 12


class Grid:
    def __init__(self, text: Array, bounds: Array, width: int, syntax: Syntax, is_dense: bool = False) -> None:
        """`is_dense` says that each line of the text is one row."""
        self.text, self.bounds, self.width, self.syntax, self._is_dense = text, bounds, width, syntax, is_dense
        self.starts = bounds[:-1:2].reshape(-1, width)
        self.ends = bounds[1::2].reshape(-1, width)
        self.rows = len(self.starts)
        self.broken: Array | None = None

    def head(self, rows: int) -> Grid:
        return Grid(self.text, self.bounds[: 2 * rows * self.width + 1], self.width, self.syntax, self._is_dense)

    def texts(self, cells: Array) -> pa.Array:
        """The cells at these flat positions, as they were meant."""
        texts = arrays.take(arrays.texts_over(self.text, self.bounds), 2 * cells)
        quote = self.syntax.quote
        if arrays.holds_any(texts, quote):
            was_quoted = self.syntax.quotes_at(self.text, self.bounds[2 * cells] - 1)
            return arrays.choose(was_quoted, arrays.replaced(texts, 2 * quote.decode(), quote.decode()), texts)
        return texts

    def flat(self, columns: Array) -> Array:
        """The flat positions of these columns' cells, row by row."""
        return np.add.outer(np.arange(self.rows) * self.width, columns).ravel()

    def cells_at(self, positions: Array, columns: Array) -> Array:
        """`self.flat(columns)[positions]`, without making all the others."""
        rows, places = np.divmod(positions, len(columns))
        return np.asarray(rows * self.width + columns[places])

    def column_of(self, cells: Array) -> Grid:
        """The cells at these flat positions, one to a row."""
        text, offsets = arrays.text_parts(self.texts(cells))
        return Grid(text, offsets.repeat(2)[1:], 1, self.syntax)

    def lines(self) -> Array | None:
        """Each row's line, counted from 0; None where that is its own number."""
        if self._is_dense:
            return None
        return np.searchsorted(np.flatnonzero(line_ends(self.text.tobytes())), self.starts[:, 0])


def is_comment(row: list[bytes], width: int) -> bool:
    """Whether a row that starts with the comment sign is a remark, and not data with a label such as #12."""
    if not row[0].startswith(b"#") or (row[0].startswith((b"# ", b"##")) and len(row) != width):
        return True
    if row[0].rstrip().endswith((b"=", b":")):  # The name of a setting, such as #Laser=.
        return True
    return not any(map(_DATUM.fullmatch, row))


def opens_with_comment_sign(cells: Cells, firsts: Array) -> Array:
    starts, syntax = cells.starts[firsts], cells.syntax
    return np.asarray((cells.text[starts] == ord(syntax.comment)) & ~syntax.quotes_at(cells.text, starts - 1))


def follows_blank_line(text: Array, offset: int) -> bool:
    """Whether the line at `offset` comes after an empty one, as a second table or a footer does."""
    before = text[max(offset - 4096, 0) : offset].tobytes()
    return re.search(rb"""(\n|\r(?!\n))[ \t,;|]*(\r\n|\n|\r)["' ]*\Z""", before) is not None


def grid_of(cells: Cells, width: int, *, keep_empty: bool, forgives: bool = False) -> Grid:
    """`keep_empty` takes a row of bare separators as a row of missing cells. If it `forgives`, so is a misfit."""
    firsts, syntax = cells.row_starts, cells.syntax
    counts = cells.row_ends - firsts
    first_starts = cells.starts[firsts]
    hashed = opens_with_comment_sign(cells, firsts)
    maybe_blank = (cells.ends[firsts] == first_starts) | (cells.text[first_starts] <= 32)
    if not (hashed.any() or maybe_blank.any() or (counts != width).any()):
        return Grid(cells.text, cells.bounds, width, syntax, not cells.spans_lines)

    filled = cells.ends > cells.starts
    keep = np.logical_or.reduceat(filled, firsts)
    if keep_empty:
        keep |= (counts == width) & ((width > 1) | syntax.quotes_at(cells.text, first_starts - 1))
    keep &= ~(hashed & (counts == 1) & (width > 1))
    for row in np.flatnonzero(keep & (hashed | (maybe_blank & filled[firsts]))).tolist():
        content = cells.raw(firsts[row], cells.row_ends[row])
        keep[row] = not is_comment(content, width) if hashed[row] else bool(b"".join(content).strip(b" \t\x1a"))

    misfit = keep & (counts < width)
    if (counts > width).any():
        beyond = filled & (np.arange(len(filled)) - np.repeat(firsts, counts) >= width)
        misfit |= keep & np.logical_or.reduceat(beyond, firsts)
    if misfit.any() and not forgives:
        row = int(misfit.argmax())
        fault = _misfit_error(cells, row, counts[row:][keep[row:]], misfit[row:][keep[row:]], width)
        fault.remedies += (SKIPPING,)
        raise fault
    broken = misfit[keep]
    chosen = firsts[keep, None] + np.outer(~broken, np.arange(width))
    grid = Grid(cells.text, bounds_of(cells, chosen.ravel()), width, syntax)
    if broken.any():
        grid.ends[broken], grid.broken = grid.starts[broken], broken
    return grid


def _misfit_error(cells: Cells, row: int, counts: Array, misfit: Array, width: int) -> TextFaultError:
    """`counts` and `misfit` are of this row and those after it."""
    first, stop, delimiter = cells.row_starts[row], cells.row_ends[row], cells.syntax.delimiter
    start, content = cells.starts[first], cells.raw(first, stop)
    shown = cells.text[start : cells.ends[stop - 1]][:200].tobytes().decode(errors="replace")
    cause = f"{counted(counts[0], 'field')} where the table has {width:,}: {quoted(shown)}"
    mend = "mend the row, and put quotes around any text that holds the delimiter"
    if follows_blank_line(cells.text, start) and not any(map(NUMBER.fullmatch, content[1:])):
        return TextFaultError(start, cause, skip_footer("if a second table or a footer starts here"))
    if misfit.all() and len(counts) <= _LONGEST_FOOTER and (len(counts) == 1 or counts.max() < width):
        return TextFaultError(start, cause, "the file may be cut off", skip_footer("if this is a footer"))
    if delimiter == "\t" and sum(map(bool, content)) == width:
        return TextFaultError(start, cause, Cure("if tabs only line the columns up", delimiter="tabs"), mend)
    if delimiter == " " and counts[0] > width:
        advice = "spaces separate the cells here, so put quotes around names that hold one, or save the table as CSV"
        return TextFaultError(start, cause, advice)
    if row < _LONGEST_PREAMBLE and len(counts) > row and (counts == counts[0]).all():
        return TextFaultError(start, cause, lambda place: Cure("if the table starts here", skip_rows=place.line - 1))
    return TextFaultError(start, cause, mend)
