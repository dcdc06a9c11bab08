"""The XML of an .xlsx or .ods workbook, for what calamine does not tell, or tells too late."""

import html
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import ascii_uppercase, digits
from xml.etree import ElementTree

_STEP, _LONGEST_ROW = 1 << 22, 1 << 26
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,9}[0-9]{1,18})"[^>/]*>(?!</)')
_FORMULA = re.compile(rb' r="([A-Z]+\d+)"([^>]*)><(?:\w+:)?f\b([^>]*?)(?:/>|>[^<]*<[^>]*>)(?:<(?:\w+:)?v>([^<]*))?')
_HIDDEN = re.compile(rb'<(?:\w+:)?(?:row|col)\b[^>]* hidden="(?:1|true)"[^>]*>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-column|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')


@dataclass
class SheetFacts:
    """Rows and columns count from 0."""

    rows: int = 0  # Up to the last that holds anything.
    columns: int = 0
    filled: int = 0
    may_have_merges: bool = True
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    uncalculated: list[tuple[range, range]] = field(default_factory=list)  # The rows and columns of each formula.


class Markup:
    """For a workbook that is neither .xlsx nor .ods, every sheet has the default facts."""

    def __init__(self, workbook: bytes) -> None:
        self._members: dict[str, str] = {}
        self.ods_sheets: dict[str, SheetFacts] = {}
        if not workbook.startswith(b"PK"):
            return
        self._archive = zipfile.ZipFile(io.BytesIO(workbook))
        if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(self._archive.namelist()):
            self._read_contents()
        elif "content.xml" in self._archive.namelist():
            self.ods_sheets = _ods_sheets(self._runs_of_rows("content.xml"))
        # calamine stops reading a member before it comes to the checksum. A sheet's is checked with its facts.
        for member in set(self._archive.namelist()) - set(self._members.values()):
            with self._archive.open(member) as stream:
                while stream.read(_STEP):
                    pass

    def _read_contents(self) -> None:
        book = ElementTree.fromstring(self._archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(self._archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "").lstrip("/").lower() for link in links}
        members = {member.lower().removeprefix("xl/"): member for member in self._archive.namelist()}
        for sheet in book.iterfind(".//{*}sheet"):
            for key, link in sheet.items():
                if key.endswith("}id") and (member := members.get(targets.get(link, "").removeprefix("xl/"))):
                    self._members[sheet.get("name", "")] = member
        self._awaits_calculation = any(
            settings.get("fullCalcOnLoad") in ("1", "true") or settings.get("calcOnSave") in ("0", "false")
            for settings in book.iterfind("{*}calcPr")
        )

    def facts(self, sheet: str) -> SheetFacts:
        if sheet not in self._members:
            return self.ods_sheets.get(sheet, SheetFacts())
        facts, zeros, calculated = SheetFacts(may_have_merges=False), [], set()
        for markup in self._runs_of_rows(self._members[sheet]):
            facts.may_have_merges |= b"mergeCell" in markup
            _measure(markup, facts)
            _note_hidden(markup, facts)
            for cell, kind, formula, result in _FORMULA.findall(markup) if b"f>" in markup else ():
                # A formula whose result is an empty text has t="str", and is rightly empty.
                if not result and b't="str"' not in kind:
                    facts.uncalculated.append(_area(cell, formula))
                elif self._awaits_calculation and result == b"0":
                    zeros.append(_area(cell, formula))
                else:
                    calculated.add(cell.rstrip(digits.encode()))
        # XlsxWriter stores 0 where it was given no result. Beside results that it was given, 0 is one of them.
        known = set(map(_column, calculated))
        facts.uncalculated += [(rows, columns) for rows, columns in zeros if columns.start not in known]
        return facts

    def _runs_of_rows(self, name: str) -> Iterator[bytes]:
        with self._archive.open(name) as member:
            rest = b""
            while data := member.read(_STEP):
                whole, end, rest = (rest + data).rpartition(b"row>")
                if len(rest) > _LONGEST_ROW:
                    raise zipfile.BadZipFile("a row of a sheet has no end")
                yield whole + end
            yield rest


def _ods_sheets(runs: Iterator[bytes]) -> dict[str, SheetFacts]:
    """Cells have no address here: each row, column or cell follows the last, and may stand for many alike."""
    sheets, facts, rows, column = {}, SheetFacts(), range(0), 0
    for kind, attributes in (tag for markup in runs for tag in _ODS_TAG.findall(markup)):
        count = int(repeats[1]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
        is_hidden = b'visibility="collapse"' in attributes or b'visibility="filter"' in attributes
        if kind == b"table":
            name = b"".join(re.findall(rb'table:name="([^"]*)"', attributes))
            facts = sheets[html.unescape(name.decode())] = SheetFacts()
            rows, column = range(0), 0
        elif kind == b"table-row":
            rows, column = range(rows.stop, rows.stop + count), 0
            facts.hidden_rows += [rows] if is_hidden else []
        elif kind == b"table-column":
            facts.hidden_columns += [range(column, column + count)] if is_hidden else []
            column += count
        else:
            column += count
            if b"value-type=" in attributes:
                facts.rows, facts.columns = rows.stop, max(facts.columns, column)
                facts.filled += 1  # Repeats are only claimed, and must not raise the limit.
    return sheets


def _measure(markup: bytes, facts: SheetFacts) -> None:
    if cells := _FILLED_CELL.findall(markup):
        joined = b" ".join(cells)
        facts.rows = max(facts.rows, *map(int, set(joined.translate(None, ascii_uppercase.encode()).split())))
        letters = set(joined.translate(None, digits.encode()).split())
        facts.columns = max(facts.columns, 1 + max(map(_column, letters)))
        facts.filled += len(cells)


def _note_hidden(markup: bytes, facts: SheetFacts) -> None:
    for tag in _HIDDEN.findall(markup) if b"hidden=" in markup else ():
        numbers = {key: int(number) for key, number in re.findall(rb' (r|min|max)="(\d+)"', tag)}
        if b"r" in numbers:
            facts.hidden_rows.append(range(numbers[b"r"] - 1, numbers[b"r"]))
        elif b"min" in numbers:
            facts.hidden_columns.append(range(numbers[b"min"] - 1, numbers.get(b"max", numbers[b"min"])))


def _area(cell: bytes, formula: bytes) -> tuple[range, range]:
    """An array formula is stored in the first of the cells that it fills."""
    last = re.search(rb' ref="\w+:([A-Z]+\d+)"', formula) if b't="array"' in formula else None
    top, left = _position(cell)
    bottom, right = _position(last[1] if last else cell)
    return range(top, bottom + 1), range(left, right + 1)


def _position(cell: bytes) -> tuple[int, int]:
    letters = cell.rstrip(digits.encode())
    return int(cell[len(letters) :]) - 1, _column(letters)


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
