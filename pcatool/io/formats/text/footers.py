"""The rows at the end of a text that are left out. They are found without the scanner, since they may hold anything."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from pcatool.io.formats.text.cells import Syntax
from pcatool.io.formats.text.chunks import Chunk
from pcatool.io.formats.text.grid import is_comment


def filled_rows(data: bytes, syntax: Syntax) -> Iterator[re.Match[bytes]]:
    """Those that are neither blank nor comments."""
    mark, quote = re.escape(syntax.mark), syntax.quote
    cell = rb'(?<![^\r\n %s])"(?:[^"]++|"")*+"(?= *[\r\n%s])|[^\r\n"]++|"' % (mark, mark)
    for row in re.finditer(b"(?:%s)++" % cell.replace(b'"', quote) if quote else rb"[^\r\n]+", data):
        is_remark = row[0].startswith(syntax.comment) and is_comment(row[0].split(syntax.mark), 0)
        if row[0].replace(2 * quote, b"").strip(_blanks(syntax)) and not is_remark:
            yield row


def _blanks(syntax: Syntax) -> bytes:
    return b" \t\x1a" + syntax.mark


def without_footer(data: bytes, rows: int, syntax: Syntax) -> bytes:
    """Without its last `rows` rows, and without the rows of bare separators that spreadsheets leave at the end."""
    if rows:
        starts = [row.start() for row in filled_rows(data, syntax)]
        data = data[: starts[-rows] if rows < len(starts) else 0]
    end = len(data.rstrip(_blanks(syntax) + b"\r\n"))
    rest = data[end:].splitlines(keepends=True)[bool(end) :]
    # A single such row is how pandas writes a last row of missing cells.
    return data[: len(data) - len(b"".join(rest))] if rows or sum(bool(line.strip()) for line in rest) > 1 else data


def without_footers(chunks: Iterable[Chunk], rows: int, syntax: Syntax) -> Iterator[Chunk]:
    """A footer may span chunks, so each is held back until enough rows are known to follow it."""
    held: list[tuple[Chunk, int]] = []
    for chunk in chunks:
        ends_blank = not chunk.data[-256:].rstrip(b"\r\n").rpartition(b"\n")[2].strip(_blanks(syntax) + b"\r")
        if not (rows or held or ends_blank) or chunk.fault or chunk.is_awaited:
            yield from (earlier for earlier, _ in held)
            held = []
            yield chunk
            continue
        held.append((chunk, len(list(islice(filled_rows(chunk.data, syntax), rows + 1)))))
        while sum(count for _, count in held[1:]) > rows:
            yield held.pop(0)[0]
        if chunk.is_last:
            data = without_footer(b"".join(one.data for one, _ in held), rows, syntax)
            yield held[0][0]._replace(data=data, is_last=True)
            return
    yield from (chunk for chunk, _ in held)  # A partition may end before the file does.
