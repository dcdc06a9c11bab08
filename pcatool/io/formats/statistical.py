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
from pcatool.io.formats.statistical_times import time_converter
from pcatool.io.storage.joined import joined_files, places_of
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import Batch, Piece, Shape
from pcatool.records import Reason
from pcatool.settings import Reading
from pcatool.wording import quoted

_TYPES = {"string": pa.string(), "double": pa.float64(), "float": pa.float32()}  # The others are integers.
# What opens each table. A transport file may hold several by design.
_OPENINGS = {
    "sav": [b"$FL2@(#)", b"$FL3@(#)"],
    "por": [b"SPSSPORT"],
    "dta": [b"<stata_dta><header>"],
    "sas7bdat": [bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")],
    "xport": [b"HEADER RECORD*******MEMB"],
}
_CARD = 80  # A transport file is made of records of this length.
_REPEAT = r"_duplicated\d+$"  # What the library appends to a name that it has met before.
_PIECES_PER_READING = 4  # To reach a row of a compressed file, the library unpacks all those before it.


class StatisticalTable(ColumnarTable):
    origin: Origin

    def __init__(self, kind: str, origin: Origin, reading: Reading) -> None:
        self.name, self.origin, self._kind, self._encoding = origin.name, origin, kind, reading.encoding
        about = self._description()
        self._variables: list[str] = about.column_names
        self._widths: list[int] = [about.variable_storage_width[name] for name in self._variables]
        self._rows: int | None = about.number_rows or None  # Not every writer states it.
        self._require_one_whole_table()
        types = {name: _TYPES.get(stored, pa.int64()) for name, stored in about.readstat_variable_types.items()}
        formats = {name: about.original_variable_types[name] for name in types if is_number(types[name])}
        converters = {declared: time_converter(kind, declared) for declared in set(formats.values())}
        self._times = {name: convert for name, declared in formats.items() if (convert := converters[declared])}
        types |= {name: convert(np.empty(0)).type for name, convert in self._times.items()}
        super().__init__(self.name, pa.schema(types), reading)
        for column, name in enumerate(self._variables):
            if name in self._times:  # A column of dates is searched for stray words, and 130:00:00 would be one.
                self.label_reasons[column] = "time" if column in self.typed_texts else Reason.DATES
        self.details = {"format": kind}
        described = zip(self.names, about.column_labels, strict=True)
        self.descriptions = {name: text for name, text in described if text and text != name}
        self.size = origin.size or 0
        self.expected_rows = self._rows or self.size / max(sum(self._widths), 1)

    def _description(self) -> Any:
        """The library picks variables by name, so each needs one."""
        advice = "name each variable in the program that wrote the file, or export the table as CSV"
        try:
            about = self._read(metadataonly=True)[1]
        except PcaError as error:
            if isinstance(error.__cause__, TypeError):  # It cannot number a repeat of no name.
                raise PcaError(f"{self.name}: several variables have no name", advice) from None
            raise
        names = about.column_names
        if None in names:
            raise PcaError(f"{self.name}: variable {names.index(None) + 1} has no name", advice)
        return about

    def _read(self, **options: Any) -> tuple[dict[str, list[Any]], Any]:
        """Declared missing codes come as None, dates as their numbers, and numbers without their value labels."""
        read = getattr(pyreadstat, f"read_{self._kind}")
        if self._kind != "por":  # That has a table of its characters in place of an encoding.
            options["encoding"] = self._encoding
        with failures_of(self.name, Exception), self.origin.open() as stream:
            try:
                cells, about = read(stream, output_format="dict", disable_datetime_conversion=True, **options)
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                if not re.search("encoding|decode|character set", str(error)):
                    raise
                if self._kind == "por":
                    raise PcaError(f"{self.name}: its text cannot be decoded", "save it as .sav") from None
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
                is_joined = sum(len(places_of(mark, file, range(size))) for mark in _OPENINGS[self._kind]) > 1
            if is_joined:
                raise joined_files(self.name)
            if opening == b"<stata" and b"</stata_dta>" not in file.read_at(32, size - 32):
                raise EOFError("it has no end marker")
            if self._kind == "por" and not file.read_at(_CARD, size - _CARD).rstrip(b" \r\n\0\x1a").endswith(b"Z"):
                raise EOFError("it has no end marker")
            if self._kind == "xport":
                start = places_of(b"HEADER RECORD*******OBS", file, range(size))[0] + _CARD
                padding = (size - start) % max(sum(self._widths), 1)
                if size % _CARD or file.read_at(padding, size - padding).strip(b" \0"):
                    raise EOFError("it ends inside a row")

    def _cells(self, variables: list[str], first: int, rows: int) -> dict[str, list[Any]]:
        rows = rows if self._rows is None else min(rows, self._rows - first)
        if rows <= 0:
            return {name: [] for name in variables}
        stored_names = [*variables, *(re.sub(_REPEAT, "", name) for name in variables if re.search(_REPEAT, name))]
        cells = self._read(usecols=stored_names, row_offset=first, row_limit=rows)[0]
        if self._rows and len(cells[variables[0]]) < rows:
            with failures_of(self.name):
                raise EOFError(f"it ends before the last of its {self._rows:,} rows")
        return cells

    def _batch(self, columns: Sequence[int], first: int, rows: int) -> pa.RecordBatch:
        variables = [self._variables[column] for column in columns]
        cells = self._cells(variables, first, rows)
        parts = [self._array(column, cells.pop(self._variables[column])) for column in columns]
        return pa.RecordBatch.from_arrays(parts, names=variables)

    def _array(self, column: int, cells: list[Any]) -> pa.Array:
        variable, kind = self._variables[column], self.types[column]
        if pa.types.is_string(kind) and variable not in self._times:
            return arrays.texts_of([cell or "" for cell in cells])
        values = np.fromiter(cells, np.float64, len(cells))
        if variable not in self._times:
            return arrays.cast(arrays.from_numpy(values, values == values), kind, safe=False)
        times = self._times[variable](values)
        if times.null_count > np.isnan(values).sum():
            warning = f"{self.name}: {quoted(variable)} has dates outside the years 1 to 9999, which are left empty"
            if warning not in self.warnings:
                self.warnings.append(warning)
        return times

    def is_worth_storing(self, *, often: bool) -> bool:
        return True

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        return ColumnarBatch(self, self._batch(columns or [0], 0, rows), columns or [0], 0)

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        columns = columns or [0]
        step = rows_within(shape, sum(self._widths[column] for column in self.varying(columns)))
        done = 0
        wanted = _PIECES_PER_READING * step
        row_bytes = (self.size or 0) / max(self.expected_rows, 1)
        while True:
            data = self._batch(columns, done, wanted)
            for rows in spans(len(data), step) if len(data) or done else [slice(0, 0)]:
                load = partial(ColumnarBatch, self, data[rows], columns, done + rows.start)
                yield Piece(0, done + rows.start, (rows.stop - rows.start) * row_bytes, load)
            if len(data) < wanted:
                return
            done += wanted
