"""Opening a live pipe as soon as its first row has come."""

import re
from collections.abc import Callable, Collection
from math import inf

from pcatool.errors import PcaError
from pcatool.io.formats.live.pipe import LivePipe
from pcatool.io.formats.text.dialect import SEEN_COLUMNS
from pcatool.io.names import folded, is_default_name
from pcatool.io.notation import is_unit, kind_of
from pcatool.io.table import Batch, Table

_MOST_TITLES = 9  # `tail -f` begins with ten lines, and its user must learn at once if they lack the header.


def awaited_table(pipe: LivePipe, open_table: Callable[[], Table], features: Collection[str]) -> Table:
    """A pause may come after a title or the header, and what has come by then is not yet the table."""
    wanted = set(map(folded, features))
    while True:
        try:
            table = open_table()
        except PcaError:
            if not pipe.is_waiting or _is_past_titles(_so_far(pipe)):
                raise
        else:
            if not pipe.is_waiting:
                return table
            if _is_ready(table, _so_far(pipe), wanted):
                table.expected_rows = inf
                return table
        pipe.resume()


def _is_ready(table: Table, text: bytes, wanted: set[str]) -> bool:
    if columns := [at for at in range(len(table.names)) if not wanted.isdisjoint(map(folded, table.entries(at)))]:
        try:
            start = table.sample(columns, 2)
            return start.rows > 1 or (start.rows == 1 and not (table.delimiter and _are_units(start, columns)))
        except PcaError as error:
            if any("quotes" in cure.settings for cure in error.cures) and text.count(b'"') % 2:
                return False  # The pause came inside a quoted cell.
            raise
    if _is_past_titles(text) and all(map(is_default_name, table.names)):
        hint = "start at the top of the file, as `tail -n +1 -f` does"
        raise PcaError(f"{table.name} has no header, and columns are matched by name", hint)
    return _is_past_titles(text)


def _are_units(row: Batch, columns: list[int]) -> bool:
    """Only a row of numbers below it shows the reader that such a line is no sample."""
    cells = [str(row.label(column)[0]).strip() for column in columns[:SEEN_COLUMNS]]
    return "number" not in map(kind_of, cells) and any(is_unit(cell.strip("[]()")) for cell in cells)


def _so_far(pipe: LivePipe) -> bytes:
    with pipe.open() as stream:
        return stream.read()


def _is_past_titles(text: bytes) -> bool:
    return len(re.findall(rb"(?m)^[^#\r\n]", text)) > _MOST_TITLES
