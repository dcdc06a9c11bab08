"""Telling titles, names, units and data apart at the top of a table."""

import re
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from pcatool.io.names import folded
from pcatool.io.text.dialect import Line, common_count
from pcatool.io.text.numeric_header import is_numeric_header
from pcatool.io.text.scanning import TextFaultError
from pcatool.settings import Reading

_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w\s]+|units?|°\s*\w+|deg\s*\w*|(?:(?:[kMGcdmµμunp]?(?:m|g|s|l|L|V|A|W|Hz|Pa|J|N|K|mol|bar|Wh)"
    r"|h|hr|min|sec|in|ft|lbs?|psi|rpm|pp[mb]|dB|kcal|years?|days?|[CF]|EUR|USD|GBP|%|1)\^?-?[23²³]?[/·*]?){1,3}"
)


class Top(NamedTuple):
    width: int
    body: int  # The offset of the first data row.
    names: list[Line]  # No line, one, or group names above names.
    has_units: bool = False


def find_top(lines: list[Line], reading: Reading, known: Collection[str]) -> Top:
    """`known` holds folded names that the header is expected to have."""
    count = common_count(lines)
    remarks = [line for line in lines if line.is_comment(count)]
    rows = [line for line in lines if not line.is_comment(count)] or lines
    typical = [line for line in rows if line.fields == count] or rows
    width = max((line.used for line in rows if line.used <= count), default=count)
    numeric = _numeric_columns(typical)
    if reading.header is False:
        return Top(count, rows[0].start, [])
    if reading.header_rows:
        header = rows[0] if reading.skip_rows is not None else _first_full(rows, width)
        below = rows[min(rows.index(header) + reading.header_rows, len(rows)) - 1]
        return _under(header, rows, numeric, width)._replace(body=below.end, has_units=False)
    if reading.header and reading.skip_rows is not None:
        return _under(rows[0], rows, numeric, width)

    data = next((line for line in rows if line.fits(width) and _is_data(line, numeric)), None)
    above = rows[: rows.index(data)] if data else rows[:1]
    headers = [line for line in above if _spans(line, width) and _is_names(line, numeric)]
    # Below a header, a row with any number in it is data, however much stray text it has.
    headers[1:] = takewhile(lambda line: "number" not in _kinds_at(line, numeric), headers[1:])
    if headers:
        return _from_text_rows(headers, rows, numeric, width, reading)
    first = _first_full(rows, width)
    if not numeric or reading.header or _has_known_names(first, known):
        return _under(first, rows, numeric, width)
    for line in remarks[::-1]:
        if line.end <= first.start and line.fits(width + (line.cells[0] == "#" and line.fields > count)):
            return Top(width, first.start, [line])
    if is_numeric_header(first, [line for line in typical if line.start > first.start], numeric):
        return _under(first, rows, numeric, width)
    for line in rows[: rows.index(first)]:
        # What is above a table without names is a title only if it could be neither names nor data.
        if "number" in line.kinds or line.used > 1:
            if line.kinds.count("text") == len(line.kinds[: line.used]):
                raise TextFaultError(
                    line.start,
                    f"the header has {line.used:,} names, and the rows have {width:,} fields",
                    "quote names that hold the delimiter, or give -d; if this is a title, use --skip-rows {line}",
                )
            return Top(count, line.start, [])
    return Top(count, first.start, [])


def _numeric_columns(rows: list[Line]) -> list[int]:
    later = rows[len(rows) // 2 :] if len(rows) > 8 else rows[1:] or rows
    columns = zip(*(line.kinds for line in later), strict=False)
    return [at for at, kinds in enumerate(columns) if 0 < kinds.count("number") >= kinds.count("text")]


def _spans(line: Line, width: int) -> bool:
    """Whether a line has the table's width, or is one short, as R writes a header."""
    return line.fits(width) or (line.fields == width - 1 and "text" in line.kinds)


def _kinds_at(line: Line, numeric: list[int]) -> list[str]:
    return [line.kinds[at] for at in numeric if at < len(line.kinds)]


def _is_data(line: Line, numeric: list[int]) -> bool:
    kinds = _kinds_at(line, numeric)
    return 2 * kinds.count("number") >= len(numeric) and kinds.count("number") > kinds.count("text")


def _is_names(line: Line, numeric: list[int]) -> bool:
    texts = _kinds_at(line, numeric).count("text")
    is_title = line.used == 1 < line.fields and len(numeric) > 1
    return not is_title and texts > 0 and 2 * texts >= len(numeric) - (line.fields <= numeric[-1])


def _is_units(line: Line, numeric: list[int]) -> bool:
    words = [line.cells[at].strip() for at in numeric if at < len(line.kinds) and line.kinds[at] == "text"]
    known = sum(_UNIT.fullmatch(word) is not None for word in words)
    return "number" not in _kinds_at(line, numeric) and 2 * known > len(words)


def _has_known_names(line: Line, known: Collection[str]) -> bool:
    return 2 * sum(folded(cell) in known for cell in line.cells) > min(len(line.cells), len(known)) > 0


def _first_full(rows: list[Line], width: int) -> Line:
    full = (line for line in rows if _spans(line, width) and (line.used > 1 or "text" not in line.kinds))
    return next(full, rows[0])


def _under(header: Line, rows: list[Line], numeric: list[int], width: int) -> Top:
    """The table that these names head."""
    below = rows[rows.index(header) + 1 :]
    if below and below[0].fits(width) and _is_units(below[0], numeric):
        return Top(width, below[0].end, [header], has_units=True)
    return Top(width, header.end, [header])


def _from_text_rows(headers: list[Line], rows: list[Line], numeric: list[int], width: int, reading: Reading) -> Top:
    def distinct(line: Line) -> bool:
        names = [line.cells[at].strip() for at in numeric if at < len(line.cells)]
        return all(names) and len(set(names)) == len(names)

    lower = headers[-1]
    position = rows.index(lower)
    upper = rows[position - 1] if position and _spans(rows[position - 1], width) else None
    if upper in headers and upper is not None and distinct(upper) and upper.used >= min(lower.used, 2):
        if _is_units(lower, numeric) or reading.header or not distinct(lower) or len(numeric) == 1:
            return _under(upper, rows, numeric, width)
        if upper.used >= lower.used:
            raise TextFaultError(
                lower.start,
                "this line and the one above both look like a header",
                "for the upper names give --header-rows 2; for these, --skip-rows {lines_above}",
            )
    top = _under(lower, rows, numeric, width)
    if upper and upper.used > 1 and upper.fields == lower.fields and not distinct(lower):
        return top._replace(names=[upper, lower])
    return top
