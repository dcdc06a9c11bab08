"""Where the cells of delimited text begin and end.

This is done on numpy rather than by Arrow's CSV reader, which loses rows after a stray quote without a
word, pays for each column, and is a third slower than one cast over the positions found here.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Cure, Remedy
from pcatool.io.table import SKIPPING

LF, CR, SPACE, TAB = b"\n\r \t"
_NO_POSITIONS = np.empty(0, np.intp)
NUMBER = re.compile(rb"\s*[-+]?[\d.,]*\d(e[-+]?\d+)?\s*", re.IGNORECASE)


class Syntax(NamedTuple):
    delimiter: str  # A space stands for any run of spaces and tabs, and two tabs for any run of tabs.
    quote: bytes = b'"'  # Empty if nothing is quoted.
    comment: bytes = b"#"
    padded: bool = False
    trusts_quotes: bool = False

    @property
    def mark(self) -> bytes:
        return self.delimiter[0].encode()

    @property
    def has_runs(self) -> bool:
        return self.delimiter in (" ", "\t\t")

    def quotes_at(self, text: Array, positions: Array) -> Array:
        return np.asarray(text[positions] == ord(self.quote)) if self.quote else np.zeros(len(positions), bool)


class Place(NamedTuple):
    """Where a fault is in its file, which only the reader knows."""

    line: int
    footer_rows: Callable[[], int | None]  # How many there are from here on, if that can be found out.


class TextFaultError(Exception):
    """Something wrong at a byte offset."""

    def __init__(self, offset: int, cause: str, *remedies: Remedy | Callable[[Place], Remedy]) -> None:
        self.offset, self.cause, self.remedies = int(offset), cause, remedies


def skip_footer(purpose: str) -> Callable[[Place], Remedy]:
    def cure(place: Place) -> Remedy:
        rows = place.footer_rows()
        return Cure(purpose, skip_footer=rows) if rows else f"{purpose}, give its number of rows to --skip-footer"

    return cure


class Cells(NamedTuple):
    """`bounds` holds each cell's start and end in turn, then the length of the text."""

    text: Array
    bounds: Array
    row_ends: Array  # For each row, the index of the cell after its last.
    syntax: Syntax
    spans_lines: bool  # Whether a quoted cell does.

    @property
    def starts(self) -> Array:
        return self.bounds[:-1:2]

    @property
    def ends(self) -> Array:
        return self.bounds[1::2]

    @property
    def row_starts(self) -> Array:
        return np.append(0, self.row_ends)[:-1]

    def raw(self, first: int, stop: int) -> list[bytes]:
        limits = self.bounds[2 * first : 2 * stop].reshape(-1, 2).tolist()
        return [self.text[start:end].tobytes() for start, end in limits]


def line_ends(data: bytes) -> Array:
    """A mask of the last byte of each LF, CRLF or lone CR."""
    text = np.frombuffer(data, np.uint8)
    mask: Array = text == LF
    if b"\r" in data:
        returns = text == CR
        returns[:-1] &= ~mask[1:]
        mask |= returns
    return mask


def quoted_spans(data: bytes, syntax: Syntax) -> tuple[Array, Array]:
    """The opening and closing quote of each quoted cell; an unclosed one closes at the end of the data."""
    if not syntax.quote or syntax.quote not in data:
        return _NO_POSITIONS, _NO_POSITIONS
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord(syntax.quote))
    opens = quotes[::2]
    closes = np.append(quotes[1::2], len(data))[: (len(quotes) + 1) // 2]
    doubled = opens[1:] == closes[:-1] + 1
    if doubled.any():
        opens, closes = opens[np.append(True, ~doubled)], closes[np.append(~doubled, True)]
    if _at_cell_edge(text, opens, -1, syntax).all():
        return opens, closes

    # A quote inside an unquoted cell, such as an inch mark, is text, so quotes do not simply alternate.
    spans: list[tuple[int, int]] = []
    closing = re.compile(rb'[^"]*+(?:""[^"]*+)*+'.replace(b'"', syntax.quote))
    for position in quotes[_at_cell_edge(text, quotes, -1, syntax)].tolist():
        if (not spans or position > spans[-1][1]) and (content := closing.match(data, position + 1)):
            spans.append((position, content.end()))
    pairs = np.array(spans, np.intp).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


def _at_cell_edge(text: Array, positions: Array, step: int, syntax: Syntax) -> Array:
    """Whether only padding lies between each position and the edge of its cell."""
    edges, is_spaced = np.zeros(256, bool), syntax.delimiter == " "
    edges[[LF, CR, ord(syntax.mark), TAB if is_spaced else LF]] = True
    beside = positions + step
    neighbours = text.take(beside, mode="clip")
    moving = _NO_POSITIONS if is_spaced else np.flatnonzero(neighbours == SPACE)
    while moving.size:
        beside[moving] += step
        neighbours[moving] = text.take(beside[moving], mode="clip")
        moving = moving[(neighbours[moving] == SPACE) & (beside[moving] >= 0) & (beside[moving] < len(text))]
    return np.asarray(np.logical_or(edges[neighbours], (beside < 0) | (beside >= len(text))))


def scan(data: bytes, syntax: Syntax, width: int = 0) -> Cells:
    """The cells of `data`, which ends with a line end. `width` is the expected one, if known."""
    text = np.frombuffer(data, np.uint8)
    marks = line_ends(data)
    lines = int(np.count_nonzero(marks))
    marks |= text == ord(syntax.mark)
    if syntax.delimiter == " ":
        marks |= text == TAB
    ends = np.flatnonzero(marks)

    opens, closes = quoted_spans(data, syntax)
    if opens.size:
        opens, closes = _without_literals(data, syntax, opens, closes)
        owners = np.searchsorted(ends, closes)
        holding = (ends[owners - 1] > opens) & (owners > 0)
        if holding.any():
            inside = np.zeros(len(ends) + 1, np.int8)
            inside[np.searchsorted(ends, opens[holding])] = 1
            inside[owners[holding]] = -1
            is_quoted = np.cumsum(inside[:-1], dtype=np.int8).view(bool)
            if _is_line_end(text[ends[is_quoted]]).any():
                lines = -1
                if width > 1 and not syntax.trusts_quotes:
                    _refuse_swallowed_rows(data, syntax, opens[holding], closes[holding], width)
            ends = ends[~is_quoted]
            owners = np.searchsorted(ends, closes)

    bounds = _bounds_from(ends)
    if width and len(ends) == lines * width and _is_line_end(text[ends[width - 1 :: width]]).all():
        row_ends = np.arange(width, len(ends) + 1, width)
    else:
        row_ends = np.flatnonzero(_is_line_end(text[ends])) + 1
    cells = Cells(text, bounds, row_ends, syntax, lines < 0)
    if b"\r" in data:
        last = row_ends - 1
        cells.ends[last] -= (text[cells.ends[last] - 1] == CR) & (cells.ends[last] > cells.starts[last])
    if syntax.padded:
        _trim(cells)
    if opens.size:
        cells.starts[owners], cells.ends[owners] = opens + 1, closes
    return _without_gaps(cells) if syntax.has_runs else cells


def _bounds_from(ends: Array) -> Array:
    # A cell's end and the next one's start are written as the halves of one integer, which is far
    # quicker than two strided stores.
    pairs = np.empty(len(ends) + 1, "<i8")
    np.multiply(ends, (1 << 32) + 1, out=pairs[1:])
    pairs += 1 << 32
    pairs[0] = 0
    return pairs.view("<i4")[1:]


def _is_line_end(characters: Array) -> Array:
    return np.asarray((characters == LF) | (characters == CR))


def _without_literals(data: bytes, syntax: Syntax, opens: Array, closes: Array) -> tuple[Array, Array]:
    """Leave out cells such as `"Big" Joe`, whose quotes are part of the text."""
    if closes[-1] == len(data):
        raise unclosed_quote(opens[-1])
    proper = _at_cell_edge(np.frombuffer(data, np.uint8), closes, 1, syntax)
    for start, end in zip(opens[~proper].tolist(), closes[~proper].tolist(), strict=True):
        if any(mark in data[start:end] for mark in (b"\n", b"\r", syntax.mark)):
            raise unclosed_quote(start)
    return opens[proper], closes[proper]


def unclosed_quote(offset: int) -> TextFaultError:
    return TextFaultError(
        offset,
        "a quote opens here and is not closed at the end of its cell",
        Cure("if quotes are plain text in this file", quotes="off"),
        'otherwise remove the stray quote; inside a quoted cell, write a quote as ""',
        SKIPPING,
    )


def _refuse_swallowed_rows(data: bytes, syntax: Syntax, opens: Array, closes: Array, width: int) -> None:
    """Two stray quotes make valid CSV in which whole rows have become one cell."""
    breaks = np.append(-1, np.flatnonzero(line_ends(data)))
    firsts, lasts = np.searchsorted(breaks, opens), np.searchsorted(breaks, closes)
    for at in np.flatnonzero(lasts > firsts).tolist():
        content = data[opens[at] + 1 : closes[at]]
        if syntax.delimiter != " " and content.count(syntax.mark) < width - 1:
            continue
        before = data[breaks[firsts[at] - 1] + 1 : opens[at]]
        after = data[closes[at] + 1 : breaks[lasts[at]] + 1]
        if _could_be_rows(before + content + after, syntax, width):
            raise TextFaultError(
                opens[at],
                "a quote opens here and closes on a later line, with what look like rows between",
                Cure("if they are rows", quotes="off"),
                Cure("if they are the text of one cell", quotes="trust"),
            )


def _could_be_rows(lines: bytes, syntax: Syntax, width: int) -> bool:
    """Whether a later line has the table's width, with numbers where the first has them and no text there."""
    try:
        cells = scan(lines, syntax)
    except TextFaultError:
        cells = scan(lines, syntax._replace(quote=b""))
    first, *rows = (cells.raw(start, stop) for start, stop in zip(cells.row_starts, cells.row_ends, strict=True))
    numeric = [at for at, cell in enumerate(first[:width]) if NUMBER.fullmatch(cell)] or range(width)
    return any(
        len(row) == width and 2 * sum(bool(NUMBER.fullmatch(row[at])) for at in numeric) >= len(numeric) for row in rows
    )


def _trim(cells: Cells) -> None:
    for edge, inward in ((cells.starts, 1), (cells.ends, -1)):
        look = min(inward, 0)
        moving = np.flatnonzero(cells.text[edge + look] == SPACE)
        while moving.size:
            moving = moving[cells.starts[moving] < cells.ends[moving]]
            edge[moving] += inward
            moving = moving[cells.text[edge[moving] + look] == SPACE]


def _without_gaps(cells: Cells) -> Cells:
    """A run of delimiters is one. An empty line keeps one empty cell."""
    keep = (cells.ends > cells.starts) | cells.syntax.quotes_at(cells.text, cells.ends)
    counts = np.add.reduceat(keep, cells.row_starts, dtype=np.intp)
    keep[cells.row_ends[counts == 0] - 1] = True
    return cells._replace(bounds=bounds_of(cells, keep), row_ends=np.cumsum(np.maximum(counts, 1)))


def bounds_of(cells: Cells, chosen: Array) -> Array:
    """The bounds of the chosen cells alone."""
    pairs = cells.bounds[:-1].view(np.int64)[chosen]
    return np.append(pairs.view(np.int32), cells.bounds[-1])
