"""A Matrix Market file, alone or with the lists of features and barcodes that 10x Genomics puts beside it."""

from functools import partial

import numpy as np

from pcatool.errors import PcaError
from pcatool.io import arrays
from pcatool.io.formats.matrix import sliced
from pcatool.io.formats.sparse.layouts import Regrouped, turned
from pcatool.io.formats.sparse.market_entries import entries_of, header_of
from pcatool.io.formats.sparse.table import SparseTable
from pcatool.io.formats.sparse.tenx import distinct_symbols, keep_one_kind
from pcatool.io.storage.compression import Unpacked, codec_of
from pcatool.io.storage.folders import companions_of
from pcatool.io.storage.locations import origin_at
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.settings import Reading
from pcatool.wording import counted


def market_table(origin: Origin, reading: Reading) -> SparseTable:
    header = header_of(origin)
    entries, shape, dtype = partial(entries_of, origin), header.shape, np.dtype(float)
    if (companions := companions_of(origin.path)) is None:
        table = SparseTable(origin.name, shape, dtype, header.entries, Regrouped(entries, shape))
    else:
        features, barcodes = (_rows(path, count, origin.name) for path, count in zip(companions, shape, strict=True))
        # The columns of the list are an id, a symbol and a kind.
        names = distinct_symbols([row[1] if len(row) > 1 else row[0] for row in features])
        labels = arrays.texts_of([row[0] for row in barcodes])
        stored = Regrouped(partial(turned, entries), shape[::-1])
        table = SparseTable(
            origin.name, shape[::-1], dtype, header.entries, stored, names, {"barcode": partial(sliced, labels)}
        )
        keep_one_kind(table, [row[2].strip() if len(row) > 2 else "" for row in features], reading.sheet)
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
