"""Finding the delimiter of a table from its first lines."""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from pcatool.io.text.grid import is_comment
from pcatool.io.text.numbers import NUMBER_LIKE
from pcatool.io.text.scanning import HASH, QUOTE, Cells, TextFaultError, scan

Kind = Literal["number", "missing", "text"]
_CANDIDATES = "\t;|, "
_MOST_LINES = 400
_MOST_CELLS = 4000
SEEN_COLUMNS = 100  # Structure is judged on the first columns alone, however wide the table.
_NUMBER_LIKE = re.compile(NUMBER_LIKE)


class Line(NamedTuple):
    """A row that is not blank."""

    start: int
    end: int
    fields: int
    used: int  # Fields up to the last that is filled.
    cells: list[str]  # The first SEEN_COLUMNS.
    kinds: list[Kind]
    hashed: bool

    def fits(self, width: int) -> bool:
        return self.used <= width <= self.fields

    def is_comment(self, width: int) -> bool:
        # The count is all that matters of the cells that were not kept.
        cells = [cell.encode() for cell in self.cells] + [b""] * (self.fields - len(self.cells))
        return self.hashed and is_comment(cells, width)


@lru_cache(maxsize=4096)
def kind_of(cell: str, missing: tuple[str, ...]) -> Kind:
    bare = cell.strip().lower()
    if bare in missing:
        return "missing"
    return "number" if _NUMBER_LIKE.search(bare) and not bare.endswith(",") else "text"


def lines_of(data: bytes, delimiter: str, missing: tuple[str, ...]) -> list[Line]:
    """The first rows of `data`."""
    cells = _scan_leniently(data, delimiter)
    filled = np.append(-1, np.flatnonzero(cells.ends > cells.starts))
    lasts = filled[np.searchsorted(filled, cells.row_ends) - 1]
    lines: list[Line] = []
    seen = position = 0
    for first, stop, last in zip(cells.row_starts.tolist(), cells.row_ends.tolist(), lasts.tolist(), strict=True):
        start, position = position, _after_line_end(data, int(cells.ends[stop - 1]))
        texts = [cell.decode(errors="replace") for cell in cells.raw(first, min(stop, first + SEEN_COLUMNS))]
        if last < first or (stop - first <= SEEN_COLUMNS and not "".join(texts).strip()):
            continue
        opening = cells.starts[first]
        hashed = data[opening] == HASH and data[opening - 1] != QUOTE
        kinds = [kind_of(text, missing) for text in texts]
        lines.append(Line(start, position, stop - first, last + 1 - first, texts, kinds, hashed))
        seen += len(texts) if "number" in kinds and not hashed else 0
        if (len(lines) >= _MOST_LINES and seen) or seen >= _MOST_CELLS:
            break
    return lines


def _scan_leniently(data: bytes, delimiter: str) -> Cells:
    """A stray quote must not count against the true delimiter; it is reported when the table is read."""
    for _ in range(3):
        try:
            return scan(data, delimiter, padded=False)
        except TextFaultError as fault:
            data = data[: fault.offset] + b"_" + data[fault.offset + 1 :]
    return scan(data.replace(b'"', b"_"), delimiter, padded=False)


def _after_line_end(data: bytes, position: int) -> int:
    found = re.compile(rb"\r\n|\n|\r").search(data, position)
    return found.end() if found else len(data)


def common_count(lines: list[Line]) -> int:
    """The field count of most of the table's cells; rows with numbers outvote titles and remarks."""
    votes = Counter[int]()
    for line in lines:
        votes[line.fields] += 1 if line.is_comment(line.fields) else 1000 * (1 + 2 * line.kinds.count("number"))
    return max(votes, key=lambda count: (votes[count], count))


def find_delimiter(data: bytes, missing: tuple[str, ...]) -> tuple[str, list[Line]]:
    """The mark that gives rows of one width, most of whose cells are numbers, under a header that fits."""
    best, best_score, best_lines = ",", 0.0, None
    tabs_are_regular = False
    for mark in _CANDIDATES:
        if mark.encode() not in data or (mark == " " and (tabs_are_regular or best_score > 0.6)):
            continue
        lines = lines_of(data, mark, missing)
        regularity, score = _fitness(lines)
        tabs_are_regular |= mark == "\t" and regularity > 0.8
        if score > best_score:
            best, best_score, best_lines = mark, score, lines
    return best, best_lines or lines_of(data, best, missing)


def _fitness(lines: list[Line]) -> tuple[float, float]:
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
