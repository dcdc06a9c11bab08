"""Finding the delimiter of a table from its first lines."""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from pcatool.io.formats.text.cells import Cells, Syntax, TextFaultError, line_ends, scan
from pcatool.io.formats.text.grid import is_comment, opens_with_comment_sign
from pcatool.io.notation import VECTOR, Kind, kind_of

_LINE_END = re.compile(rb"\r\n|\n|\r")
_MOST_LINES = 400
_MOST_CELLS = 4000
SEEN_COLUMNS = 100  # Structure is judged on the first columns alone, however wide the table.


class Line(NamedTuple):
    """A row that is not blank."""

    number: int  # In the file, from 1.
    start: int
    end: int
    fields: int
    used: int  # Fields up to the last that is filled.
    cells: list[str]  # The first SEEN_COLUMNS.
    kinds: list[Kind]
    hashed: bool
    is_preamble: bool = False  # Whether it is one of the # lines that open the text, above rows without that sign.

    @property
    def corner(self) -> str:
        return self.cells[0].strip()

    def fits(self, width: int) -> bool:
        return self.used <= width <= self.fields

    def is_comment(self, width: int) -> bool:
        if not self.hashed:
            return False
        if self.is_preamble and not self.fits(width):
            return True
        # The count is all that matters of the cells that were not kept.
        return is_comment([cell.encode() for cell in self.cells] + [b""] * (self.fields - len(self.cells)), width)


def lines_of(text: bytes, offset: int, syntax: Syntax, missing: tuple[str, ...]) -> list[Line]:
    """The first rows of `text` after `offset`."""
    data = text[offset:] or b"\n"
    cells = _scan_leniently(data, syntax)
    filled = np.append(-1, np.flatnonzero(cells.ends > cells.starts))
    lasts = filled[np.searchsorted(filled, cells.row_ends) - 1]
    numbers = np.searchsorted(np.flatnonzero(line_ends(text)), cells.starts[cells.row_starts] + offset) + 1
    rows = np.column_stack([cells.row_starts, cells.row_ends, lasts, numbers]).tolist()
    lines: list[Line] = []
    seen = position = 0
    for (first, stop, last, number), hashed in zip(rows, opens_with_comment_sign(cells, cells.row_starts), strict=True):
        start, position = position, _after_line_end(data, int(cells.ends[stop - 1]))
        texts = [cell.decode(errors="replace") for cell in cells.raw(first, min(stop, first + SEEN_COLUMNS))]
        if last < first or (stop - first <= SEEN_COLUMNS and not "".join(texts).strip()):
            continue
        kinds: list[Kind] = ["number" if _is_vector(cell) else kind_of(cell, missing) for cell in texts]
        place = number, offset + start, offset + position
        lines.append(Line(*place, stop - first, last + 1 - first, texts, kinds, bool(hashed)))
        seen += len(texts) if "number" in kinds and not hashed else 0
        if (len(lines) >= _MOST_LINES and seen) or seen >= _MOST_CELLS:
            break
    return _with_preamble(lines)


def _with_preamble(lines: list[Line]) -> list[Line]:
    if not any("number" in line.kinds and not line.hashed for line in lines):
        return lines  # The rows themselves may have labels such as #12.
    preamble = [line._replace(is_preamble=True) for line in takewhile(lambda line: line.hashed, lines)]
    return preamble + lines[len(preamble) :]


def _is_vector(cell: str) -> bool:
    return cell.endswith("]") and re.fullmatch(VECTOR, cell.lstrip().lower()) is not None


def _scan_leniently(data: bytes, syntax: Syntax) -> Cells:
    """A stray quote must not count against the true delimiter; it is reported when the table is read."""
    for _ in range(3):
        try:
            return scan(data, syntax)
        except TextFaultError as fault:
            data = data[: fault.offset] + b"_" + data[fault.offset + 1 :]
    return scan(data, syntax._replace(quote=b""))


def _after_line_end(data: bytes, position: int) -> int:
    found = _LINE_END.search(data, position)
    return found.end() if found else len(data)


def common_count(lines: list[Line]) -> int:
    """The field count of most of the table's cells; rows with numbers outvote titles and remarks."""
    votes = Counter[int]()
    for line in lines:
        is_remark = line.is_preamble or line.is_comment(line.fields)
        votes[line.fields] += 1 if is_remark else 1000 * (1 + 2 * line.kinds.count("number"))
    return max(votes, key=lambda count: (votes[count], count))


def find_delimiter(text: bytes, offset: int, syntax: Syntax, missing: tuple[str, ...]) -> tuple[str, list[Line]]:
    """The mark that gives rows of one width, most of whose cells are numbers, under a header that fits."""
    best, best_score, best_lines = ",", 0.0, None
    tabs_suffice = spaces_may_serve = False
    for mark in ("\t", "\t\t", ";", "|", ",", " "):
        is_needless = {"\t\t": tabs_suffice, " ": tabs_suffice or (best_score > 0.6 and not spaces_may_serve)}
        if is_needless.get(mark) or text.find(mark.encode(), offset) < 0:
            continue
        lines = lines_of(text, offset, syntax._replace(delimiter=mark), missing)
        rows = [line for line in lines if not line.is_preamble]
        regularity, score = _fitness(rows)
        if mark.startswith("\t"):
            # Spaces in a table of tabs are those of its labels, unless they stand between numbers.
            spaces_may_serve = 2 * sum(any(map(_holds_numbers, line.cells)) for line in rows) > len(rows)
            tabs_suffice = regularity > 0.8 and not spaces_may_serve and (regularity == 1 or b"\t\t" not in text)
        if mark == " " and best_score and _cuts_across(rows, best):
            continue
        if score > best_score and (mark != "\t\t" or regularity == 1):
            best, best_score, best_lines = mark, score, lines
    return best, best_lines or lines_of(text, offset, syntax._replace(delimiter=best), missing)


def _cuts_across(lines: list[Line], mark: str) -> bool:
    """Whether most cells are text around that other mark, as when spaces cut up `grade 1,grade 3,grade 2`."""
    cells = [pair for line in lines for pair in zip(line.cells, line.kinds, strict=True)]
    return 2 * sum(kind == "text" and mark in cell.strip(mark) for cell, kind in cells) > len(cells)


def _holds_numbers(cell: str) -> bool:
    return " " in cell and kind_of(cell) == "text" and all(kind_of(word) != "text" for word in cell.split())


def _fitness(lines: list[Line]) -> tuple[float, float]:
    """The share of the rows that have one width, and that times the share of their cells that are numbers."""
    width = common_count(lines) if lines else 0
    lines = [line for line in lines if not line.is_comment(width)]
    rows = [line for line in lines if line.fields == width]
    if width < 2 or not rows:
        return 0.0, 0.0
    first = next((line for line in rows if "number" in line.kinds), rows[0])
    above, below = lines[: lines.index(first)], lines[lines.index(first) :]
    regularity = sum(line.fields == width for line in below) / len(below)
    kinds = Counter(kind for line in below if line.fields == width for kind in line.kinds)
    numbers = kinds["number"] / max(kinds["number"] + kinds["text"], 1)
    headed = not above or any(line.used <= width <= line.fields + 1 and line.fields > 1 for line in above)
    regularity *= 1 if headed else 0.25
    return regularity, regularity * (numbers + 0.001)
