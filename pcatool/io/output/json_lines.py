"""Rows as JSON objects, one to a line."""

import numpy as np
import orjson
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.output.frames import Frame, json_numbers

_ESCAPED = bytes(range(32)) + b'"\\'


def json_lines(frame: Frame) -> Array:
    keys = [orjson.dumps(name).decode() + ":" for name in frame.names]
    columns, done = list[pa.Array | str](["{"]), 0
    for part in frame.parts:  # Each one's text ends in a comma.
        if isinstance(part, np.ndarray):
            width = part.shape[1]
            names = arrays.take(arrays.texts_of(keys[done : done + width]), np.tile(np.arange(width), len(part)))
            columns.append(_in_rows(arrays.joined([names, _numbers(part)], ""), width))
        else:
            width = 1
            columns += [keys[done], _values(part), ","]
        done += width
    text, offsets = arrays.text_parts(arrays.joined([*columns, "\n"], ""))
    text[offsets[1:] - 2] = ord("}")
    return text


def _numbers(matrix: Array) -> pa.Array:
    """Each cell, with a comma after it."""
    text = np.frombuffer(json_numbers(matrix)[1:-1] + b",", np.uint8)
    return arrays.texts_over(text, np.append(0, np.flatnonzero(text == ord(",")) + 1))


def _in_rows(cells: pa.Array, width: int) -> pa.Array:
    text, offsets = arrays.text_parts(cells)
    return arrays.texts_over(text, offsets[::width].copy())


def _values(column: pa.Array) -> pa.Array:
    """What JSON has no type for, such as a date, is written as in CSV."""
    kind = column.type
    if pa.types.is_fixed_size_list(kind) and pa.types.is_floating(kind.value_type) and not column.values.null_count:
        cells = column.values.slice(column.offset * kind.list_size, len(column) * kind.list_size)
        rows = _in_rows(_numbers(arrays.to_numpy(cells)), kind.list_size)
        texts = arrays.joined(["[", arrays.trimmed(rows, ","), "]"], "")
    elif pa.types.is_floating(kind):
        texts = arrays.trimmed(_numbers(arrays.to_numpy(column)), ",")
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        texts = arrays.as_texts(column)
    elif pa.types.is_nested(kind):
        texts = _dumped(column)
    elif arrays.holds_any(texts := arrays.as_texts(column), _ESCAPED):
        texts = _dumped(texts)
    else:
        texts = arrays.joined(['"', texts, '"'], "")
    return arrays.choose(arrays.present(column), texts, arrays.scalar("null")) if column.null_count else texts


def _dumped(column: pa.Array) -> pa.Array:
    return arrays.texts_of([orjson.dumps(value, default=str).decode() for value in column.to_pylist()])
