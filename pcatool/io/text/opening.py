"""Everything that the first lines of a text file settle."""

import codecs
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np

from pcatool.errors import PcaError
from pcatool.io import formulas
from pcatool.io.names import default_name
from pcatool.io.notation import missing_words
from pcatool.io.table import MOST_COLUMNS, too_many_columns
from pcatool.io.text.chunks import LONGEST_LINE, line_too_long
from pcatool.io.text.decoding import require_decodable
from pcatool.io.text.dialect import Line, find_delimiter, lines_of
from pcatool.io.text.grid import Grid
from pcatool.io.text.header import Top, find_top, spread
from pcatool.io.text.scanning import TextFaultError, line_ends, scan
from pcatool.settings import DELIMITER_NAMES, Reading
from pcatool.wording import counted

_START_BYTES = 1 << 17
_START_LINES = 12
_LONE_COLUMN = re.compile(rb"([^,;\t|\r\n]+[\r\n]+)??(?:-?\d++(?:,\d++)?+[\r\n]++)++")
_ENOUGH_BYTES = 8 << 20  # For very wide tables, three lines do once they are this long together.


class Opening(NamedTuple):
    delimiter: str
    padded: bool
    names: list[str]
    has_header: bool
    numeric_header: bytes  # The header line, if it would pass for a row of data.
    preamble: bytes  # All that comes before the first data row.
    notes: list[str]

    @property
    def body(self) -> int:
        return len(self.preamble)


def read_start(stream: IO[bytes], name: str, encoding: str, skipped: int) -> tuple[bytes, bool]:
    """Enough whole lines to judge the table by, and whether they are all of it."""
    data = stream.read(_START_BYTES)
    controls = np.count_nonzero(np.frombuffer(data, np.uint8) < 9) / max(len(data), 1)
    if controls > 0.4 or (controls > 0.01 and (encoding != "utf-8" or "\ufffd" in data.decode(errors="replace"))):
        raise PcaError(
            f"{name} is a binary file of a kind that pcatool does not read",
            "give CSV, Parquet, Arrow, .npy or a workbook; for UTF-16 text, try --encoding utf-16-le",
        )
    wanted = _START_BYTES
    while len(data) == wanted:
        ends = np.flatnonzero(line_ends(data)[:-1])
        if len(data) - (ends[-1] if ends.size else 0) > LONGEST_LINE:
            fault = line_too_long(0)
            raise PcaError(f"{name}, line {len(ends) + 1}: {fault.cause}", fault.hint)
        remarks = data.startswith(b"#") + data.count(b"\n#") if b"#" in data else 0
        lines = len(ends) - skipped - (remarks if len(data) < _ENOUGH_BYTES else 0)
        if lines >= (_START_LINES if len(data) < _ENOUGH_BYTES else 3):
            return data[: ends[-1] + 1], False
        wanted += min(wanted, _ENOUGH_BYTES)
        data += stream.read(wanted - len(data))
    return data if data.endswith(b"\n") else data + b"\n", True


def opening_of(start: bytes, name: str, encoding: str, reading: Reading, known: Collection[str]) -> Opening:
    require_decodable(start, encoding)
    offset = len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0
    if reading.skip_rows:
        ends = np.flatnonzero(line_ends(start))
        offset = int(ends[min(reading.skip_rows, len(ends)) - 1]) + 1
    delimiter = reading.delimiter_mark
    if declared := re.match(rb'"?sep=([^\w"\r\n\x80-\xff])"?[,;]*(\r\n|\n|\r)', start[offset:], re.IGNORECASE):
        delimiter, offset = delimiter or declared[1].decode(), offset + declared.end()
    data = start[offset:]
    first_line = re.match(rb"[^\r\n]*", data)
    if first_line and max(map(first_line[0].count, b",;\t|")) >= 2 * MOST_COLUMNS:
        raise too_many_columns(name)

    with _faults_shifted(offset):
        if not delimiter and _is_lone_column(data, reading.decimal):
            delimiter = ";"
    if delimiter:
        lines = lines_of(data or b"\n", delimiter, missing_words(reading))
    else:
        delimiter, lines = find_delimiter(data or b"\n", missing_words(reading))
    if not lines:
        raise PcaError(f"{name} is empty", "check the step that wrote it")
    with _faults_shifted(offset):
        top = find_top(lines, reading, known)
        padded = _is_padded([line for line in lines if line.start >= top.body and not line.hashed])
        names = _names(data, top, delimiter, padded, reading.raw_text)
    notes = _notes(top, lines, reading, names)
    if delimiter != "," and len(names) > 1 and not reading.delimiter:
        notes.insert(0, f"{DELIMITER_NAMES.get(delimiter, delimiter)}-separated")
    is_numeric = top.names and "number" in top.names[-1].kinds and reading.header is None
    numeric_header = data[top.names[-1].start : top.names[-1].end].rstrip(b"\r\n") if is_numeric else b""
    return Opening(delimiter, padded, names, bool(top.names), numeric_header, start[: offset + top.body], notes)


def _is_lone_column(data: bytes, decimal: str | None) -> bool:
    """Whether the only commas are the decimal ones of a single column."""
    lone = _LONE_COLUMN.fullmatch(data) if decimal != "." else None
    if not lone or not (lone[1] or decimal):
        return False
    rows = data[len(lone[1] or b"") :].split()
    if not decimal and all(re.fullmatch(rb"-?\d+,(0|[1-9]\d*)", row) for row in rows):
        raise TextFaultError(
            len(lone[1]),
            "this could be one column with decimal commas, or two under a title",
            "for one give --decimal , and for two -d ,",
        )
    return True


@contextmanager
def _faults_shifted(offset: int) -> Iterator[None]:
    try:
        yield
    except TextFaultError as fault:
        fault.offset += offset
        raise


def _is_padded(rows: list[Line]) -> bool:
    """Spaces around labels are dropped only where the numbers show them to be layout."""
    spaced = sum(
        any(kind == "number" and cell != cell.strip(" ") for cell, kind in zip(row.cells, row.kinds, strict=True))
        or (row.fields > 1 and all(cell.startswith(" ") for cell in row.cells[1:]))
        for row in rows
    )
    return 2 * spaced > len(rows)


def _names(data: bytes, top: Top, delimiter: str, padded: bool, raw_text: bool) -> list[str]:
    if not top.names:
        return [default_name(position) for position in range(top.width)]

    def names_in(line: Line) -> list[str]:
        text = data[line.start : line.end]
        is_remark = line.hashed and re.match(rb"#+\s|#+[A-Za-z_]\w*[,;\t|]", text)
        with _faults_shifted(line.start):
            cells = scan(text.lstrip(b"# ") if is_remark else text, delimiter, padded)
        count = len(cells.starts)
        texts = Grid(cells.text, cells.bounds, count).texts(np.arange(min(count, top.width)))
        names = [name.strip() for name in (texts if raw_text else formulas.unguarded(texts)).to_pylist()]
        return [""] * (top.width - len(names)) + names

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
    if top.has_units:
        notes.append("a row of units skipped")
    return notes
