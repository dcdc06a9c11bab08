"""Everything that the first lines of a text file settle."""

import codecs
import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO, NamedTuple

import numpy as np

from pcatool.errors import Cure, PcaError
from pcatool.io import formulas
from pcatool.io.formats.known_layouts import KnownLayout, layout_opening
from pcatool.io.formats.text.cells import Syntax, TextFaultError, line_ends, scan
from pcatool.io.formats.text.chunks import LONGEST_LINE, line_too_long
from pcatool.io.formats.text.dialect import Line, find_delimiter, lines_of
from pcatool.io.formats.text.footers import filled_rows, without_footer
from pcatool.io.formats.text.grid import Grid
from pcatool.io.formats.text.header import Top, find_top, spread
from pcatool.io.names import default_name
from pcatool.io.notation import missing_words
from pcatool.io.table import MOST_COLUMNS, too_many_columns
from pcatool.settings import DELIMITER_NAMES, Reading
from pcatool.wording import counted

_START_BYTES = 1 << 17
_START_LINES, _LINES_BEFORE_FOOTER = 12, 400
_MOST_REMARKS = 100_000
_ROW_START = re.compile(rb"[\r\n][^#%@!\r\n]")
_COMMENTS_ABOVE_NAME = rb"(?:(?:#[^\r\n]*+[\r\n]++)++(?![-\d]))?"
_LONE_COLUMN = _COMMENTS_ABOVE_NAME + rb"([^,;\t|\r\n]+[\r\n]+)??(?:-?\d++(?:,\d++)?+[\r\n]++)++"
_ENOUGH_BYTES = 8 << 20  # For very wide tables, three lines do once they are this long together.


class Opening(NamedTuple):
    syntax: Syntax
    names: list[str]
    preamble: bytes  # All that comes before the first data row.
    notes: list[str]
    has_header: bool = True
    has_labels: bool = False
    numeric_header: bytes = b""  # The header line, if it would pass for a row of data.
    categories: tuple[int, ...] = ()  # Columns that the file declares not to be numbers.
    column_labels: tuple[list[str], ...] = ()  # Rows that describe each column. The first cell names the row.

    @property
    def body(self) -> int:
        return len(self.preamble)

    def hallmark(self, start: bytes) -> bytes:
        """How another file starts if it is laid out alike: with this header or, among counts, this first name."""
        if self.has_header:
            return self.preamble
        name = re.match(rb"[A-Za-z][\w.-]*[\t,]", start) if len(self.names) == 2 and self.has_labels else None
        return name[0] if name and not self.body else b""


def read_start(stream: IO[bytes], name: str, encoding: str, reading: Reading) -> tuple[bytes, bool]:
    """Enough whole lines to judge the table by, and whether they are all of it."""
    data = stream.read(_START_BYTES)
    controls = np.count_nonzero(np.frombuffer(data, np.uint8) < 9) / max(len(data), 1)
    if controls > 0.4 or (controls > 0.01 and (encoding != "utf-8" or "\ufffd" in data.decode(errors="replace"))):
        may_be_utf_16 = data[1:40:2] == bytes(20) and data[:40:2] != bytes(20)
        raise PcaError(
            f"{name} is a binary file of a kind that pcatool does not read",
            "give CSV, JSON Lines, Parquet, Arrow, .npy, a workbook, or a file of SPSS, Stata or SAS",
            Cure("for UTF-16 text", encoding="utf-16-le") if may_be_utf_16 else "",
        )
    wanted, skipped = _START_BYTES, reading.skip_rows or 0
    lines = reading.skip_footer + _LINES_BEFORE_FOOTER if reading.skip_footer else _START_LINES
    while len(data) == wanted:
        ends = np.flatnonzero(line_ends(data)[:-1])
        if len(data) - (ends[-1] if ends.size else 0) > LONGEST_LINE:
            fault = line_too_long(0)
            raise PcaError(f"{name}, line {len(ends) + 1}: {fault.cause}", *map(str, fault.remedies))
        body = int(ends[skipped]) if skipped < len(ends) else len(data)
        rows = len(list(islice(_ROW_START.finditer(data, body), lines)))
        is_long = len(data) >= _ENOUGH_BYTES or len(ends) - skipped > _MOST_REMARKS
        if rows >= lines or (is_long and len(ends) - skipped >= 3):
            return data[: ends[min(skipped + _MOST_REMARKS, len(ends) - 1)] + 1], False
        wanted += min(wanted, _ENOUGH_BYTES)
        data += stream.read(wanted - len(data))
    return data if data.endswith(b"\n") else data + b"\n", True


def opening_of(start: bytes, is_all: bool, name: str, reading: Reading, known: Collection[str]) -> Opening:
    offset = len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0
    layout = layout_opening(start[offset:])
    if layout.refusal:
        raise PcaError(f"{name} is {layout.name}, not a table", layout.refusal)
    quote = b"" if reading.quotes == "off" else layout.quote
    syntax = Syntax(reading.delimiter_mark or "", quote, layout.comment, trusts_quotes=reading.quotes == "trust")
    if layout.declaration:
        return _declared(start, layout, syntax)
    if layout.body and (marker := re.search(layout.body, start)):
        offset = marker.end()
    annotations = further_rows = 0
    if layout.skip_rows and (reading.skip_rows, reading.header_rows, reading.header) == (None, None, None):
        counts = re.match(layout.opening, start[offset:])
        annotations, further_rows = map(int, counts.groups()) if counts and counts.groups() else (0, 0)
        reading = replace(reading, skip_rows=layout.skip_rows, header_rows=layout.header_rows + further_rows)
    if reading.skip_rows:
        ends = np.flatnonzero(line_ends(start))
        offset = int(ends[min(reading.skip_rows, len(ends)) - 1]) + 1
    if declared := re.match(rb'"?sep=([^\w"\r\n\x80-\xff])"?[,;]*(\r\n|\n|\r)', start[offset:], re.IGNORECASE):
        syntax = syntax._replace(delimiter=syntax.delimiter or declared[1].decode())
        offset = offset + declared.end()
    first_line = re.match(rb"[^\r\n]*", start[offset:])
    if first_line and max(map(first_line[0].count, b",;\t|")) >= 2 * MOST_COLUMNS:
        raise too_many_columns(name)

    provisional = syntax._replace(delimiter=syntax.delimiter or ",")
    start = start[:offset] + table_rows(start[offset:], is_all, reading, provisional)
    syntax, lines = _lines(start, offset, syntax, reading)
    if not lines:
        raise PcaError(f"{name} is empty", "check the step that wrote it")
    if not is_all and all(line.is_comment(line.fields) for line in lines):
        raise TextFaultError(lines[-1].start, "nothing but comments so far, which is the limit", "remove the comments")
    top = find_top(lines, reading, known)
    syntax = syntax._replace(padded=_is_padded([line for line in lines if line.start >= top.body and not line.hashed]))
    if further_rows:
        top = top._replace(descriptions=tuple(line for line in lines if top.names[0].start < line.start < top.body))
    names = _names(start, top, syntax, reading.raw_text)
    column_labels = tuple(_cells(start, line, top.width, syntax, reading.raw_text) for line in top.descriptions)
    notes = ([layout.name] if layout.name else []) + _notes(top, lines, reading, names)
    if syntax.delimiter != "," and len(names) > 1 and not reading.delimiter:
        notes.insert(0, f"{DELIMITER_NAMES.get(syntax.delimiter, syntax.delimiter)}-separated")
    is_numeric = top.names and "number" in top.names[-1].kinds and (not reading.header or top.has_labels)
    numeric_header = start[top.names[-1].start : top.names[-1].end].rstrip(b"\r\n") if is_numeric else b""
    body = offset if top.body == lines[0].start and not top.has_labels else top.body  # First rows may be empty.
    labels = tuple(range(1, 1 + annotations))
    return Opening(
        syntax, names, start[:body], notes, bool(top.names), top.has_labels, numeric_header, labels, column_labels
    )


def table_rows(start: bytes, is_all: bool, reading: Reading, syntax: Syntax) -> bytes:
    """The start of a text without any row that could belong to its footer, unless that would leave too few."""
    footer = reading.skip_footer or 0
    if footer and not is_all and len(list(filled_rows(start, syntax))) < footer + _LINES_BEFORE_FOOTER // 2:
        footer = 0
    return without_footer(start, footer, syntax) if footer or is_all else start


def _declared(start: bytes, layout: KnownLayout, syntax: Syntax) -> Opening:
    """For a file that declares its columns one to a line."""
    body = re.search(layout.body, start)
    if not body or start[body.end() :].lstrip().startswith(b"{"):
        offset = body.end() if body else 0
        raise TextFaultError(offset, f"no plain rows of {layout.name} follow", "save the table as CSV")
    columns = re.findall(layout.declaration, start[: body.start()])
    names = [name.strip(b"'\"").decode() for name, _ in columns]
    others = tuple(at for at, (_, kind) in enumerate(columns) if kind.lower() not in (b"numeric", b"real", b"integer"))
    syntax = syntax._replace(delimiter=syntax.delimiter or ",", padded=True)
    return Opening(syntax, names, start[: body.end()], [layout.name], has_labels=True, categories=others)


def _lines(start: bytes, offset: int, syntax: Syntax, reading: Reading) -> tuple[Syntax, list[Line]]:
    if not syntax.delimiter and _is_lone_column(start, offset, reading.decimal):
        syntax = syntax._replace(delimiter=";")
    if syntax.delimiter:
        return syntax, lines_of(start, offset, syntax, missing_words(reading))
    delimiter, lines = find_delimiter(start, offset, syntax, missing_words(reading))
    return syntax._replace(delimiter=delimiter), lines


def _is_lone_column(start: bytes, offset: int, decimal: str | None) -> bool:
    """Whether the only commas are the decimal ones of a single column."""
    lone = re.compile(_LONE_COLUMN).fullmatch(start, offset) if decimal != "." else None
    if not lone or not (lone[1] or decimal):
        return False
    body = max(lone.end(1), offset)
    if not decimal and all(re.fullmatch(rb"-?\d+,(0|[1-9]\d*)", row) for row in start[body:].split()):
        raise TextFaultError(
            body,
            "this could be one column with decimal commas, or two under a title",
            Cure("for one", decimal=","),
            Cure("for two", delimiter=","),
        )
    return True


def _is_padded(rows: list[Line]) -> bool:
    """Spaces around labels are dropped only where the numbers show them to be layout."""
    spaced = sum(
        any(kind == "number" and cell != cell.strip(" ") for cell, kind in zip(row.cells, row.kinds, strict=True))
        or (row.fields > 1 and all(cell.startswith(" ") for cell in row.cells[1:]))
        for row in rows
    )
    return 2 * spaced > len(rows)


def _cells(start: bytes, line: Line, width: int, syntax: Syntax, raw_text: bool) -> list[str]:
    """Those of a line of the header. One that is short lacks its first."""
    text = start[line.start : line.end]
    is_remark = line.hashed and re.match(rb"#+\s|#+[A-Za-z_]\w*[,;\t|]", text)
    try:
        cells = scan(text.lstrip(b"# ") if is_remark else text, syntax)
    except TextFaultError as fault:
        fault.offset += line.start
        raise
    count = len(cells.starts)
    texts = Grid(cells.text, cells.bounds, count, syntax).texts(np.arange(min(count, width)))
    names = [name.strip() for name in (texts if raw_text else formulas.unguarded(texts)).to_pylist()]
    return [""] * (width - len(names)) + names


def _names(start: bytes, top: Top, syntax: Syntax, raw_text: bool) -> list[str]:
    if not top.names:
        return [default_name(position) for position in range(top.width)]
    names_in = partial(_cells, start, width=top.width, syntax=syntax, raw_text=raw_text)
    names = names_in(top.names[-1])
    if len(top.names) == 2:
        groups = spread(names_in(top.names[0]))
        names = [f"{group} {name}".strip() for group, name in zip(groups, names, strict=True)]
    if top.index_names:
        names[: top.index_names.used] = names_in(top.index_names)[: top.index_names.used]
    return names


def _notes(top: Top, lines: list[Line], reading: Reading, names: list[str]) -> list[str]:
    notes = []
    beginning = top.names[0].start if top.names else top.body
    if titles := sum(line.start < beginning for line in lines):
        notes.append(f"{counted(titles, 'line')} above the table skipped")
    if any(line.start >= top.body and line.is_comment(top.width) for line in lines):
        notes.append("# comments skipped")
    if not top.names and reading.header is None:
        notes.append("no header")
    if top.names and reading.header is None and "number" in top.names[-1].kinds:
        notes.append("numbers in the first row taken as names")
    if top.names and top.names[-1].fields < top.width:
        notes.append("header one name short, so the first column holds row names")
    if len(top.names) == 2:
        notes.append(f"two header rows joined ({names[-1]})")
    if top.skipped:
        notes.append(top.skipped)
    return notes
