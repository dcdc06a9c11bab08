"""A table of delimited text."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import IO

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array, spans
from pcatool.errors import PcaError
from pcatool.io import arrays, formulas
from pcatool.io.formats.live.chunks import followed
from pcatool.io.formats.text.cells import Cells, Place, Syntax, TextFaultError, line_ends, scan, skip_footer
from pcatool.io.formats.text.chunks import LARGEST_CHUNK, Chunk, chunk_bytes, cut
from pcatool.io.formats.text.encodings import Recoded, encoding_of, require_decodable
from pcatool.io.formats.text.footers import filled_rows, without_footers
from pcatool.io.formats.text.grid import Grid, follows_blank_line, grid_of
from pcatool.io.formats.text.marks import Marks, marks_in, notation_of, notes_on, with_signs
from pcatool.io.formats.text.numbers import evidence_in, numbers_in
from pcatool.io.formats.text.start import Opening, opening_of, read_start, table_rows
from pcatool.io.notation import kind_of, style_for
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import LOOKING, REPEATED_HEADER, BadCellError, Evidence, Expectation, Piece, Places, Shape, Table
from pcatool.records import Notation
from pcatool.settings import DELIMITER_NAMES, Reading

CHUNKS_PER_PARTITION = 64
_MOST_SAMPLED_CELLS = 20_000


class TextTable(Table):
    is_text = True
    origin: Origin

    def __init__(self, origin: Origin, reading: Reading, expected: Expectation) -> None:
        self.origin, self.reading, self.name = origin, reading, origin.name
        self.encoding = codecs.lookup(reading.encoding or encoding_of(origin)).name
        with self._decoded() as (stream, _):
            start, is_all = read_start(stream, self.name, self.encoding, reading)
        self._start_length, self._start_is_all = len(start), is_all
        like = expected.like
        if isinstance(like, TextTable) and like._hallmark and start.startswith(like._hallmark):
            self.opening: Opening = like.opening  # Judging a file costs more than reading a small one.
        else:
            with self._located(start, Places(1), is_all, Syntax(",")):
                if not reading.skips_bad_rows:
                    require_decodable(start, self.encoding)
                self.opening = opening_of(start, is_all, self.name, reading, expected.names)
        super().__init__(origin.name, self.opening.names)
        self._hallmark: bytes = self.opening.hallmark(start)
        self.style = style_for(reading)
        self.syntax = self.opening.syntax
        self.delimiter = self.opening.syntax.delimiter
        self.label_reasons |= dict.fromkeys(self.opening.categories, "category")
        self.column_labels = {cells[0]: cells for cells in self.opening.column_labels}
        # Without a label, a row's place is all that identifies it, so an empty one must keep its place.
        self._keep_empty = expected.keep_empty or not self.opening.has_labels
        rows = start[self.opening.body :]
        self._top = Places(int(np.count_nonzero(line_ends(self.opening.preamble))) + 1, "line")
        self._row_bytes = max(len(rows) / max(int(np.count_nonzero(line_ends(rows))), 1), 1)
        may_hold_commas = b'"' in rows if self.delimiter == "," else b"," in rows
        self._is_plain = rows.isascii() and not (may_hold_commas or b"%" in rows or b"$" in rows)
        if b"[" in rows:
            from pcatool.io.formats.text.vectors import vector_widths_in

            self.vector_widths = vector_widths_in(self._start_grid(), self.style)
        self.size = origin.size
        if is_all or origin.seekable:
            self.expected_rows = (len(rows) if is_all else origin.size or 0) / self._row_bytes
        self.notes += self.opening.notes
        if self.encoding != "utf-8" and not reading.encoding:
            self.notes.append(f"{self.encoding} text")
        self.details = {
            "format": "text",
            "encoding": self.encoding,
            "delimiter": DELIMITER_NAMES.get(self.delimiter, self.delimiter),
            "decimal": self.style.decimal,
            "thousands": self.style.thousands,
            "header": self.opening.has_header,
            "first_data_line": self._top.first,
        }

    def _scalars(self, columns: Array) -> Array:
        """Columns beyond the names are implied, and refused later."""
        return columns[(columns < len(self.names)) & ~np.isin(columns, list(self.vector_widths))]

    def shown_notation(self, columns: Array) -> Notation | None:
        if not (columns := self._scalars(columns)).size:
            return None
        grid = self._start_grid().head(_MOST_SAMPLED_CELLS // len(columns) + 3)
        decimal = marks_in(grid, columns, self._top).decimal
        return Notation(self.delimiter, decimal, None) if decimal else None

    def settle_notation(self, columns: Array, usual: Notation | None) -> Notation | None:
        reading, delimiter, columns = self.reading, self.delimiter, self._scalars(columns)
        if not columns.size:
            return None
        is_open = delimiter in ";\t" or reading.decimal or reading.thousands or (usual and usual.decimal == ",")
        is_usual = usual == Notation(delimiter, ".", None)
        if self._is_plain and not reading.ignore_suffix and usual and (is_usual or not is_open):
            return usual
        grid = self._start_grid().head(_MOST_SAMPLED_CELLS // len(columns) + 3)
        if self._is_plain and not is_open:  # Spares most files the regular expressions.
            notation = (
                Notation(delimiter, ".", None) if arrays.holds_any(grid.texts(grid.flat(columns)), b".") else None
            )
        else:
            delimiter = usual.delimiter if usual and grid.width == 1 else delimiter
            marks = marks_in(grid, columns, self._top)
            notation = notation_of(self.name, marks, self._all_marks(columns), delimiter, reading, usual)
        if notation:
            self.style = replace(self.style, decimal=notation.decimal, thousands=notation.thousands)
            self.details |= {key: getattr(notation, key) for key in ("decimal", "thousands") if key in self.details}
        self.style = with_signs(replace(self.style, ignores_suffixes=reading.ignore_suffix), grid, columns)
        self.notes += notes_on(self.style, self.names, reading)
        return notation

    def _all_marks(self, columns: Array) -> Iterator[Marks]:
        for piece in self.pieces(columns.tolist(), LOOKING):
            batch = piece.load()
            assert isinstance(batch, TextBatch)
            yield marks_in(batch.grid, columns, batch.start)

    @contextmanager
    def _decoded(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The text as UTF-8, and the stream beneath it."""
        with failures_of(self.name, UnicodeError), self.origin.open() as raw:
            yield (raw if self.encoding == "utf-8" else io.BufferedReader(Recoded(raw, self.encoding))), raw

    @contextmanager
    def _located(self, data: bytes, before: Places, is_last: bool, syntax: Syntax) -> Iterator[None]:
        try:
            yield
        except TextFaultError as fault:
            ends = np.flatnonzero(line_ends(data)[: fault.offset])
            line = before.number + len(ends)
            rest = data[ends[-1] + 1 if ends.size else 0 :]
            place = Place(line, partial(self._footer_rows, line, rest if is_last else None, syntax))
            remedies = (remedy(place) if callable(remedy) else remedy for remedy in fault.remedies)
            raise PcaError(f"{self.name}, line {line}: {fault.cause}", *remedies) from None

    def _footer_rows(self, line: int, rest: bytes | None, syntax: Syntax) -> int | None:
        """From this line to the end of the file. `rest` is that text, where it is at hand."""
        if rest is not None and not self.reading.skip_footer:
            return sum(1 for _ in filled_rows(rest, syntax))
        with suppress(PcaError), self._decoded() as (stream, _):
            count = 0
            for chunk in cut(stream, 1 << 20, syntax):
                ends = np.append(0, np.flatnonzero(line_ends(chunk.data)) + 1)
                start = ends[np.clip(line - 1 - chunk.lines_before, 0, len(ends) - 1)]
                count += sum(1 for _ in filled_rows(chunk.data[start:], syntax))
            return count
        return None

    def _start_grid(self) -> Grid:
        with self._decoded() as (stream, _):  # Read again, since thousands of files could not each keep theirs.
            start = stream.read(self._start_length).ljust(self._start_length, b"\n")[self.opening.body :]
        rows = table_rows(start, self._start_is_all, self.reading, self.syntax)
        with self._located(rows, self._top, self._start_is_all, self.syntax):
            try:
                return self._grid(rows)
            except TextFaultError as fault:
                if self._start_is_all:
                    raise
                # The start may end inside a quoted cell; a real fault comes up again.
                return self._grid(rows[: rows.rfind(b"\n", 0, fault.offset) + 1])

    def _grid(self, data: bytes) -> Grid:
        forgives = self.reading.skips_bad_rows
        while True:
            try:
                cells = self._cells(data)
            except TextFaultError as fault:
                if not forgives:
                    raise
                data = _with_line_blotted(data, fault.offset)
            else:
                return grid_of(cells, len(self.names), keep_empty=self._keep_empty, forgives=forgives)

    def _cells(self, data: bytes) -> Cells:
        require_decodable(data, self.encoding)
        if header := self.opening.numeric_header:
            for found in re.finditer(re.escape(header) + rb"[\r\n]", data):
                if not found.start() or data[found.start() - 1] in b"\r\n":
                    raise TextFaultError(found.start(), "this row is the same as the header", REPEATED_HEADER)
        return scan(data or b"\n", self.syntax, len(self.names))

    def _batch(self, chunk: Chunk, before: Places) -> TextBatch:
        before = before._replace(first=before.first + chunk.lines_before)
        with self._located(chunk.data, before, chunk.is_last, self.syntax):
            if chunk.fault:
                raise chunk.fault
            return TextBatch(self, self._grid(chunk.data), before, chunk.is_last)

    def sample(self, columns: Sequence[int], rows: int) -> TextBatch:
        return TextBatch(self, self._start_grid().head(rows), self._top, self._start_is_all)

    def label_type(self, column: int) -> pa.DataType:
        # A type of its own tells a vector's text from a number's, which `impute` may replace by an estimate.
        return pa.large_string() if column in self.vector_widths else pa.string()

    def _chunk_bytes(self, shape: Shape) -> int:
        return chunk_bytes(shape, len(self.names), self._row_bytes)

    @property
    def _can_seek(self) -> bool:
        return self.origin.seekable and self.encoding == "utf-8"

    def partitions(self, shape: Shape) -> list[range | None]:
        if not self._can_seek or self.reading.skip_footer:
            return [None]
        chunks = max(((self.size or 0) - self.opening.body) // self._chunk_bytes(shape), 1)
        return [range(number, number + 1) for number in range(int(chunks - 1) // CHUNKS_PER_PARTITION + 1)]

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        size = self._chunk_bytes(shape)
        numbers = partitions and range(*(at * CHUNKS_PER_PARTITION for at in (partitions.start, partitions.stop)))
        start = self.opening.body + (numbers.start * size if numbers else 0)
        # Where a file can be read again, its lines are counted only for an error.
        counts_lines = not self.origin.path or not self._can_seek
        # A line that was cut off inside its quotes must not hold up all that follows.
        ends_with_lines = self.reading.skips_bad_rows and self.reading.quotes != "trust"
        cutting = self.syntax._replace(quote=b"") if ends_with_lines else self.syntax
        with self._decoded() as (stream, raw):
            if numbers:
                stream.seek(start)
            else:
                stream.read(start)
            done = start if numbers else 0
            live = followed(self.origin, self.encoding, start, size, cutting)
            chunks = live or cut(stream, size, cutting, numbers, counts_lines=counts_lines)
            for chunk in without_footers(chunks, self.reading.skip_footer or 0, self.syntax):
                progress = self.origin.stored_position(raw) - done
                done += progress
                uncounted = partial(_lines_up_to, self.origin, start + chunk.offset)
                load = partial(
                    self._batch, chunk, self._top if counts_lines else Places(1, "line", uncounted=uncounted)
                )
                yield Piece(chunk.number // CHUNKS_PER_PARTITION, chunk.number, progress, load)


def _with_line_blotted(data: bytes, offset: int) -> bytes:
    """The line becomes one word, which fits no table."""
    start = max(data.rfind(b"\n", 0, offset), data.rfind(b"\r", 0, offset)) + 1
    return data[:start] + re.sub(rb"[^\r\n]+", b"unreadable", data[start:], count=1)


def _lines_up_to(origin: Origin, offset: int) -> int:
    lines, last = 0, b""
    with origin.open() as stream:
        for part in spans(offset, LARGEST_CHUNK):
            data = stream.read(part.stop - part.start)
            lines += int(np.count_nonzero(line_ends(data))) - (last + data[:1] == b"\r\n")
            last = data[-1:]
    return lines


class TextBatch:
    def __init__(self, table: TextTable, grid: Grid, start: Places, is_last: bool) -> None:
        self._table, self.grid, self.start, self._is_last = table, grid, start, is_last
        self.rows = grid.rows

    def numbers(self, columns: Array) -> Array:
        widths = self._table.vector_widths
        if not widths or not len(columns):
            return self._plain_numbers(columns)
        from pcatool.io.formats.text.vectors import vectors_in

        parts = []
        for is_vector, run in groupby(columns.tolist(), widths.__contains__):
            if is_vector:
                parts += [vectors_in(self.grid, column, widths[column], self._table.style) for column in run]
            else:
                parts.append(self._plain_numbers(np.array(list(run))))
        return np.hstack(parts)

    def _plain_numbers(self, columns: Array) -> Array:
        try:
            return numbers_in(self.grid, columns, self._table.style)
        except BadCellError as bad:
            self._refuse_second_table(bad.row, columns)
            raise

    def _refuse_second_table(self, row: int, columns: Array) -> None:
        """A row of words after a blank line, with at most a title between."""
        grid = self.grid
        for first in range(row, max(row - 3, -1), -1):
            cells = grid.texts(first * grid.width + columns[:100]).to_pylist()
            if any(kind_of(cell) == "number" for cell in cells) or (first == row and len(set(cells)) < len(cells)):
                return
            if follows_blank_line(grid.text, grid.starts[first, 0]) and cells[0] != self._table.names[columns[0]]:
                with self._table._located(grid.text.tobytes(), self.start, self._is_last, grid.syntax):
                    raise TextFaultError(
                        grid.starts[first, 0], "a second table starts here", skip_footer("for the first")
                    )

    def label(self, column: int) -> pa.Array:
        texts = self.grid.texts(np.arange(column, self.grid.rows * self.grid.width, self.grid.width))
        texts = texts if self._table.reading.raw_text else formulas.unguarded(texts)
        return arrays.cast(texts, self._table.label_type(column))

    def evidence(self, columns: Array) -> Evidence:
        return evidence_in(self.grid, columns, self._table.style)

    @property
    def places(self) -> Places:
        return self.start._replace(offsets=self.grid.lines(), broken=self.grid.broken)
