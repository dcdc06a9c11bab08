"""Tables with Arrow's types: what Parquet, Arrow files and data frames have in common."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import orjson
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.compute.sparse import dense
from pcatool.io import arrays
from pcatool.io.formats.implied import with_range_index
from pcatool.io.formats.text.numbers import bad_cell, looks_numeric, parse_texts
from pcatool.io.notation import VECTOR, NumberStyle, style_for
from pcatool.io.storage.origins import failures_of
from pcatool.io.table import LOOKING, BadCellError, Batch, Evidence, Places, Shape, Table
from pcatool.records import Reason
from pcatool.settings import Reading

_TEXT_BYTES_PER_CELL = 16  # A block's text is copied a few times on its way out, within a worker's bytes per cell.


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _is_plain(kind: pa.DataType) -> bool:
    """Whether a cast makes floats of it."""
    return bool(is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind))


def _is_string(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _is_vector(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return bool(is_list and is_number(kind.value_type))


def float_type_for(kinds: set[pa.DataType]) -> pa.DataType:
    leaves = {kind.value_type if _is_vector(kind) else kind for kind in kinds}
    return pa.float32() if leaves <= {pa.float16(), pa.float32()} else pa.float64()


def _workable(kind: pa.DataType) -> pa.DataType:
    """Without the views in which Polars keeps text: Arrow can neither pick rows from them nor decode them."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _workable(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind):
        return pa.large_list(kind.value_field.with_type(_workable(kind.value_type)))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(kind.value_field.with_type(_workable(kind.value_type)), kind.list_size)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_workable(field.type)) for field in kind])
    if pa.types.is_string_view(kind):
        return pa.string()
    return pa.binary() if pa.types.is_binary_view(kind) else kind


def _label_reason(kind: pa.DataType) -> str:
    if pa.types.is_temporal(kind) or getattr(kind, "extension_name", "") == "pandas.period":
        return Reason.DATES
    if pa.types.is_boolean(kind):
        return Reason.TRUTHS
    if pa.types.is_dictionary(kind):
        return Reason.CATEGORY
    return "nested" if pa.types.is_nested(kind) else Reason.TEXT


def know_pandas_types(schema: pa.Schema) -> bool:
    """Whether the schema must be read again: until pandas has told Arrow of periods, they are plain numbers."""
    if not re.search(rb"pandas\.(period|interval)", schema.serialize()):
        return False
    import pandas as pd

    pa.array(pd.PeriodIndex([], freq="D").array)
    return True


def varying_bytes(data: pa.RecordBatch) -> float:
    """The bytes of an average row, with categories spelt out."""
    columns = (column.dictionary if pa.types.is_dictionary(column.type) else column for column in data.columns)
    return float(sum(column.nbytes / max(len(column), 1) for column in columns))


def rows_within(shape: Shape, varying_bytes: float) -> int:
    """How many rows make a piece, where each has that many bytes of text."""
    return shape.rows(int(varying_bytes) // _TEXT_BYTES_PER_CELL)


class ColumnarTable(Table):
    def __init__(self, name: str, schema: pa.Schema, reading: Reading) -> None:
        super().__init__(name, schema.names)
        self.style = style_for(reading)
        self.types: list[pa.DataType] = schema.types
        # Comparing types is far quicker than hashing them, and most columns share one.
        self.kinds = {kind for kind, _ in groupby(self.types)}
        numeric = {kind for kind in self.kinds if is_number(kind) or _is_vector(kind)}
        self.stores_float32 = float_type_for(numeric) == pa.float32()
        self._unmeasured: list[int] = []
        kinds = {kind for kind in self.kinds if not is_number(kind) and not pa.types.is_null(kind)}
        self._varying: set[int] = set()
        for column, kind in enumerate(self.types if kinds else ()):
            if kind not in kinds:
                continue
            if not (pa.types.is_primitive(kind) or _is_vector(kind)):
                self._varying.add(column)
            if _is_string(kind):
                self.typed_texts.add(column)
            elif not _is_vector(kind):
                self.label_reasons[column] = _label_reason(kind)
            elif pa.types.is_fixed_size_list(kind):
                self.vector_widths[column] = kind.list_size
            else:
                self._unmeasured.append(column)
        self._indexes = _pandas_indexes(schema)
        for index in self._indexes:
            if isinstance(index, str) and index in self.names:
                self.label_reasons[self.names.index(index)] = Reason.STORED_INDEX

    def count_rows(self) -> int:
        return sum(piece.load().rows for piece in self.pieces([0], LOOKING))

    def label_type(self, column: int) -> pa.DataType:
        return _workable(self.types[column])

    def varying(self, columns: Sequence[int]) -> list[int]:
        """Those of the columns whose values have no fixed size, and are not counted as cells."""
        return [column for column in columns if column in self._varying] if self._varying else []

    def with_index(self) -> Table:
        """pandas stores evenly spaced ids only as a start and a step."""
        match self._indexes:
            case [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}] if step:
                # A tool that drops rows may leave the description behind.
                if len(index := range(start, stop, step)) == self.count_rows():
                    return with_range_index(self, name, index)
        return self

    def measure_vectors(self) -> None:
        """Give each list column the length of its first list."""
        for column in self._unmeasured:
            self.label_reasons[column] = "nested"
            for piece in self.pieces([column], Shape(256, 1)):
                lengths = arrays.call("list_value_length", piece.load().label(column))
                filled = arrays.to_numpy(lengths)[arrays.present(lengths)]
                if filled.any():
                    self.vector_widths[column] = int(filled[filled > 0][0])
                    del self.label_reasons[column]
                    break


def _pandas_indexes(schema: pa.Schema) -> list[object]:
    try:
        return list(orjson.loads((schema.metadata or {})[b"pandas"])["index_columns"])
    except KeyError, TypeError, ValueError:
        return []


class ColumnarBatch:
    def __init__(self, table: ColumnarTable, data: pa.RecordBatch, columns: Sequence[int], first_row: int):
        """`columns` are the table's columns that `data` holds, in rising order."""
        self._table = table
        self._data = data
        self._columns = np.asarray(columns)
        self.places = Places(first_row + 1)
        self.rows: int = data.num_rows

    def _stored(self, column: int) -> pa.Array:
        return self._data.column(int(np.searchsorted(self._columns, column)))

    def label(self, column: int) -> pa.Array:
        return self._array(column)

    def _array(self, column: int) -> pa.Array:
        array = self._stored(column)
        if pa.types.is_dictionary(self._table.types[column]) and not pa.types.is_dictionary(array.type):
            array = arrays.call("dictionary_encode", array)  # Parquet gives back only categories of text.
        return arrays.cast(array, self._table.label_type(column))

    def numbers(self, columns: Array) -> Array:
        if not len(columns):
            return np.empty((self.rows, 0))
        chosen = self._data.select(np.searchsorted(self._columns, columns).tolist())
        kinds = self._table.kinds if len(self._table.kinds) == 1 else set(chosen.schema.types)
        target = float_type_for(kinds)
        if self.rows and all(pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()) for kind in kinds):
            # Arrow is slow to turn whole numbers into floats, so it is asked to only where a cell is missing.
            is_whole = len(kinds) == 1 and pa.types.is_integer(*kinds) and not any(c.null_count for c in chosen.columns)
            matrix = chosen.to_tensor(null_to_nan=not is_whole, row_major=False).to_numpy()
            return np.asarray(matrix, f"f{target.byte_width}")
        with failures_of(self._table.name):
            parts = [self._matrix(column, target) for column in columns.tolist()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _matrix(self, column: int, target: pa.DataType) -> Array:
        array = self._array(column)
        if column in self._table.vector_widths:
            return self._vectors(column, array, target)
        if _is_plain(array.type):
            return floats_of(array, target)[:, None]
        texts = arrays.as_texts(array)
        values, bad = parse_texts(texts, self._table.style)
        if bad.any():
            raise bad_cell(int(bad.argmax()), column, texts[int(bad.argmax())].as_py(), self._table.style)
        return values[:, None]

    def _vectors(self, column: int, array: pa.Array, target: pa.DataType) -> Array:
        width = self._table.vector_widths[column]
        present = arrays.present(array)
        if _is_string(array.type):  # As JSON allows.
            row = int((present & ~arrays.matches(array, f"(?i)^{VECTOR}$")).argmax())
            raise BadCellError(row, column, array[row].as_py(), "is not a list of numbers", "mend the row")
        lengths = arrays.to_numpy(arrays.call("list_value_length", array))
        if (ragged := present & (lengths != width)).any():
            raise ragged_list(int(ragged.argmax()), column, lengths[ragged.argmax()], width)
        values = floats_of(array.flatten(), target).reshape(-1, width)
        if not array.null_count:
            return values
        spread = np.full((len(array), width), np.nan, values.dtype)
        spread[present] = values
        return spread

    def evidence(self, columns: Array) -> Evidence:
        is_plain = np.array([_is_plain(kind) for kind in self._data.schema.types], bool)
        return typed_evidence(self, columns, is_plain[np.searchsorted(self._columns, columns)], self._table.style)


def typed_evidence(batch: Batch, columns: Array, is_plain: Array, style: NumberStyle) -> Evidence:
    """Columns whose type does not make them plain numbers are judged by their text."""
    evidence = Evidence.of_numbers(np.empty((batch.rows, len(columns))))
    if is_plain.any():
        evidence.values[:, is_plain] = dense(batch.numbers(columns[is_plain]))
    for index in np.flatnonzero(~is_plain):
        texts = arrays.as_texts(batch.label(columns[index]))
        evidence.values[:, index], bad = parse_texts(texts, style)
        evidence.garbled[:, index] = bad & looks_numeric(texts)
        evidence.textual[:, index] = bad & ~evidence.garbled[:, index]
    return evidence


def ragged_list(row: int, column: int, length: int, width: int) -> BadCellError:
    return BadCellError(row, column, "", f"a list of {length} numbers, where earlier rows have {width}", "mend the row")


def floats_of(array: pa.Array, target: pa.DataType) -> Array:
    values = arrays.to_numpy(arrays.cast(array, target, safe=False))
    if array.null_count:
        values = np.where(arrays.present(array), values, np.nan)
    return _nearest_floats(array, values) if pa.types.is_decimal(array.type) else values


def _nearest_floats(decimals: pa.Array, near: Array) -> Array:
    """Arrow's cast can miss by a last digit, and then a decimal does not equal the same number in text."""
    scale = decimals.type.scale
    if 0 <= scale <= 22 and not (np.abs(near) >= 10.0 ** (14 - scale)).any():  # Both sides of the division are exact.
        return np.asarray(np.rint(near * 10.0**scale) / 10.0**scale)
    return floats_of(arrays.cast(decimals, pa.string()), pa.float64())


def batch_of(data: pa.Table) -> pa.RecordBatch:
    batches = data.to_batches()
    if len(batches) == 1:
        return batches[0]
    return pa.RecordBatch.from_arrays([arrays.whole(column) for column in data.columns], schema=data.schema)
