"""Vectors written in cells of text, as in "[0.1, 0.2]"."""

from collections import Counter

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.formats.columnar import ragged_list
from pcatool.io.formats.text.grid import Grid
from pcatool.io.formats.text.numbers import parse_texts
from pcatool.io.notation import VECTOR, NumberStyle
from pcatool.io.table import BadCellError

_USUAL_SHARE = 0.8  # Lists of many lengths are labels. A few odd ones are errors.


def vector_widths_in(grid: Grid, style: NumberStyle) -> dict[int, int]:
    widths = {}
    openings = [grid.text.take(grid.starts + padding, mode="clip") == ord("[") for padding in (0, 1)]
    for column in np.flatnonzero(np.logical_or(*openings).any(axis=0)).tolist():
        texts, filled = _filled(grid, column, style)
        lists = _split(arrays.take(texts, np.flatnonzero(arrays.matches(texts, f"(?i)^{VECTOR}$"))))
        for width, count in Counter(_lengths(lists).tolist()).most_common(1):
            if count >= min(_USUAL_SHARE * len(filled), max(len(filled) - 1, 2)):
                widths[column] = width
    return widths


def vectors_in(grid: Grid, column: int, width: int, style: NumberStyle) -> Array:
    texts, filled = _filled(grid, column, style)
    content, offsets = arrays.text_parts(texts)
    if (bare := (content[offsets[:-1]] != ord("[")) | (content[offsets[1:] - 1] != ord("]"))).any():
        at = int(bare.argmax())
        raise BadCellError(filled[at], column, texts[at].as_py(), "is not a list in brackets", "mend the row")
    lists = _split(texts)
    if (ragged := (lengths := _lengths(lists)) != width).any():
        raise ragged_list(filled[ragged.argmax()], column, lengths[ragged.argmax()], width)
    cells = arrays.call("ascii_trim_whitespace", lists.flatten())
    try:
        values = arrays.to_numpy(arrays.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        values, bad = parse_texts(cells, NumberStyle(missing=style.missing))
        if bad.any():
            at = int(bad.argmax())
            text = cells[at].as_py()
            hint = "numpy shortens long arrays in print; write them with .tolist()" if text == "..." else "mend the row"
            raise BadCellError(filled[at // width], column, text, "in the list is not a number", hint) from None
    if len(filled) == grid.rows:
        return values.reshape(-1, width)
    spread = np.full((grid.rows, width), np.nan)
    spread[filled] = values.reshape(-1, width)
    return spread


def _filled(grid: Grid, column: int, style: NumberStyle) -> tuple[pa.Array, Array]:
    """The cells that are not missing, and their rows."""
    texts = arrays.call("ascii_trim_whitespace", grid.texts(grid.flat(np.array([column]))))
    short = np.flatnonzero(np.diff(arrays.text_parts(texts)[1]) <= max(map(len, style.missing)) * 4)
    words = arrays.call("utf8_lower", arrays.take(texts, short))
    rows = np.delete(np.arange(len(texts)), short[arrays.positions_in(words, arrays.texts_of(style.missing)) >= 0])
    return texts if len(rows) == len(texts) else arrays.take(texts, rows), rows


def _split(texts: pa.Array) -> pa.Array:
    """At commas or, as numpy prints arrays, at spaces."""
    texts = arrays.trimmed(texts, "[] \r\n")
    return arrays.split(texts, ",") if arrays.holds_any(texts, b",") else arrays.call("ascii_split_whitespace", texts)


def _lengths(lists: pa.Array) -> Array:
    return arrays.to_numpy(arrays.call("list_value_length", lists))
