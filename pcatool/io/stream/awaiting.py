"""Opening a live pipe as soon as its first row has come."""

import re
from collections.abc import Callable, Collection
from math import inf

from pcatool.errors import PcaError
from pcatool.io.names import folded, is_default_name
from pcatool.io.storage.live import LivePipe
from pcatool.io.table import Table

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
    if any(folded(name) in wanted for column in range(len(table.names)) for name in table.entries(column)):
        try:
            return table.sample([0], 1).rows > 0
        except PcaError as error:
            if any("quotes" in cure.settings for cure in error.cures) and text.count(b'"') % 2:
                return False  # The pause came inside a quoted cell.
            raise
    if _is_past_titles(text) and all(map(is_default_name, table.names)):
        hint = "start at the top of the file, as `tail -n +1 -f` does"
        raise PcaError(f"{table.name} has no header, and columns are matched by name", hint)
    return _is_past_titles(text)


def _so_far(pipe: LivePipe) -> bytes:
    with pipe.open() as stream:
        return stream.read()


def _is_past_titles(text: bytes) -> bool:
    return len(re.findall(rb"(?m)^[^#\r\n]", text)) > _MOST_TITLES
