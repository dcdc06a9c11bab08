"""A sheet of a workbook, turned into text so that one set of rules finds its header and roles."""

import csv
import datetime
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import python_calamine

from pcatool.errors import Cure, PcaError
from pcatool.io.formats.sheet_markup import Markup, SheetFacts
from pcatool.io.formats.text.numbers import UNCALCULATED
from pcatool.io.formats.text.reader import TextTable
from pcatool.io.names import named_or_numbered
from pcatool.io.storage.origins import HeldBytes, Origin, failures_of
from pcatool.io.table import Expectation
from pcatool.settings import Reading
from pcatool.wording import counted, listed, quoted, suggestion

# calamine holds every cell up to the last filled one, so one stray cell in a far corner could take gigabytes.
_MOST_CELLS_WHEN_SPARSE, _CELLS_PER_FILLED = 5_000_000, 20


class _Sheet(NamedTuple):
    name: str
    facts: SheetFacts
    rows: list[list[Any]] | None  # None if it is too sparse to load.

    def count_numbers(self) -> int:
        """At most, if it is not loaded."""
        return self.facts.filled if self.rows is None else sum(sum(map(_is_number, row)) for row in self.rows)


def workbook_table(origin: Origin, reading: Reading, expected: Expectation) -> TextTable:
    with origin.open() as stream:
        content = stream.read()
    with _damage_named(origin.name):
        markup = Markup(content)
        for name, facts in markup.ods_sheets.items():  # calamine loads all of these at once.
            if _is_too_sparse(facts):
                raise _too_sparse(origin.name, name, facts)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [meta for meta in book.sheets_metadata if meta.typ == python_calamine.SheetTypeEnum.WorkSheet]
        names = [meta.name for meta in sheets]
        visible = [meta.name for meta in sheets if meta.visible == python_calamine.SheetVisibleEnum.Visible]
        wanted = (visible or names) if reading.sheet is None else [_named_sheet(origin.name, names, reading.sheet)]
        name, facts, rows = _sheet_with_table(origin.name, [_sheet(book, markup, name) for name in wanted])
        if rows is None:
            raise _too_sparse(origin.name, name, facts)
        if facts.may_have_merges and any("" in row for row in rows):
            _fill_merged(rows, book, name)
        _mark_uncalculated(rows, facts)

    # A table need not start in column A.
    firsts = (next(at for at, cell in enumerate(row) if _is_filled(cell)) for row in rows if any(map(_is_filled, row)))
    margin = min(firsts, default=0)
    text = io.StringIO()
    csv.writer(text).writerows([_plain(cell) for cell in row[margin:]] for row in rows)
    has_floats = any(type(cell) is float and cell % 1 for row in rows for cell in row)
    decimal = "." if has_floats else reading.decimal  # Floats were written with a point, whatever the options say.
    thousands = None if reading.thousands == decimal else reading.thousands
    as_text = replace(reading, delimiter=",", encoding="utf-8", decimal=decimal, thousands=thousands, raw_text=True)
    held = HeldBytes(f"{origin.name}, sheet {quoted(name)}", text.getvalue().encode(errors="replace"))
    table = TextTable(held, as_text, expected)
    table.details = {"format": "workbook", "sheet": name, "header": table.details["header"]}
    if len(names) > 1 and reading.sheet is None:
        table.notes.insert(0, f"sheet {quoted(name)} of {len(names)}")
    if hidden := _hidden(rows, facts):
        table.warnings.append(f"{table.name}: the table includes {hidden}; delete what does not belong")
    return table


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    """Zip, XML and calamine each have exceptions of their own, and a panic in calamine is not even an `Exception`."""
    try:
        with failures_of(name, Exception):
            yield
    except BaseException as panic:
        if type(panic).__name__ != "PanicException":
            raise
        raise PcaError(f"{name}: cannot read it: {panic}", "the file is damaged; copy or export it again") from None


def _is_too_sparse(facts: SheetFacts) -> bool:
    return facts.rows * facts.columns > max(_MOST_CELLS_WHEN_SPARSE, _CELLS_PER_FILLED * facts.filled)


def _too_sparse(path: str, name: str, facts: SheetFacts) -> PcaError:
    return PcaError(
        f"{path}, sheet {quoted(name)}: it reaches over {facts.rows:,} rows of {facts.columns:,} columns, nearly all "
        f"empty, and the limit for such a sheet is {_MOST_CELLS_WHEN_SPARSE:,} cells",
        "delete the stray cells far from the table, or save it as CSV",
    )


def _sheet(book: Any, markup: Markup, name: str) -> _Sheet:
    facts = markup.facts(name)
    if _is_too_sparse(facts):
        return _Sheet(name, facts, None)
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return _Sheet(name, facts, sheet.to_python(skip_empty_area=False, preserve_errors=True))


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


def _mark_uncalculated(rows: list[list[Any]], facts: SheetFacts) -> None:
    for lines, columns in facts.uncalculated:
        for row in rows[lines.start : lines.stop]:
            for column in columns[: max(len(row) - columns.start, 0)]:
                row[column] = UNCALCULATED


def _hidden(rows: list[list[Any]], facts: SheetFacts) -> str:
    """The hidden rows and columns that hold anything, in words."""
    lines = [row for span in facts.hidden_rows for row in rows[span.start : span.stop]]
    width = len(rows[0]) if rows else 0
    columns = {column for span in facts.hidden_columns for column in range(width)[span.start : span.stop]}
    counts = {
        "hidden row": sum(any(map(_is_filled, row)) for row in lines),
        "hidden column": sum(any(_is_filled(row[column]) for row in rows) for column in columns),
    }
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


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


def _sheet_with_table(path: str, sheets: list[_Sheet]) -> _Sheet:
    if not sheets:
        raise PcaError(f"{path}: the workbook has no sheet of cells", "check the step that wrote it")
    if len(sheets) == 1:
        return sheets[0]
    counts = [sheet.count_numbers() for sheet in sheets]
    tables = [sheet for sheet, count in zip(sheets, counts, strict=True) if 2 * count > max(counts)] or sheets[:1]
    if len(tables) > 1:
        names = [sheet.name for sheet in tables]
        raise PcaError(
            f"{path}: several sheets hold a table: {listed(names)}", Cure("to read the first", sheet=names[0])
        )
    return tables[0]


def _named_sheet(path: str, names: list[str], wanted: str) -> str:
    if (name := named_or_numbered(names, wanted)) is None:
        hint = suggestion(wanted, names) or f"its sheets are {listed(names)}"
        raise PcaError(f"{path}: no sheet is called {quoted(wanted)}", hint)
    return name
