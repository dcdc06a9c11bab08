"""Telling titles, names, units and data apart at the top of a table."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple

from pcatool.errors import Cure
from pcatool.io.formats.text.cells import TextFaultError, skip_footer
from pcatool.io.formats.text.dialect import Line, common_count
from pcatool.io.formats.text.numeric_header import COLUMN_WORD, is_out_of_place, weigh
from pcatool.io.names import folded, is_default_name
from pcatool.io.notation import PLACEHOLDER, UNIT, Kind
from pcatool.io.table import skipped_row_note
from pcatool.settings import Reading
from pcatool.wording import counted

_AXIS = r"(?i)(year|quarter|month|week|day|hour|time|dose|depth|wave ?(length|number)|frequency)s?\b.*|"
_NO_NAME = rf"{PLACEHOLDER.pattern}|\d+([;|]\d*)+"
_CLASS_ROW = ("label", "class", "group")


class Top(NamedTuple):
    width: int
    body: int  # The offset of the first data row.
    names: list[Line]  # No line, one, or group names above names.
    index_names: Line | None = None  # The line on which pandas names the label columns under the other names.
    skipped: str = ""  # A note on what stands between the names and the data.
    descriptions: tuple[Line, ...] = ()  # Those lines, if they say what kind each column is of.
    has_labels: bool = False


def find_top(lines: list[Line], reading: Reading, known: Collection[str]) -> Top:
    """`known` holds folded names that the header is expected to have."""
    start = _Start(lines)
    if reading.header is False:
        top = Top(start.fields, start.rows[0].start, [])
    elif reading.header_rows:
        names = start.rows[0] if reading.skip_rows is not None else start.first_full
        top = Top(start.width, [names, *start.below(names)][: reading.header_rows][-1].end, [names])
    elif reading.header and reading.skip_rows is not None:
        top = start.under(start.rows[0])
    else:
        top = start.under_words() if start.wordy else start.without_words(known, bool(reading.header))
        if reading.skip_rows is None:
            start.refuse_table_above(top)
            start.refuse_header_below(top)
    return top._replace(has_labels=start.has_labels)


class _Start:
    """The first lines of a table. The columns that hold numbers further down show what each line is."""

    def __init__(self, lines: list[Line]) -> None:
        self.fields = common_count(lines)
        self._remarks = [line for line in lines if line.is_comment(self.fields)]
        self.rows = [line for line in lines if not line.is_comment(self.fields)] or lines
        self.width = max((line.used for line in self.rows if line.used <= self.fields), default=self.fields)
        self._typical = [line for line in self.rows if line.fields == self.fields] or self.rows
        later = self._typical[len(self._typical) // 2 if len(self._typical) > 8 else 1 :] or self._typical
        columns = list(zip(*(line.kinds for line in later), strict=False))
        self._numeric = [at for at, kinds in enumerate(columns) if 0 < kinds.count("number") >= kinds.count("text")]
        self.has_labels = any(kinds.count("text") > kinds.count("number") for kinds in columns)
        full = (line for line in self.rows if self._spans(line) and (line.used > 1 or "text" not in line.kinds))
        self.first_full = next(full, self.rows[0])
        self._data = next((line for line in self.rows if line.fits(self.width) and self._is_data(line)), None)
        self.wordy = list(filter(self._is_wordy, self.above(self._data) if self._data else self.rows[:1]))
        # Below a header, a line with a number or with nothing but ND is data, however much stray text it has.
        self.wordy[1:] = takewhile(lambda line: not self._is_sample(line), self.wordy[1:])

    def above(self, line: Line) -> list[Line]:
        return self.rows[: self.rows.index(line)]

    def below(self, line: Line) -> list[Line]:
        return self.rows[self.rows.index(line) + 1 :]

    def under(self, *names: Line) -> Top:
        """The table that these lines head, without a next line that is plainly no sample."""
        top = Top(self.width, names[-1].end, list(names))
        for line in takewhile(lambda line: line.fits(self.width), self.below(names[-1])):
            if self._names_the_index(line):
                return top._replace(body=line.end, index_names=line)
            if top.skipped:
                break
            if self._is_units(line):
                top = top._replace(body=line.end, skipped="a row of units skipped")
            elif self._is_classes(line):
                top = top._replace(body=line.end, skipped=skipped_row_note(line.corner), descriptions=(line,))
            else:
                break
        return top

    def under_words(self) -> Top:
        named = [self.wordy[0], *(line for line in self.wordy[1:] if not self._is_units(line))]
        distinct = list(filter(self._is_distinct, named))
        if not distinct:
            names = named[-1]
            for groups in self.above(names)[-1:]:
                if groups.used > 1 and groups.fields == names.fields:
                    return self.under(groups, names)
            return self._under_numbered_groups(names) or self.under(names)
        names = lowest = distinct.pop()
        while distinct and distinct[-1].number == names.number - 1 and not self.under(names).skipped:
            names = distinct.pop()
        top, last = self.under(names), self.wordy[-1]
        if top.body >= last.end:
            return top
        # Further lines of words could be notes on the names, or the names under a title.
        further = takewhile(lambda line: self._names_the_index(line) or not self._is_sample(line), self.below(last))
        last = [last, *further][-1]
        skip = {"skip_rows": names.number - 1} if self.above(names) else {}
        cures = [Cure("for the topmost names", **skip, header_rows=self.rows.index(last) - len(self.above(names)) + 1)]
        if lowest is not names:
            is_likelier = names.corner.endswith(":") or (COLUMN_WORD.fullmatch(lowest.corner) and lowest is last)
            cures.insert(0 if is_likelier else 1, Cure("for the lowest", skip_rows=lowest.number - 1))
        raise TextFaultError(self.below(names)[0].start, "this line and the one above both look like a header", *cures)

    def _under_numbered_groups(self, groups: Line) -> Top | None:
        """Where a row of years or wavelengths tells apart names that repeat."""
        line = next(iter(self.below(groups)), None)
        if not line or groups.fields != line.fields or set(self._kinds(line)) != {"number"}:
            return None
        names, numbers = spread(self._cells(groups)), self._cells(line)
        first_group = [at for at, name in zip(self._numeric, names, strict=True) if name == names[0]]
        is_told_apart = len(set(zip(names, numbers, strict=True))) == len(names)
        if not names[0] or len(first_group) < 2 or not is_told_apart or "number" in self._kinds(groups):
            return None
        signs = weigh(line, self._typical_below(line), first_group)
        repeats = set(numbers[: len(first_group)]) == set(numbers[len(first_group) :])
        if (repeats or re.fullmatch(_AXIS, line.corner) or re.fullmatch(UNIT, line.corner)) and signs.suggest_names:
            return self.under(groups, line)
        if signs.whole * signs.years < 0.01:  # Size is no sign here: among counts, one row may well be far larger.
            raise _names_or_data(line, Cure("to leave it out", header_rows=2), Cure("for data", header_rows=1))
        return None

    def without_words(self, known: Collection[str], has_header: bool) -> Top:
        first = self._data or self.first_full
        for line in self.above(first)[-1:]:
            is_short = line.fields == self.width - 1 and set(line.kinds) == {"number"}  # As R writes a header.
            heads_row_numbers = self._numeric == [0] and not line.corner and line.used == self.width
            if heads_row_numbers or (is_short and (has_header or 0 not in self._numeric)):
                return self.under(line)
            if self._spans(line) and (top := self._under_numbered_groups(line)):
                return top
        if 2 * sum(folded(cell) in known for cell in first.cells) > min(len(first.cells), len(known)) > 0:
            return self.under(first)
        for line in self._remarks[::-1]:
            fits = line.fits(self.width + (line.cells[0] == "#" and line.fields > self.fields))
            # Among words alone, only a line such as #SampleID is told from a remark.
            is_named = re.fullmatch(r"#[^:]*" if self._numeric else r"#\w+( ID)?", line.corner)
            if line.end <= first.start and fits and is_named:
                return Top(self.width, first.start, [line])
        if has_header or not self._numeric or self._are_names(first, known):
            return self.under(first)
        # What is above a table without names is a title only if it could be neither names nor data.
        line = next((line for line in self.above(first) if "number" in line.kinds or line.used > 1), first)
        if misfits := [one for one in self.above(first) if one.start >= line.start and not one.fits(self.fields)]:
            is_header = line.kinds.count("text") == line.used
            what = f"the header has {line.used:,} names" if is_header else counted(misfits[0].fields, "field")
            lacks_corner = misfits[-1].fields == self.width - 1 and set(misfits[-1].kinds) == {"number"}
            raise TextFaultError(
                misfits[0].start,
                f"{what}, and the rows have {self.width:,} fields",
                Cure("if it names the columns after the first", header=True) if lacks_corner else "",
                Cure("if the table starts further down", skip_rows=self.below(misfits[-1])[0].number - 1),
                "otherwise quote any text that holds the delimiter, or give -d",
            )
        return Top(self.fields, line.start, [])

    def _are_names(self, line: Line, known: Collection[str]) -> bool:
        signs = weigh(line, self._typical_below(line), self._numeric)
        if signs.prove_names:
            return True
        if signs.suggest_names and not any(map(is_default_name, known)):
            cures = [Cure("for names", header=True), Cure("for data", header=False)]
            raise _names_or_data(line, *(cures if signs.favour_names else cures[::-1]))
        return False

    def refuse_table_above(self, top: Top) -> None:
        """Lines of numbers under names of their own are no title."""
        above = [line for line in self.rows if line.start < (top.names[0].start if top.names else top.body)]
        for _, same in groupby(above, lambda line: line.used):
            names, *rows = same
            if "number" not in names.kinds and sum(line.kinds.count("number") >= 2 for line in rows) >= 3:
                second = self.below(rows[-1])[0]
                cures = skip_footer("for the first"), Cure("for the second", skip_rows=second.number - 1)
                is_minor = 5 * len(rows) < len(self._typical)
                raise TextFaultError(second.start, "a second table starts here", *(cures[::-1] if is_minor else cures))

    def refuse_header_below(self, top: Top) -> None:
        """Settings and their values often come first, and may have the table's own width."""
        body = [line for line in self.rows if line.start >= top.body]
        for count, line in enumerate(body[: max(len(body) // 6, 2)]):
            is_names = self._is_wordy(line) and self._is_distinct(line) and "number" not in line.kinds
            is_new = all(line.cells != names.cells for names in top.names)
            if count and is_names and is_new and len(self._numeric) > 1 and not self._is_sample(line):
                cures = Cure("if it is", skip_rows=line.number - 1), "--header-rows 1 keeps the first header"
                raise TextFaultError(line.start, "this line looks like the table's real header", *cures)

    def _typical_below(self, header: Line) -> list[Line]:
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
        return 2 * numbers >= len(self._numeric) > 0 and numbers >= len(self._words(line))

    def _is_wordy(self, line: Line) -> bool:
        words, columns = self._words(line), len(self._numeric)
        if not words or not self._spans(line) or (columns > 1 and line.used == 1 < line.fields):
            return False
        is_placeholders = len(words) > 1 and all(map(PLACEHOLDER.fullmatch, words))
        return 2 * len(words) >= columns - (line.fields <= self._numeric[-1]) and not is_placeholders

    def _is_sample(self, line: Line) -> bool:
        """Whether it has a number, or only words that stand in for one."""
        later = {word for row in self.below(line) if "number" in self._kinds(row) for word in self._words(row)}
        is_stand_in = all(word in later or re.fullmatch(_NO_NAME, word) for word in self._words(line))
        return is_stand_in or "number" in self._kinds(line)

    def _is_distinct(self, line: Line) -> bool:
        names = self._cells(line)
        return all(names) and len(set(names)) == len(names)

    def _is_units(self, line: Line) -> bool:
        words = self._words(line)
        units = [word for word in words if re.fullmatch(rf"[(\[].*[)\]]|{UNIT}", word)]
        are_units = 2 * len(units) > len(words) and not all(map(PLACEHOLDER.fullmatch, units))
        return are_units and "number" not in self._kinds(line)

    def _is_classes(self, line: Line) -> bool:
        """Whether it gives each column's class, as tables for MetaboAnalyst do."""
        if line.corner.lower() not in _CLASS_ROW or any(row.corner == line.corner for row in self.below(line)):
            return False
        return 2 * len(set(self._cells(line))) <= len(self._numeric) and "." not in "".join(self._cells(line))

    def _names_the_index(self, line: Line) -> bool:
        """pandas gives the names of the label columns a line of their own, where it has several above them."""
        if not self._numeric or line.used > self._numeric[0] or len(self.above(line)) < 2:
            return False
        groups, names = self.above(line)[-2:]
        is_pivot = not groups.corner and (not names.corner or "number" in names.kinds)
        return is_pivot or is_out_of_place(line, self._typical_below(line))


def _names_or_data(line: Line, *cures: Cure) -> TextFaultError:
    return TextFaultError(line.start, "this line could be the column names or a row of data", *cures)


def spread(groups: list[str]) -> list[str]:
    """A group's name is written once, and holds for the blank cells to its right."""
    named: Iterator[str] = accumulate(groups, lambda left, group: group or left)
    return list(named)
