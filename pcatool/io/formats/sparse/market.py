"""A Matrix Market file, alone or with the lists of features and barcodes that 10x Genomics puts beside it."""

import io
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import scipy.io

from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.matrix import cut
from pcatool.io.formats.sparse.layouts import Entries, Regrouped, turned
from pcatool.io.formats.sparse.table import SparseTable
from pcatool.io.formats.sparse.tenx import distinct_symbols, keep_one_kind
from pcatool.io.storage.folders import companions_of
from pcatool.io.storage.locations import origin_at
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.storage.unpacking import Unpacked, codec_of
from pcatool.settings import Reading
from pcatool.wording import counted

_CHUNK_BYTES = 8 << 20
_LONGEST_LINE = 1 << 16


class _Header(NamedTuple):
    field: bytes
    symmetry: bytes
    shape: tuple[int, int]
    entries: int


def market_table(origin: Origin, reading: Reading) -> SparseTable:
    with failures_of(origin.name, ValueError), origin.open() as stream:
        header = _header(origin.name, stream)
    entries, shape, dtype = partial(_entries, origin), header.shape, np.dtype(float)
    if (companions := companions_of(origin.path)) is None:
        table = SparseTable(origin.name, shape, dtype, header.entries, Regrouped(entries, shape))
    else:
        features, barcodes = (_rows(path, count, origin.name) for path, count in zip(companions, shape, strict=True))
        # The columns of the list are an id, a symbol and a kind.
        names, labels = (
            distinct_symbols([row[1] if len(row) > 1 else row[0] for row in features]),
            arrays.texts_of([row[0] for row in barcodes]),
        )
        stored = Regrouped(partial(turned, entries), shape[::-1])
        table = SparseTable(
            origin.name, shape[::-1], dtype, header.entries, stored, names, {"barcode": partial(cut, labels)}
        )
        keep_one_kind(table, [row[2] for row in features if len(row) > 2], reading.sheet)
        table.notes.append("a row for each barcode")
    table.origin, table.details["format"] = origin, "matrix market"
    return table


def _rows(path: str, count: int, matrix: str) -> list[list[str]]:
    origin = origin_at(path)
    with failures_of(path, UnicodeError):
        with origin.open() as stream:
            codec = codec_of(stream.read(32))
        with (Unpacked(origin, codec) if codec else origin).open() as stream:
            rows = [line.split("\t") for line in stream.read().decode("utf-8-sig").splitlines() if line]
    if len(rows) != count:
        raise PcaError(
            f"{path} has {counted(len(rows), 'line')}, and {matrix} needs {count:,}",
            "the matrix must have a row for each feature and a column for each barcode, and the lists no header",
        )
    return rows


def _header(name: str, stream: IO[bytes]) -> _Header:
    _, _, layout, field, symmetry = stream.readline(_LONGEST_LINE).lower().split()
    if layout != b"coordinate" or field == b"complex":
        raise PcaError(f"{name} is not a sparse matrix of real numbers", "save it as one, or as .npy or CSV")
    while (line := stream.readline(_LONGEST_LINE)).startswith(b"%") or line.isspace():
        pass
    rows, columns, entries = map(int, line.split())
    return _Header(b"pattern" if field == b"pattern" else b"real", symmetry, (rows, columns), entries)


def _entries(origin: Origin) -> Iterator[Entries]:
    """scipy reads only whole files, so each chunk is given to it as one."""
    with failures_of(origin.name, ValueError, OverflowError), origin.open() as stream:
        header, found = _header(origin.name, stream), 0
        while chunk := stream.read(_CHUNK_BYTES) + stream.readline(_LONGEST_LINE):
            found += (count := _entry_count(chunk, 2 if header.field == b"pattern" else 3))
            start = b"%%%%MatrixMarket matrix coordinate %s %s\n%d %d %d\n" % (*header[:2], *header.shape, count)
            matrix = scipy.io.mmread(io.BytesIO(b"".join([start, chunk, b"\n"])))
            yield Entries(matrix.row, matrix.col, matrix.data)
        if found != header.entries:
            raise EOFError(f"its header promises {header.entries:,} entries, and it has {found:,}")


def _entry_count(chunk: bytes, fields: int) -> int:
    """scipy passes over whatever follows a number, such as a decimal comma or a further field."""
    if stray := chunk.translate(None, b"0123456789 \t\r\n.+-eEnNaAiIfF"):
        raise ValueError(f"an entry holds {stray[:1].decode(errors='replace')!r}, which is no part of a number")
    is_filled = np.frombuffer(chunk, np.uint8) > ord(" ")
    count, rest = divmod(int(is_filled[0] + np.count_nonzero(is_filled[1:] > is_filled[:-1])), fields)
    if rest:
        raise ValueError(f"an entry does not have {fields} fields")
    return count
