"""Cutting a stream of text into chunks of whole rows.

Chunk n ends at the first row end past (n + 1) × size, so a reader that starts in the middle of a file
makes the same chunks as one that starts at the top.
"""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from pcatool.io.formats.text.cells import Syntax, TextFaultError, line_ends, quoted_spans, unclosed_quote
from pcatool.io.table import MOST_COLUMNS, Shape

LONGEST_LINE = 64 << 20
LARGEST_CHUNK = 16 << 20
_BYTES_PER_CELL = 32  # Longer cells make shorter blocks.
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


class Chunk(NamedTuple):
    number: int
    data: bytes
    lines_before: int
    is_last: bool
    fault: TextFaultError | None = None
    is_awaited: bool = False  # A live pipe has paused after it.
    offset: int = 0  # From where the stream stood.


class BlindCutError(Exception):
    """A partition does not end where the next one's reader will take it to: inside quotes, or a long line."""


def line_too_long(offset: int) -> TextFaultError:
    return TextFaultError(
        offset,
        f"a line is longer than {LONGEST_LINE >> 20} MiB, which is the limit",
        "check that this is a table of text; wider tables can be read from Parquet",
    )


def chunk_bytes(shape: Shape, columns: int, row_bytes: float) -> int:
    size = min(shape.rows(columns) * row_bytes, _BYTES_PER_CELL * shape.cells)
    return int(min(max(size, 2 * row_bytes), LARGEST_CHUNK))


def cut(
    stream: IO[bytes], size: int, syntax: Syntax, numbers: range | None = None, *, counts_lines: bool = True
) -> Iterator[Chunk]:
    """All chunks, or those with these `numbers` from a stream that stands at `numbers.start × size`."""
    number = first = numbers.start if numbers else 0
    pending: list[bytes | memoryview] = [stream.read(size)]
    lines = offset = 0
    if number and (boundary := _LINE_END.search(pending[0])):
        pending, offset = [pending[0][boundary.end() :]], boundary.end()
    while len(ahead := stream.read(size)) == size:
        number += 1
        data, end, obvious = _through_row_end(pending, ahead, syntax)
        if numbers and number == numbers.stop and not obvious:
            raise BlindCutError
        if not end:
            pending = [data]
            if fault := _endless_row(data, size, syntax):
                yield Chunk(first, data, lines, True, fault, offset=offset)
                return
            continue
        yield Chunk(first, data, lines, False, offset=offset)
        if numbers and number == numbers.stop:
            return
        lines += int(np.count_nonzero(line_ends(data))) if counts_lines else 0
        offset += len(data)
        pending, first = [memoryview(ahead)[end:]], number
    data = b"".join([*pending, ahead])
    yield Chunk(first, data if data.endswith(b"\n") else data + b"\n", lines, True, offset=offset)


def _endless_row(data: bytes, size: int, syntax: Syntax) -> TextFaultError | None:
    line_start = data.rfind(b"\n") + 1
    if not syntax.has_runs and data.count(syntax.mark, line_start) > MOST_COLUMNS:
        return TextFaultError(
            line_start, f"more than {MOST_COLUMNS:,} columns, which is the limit", "check its line ends"
        )
    if len(data) <= LONGEST_LINE + 2 * size:
        return None
    opens, closes = quoted_spans(data, syntax)
    return unclosed_quote(opens[-1]) if closes.size and closes[-1] == len(data) else line_too_long(line_start)


def _through_row_end(pending: list[bytes | memoryview], ahead: bytes, syntax: Syntax) -> tuple[bytes, int, bool]:
    """The text up to the first row end in `ahead`, how much of `ahead` that is, and if it is the first line's."""
    if b"\n" not in ahead and b"\r" not in ahead:
        return b"".join([*pending, ahead]), 0, False
    if boundary := _LINE_END.search(ahead):
        data = b"".join([*pending, ahead[: boundary.end()]])
        closes = quoted_spans(data, syntax)[1]
        if not closes.size or closes[-1] < len(data):
            return data, boundary.end(), True
    data = b"".join([*pending, ahead])
    offset = len(data) - len(ahead)
    opens, closes = quoted_spans(data, syntax)
    ends = np.flatnonzero(line_ends(ahead)[:-1]) + offset
    ends = ends[np.searchsorted(opens, ends) == np.searchsorted(closes, ends)]
    return (data[: ends[0] + 1], int(ends[0]) + 1 - offset, False) if ends.size else (data, 0, False)
