"""A table of delimited text."""

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import PcaError
from pcatool.io import formulas
from pcatool.io.origins import Origin, failures_of
from pcatool.io.table import Evidence, Expectation, Piece, Shape, Table
from pcatool.io.text.chunks import Chunk, cut
from pcatool.io.text.conventions import notes_on, style_of
from pcatool.io.text.decoding import Recoded, encoding_of, require_decodable
from pcatool.io.text.grid import Grid, grid_of
from pcatool.io.text.intruders import mentions_totals, refuse_repeated_header, refuse_subtotals, refuse_totals
from pcatool.io.text.numbers import evidence_in, numbers_in
from pcatool.io.text.opening import Opening, opening_of, read_start
from pcatool.io.text.scanning import TextFaultError, line_ends, scan
from pcatool.settings import DELIMITER_NAMES, Reading

CHUNKS_PER_PARTITION = 64
_LARGEST_CHUNK = 16 << 20


class TextTable(Table):
    is_text = True
    origin: Origin

    def __init__(self, origin: Origin, reading: Reading, expected: Expectation) -> None:
        self.origin, self.reading, self._keep_empty = origin, reading, expected.keep_empty
        self.name = origin.name
        self.encoding = codecs.lookup(reading.encoding or encoding_of(origin)).name
        with self._decoded() as (stream, _):
            start, is_all = read_start(stream, self.name, self.encoding, reading.skip_rows or 0)
        like = expected.like
        if isinstance(like, TextTable) and like.opening.has_header and start.startswith(like.opening.preamble):
            self.opening: Opening = like.opening  # Judging a file costs more than reading a small one.
        else:
            with self._located(start, lambda: 0):
                self.opening = opening_of(start, self.name, self.encoding, reading, expected.names)
        super().__init__(origin.name, self.opening.names)
        rows = start[self.opening.body :]
        self._first_line = int(line_ends(start[: self.opening.body]).sum())
        self._row_bytes = max(len(rows) / max(int(np.count_nonzero(line_ends(rows))), 1), 1)
        self._start_length, self._start_is_all = len(start), is_all
        with self._located(rows, lambda: self._first_line):
            self.style = style_of(rows, self._start_grid, self.opening.delimiter, reading)
            if reading.skip_footer != 0 and mentions_totals(rows):
                refuse_subtotals(self._start_grid(rows), self.style)
        self.size = origin.size
        if is_all or origin.seekable:
            self.expected_rows = (len(rows) if is_all else origin.size or 0) / self._row_bytes
        self.notes += self.opening.notes + notes_on(self.style, self.names, reading)
        if self.encoding != "utf-8" and not reading.encoding:
            self.notes.append(f"{self.encoding} text")
        self.details = {
            "format": "text",
            "encoding": self.encoding,
            "delimiter": DELIMITER_NAMES.get(self.opening.delimiter, self.opening.delimiter),
            "decimal": self.style.decimal,
            "thousands": self.style.thousands,
            "header": self.opening.has_header,
            "first_data_line": self._first_line + 1,
        }

    @contextmanager
    def _decoded(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The text as UTF-8, and the stream beneath it."""
        with failures_of(self.name, UnicodeError), self.origin.open() as raw:
            yield (raw if self.encoding == "utf-8" else io.BufferedReader(Recoded(raw, self.encoding))), raw

    @contextmanager
    def _located(self, data: bytes, lines_before: Callable[[], int]) -> Iterator[None]:
        try:
            yield
        except TextFaultError as fault:
            line = _line_at(data, fault.offset, lines_before)
            hint = fault.hint.format(line=line, lines_above=line - 1)
            raise PcaError(f"{self.name}, line {line}: {fault.cause}", hint) from None

    def _start_grid(self, rows: bytes) -> Grid:
        chunk = Chunk(0, rows, 0, self._start_is_all)
        try:
            return self._grid(chunk)
        except TextFaultError as fault:
            if chunk.is_last:
                raise
            # The start may end inside a quoted cell or a footer; a real fault comes up again.
            return self._grid(chunk._replace(data=chunk.data[: chunk.data.rfind(b"\n", 0, fault.offset) + 1]))

    def _grid(self, chunk: Chunk) -> Grid:
        if chunk.fault:
            raise chunk.fault
        require_decodable(chunk.data, self.encoding)
        if self.opening.numeric_header:
            refuse_repeated_header(chunk.data, self.opening.numeric_header)
        cells = scan(chunk.data or b"\n", self.opening.delimiter, self.opening.padded, len(self.names))
        footer = self.reading.skip_footer if chunk.is_last else 0
        spaced = self.opening.delimiter == " "
        grid = grid_of(cells, len(self.names), footer or 0, keep_empty=self._keep_empty, spaced=spaced)
        if footer is None and grid.rows > 2:
            refuse_totals(grid)
        return grid

    def _batch(self, chunk: Chunk, lines_before: Callable[[], int]) -> "TextBatch":
        def all_lines_before() -> int:
            return lines_before() + chunk.lines_before

        with self._located(chunk.data, all_lines_before):
            return TextBatch(self, self._grid(chunk), all_lines_before)

    def sample(self, columns: Sequence[int], rows: int) -> "TextBatch":
        with self._decoded() as (stream, _):  # Read again, since thousands of files could not each keep theirs.
            start = stream.read(self._start_length).ljust(self._start_length, b"\n")[self.opening.body :]
        with self._located(start, lambda: self._first_line):
            return TextBatch(self, self._start_grid(start).head(rows), lambda: self._first_line)

    def label_type(self, column: int) -> pa.DataType:
        return pa.string()

    def _chunk_bytes(self, shape: Shape) -> int:
        return int(min(max(shape.rows(len(self.names)), 2) * self._row_bytes, _LARGEST_CHUNK))

    def partitions(self, shape: Shape) -> list[range | None]:
        if not self.origin.seekable or self.encoding != "utf-8":
            return [None]
        chunks = max(((self.size or 0) - self.opening.body) // self._chunk_bytes(shape), 1)
        return [range(number, number + 1) for number in range(int(chunks - 1) // CHUNKS_PER_PARTITION + 1)]

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        size = self._chunk_bytes(shape)
        numbers = partitions and range(*(at * CHUNKS_PER_PARTITION for at in (partitions.start, partitions.stop)))
        start = self.opening.body + (numbers.start * size if numbers else 0)
        lines_before = partial(self._lines_up_to, start, bool(numbers and numbers.start))
        with self._decoded() as (stream, raw):
            if numbers:
                stream.seek(start)
            else:
                stream.read(start)
            done = start if numbers else 0
            for chunk in cut(stream, size, self.opening.delimiter, numbers):
                progress = self.origin.stored_position(raw) - done
                done += progress
                load = partial(self._batch, chunk, lines_before)
                yield Piece(chunk.number // CHUNKS_PER_PARTITION, chunk.number, progress, load)

    def _lines_up_to(self, offset: int, mid_file: bool) -> int:
        """Lines before a partition's first row. Mid-file that takes a reading, so only errors ask."""
        if not mid_file:
            return self._first_line
        with self.origin.open() as stream:
            steps = range(0, offset, _LARGEST_CHUNK)
            return 1 + sum(stream.read(min(_LARGEST_CHUNK, offset - at)).count(b"\n") for at in steps)


class TextBatch:
    def __init__(self, table: TextTable, grid: Grid, lines_before: Callable[[], int]) -> None:
        self._table, self._grid, self._lines_before = table, grid, lines_before
        self.rows = grid.rows

    def numbers(self, columns: Array) -> Array:
        return numbers_in(self._grid, columns, self._table.style)

    def label(self, column: int) -> pa.Array:
        texts = self._grid.texts(self._grid.flat(np.array([column])))
        return texts if self._table.reading.raw_text else formulas.unguarded(texts)

    def evidence(self, columns: Array) -> Evidence:
        return evidence_in(self._grid, columns, self._table.style)

    def place(self, row: int) -> str:
        return f"line {_line_at(self._grid.text.tobytes(), self._grid.starts[row, 0], self._lines_before)}"


def _line_at(data: bytes, offset: int, lines_before: Callable[[], int]) -> int:
    return lines_before() + int(line_ends(data)[:offset].sum()) + 1
