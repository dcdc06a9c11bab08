"""The quick ways from a cell to a float: the compiled loop if it was built, and then Arrow's cast."""

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.formats.text.grid import Grid
from pcatool.io.notation import NumberStyle
from pcatool.io.table import columns_at

try:
    from pcatool.io.formats.text._decimal_loop import convert
except ImportError:
    convert = None

_NONE_LEFT = np.empty(0, np.intp)


def plain_numbers(grid: Grid, columns: Array, style: NumberStyle) -> tuple[Array, Array]:
    """The columns' values, and the flat positions among those of the cells that are no plain numbers."""
    if convert is None:
        return _by_arrow(grid, columns, style)
    values = np.empty((grid.rows, len(columns)))
    bounds = grid.bounds[:-1].reshape(grid.rows, 2 * grid.width)
    if not convert(grid.text, bounds, np.ascontiguousarray(columns, np.intp), ord(style.decimal), values):
        return values, _NONE_LEFT
    left = np.flatnonzero(np.isnan(values))
    cells = grid.cells_at(left, columns)
    is_filled = grid.bounds[2 * cells + 1] > grid.bounds[2 * cells]
    left, cells = left[is_filled], cells[is_filled]
    if not left.size:
        return values, left
    others, still_left = _by_arrow(grid.column_of(cells), np.array([0]), style)
    values.flat[left] = others[:, 0]
    return values, left[still_left]


def is_digit(characters: Array) -> Array:
    return np.less(characters - np.uint8(ord("0")), 10)


def _by_arrow(grid: Grid, columns: Array, style: NumberStyle) -> tuple[Array, Array]:
    wanted = np.zeros(grid.width, bool)
    wanted[columns] = True
    text = grid.text
    if style.decimal == ",":  # Commas and points differ in one bit, so this swaps them.
        text = text ^ (((text | 2) == ord(".")).view(np.uint8) << 1)
    if style.care == 0:
        if (values := _cast(text, grid, np.tile(wanted, (4, 1)))) is not None:
            return columns_at(values, columns).copy(), _NONE_LEFT
        style.care = 1

    # Only the cells that need it pay for regular expressions: first those that end oddly, such as NA.
    usual = wanted & is_digit(text[grid.ends - 1]) & (grid.ends > grid.starts)
    values = _cast(text, grid, usual) if style.care < 2 else None
    if values is None:  # Then those with anything odd inside, such as a thousands separator.
        style.care = 2
        odd = ((text > ord("9")) & ((text | 32) != ord("e"))) | (text <= ord(","))
        usual &= ~np.logical_or.reduceat(np.append(odd, False), grid.bounds)[:-1:2].reshape(usual.shape)
        values = _cast(text, grid, usual)
    if values is None:
        values, usual[:] = np.empty(usual.shape), False
    return columns_at(values, columns).copy(), np.flatnonzero(~columns_at(usual, columns))


def _cast(text: Array, grid: Grid, chosen: Array) -> Array | None:
    """The chosen cells as floats, or None if one is not a plain number. `chosen` repeats if it is short.

    The text is not copied: separators and other cells are null entries of one string array.
    """
    # Two flags per cell, of which the second, for the gap after it, stays false.
    flags = np.packbits(chosen.astype("<u2", order="C").view(np.uint8), bitorder="little")
    validity = pa.py_buffer(np.tile(flags, -(-grid.rows // max(len(chosen), 1))))
    try:
        floats = arrays.cast(arrays.texts_over(text, grid.bounds, validity), pa.float64())
    except pa.ArrowInvalid:
        return None
    return arrays.to_numpy(floats)[::2].reshape(grid.starts.shape)
