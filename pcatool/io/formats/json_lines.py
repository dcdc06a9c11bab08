"""JSON Lines: an object or an array on each line."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.formats.columnar import ColumnarBatch, ColumnarTable, batch_of, is_number
from pcatool.io.formats.live.chunks import followed
from pcatool.io.formats.text.cells import Syntax
from pcatool.io.formats.text.chunks import LONGEST_LINE, Chunk, chunk_bytes, cut
from pcatool.io.formats.text.footers import without_footer, without_footers
from pcatool.io.formats.text.reader import CHUNKS_PER_PARTITION
from pcatool.io.names import default_name, folded
from pcatool.io.storage.origins import Origin, failures_of
from pcatool.io.table import SKIPPING, Batch, Expectation, Piece, Places, Shape
from pcatool.records import Notation
from pcatool.settings import Reading
from pcatool.wording import counted, quoted

Row = dict[str, Any]
_LINES = Syntax("\t", quote=b"")  # No line end can stand inside a JSON string.
_START_BYTES = 1 << 17
_LONG_NUMBER = 1e10  # As a float, an id from here on would get an exponent, or be rounded.
_VECTOR, _NUMBERS = pa.list_(pa.float64()), {int, float, type(None)}
_BROKEN: Row = {}  # Stands for a line that --bad-rows skips.


def _is_row(line: bytes) -> bool:
    return bool(bare := line.strip()) and not bare.startswith(b"//")


def is_json_lines(origin: Origin, reading: Reading) -> bool:
    """An array of objects or of arrays is a whole JSON document on one line, and no row."""
    with origin.open() as stream, suppress(ValueError, RecursionError):
        for _ in range(reading.skip_rows or 0):
            stream.readline(LONGEST_LINE)
        lines = iter(partial(stream.readline, LONGEST_LINE), b"")
        first = json.loads(next(filter(_is_row, lines), b""))
        if isinstance(first, list):
            return not all(isinstance(cell, list | dict) for cell in first)
        return isinstance(first, dict)
    return False


class JsonLinesTable(ColumnarTable):
    """The first lines name the columns. A value may be of any type on any line, so labels are text, as in CSV."""

    is_text = True
    origin: Origin

    def __init__(self, origin: Origin, reading: Reading, expected: Expectation) -> None:
        self.name, self.origin, self.reading = origin.name, origin, reading
        with origin.open() as stream:
            skipped = [stream.readline(LONGEST_LINE) for _ in range(reading.skip_rows or 0)]
            start = b"".join(stream.readline(LONGEST_LINE) for _ in range(reading.header_rows or 1))
            start += stream.read(_START_BYTES) + stream.readline(LONGEST_LINE)
            is_all = not stream.read(1)
        opening = re.match(rb"(%s)?(\s|//.*)*" % codecs.BOM_UTF8, start)
        offset = opening.end() if opening else 0
        preamble = b"".join(skipped) + start[:offset]
        self._start = without_footer(start[offset:], (reading.skip_footer or 0) if is_all else 0, _LINES)
        self._has_arrays, self._keys = self._start.startswith(b"["), list[str]()
        if self._has_arrays:
            preamble += self._take_header(preamble.count(b"\n") + 1)
        self._body, self._top = len(preamble), preamble.count(b"\n") + 1
        rows = list(self._rows(self._start, self._top).values())
        self._keys = self._keys or list(dict.fromkeys(key for row in rows for key in row))
        types = {key: _type_of([row[key] for row in rows if row.get(key) is not None]) for key in self._keys}
        if origin.is_waiting and not self._has_arrays and types.keys() & set(expected.features):
            # A sensor may have had nothing to report so far.
            absent = [name for name in expected.features if name not in types and not name.endswith("]")]
            known = set(map(folded, types))
            types |= {name: pa.float64() for name in absent if folded(name) not in known}
            self._keys = list(types)
        super().__init__(self.name, pa.schema(types), reading)
        self.kinds = set()  # Each batch has its own.
        # Beside a model, a key that it has never heard of is not needed.
        self._needed = expected.names if expected.features and not expected.like else None
        self._row_bytes = max(len(self._start) / max(len(rows), 1), 1)
        self.details, self.size = {"format": "jsonl"}, origin.size
        if is_all or origin.seekable:
            self.expected_rows = len(rows) if is_all else (origin.size or 0) / self._row_bytes

    def _take_header(self, number: int) -> bytes:
        """The first line, if it is an array of names."""
        line, end, rest = self._start.partition(b"\n")
        cells = self._value(line, number)
        is_words = all(isinstance(cell, str) for cell in cells) and len(set(cells)) == len(cells)
        if not (is_words if self.reading.header is None else self.reading.header):
            self._keys = [default_name(at) for at in range(len(cells))]
            return b""
        self._keys, self._start = list(dict.fromkeys(map(str, cells))), rest
        return line + end

    def _value(self, line: bytes, number: int) -> Any:
        try:
            return json.loads(line.decode(), object_pairs_hook=_flat)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")
            hint = "each line must hold one whole object or array, in UTF-8; if it is the last, the file is cut off"
            raise PcaError(f"{self.name}, line {number}: not valid JSON: {cause}", hint, SKIPPING) from None

    def _rows(self, data: bytes, first: int) -> dict[int, Row]:
        """By their lines. This careful way takes NaN and mixed types, and can say where a fault is."""
        rows = {}
        for number, line in enumerate(data.split(b"\n"), first):
            if not _is_row(line):
                continue
            try:
                rows[number] = self._row(line, number)
            except PcaError:
                if not self.reading.skips_bad_rows:
                    raise
                rows[number] = _BROKEN
        return rows

    def _row(self, line: bytes, number: int) -> Row:
        value = self._value(line, number)
        if self._has_arrays and isinstance(value, list) and len(value) == len(self._keys):
            return dict(zip(self._keys, value, strict=True))
        if self._has_arrays or not isinstance(value, dict):
            kind = f"an array of {counted(len(self._keys), 'value')}" if self._has_arrays else "an object"
            raise PcaError(f"{self.name}, line {number}: not {kind}, as the first line is", "mend the line", SKIPPING)
        return value

    def _is_overlooked(self, key: str) -> bool:
        """Whether a key that the first lines lack would have been needed."""
        return self._needed is None or folded(key) in self._needed or folded(f"{key}[0]") in self._needed

    def careful(self, data: bytes, first: int, columns: Sequence[int]) -> _JsonBatch:
        rows, known = self._rows(data, first), set(self._keys)
        for number, row in rows.items():
            for key in row.keys() - known:
                if row[key] is not None and self._is_overlooked(key):
                    raise PcaError(
                        f"{self.name}, line {number}: the key {quoted(key)} is on none of the first lines",
                        Cure("to take the columns from all lines up to here", header_rows=number),
                    )
        parts = [_array([row.get(self._keys[at]) for row in rows.values()], self.types[at]) for at in columns]
        broken = np.array([row is _BROKEN for row in rows.values()], bool)
        places = Places(0, "line", np.array(list(rows), np.intp), broken=broken)
        return _JsonBatch(self, parts, columns, places, data, None)

    def _quick(self, data: bytes, columns: Sequence[int]) -> list[pa.Array] | None:
        """The columns as Arrow reads them, or None if the lines hold anything unusual."""
        lines = data.count(b"\n")
        if self._has_arrays:
            data = b'{"":' + data[:-1].replace(b"\n", b'}\n{"":') + b"}"
            schema = pa.schema({"": _VECTOR})
        else:  # Text is declared, or Arrow would rewrite whatever looks like a date.
            declared = sorted(self.typed_texts | self.vector_widths.keys())
            schema = pa.schema({self._keys[at]: self.label_type(at) for at in declared if "." not in self._keys[at]})
        try:
            reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
            table = pyarrow.json.read_json(pa.BufferReader(data), reading, pyarrow.json.ParseOptions(schema))
        except pa.ArrowException:
            return None
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        found = dict(zip(table.column_names, batch_of(table).columns, strict=True))
        if len(table) != lines or len(found) != table.num_columns:
            return None
        if self._has_arrays:
            return _columns_of(found[""], len(self._keys), columns)
        if any(found[key].null_count < lines and self._is_overlooked(key) for key in found.keys() - set(self._keys)):
            return None
        parts = [found.get(self._keys[at], pa.nulls(lines)) for at in columns]
        all_suit = all(_suits(part.type, self.types[at]) for part, at in zip(parts, columns, strict=True))
        return parts if all_suit else None

    def _batch(self, chunk: Chunk, columns: Sequence[int]) -> Batch:
        first = self._top + chunk.lines_before
        if chunk.fault:
            raise PcaError(f"{self.name}, line {first}: {chunk.fault.cause}", *map(str, chunk.fault.remedies))
        if (parts := self._quick(chunk.data, columns)) is None:
            return self.careful(chunk.data, first, columns)
        return _JsonBatch(self, parts, columns, Places(first, "line"), chunk.data, first)

    def label_type(self, column: int) -> pa.DataType:
        return _VECTOR if column in self.vector_widths else pa.string()

    def settle_notation(self, columns: Array, usual: Notation | None) -> Notation | None:
        self.style = replace(self.style, ignores_suffixes=self.reading.ignore_suffix)
        return None

    def sample(self, columns: Sequence[int], rows: int) -> Batch:
        lines = self._start.split(b"\n", rows)[:rows]
        return self._batch(Chunk(0, b"\n".join(lines).rstrip() + b"\n", 0, False), columns or [0])

    def pieces(self, columns: Sequence[int], shape: Shape, partitions: range | None = None) -> Iterator[Piece]:
        size, done = chunk_bytes(shape, len(self.names), self._row_bytes), 0
        with failures_of(self.name), self.origin.open() as stream:
            stream.read(self._body)
            chunks = followed(self.origin, "utf-8", self._body, size, _LINES) or cut(stream, size, _LINES)
            for chunk in without_footers(chunks, self.reading.skip_footer or 0, _LINES):
                progress = self.origin.stored_position(stream) - done
                done += progress
                load = partial(self._batch, chunk, columns or [0])
                yield Piece(chunk.number // CHUNKS_PER_PARTITION, chunk.number, progress, load)


class _JsonBatch(ColumnarBatch):
    _table: JsonLinesTable

    def __init__(
        self,
        table: JsonLinesTable,
        parts: list[pa.Array],
        columns: Sequence[int],
        places: Places,
        text: bytes,
        quick_from: int | None,
    ) -> None:
        """`quick_from` is the first line of `text`, if Arrow read it."""
        super().__init__(table, pa.RecordBatch.from_arrays(parts, names=[""] * len(parts)), columns, 0)
        self.places, self._text, self._quick_from = places, text, quick_from

    def _array(self, column: int) -> pa.Array:
        return self._stored(column)

    def label(self, column: int) -> pa.Array:
        array = self._stored(column)
        if column in self._table.vector_widths:
            return arrays.cast(array, _VECTOR)
        is_float = pa.types.is_floating(array.type)
        if self._quick_from and is_float and (np.abs(arrays.to_numpy(array)) >= _LONG_NUMBER).any():
            return self._table.careful(self._text, self._quick_from, [column]).label(column)
        return arrays.as_texts(array)


def _flat(pairs: list[tuple[str, Any]]) -> Row:
    """An object inside another gives columns such as `engine.speed`."""
    if any(type(value) is dict for _, value in pairs):
        nested = ((key, value if type(value) is dict else {None: value}) for key, value in pairs)
        pairs = [(key if name is None else f"{key}.{name}", cell) for key, row in nested for name, cell in row.items()]
    if len(row := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return row


def _is_vector(value: Any) -> bool:
    return type(value) is list and set(map(type, value)) <= _NUMBERS


def _type_of(values: list[Any]) -> pa.DataType:
    """That of a column with these first values. Text among numbers is judged as in CSV."""
    kinds = set(map(type, values))
    if kinds == {list} and any(values) and all(map(_is_vector, values)):
        return pa.list_(pa.float64(), len(next(filter(None, values))))
    if kinds == {list}:
        return pa.list_(pa.string())
    if kinds == {str}:
        return pa.string()
    return pa.bool_() if kinds == {bool} else pa.float64()


def _suits(found: pa.DataType, declared: pa.DataType) -> bool:
    if pa.types.is_fixed_size_list(declared):
        return bool(pa.types.is_list(found) and is_number(found.value_type))
    return bool(found in (declared, pa.null(), pa.string()) or is_number(found)) and not pa.types.is_list(found)


def _columns_of(lists: pa.Array, width: int, columns: Sequence[int]) -> list[pa.Array] | None:
    if lists.null_count or (arrays.to_numpy(arrays.call("list_value_length", lists)) != width).any():
        return None
    cells = lists.flatten()
    matrix = np.where(arrays.present(cells), arrays.to_numpy(cells), np.nan).reshape(-1, width).T[list(columns)]
    return [arrays.from_numpy(column, column == column if cells.null_count else None) for column in matrix]


def _array(values: list[Any], declared: pa.DataType) -> pa.Array:
    if pa.types.is_fixed_size_list(declared) and all(value is None or _is_vector(value) for value in values):
        return pa.array(
            [value and [np.nan if cell is None else float(cell) for cell in value] for value in values], _VECTOR
        )
    kinds = set(map(type, values))
    present = np.array([value is not None for value in values], bool)
    if kinds <= _NUMBERS and not any(type(value) is int and abs(value) >= _LONG_NUMBER for value in values):
        return arrays.from_numpy(np.array(values, np.float64), present)
    if declared == pa.bool_() and kinds <= {bool, type(None)}:
        return arrays.from_numpy(np.array(values, bool), present)
    texts = arrays.texts_of(
        [value if type(value) is str else json.dumps(value, ensure_ascii=False) for value in values]
    )
    return arrays.take(texts, np.where(present, np.arange(len(values)), -1))
