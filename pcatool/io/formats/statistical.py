"""The files of SPSS, Stata and SAS."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from pcatool.compute.rows import spans
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.formats.columnar import ColumnarBatch, ColumnarTable, is_number, rows_within
from pcatool.io.storage.joined import joined_files, places_of
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import Batch, Piece, Shape
from pcatool.settings import Reading

_TYPES = {"string": pa.string(), "double": pa.float64(), "float": pa.float32()}  # The others are integers.
# What opens each table. A transport file may hold several by design.
_OPENINGS = {
    "sav": b"@(#) SPSS DATA FILE",
    "dta": b"<stata_dta><header>",
    "sas7bdat": bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011"),
    "xport": b"HEADER RECORD*******MEMB",
}
_CARD = 80  # A transport file is made of records of this length.
_FIRST_CELLS = 1 << 16
_PIECES_PER_READING = 4  # To reach a row of a compressed file, the library unpacks all those before it.


class StatisticalTable(ColumnarTable):
    origin: Origin

    def __init__(self, kind: str, origin: Origin, reading: Reading) -> None:
        self.name, self.origin, self._kind, self._encoding = origin.name, origin, kind, reading.encoding
        about = self._read(metadataonly=True)[1]
        self._variables: list[str] = about.column_names
        self._widths: list[int] = [about.variable_storage_width[name] for name in self._variables]
        self._rows: int | None = about.number_rows or None  # Not every writer states it.
        self._require_one_whole_table()
        types = {name: _TYPES.get(stored, pa.int64()) for name, stored in about.readstat_variable_types.items()}
        types |= self._times([name for name in types if is_number(types[name])])
        super().__init__(self.name, pa.schema(types), reading)
        self.details = {"format": kind}
        self.size = origin.size or 0
        self.expected_rows = self._rows or self.size / max(sum(self._widths), 1)

    def _read(self, **options: Any) -> tuple[dict[str, list[Any]], Any]:
        """Declared missing codes come as None, and numbers come without their value labels."""
        read = getattr(pyreadstat, f"read_{self._kind}")
        with failures_of(self.name, Exception), self.origin.open() as stream:
            try:
                cells, about = read(stream, output_format="dict", encoding=self._encoding, **options)
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                if not re.search("encoding|decode|character set", str(error)):
                    raise
                cure = Cure("if Windows wrote it", encoding="cp1252")
                raise PcaError(f"{self.name}: its text is not in the encoding that it states", cure) from None
        return cells, about

    def _require_one_whole_table(self) -> None:
        """The library stops after the first table, and takes some files that are cut off for shorter ones."""
        with failures_of(self.name, IndexError), self.origin.open_for_arrow() as file:
            size, opening = file.size(), file.read_at(6, 0)
            if self._kind == "dta" and opening != b"<stata":  # Before Stata 13, only its date marks a header.
                stamps = (file.read_at(12, min(at + 91, size)) for at in places_of(opening, file, range(1, size)))
                is_joined = any(re.match(rb"[ \d]\d \w{3} \d{4} ", stamp) for stamp in stamps)
            else:
                is_joined = len(places_of(_OPENINGS[self._kind], file, range(size))) > 1
            if is_joined:
                raise joined_files(self.name)
            if opening == b"<stata" and b"</stata_dta>" not in file.read_at(32, size - 32):
                raise EOFError("it has no end marker")
            if self._kind == "xport":
                start = places_of(b"HEADER RECORD*******OBS", file, range(size))[0] + _CARD
                padding = (size - start) % max(sum(self._widths), 1)
                if size % _CARD or file.read_at(padding, size - padding).strip(b" \0"):
                    raise EOFError("it ends inside a row")

    def _times(self, numeric: list[str]) -> dict[str, pa.DataType]:
        """Dates and times are stored as numbers, and the library tells them only by the values that it returns."""
        types, done, rows = dict[str, pa.DataType](), 0, _FIRST_CELLS // max(len(numeric), 1) + 1
        while numeric and (cells := self._cells(numeric, done, rows))[numeric[0]]:
            firsts = {name: next((cell for cell in cells[name] if cell is not None), None) for name in numeric}
            types |= {name: pa.scalar(cell).type for name, cell in firsts.items() if hasattr(cell, "isoformat")}
            numeric, done = [name for name in numeric if firsts[name] is None], done + rows
            rows = 16 * _FIRST_CELLS // max(len(numeric), 1) + 1
        return types

    def _cells(self, variables: list[str], first: int, rows: int) -> dict[str, list[Any]]:
        rows = rows if self._rows is None else min(rows, self._rows - first)
        if rows <= 0:
            return {name: [] for name in variables}
        cells = self._read(usecols=variables, row_offset=first, row_limit=rows)[0]
        if self._rows and len(cells[variables[0]]) < rows:
            with failures_of(self.name):
                raise EOFError(f"it ends before the last of its {self._rows:,} rows")
        return cells

    def _batch(self, columns: Sequence[int], first: int, rows: int) -> pa.RecordBatch:
        variables = [self._variables[column] for column in columns]
        cells = self._cells(variables, first, rows)
        parts = [_array(cells.pop(name), self.types[column]) for name, column in zip(variables, columns, strict=True)]
        return pa.RecordBatch.from_arrays(parts, names=variables)

    def is_worth_storing(self, *, often: bool) -> bool:
        return True

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        return ColumnarBatch(self, self._batch(columns or [0], 0, rows), columns or [0], 0)

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        columns = columns or [0]
        step = rows_within(shape, sum(self._widths[column] for column in self.varying(columns)))
        done, wanted, row_bytes = 0, _PIECES_PER_READING * step, (self.size or 0) / max(self.expected_rows, 1)
        while True:
            data = self._batch(columns, done, wanted)
            for rows in spans(len(data), step) if len(data) or done else [slice(0, 0)]:
                load = partial(ColumnarBatch, self, data[rows], columns, done + rows.start)
                yield Piece(0, done + rows.start, (rows.stop - rows.start) * row_bytes, load)
            if len(data) < wanted:
                return
            done += wanted


def _array(cells: list[Any], kind: pa.DataType) -> pa.Array:
    if pa.types.is_string(kind):
        return arrays.texts_of([cell or "" for cell in cells])
    if not is_number(kind):
        return pa.array(cells, kind)
    values = np.fromiter(cells, np.float64, len(cells))
    return arrays.cast(arrays.from_numpy(values, values == values), kind, safe=False)
