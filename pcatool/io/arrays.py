"""Arrow arrays to and from numpy, and Arrow's kernels, by routes that start quickly.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas, and `pyarrow.compute` spends 30 ms writing
docstrings for the very functions that are called here by name.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import _compute

from pcatool.compute.rows import Array


def call(kernel: str, *arguments: Any) -> pa.Array:
    return _compute.call_function(kernel, list(arguments))


def cast(array: pa.Array, to: pa.DataType, *, safe: bool = True) -> pa.Array:
    if array.type == to:
        return array
    options = _compute.CastOptions.safe(to) if safe else _compute.CastOptions.unsafe(to)
    return _compute.call_function("cast", [array], options)


def take(array: pa.Array, positions: Array) -> pa.Array:
    """Negative positions give nulls."""
    return call("take", array, from_numpy(positions, positions >= 0))


def choose(condition: Array, chosen: pa.Array, otherwise: pa.Array) -> pa.Array:
    return call("if_else", from_numpy(condition), chosen, otherwise)


def matches(texts: pa.Array, pattern: str) -> Array:
    options = _compute.MatchSubstringOptions(pattern)
    return to_numpy(_compute.call_function("match_substring_regex", [texts], options))


def replaced(texts: pa.Array, old: str, new: str, *, regex: bool = False) -> pa.Array:
    kernel = "replace_substring_regex" if regex else "replace_substring"
    return _compute.call_function(kernel, [texts], _compute.ReplaceSubstringOptions(old, new))


def trimmed(texts: pa.Array, characters: str) -> pa.Array:
    return _compute.call_function("ascii_trim", [texts], _compute.TrimOptions(characters))


def split(texts: pa.Array, mark: str) -> pa.Array:
    return _compute.call_function("split_pattern", [texts], _compute.SplitPatternOptions(mark))


def timestamps(texts: pa.Array, pattern: str) -> pa.Array:
    """Null where a text does not fit."""
    return _compute.call_function("strptime", [texts], _compute.StrptimeOptions(pattern, "s", True))


def encoded(cells: pa.Array) -> pa.DictionaryArray:
    """A null is a value like any other."""
    return _compute.call_function("dictionary_encode", [cells], _compute.DictionaryEncodeOptions("encode"))


def first_repeat(texts: pa.Array) -> str | None:
    repeats = np.flatnonzero(positions_in(texts, texts) != np.arange(len(texts)))
    return str(texts[int(repeats[0])].as_py()) if repeats.size else None


def at_most(texts: pa.Array, length: int) -> pa.Array:
    """The first so many characters of each."""
    if np.diff(text_parts(texts)[1]).max(initial=0) <= length:
        return texts
    return _compute.call_function("utf8_slice_codeunits", [texts], _compute.SliceOptions(0, length))


def positions_in(texts: pa.Array, known: pa.Array) -> Array:
    """Where each text stands in `known`, or -1."""
    found = _compute.call_function("index_in", [texts], _compute.SetLookupOptions(known))
    return np.where(present(found), to_numpy(found), -1)


def joined(parts: Sequence[pa.Array | str], separator: str) -> pa.Array:
    """The parts of each row as one text; a null part counts as empty."""
    arguments = [scalar(part) if isinstance(part, str) else part for part in [*parts, separator]]
    options = _compute.JoinOptions("replace", "")
    return _compute.call_function("binary_join_element_wise", arguments, options)


def bits(mask: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def from_numpy(values: Array, valid: Array | None = None) -> pa.Array:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    validity = None if valid is None or valid.all() else bits(valid)
    data = bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def _unpacked(buffer: pa.Buffer, array: pa.Array) -> Array:
    flags = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return flags[array.offset :].view(bool)


def present(array: pa.Array) -> Array:
    return to_numpy(call("is_valid", array)) if array.null_count else np.ones(len(array), bool)


def to_numpy(array: pa.Array) -> Array:
    """A view of booleans, signed integers or floats. Nulls are False among booleans, else arbitrary."""
    if pa.types.is_boolean(array.type):
        return _unpacked(array.buffers()[1], array) & present(array) if len(array) else np.zeros(0, bool)
    dtype = np.dtype(f"{'f' if pa.types.is_floating(array.type) else 'i'}{array.type.byte_width}")
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * dtype.itemsize)


def texts_over(data: Any, offsets: Array, validity: pa.Buffer | None = None) -> pa.Array:
    buffers = [validity, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def text_parts(texts: pa.Array) -> tuple[Array, Array]:
    """The bytes of a string array, and the offsets of its texts in them."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    """A quick look through all the texts at once, to spare them a kernel that has nothing to do."""
    content = text_parts(texts)[0].tobytes()
    return any(character in content for character in characters)


def texts_of(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode(errors="replace") for value in values]
    return texts_over(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def scalar(value: str) -> pa.Scalar:
    return texts_of([value])[0]


def is_pandas_type(kind: pa.DataType) -> bool:
    """Periods and intervals, which Arrow holds as bare numbers."""
    return getattr(kind, "extension_name", "").startswith("pandas.")


def as_texts(array: pa.Array) -> pa.Array:
    """Any column as strings."""
    if is_pandas_type(array.type):
        return pa.array(array.to_pandas().astype("string"), pa.string())
    # For these, Arrow would write a bare count of ticks, or raw bytes.
    if not (pa.types.is_duration(array.type) or pa.types.is_fixed_size_binary(array.type) or array.type == pa.uuid()):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return cast(array, pa.string())
    values = [value.hex() if isinstance(value, bytes) else value for value in array.to_pylist()]
    return texts_of(["" if value is None else str(value) for value in values])


def whole(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)
