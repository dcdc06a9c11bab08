"""Telling titles, names, units and data apart at the top of a table."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from pcatool.io.names import folded
from pcatool.io.text.dialect import Kind, Line, common_count
from pcatool.io.text.numeric_header import is_numeric_header, names_or_data
from pcatool.io.text.scanning import TextFaultError
from pcatool.settings import Reading

_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w\s]+|units?|°\s*\w+|deg\s*\w*|(?:(?:[kMGcdmµμunp]?(?:m|g|s|l|L|V|A|W|Hz|Pa|J|N|K|mol|bar|Wh)"
    r"|h|hr|min|sec|in|ft|lbs?|psi|rpm|pp[mb]|dB|kcal|years?|days?|[CF]|EUR|USD|GBP|%|1)\^?-?[23²³]?[/·*]?){1,3}"
)
_AXIS = re.compile(r"(?i)(year|quarter|month|week|day|hour|time|dose|depth|wave ?(length|number)|frequency)s?\b.*")
# What laboratories write for a result that they do not have.
_PLACEHOLDER = re.compile(r"(?i)[<>]?\s*(n[./]?[dq]\.?|b[dq]l|l?lo[dq]|[mr]?dl|trace|pending|not detected)")


class Top(NamedTuple):
    width: int
    body: int  # The offset of the first data row.
    names: list[Line]  # No line, one, or group names above names.
    has_units: bool = False
    index_names: Line | None = None  # The line on which pandas names the label columns under two rows of names.


def find_top(lines: list[Line], reading: Reading, known: Collection[str]) -> Top:
    """`known` holds folded names that the header is expected to have."""
    start = _Start(lines, reading)
    if reading.header is False:
        return Top(start.fields, start.rows[0].start, [])
    if reading.header_rows:
        header = start.rows[0] if reading.skip_rows is not None else start.first_full
        last = [header, *start.below(header)][: reading.header_rows][-1]
        return Top(start.width, last.end, [header])
    if reading.header and reading.skip_rows is not None:
        return start.under(start.rows[0])
    if headers := start.text_headers():
        return start.under_text(headers)
    return start.without_text_header(known)


class _Start:
    """The first lines of a table. The columns that hold numbers further down show what each line is."""

    def __init__(self, lines: list[Line], reading: Reading) -> None:
        self.fields, self._told_of_header = common_count(lines), bool(reading.header)
        self._remarks = [line for line in lines if line.is_comment(self.fields)]
        self.rows = [line for line in lines if not line.is_comment(self.fields)] or lines
        self._typical = [line for line in self.rows if line.fields == self.fields] or self.rows
        self.width = max((line.used for line in self.rows if line.used <= self.fields), default=self.fields)
        self._numeric = _numeric_columns(self._typical)
        full = (line for line in self.rows if self._spans(line) and (line.used > 1 or "text" not in line.kinds))
        self.first_full = next(full, self.rows[0])

    def above(self, line: Line) -> list[Line]:
        return self.rows[: self.rows.index(line)]

    def below(self, line: Line) -> list[Line]:
        return self.rows[self.rows.index(line) + 1 :]

    def under(self, header: Line) -> Top:
        """The table that these names head."""
        below = self.below(header)
        if below and below[0].fits(self.width) and self._is_units(below[0]):
            return Top(self.width, below[0].end, [header], has_units=True)
        return Top(self.width, header.end, [header])

    def text_headers(self) -> list[Line]:
        """The lines of words above the data, any of which could be the names."""
        data = next((line for line in self.rows if line.fits(self.width) and self._is_data(line)), None)
        headers: list[Line] = []
        for line in self.above(data) if data else self.rows[:1]:
            if self._spans(line) and self._is_names(line):
                if headers and "number" in self._kinds(line):
                    break  # Below a header this is data, however much stray text it has.
                headers.append(line)
        while any(map(self._is_distinct, headers[:-1])) and self._is_placeholders(headers[-1]):
            headers.pop()
        return headers

    def under_text(self, headers: list[Line]) -> Top:
        lower = headers[-1]
        upper = next((line for line in self.above(lower)[-1:] if self._spans(line)), None)
        if upper and upper in headers and self._is_distinct(upper) and upper.used >= min(lower.used, 2):
            if self._is_units(lower) or self._told_of_header or not self._is_distinct(lower) or len(self._numeric) == 1:
                return self.under(upper)
            if upper.used >= lower.used:
                count = self.rows.index(lower) - self.rows.index(self.first_full) + 1
                raise TextFaultError(
                    lower.start,
                    "this line and the one above both look like a header",
                    f"for the topmost names give --header-rows {count}; for these, --skip-rows {{lines_above}}",
                )
        if self._is_distinct(lower):
            return self.under(lower)
        if upper and upper.used > 1 and upper.fields == lower.fields:
            return self._under_groups(upper, lower)
        return self._under_numbered_groups(lower) or self.under(lower)

    def _under_groups(self, groups: Line, names: Line) -> Top:
        top = self.under(names)._replace(names=[groups, names])
        for line in self.below(names)[:1]:
            is_from_pandas = groups.kinds[0] == "missing" and (names.kinds[0] == "missing" or "number" in names.kinds)
            if is_from_pandas and line.fits(self.width) and line.used <= self._numeric[0]:
                return top._replace(body=line.end, index_names=line)
        return top

    def _under_numbered_groups(self, groups: Line) -> Top | None:
        """Where a row of years or wavelengths tells apart names that repeat."""
        line = next(iter(self.below(groups)), None)
        if not line or groups.fields != line.fields or set(self._kinds(line)) != {"number"}:
            return None
        names = spread(self._cells(groups))
        first_group = [at for at, name in zip(self._numeric, names, strict=True) if name == names[0]]
        pairs = set(zip(names, self._cells(line), strict=True))
        if not names[0] or len(first_group) < 2 or len(pairs) < len(names) or "number" in self._kinds(groups):
            return None
        numbers, corner, below = self._cells(line), line.cells[0].strip(), self._data_below(line)
        is_named = not corner or _UNIT.fullmatch(corner) or _AXIS.fullmatch(corner)
        is_marked = is_named or set(numbers[: len(first_group)]) == set(numbers[len(first_group) :])
        if not is_marked and all(cell.isdigit() for row in below for cell in self._cells(row)):
            return None  # Among counts, one row may well be far larger than the rest.
        cure = "for data give --header-rows 1; to leave it out, --header-rows 2"
        if not is_numeric_header(line, below, first_group, cure):
            return None
        if not is_marked:
            raise names_or_data(line, cure)
        return self._under_groups(groups, line)

    def without_text_header(self, known: Collection[str]) -> Top:
        first = self.first_full
        for line in self.above(first)[-1:]:  # R's short header, where the names are numbers.
            is_short = line.fields == self.width - 1 and set(line.kinds) == {"number"}
            if is_short and (self._told_of_header or 0 not in self._numeric):
                return self.under(line)
        if top := self._under_numbered_groups(first):
            return top
        if not self._numeric or self._told_of_header or _has_known_names(first, known):
            return self.under(first)
        for line in self._remarks[::-1]:
            if line.end <= first.start and line.fits(self.width + (line.cells[0] == "#" and line.fields > self.fields)):
                return Top(self.width, first.start, [line])
        if is_numeric_header(first, self._data_below(first), self._numeric, "say which with --header or --no-header"):
            return self.under(first)
        # What is above a table without names is a title only if it could be neither names nor data.
        line = next((line for line in self.above(first) if "number" in line.kinds or line.used > 1), first)
        if line is not first and line.kinds.count("text") == len(line.kinds[: line.used]):
            raise TextFaultError(
                line.start,
                f"the header has {line.used:,} names, and the rows have {self.width:,} fields",
                "quote names that hold the delimiter, or give -d; if this is a title, use --skip-rows {line}",
            )
        return Top(self.fields, line.start, [])

    def _data_below(self, header: Line) -> list[Line]:
        return [line for line in self._typical if line.start > header.start]

    def _spans(self, line: Line) -> bool:
        """Whether a line has the table's width, or is one short, as R writes a header."""
        return line.fits(self.width) or (line.fields == self.width - 1 and "text" in line.kinds)

    def _kinds(self, line: Line) -> list[Kind]:
        return [line.kinds[at] for at in self._numeric if at < len(line.kinds)]

    def _cells(self, line: Line) -> list[str]:
        return [line.cells[at].strip() for at in self._numeric if at < len(line.cells)]

    def _words(self, line: Line) -> list[str]:
        return [cell for cell, kind in zip(self._cells(line), self._kinds(line), strict=True) if kind == "text"]

    def _is_data(self, line: Line) -> bool:
        numbers = self._kinds(line).count("number")
        return 2 * numbers >= len(self._numeric) and numbers > len(self._words(line))

    def _is_placeholders(self, line: Line) -> bool:
        """Whether it has a word such as ND in place of every result."""
        words = self._words(line)
        return (len(words) > 1 and len(set(words)) == 1) or all(map(_PLACEHOLDER.fullmatch, words))

    def _is_names(self, line: Line) -> bool:
        words, columns = self._words(line), len(self._numeric)
        is_title = line.used == 1 < line.fields and columns > 1
        return bool(words) and not is_title and 2 * len(words) >= columns - (line.fields <= self._numeric[-1])

    def _is_units(self, line: Line) -> bool:
        words = self._words(line)
        return "number" not in self._kinds(line) and 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) > len(words)

    def _is_distinct(self, line: Line) -> bool:
        names = self._cells(line)
        return all(names) and len(set(names)) == len(names)


def spread(groups: list[str]) -> list[str]:
    """A group's name is written once, and holds for the blank cells to its right."""
    named: Iterator[str] = accumulate(groups, lambda left, group: group or left)
    return list(named)


def _numeric_columns(rows: list[Line]) -> list[int]:
    later = rows[len(rows) // 2 :] if len(rows) > 8 else rows[1:] or rows
    columns = zip(*(line.kinds for line in later), strict=False)
    return [at for at, kinds in enumerate(columns) if 0 < kinds.count("number") >= kinds.count("text")]


def _has_known_names(line: Line, known: Collection[str]) -> bool:
    return 2 * sum(folded(cell) in known for cell in line.cells) > min(len(line.cells), len(known)) > 0
