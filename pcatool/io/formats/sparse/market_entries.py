"""The text of a Matrix Market file. scipy reads only whole files, so each chunk is given to it as one."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.io
from threadpoolctl import threadpool_limits

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.sparse.layouts import Entries
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.wording import quoted

_CHUNK_BYTES = 8 << 20
_LONGEST_LINE = 1 << 16
_PATTERNS = {
    "row": r"\d+",
    "column": r"\d+",
    "number": r"(?i:[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))",
}


class Header(NamedTuple):
    is_array: bool  # Whether it lists every cell, column by column, and not the places of the filled ones.
    is_pattern: bool  # Whether it lists places alone.
    symmetry: str
    shape: tuple[int, int]
    entries: int
    lines: int

    @property
    def fields(self) -> list[str]:
        if self.is_array:
            return ["number"]
        return ["row", "column"] if self.is_pattern else ["row", "column", "number"]


def header_of(origin: Origin) -> Header:
    with failures_of(origin.name, ValueError, OverflowError), origin.open() as stream:
        return _header(origin.name, stream)


def _header(name: str, stream: IO[bytes]) -> Header:
    banner, lines = stream.readline(_LONGEST_LINE).lower(), 2
    if banner.split()[1:2] == [b"vector"] or b"complex" in banner:
        raise PcaError(f"{name} is not a matrix of real numbers", "save it as one, or as .npy or CSV")
    while (sizes := stream.readline(_LONGEST_LINE)).startswith(b"%") or sizes.isspace():
        lines += 1
    if not re.fullmatch(rb"\s*\d+(\s+\d+){1,2}\s*", sizes):
        raise ValueError(f"line {lines} does not give the size of the matrix")
    banner = banner.replace(b"matrixmarket", b"MatrixMarket")
    rows, columns, entries, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(banner + sizes))
    if symmetry != "general" and rows != columns:
        raise ValueError(f"it is called {symmetry}, and is not square")
    if layout == "array" and symmetry != "general":  # Only the lower triangle is stored.
        side = rows - 1 if symmetry == "skew-symmetric" else rows
        entries = side * (side + 1) // 2
    return Header(layout == "array", field == "pattern", symmetry, (rows, columns), entries, lines)


def entries_of(origin: Origin) -> Iterator[Entries]:
    with failures_of(origin.name, ValueError, OverflowError), origin.open() as stream:
        header = _header(origin.name, stream)
        found, lines = 0, header.lines
        while chunk := stream.read(_CHUNK_BYTES) + stream.readline(_LONGEST_LINE):
            _require_entries(origin.name, chunk, header.fields, lines)
            text = np.frombuffer(chunk, np.uint8)
            count = _word_count(text) // len(header.fields)
            if count and found + count <= header.entries:
                yield _entries_in(chunk, header, range(found, found + count), lines)
            found += count
            lines += int(np.count_nonzero(text == ord("\n")))
        if found != header.entries:
            raise EOFError(f"its header promises {header.entries:,} entries, and it has {found:,}")


def _require_entries(name: str, chunk: bytes, fields: list[str], lines_before: int) -> None:
    """scipy reads as much of a number as it can, and passes over the rest. Arrow's regular expressions are quick."""
    entry = r"[ \t]+".join(_PATTERNS[field] for field in fields)
    line = rf"[ \t]*(?:{entry}[ \t]*)?\r?"
    whole = arrays.texts_over(chunk, np.array([0, len(chunk)])).view(pa.binary())
    if arrays.matches(whole, rf"^(?:{line}\n)*{line}$")[0]:
        return
    lines = arrays.split(whole, "\n").flatten()
    wrong = int(arrays.matches(lines, f"^{line}$").argmin())
    shown = quoted(lines[wrong].as_py().strip().decode(errors="replace"))
    raise PcaError(
        f"{name}, line {lines_before + wrong + 1}: {shown} is not an entry",
        f"mend the line; its fields must be: {', '.join(fields)}",
    )


def _word_count(text: Array) -> int:
    is_filled = text > ord(" ")
    return int(is_filled[0] + np.count_nonzero(is_filled[1:] > is_filled[:-1]))


def _entries_in(chunk: bytes, header: Header, numbers: range, lines_before: int) -> Entries:
    """`numbers` count the chunk's entries among all the file's."""
    if header.is_array:
        values = _parsed(f"array real general\n{len(numbers)} 1", chunk, lines_before)[:, 0]
        return _placed(values, numbers, header)
    field = "pattern" if header.is_pattern else "real"
    rows, columns = header.shape
    matrix = _parsed(f"coordinate {field} {header.symmetry}\n{rows} {columns} {len(numbers)}", chunk, lines_before)
    return Entries(matrix.row, matrix.col, matrix.data)


def _parsed(description: str, chunk: bytes, lines_before: int) -> Any:
    unsigned = chunk.replace(b"+", b"")  # scipy refuses a plus sign, which Fortran and C may write.
    text = b"".join([f"%%MatrixMarket matrix {description}\n".encode(), unsigned, b"\n"])
    try:
        with threadpool_limits(pa.cpu_count(), "scipy"):  # A run sets Arrow's count to its --jobs.
            return scipy.io.mmread(io.BytesIO(text), spmatrix=False)
    except ValueError as error:  # scipy counts the lines of the chunk, and two of header.
        cause = re.sub(r"^Line (\d+)", lambda line: f"line {lines_before + int(line[1]) - 2}", str(error))
        raise ValueError(cause) from None


def _placed(values: Array, numbers: range, header: Header) -> Entries:
    """An array's cells go down each column in turn: from the top, or from the diagonal if they are mirrored."""
    height, width = header.shape
    positions = np.arange(numbers.start, numbers.stop)[values != 0]
    values = values[values != 0]
    if header.symmetry == "general":
        return Entries(positions % height, positions // height, values)
    is_skew = header.symmetry == "skew-symmetric"
    column_ends = np.cumsum(height - is_skew - np.arange(width))
    columns = np.searchsorted(column_ends, positions, "right")
    rows = height - (column_ends[columns] - positions)
    below = rows > columns
    mirrored = -values[below] if is_skew else values[below]
    return Entries(np.append(rows, columns[below]), np.append(columns, rows[below]), np.append(values, mirrored))
