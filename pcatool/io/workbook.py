"""A sheet of a workbook, turned into text so that one set of rules finds its header and roles."""

import csv
import datetime
import io
import zipfile
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import python_calamine

from pcatool.errors import PcaError
from pcatool.io.origins import HeldBytes, Origin, failures_of
from pcatool.io.sheet_markup import sheet_markup, uncalculated_cells
from pcatool.io.table import Expectation
from pcatool.io.text.numbers import UNCALCULATED
from pcatool.io.text.reader import TextTable
from pcatool.settings import Reading
from pcatool.wording import listed, quoted, suggestion

_DAMAGE = (python_calamine.CalamineError, zipfile.BadZipFile, ParseError)


def workbook_table(origin: Origin, reading: Reading, expected: Expectation) -> TextTable:
    with failures_of(origin.name, *_DAMAGE), origin.open() as stream:
        content = stream.read()
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [meta for meta in book.sheets_metadata if meta.typ == python_calamine.SheetTypeEnum.WorkSheet]
        names = [meta.name for meta in sheets]
        if reading.sheet is None:
            visible = [meta.name for meta in sheets if meta.visible == python_calamine.SheetVisibleEnum.Visible]
            name, rows = _sheet_with_table(origin.name, {name: _rows(book, name) for name in visible or names})
        else:
            name = _named_sheet(origin.name, names, reading.sheet)
            rows = _rows(book, name)
        if any("" in row for row in rows):  # Only then is a second look at the sheet worth its time.
            markup = sheet_markup(content, name)
            if markup is None or b"mergeCell" in markup:
                _fill_merged(rows, book, name)
            _mark_uncalculated(rows, markup or b"")

    # A table need not start in column A.
    margin = min(
        (next(at for at, cell in enumerate(row) if cell != "") for row in rows if any(map(_is_filled, row))), default=0
    )
    text = io.StringIO()
    csv.writer(text).writerows([_plain(cell) for cell in row[margin:]] for row in rows)
    has_floats = any(type(cell) is float and cell % 1 for row in rows[:1000] for cell in row)
    decimal = "." if has_floats else reading.decimal
    as_text = replace(reading, delimiter=",", encoding="utf-8", decimal=decimal, thousands=None, raw_text=True)
    held = HeldBytes(f"{origin.name}, sheet {quoted(name)}", text.getvalue().encode(errors="replace"))
    table = TextTable(held, as_text, expected)
    table.details = {"format": "workbook", "sheet": name, "header": table.details["header"]}
    if len(names) > 1 and reading.sheet is None:
        table.notes.insert(0, f"sheet {quoted(name)} of {len(names)}")
    return table


def _rows(book: Any, name: str) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return list(sheet.to_python(skip_empty_area=False, preserve_errors=True))


def _fill_merged(rows: list[list[Any]], book: Any, name: str) -> None:
    """A cell merged down a column holds for each of its rows of data, and is stored only in the first."""
    try:
        merged = book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges
    except python_calamine.MergedCellsNotSupported:  # As in .ods.
        return
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]) and _has_number(rows[top]):
            for row in filter(_has_number, rows[top + 1 : bottom + 1]):
                row[left] = rows[top][left]


def _mark_uncalculated(rows: list[list[Any]], markup: bytes) -> None:
    for row, column in uncalculated_cells(markup):
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = UNCALCULATED


def _has_number(row: list[Any]) -> bool:
    return any(map(_is_number, row))


def _is_number(cell: object) -> bool:
    return type(cell) in (float, int)


def _is_filled(cell: object) -> bool:
    return cell != ""


def _plain(cell: Any) -> object:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 1e16 else cell
    if isinstance(cell, python_calamine.CellError):
        return cell.value
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell).upper() if isinstance(cell, bool) else cell


def _sheet_with_table(path: str, sheets: dict[str, list[list[Any]]]) -> tuple[str, list[list[Any]]]:
    numbers = {name: sum(sum(map(_is_number, row)) for row in rows) for name, rows in sheets.items()}
    most = max(numbers.values(), default=0)
    tables = [name for name, count in numbers.items() if 2 * count > most] or list(sheets)[:1]
    if len(tables) != 1:
        raise PcaError(f"{path}: several sheets hold a table: {listed(tables)}", "choose one with --sheet")
    return tables[0], sheets[tables[0]]


def _named_sheet(path: str, names: list[str], wanted: str) -> str:
    alike = [name for name in names if name == wanted] or [
        name for position, name in enumerate(names, 1) if wanted.casefold() in (name.casefold(), str(position))
    ]
    if not alike:
        hint = suggestion(wanted, names) or f"its sheets are {listed(names)}"
        raise PcaError(f"{path}: no sheet is called {quoted(wanted)}", hint)
    return alike[0]
