"""Numbers as people write them."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pcatool.compute.rows import Array
from pcatool.errors import Cure
from pcatool.io import arrays
from pcatool.io.formats.text.grid import Grid
from pcatool.io.formats.text.plain_numbers import is_digit, plain_numbers
from pcatool.io.notation import (
    IP_ADDRESS,
    MULTIPLIER,
    NUMBER_LIKE,
    OTHER_MARK,
    PLAIN_GROUPERS,
    SUFFIXED,
    UNIT,
    NumberStyle,
    is_unit,
    kind_of,
    suffix_of,
)
from pcatool.io.table import BadCellError, Evidence

UNCALCULATED = "#UNCALCULATED!"  # Stands in for a formula that a workbook holds no result of.
_NOT_FINITE = r"[-+]?(nan(\([0-9a-z_]*\))?|inf(inity)?)"  # Arrow's cast reads these, so the careful way must too.


def numbers_in(grid: Grid, columns: Array, style: NumberStyle) -> Array:
    values, bad = _parse_grid(grid, columns, style)
    if bad.size:
        row, column = divmod(int(bad[0]), grid.width)
        raise bad_cell(row, column, grid.texts(bad[:1])[0].as_py(), style)
    return values


def evidence_in(grid: Grid, columns: Array, style: NumberStyle) -> Evidence:
    # On a copy of the style: text columns must not teach it that this table needs the slow way.
    values, bad = _parse_grid(grid, columns, replace(style))
    garbled, textual = np.zeros((2, grid.rows, grid.width), bool)
    garbled.flat[bad] = looks_numeric(grid.texts(bad))
    textual.flat[bad] = ~garbled.flat[bad]
    return Evidence(values, garbled[:, columns], textual[:, columns], _is_zero_padded(grid, columns))


def _is_zero_padded(grid: Grid, columns: Array) -> Array:
    starts, ends = grid.starts[:, columns], grid.ends[:, columns]
    while (is_space := (grid.text[starts] == ord(" ")) & (starts < ends)).any():
        starts = starts + is_space
    return np.asarray((grid.text[starts] == ord("0")) & is_digit(grid.text.take(starts + 1, mode="clip")))


def looks_numeric(texts: pa.Array) -> Array:
    texts = arrays.call("ascii_lower", arrays.call("utf8_trim_whitespace", texts))
    numeric = arrays.matches(texts, NUMBER_LIKE)
    return numeric & ~arrays.matches(texts, IP_ADDRESS) if numeric.any() else numeric


def _parse_grid(grid: Grid, columns: Array, style: NumberStyle) -> tuple[Array, Array]:
    """The values, and the flat positions in the grid of the cells that are not numbers."""
    signs = np.full(grid.width, "")
    signs[list(style.signs)] = list(style.signs.values())
    values, left = plain_numbers(grid, columns, style)
    if style.signs:  # Among cells with a sign, a plain number is wrong.
        is_left = np.tile(signs[columns] != "", (grid.rows, 1))
        is_left.flat[left] = True
        left = np.flatnonzero(is_left)
    if not left.size:
        return values, left
    cells = grid.cells_at(left, columns)
    bad = np.zeros(len(cells), bool)
    for sign in {"", *style.signs.values()}:
        chosen = (signs == sign)[cells % grid.width]
        values.flat[left[chosen]], bad[chosen] = parse_texts(grid.texts(cells[chosen]), style, sign)
    if style.ignores_suffixes:
        units = arrays.texts_of([style.units.get(column, "") for column in range(grid.width)])
        bad |= _has_other_unit(grid.texts(cells), arrays.take(units, cells % grid.width))
    return values, np.sort(cells[bad])


def _has_other_unit(texts: pa.Array, units: pa.Array) -> Array:
    """Without their suffixes, 5 mg and 2 g, or 900 and 1.2k, would be on different scales."""
    texts = arrays.call("utf8_trim_whitespace", texts)
    suffixes = arrays.replaced(texts, SUFFIXED, r"\2\3", regex=True)
    rescales = arrays.matches(suffixes, f"^({MULTIPLIER})$")
    rescales |= arrays.matches(suffixes, f"^({UNIT})$") & arrays.matches(units, ".")
    return np.asarray(
        rescales & arrays.matches(texts, SUFFIXED) & arrays.to_numpy(arrays.call("not_equal", suffixes, units))
    )


def parse_texts(texts: pa.Array, style: NumberStyle, sign: str = "") -> tuple[Array, Array]:
    """Values with NaN for missing cells, and which cells are neither."""
    if style.decimal == "." and not sign:
        with suppress(pa.ArrowInvalid):
            floats = arrays.cast(texts, pa.float64())
            return np.where(arrays.present(floats), arrays.to_numpy(floats), np.nan), np.zeros(len(texts), bool)
    values, missing = np.full(len(texts), np.nan), arrays.texts_of(style.missing)
    texts = arrays.call("utf8_lower", arrays.call("utf8_trim_whitespace", texts))
    bad = arrays.present(texts) & (arrays.positions_in(texts, missing) < 0)
    if style.ignores_suffixes:
        texts = arrays.replaced(texts, SUFFIXED, r"\1", regex=True)
        bad &= arrays.positions_in(texts, missing) < 0
    filled = np.flatnonzero(bad)
    if not filled.size:
        return values, bad
    texts = arrays.replaced(arrays.take(texts, filled), "−", "-")
    if arrays.holds_any(texts, b"(-"):
        # Ledgers write 12.50- and ($12.50). But 65- may be an age group, and (0.12) a standard error.
        texts = arrays.replaced(texts, r"^([^-+]*[.,]\d\d[^-+\d]*)-$", r"-\1", regex=True)
        texts = arrays.replaced(texts, r"^([^(]?) *\(([^-+]+)\)$", r"-\1\2", regex=True) if sign.strip("%") else texts
    good = np.ones(len(texts), bool)
    if sign:
        good = arrays.matches(texts, rf"^[-+]?[{sign}][^{sign}]+$|^[^{sign}]+[{sign}]$")
        texts = arrays.call("utf8_trim_whitespace", arrays.replaced(texts, sign, ""))
    point, other = re.escape(style.decimal), OTHER_MARK[style.decimal]
    grouper = f"[{PLAIN_GROUPERS}{other}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouper}\d\d)*({grouper}\d\d\d)+)"
    good &= arrays.matches(texts, rf"^[-+]?({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?$|^{_NOT_FINITE}$")
    if style.thousands != other and arrays.holds_any(texts, other.encode()):
        good &= ~arrays.matches(texts, rf"^[-+]?\d+[{other}]\d+(e.*)?$")  # Only 1,234,567 and 1,234.5 are plain.
    texts = arrays.take(texts, np.flatnonzero(good))
    for mark in {*PLAIN_GROUPERS, other, "+"}:
        if arrays.holds_any(texts, mark.encode()[:1]):
            texts = arrays.replaced(texts, mark, "")
    numbers = arrays.to_numpy(arrays.cast(arrays.replaced(texts, style.decimal, "."), pa.float64()))
    values[filled[good]] = numbers / 100 if sign == "%" else numbers
    bad[filled[good]] = False
    return values, bad


def bad_cell(row: int, column: int, text: str, style: NumberStyle) -> BadCellError:
    """The error for a cell, with the remedies that its own form suggests, if any."""
    other = OTHER_MARK[style.decimal]
    bare = text.strip()
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{other}]\d\d\d", bare):
        cures = Cure("if that groups digits", thousands=other), Cure("if it marks decimals", decimal=other)
        return BadCellError(row, column, text, "could be read in two ways", *cures)
    if re.fullmatch(rf"[-+]?[\d{style.decimal}]*[{other}]\d+", bare):
        cause = f'is not a number where the decimal mark is "{style.decimal}"'
        return BadCellError(row, column, text, cause, Cure("if the others have no decimals", decimal=other), "fix it")
    if bare == UNCALCULATED:
        cause = "a formula whose result was never saved"
        return BadCellError(row, column, "", cause, "open the workbook in a spreadsheet and save it")
    if re.fullmatch(r"\([\d.,]+\)", bare):
        advice = "if the brackets mean a negative number, write it with a minus"
        return BadCellError(row, column, text, "is not a number", advice)
    if kind_of(bare) == "number" and bare.strip("[]{}") != bare:
        return BadCellError(row, column, text, "is part of a list", "take the brackets off the rows")
    if style.ignores_suffixes and is_unit(suffix_of(bare)):
        return BadCellError(row, column, text, "is on another scale than its column", "write it in the same unit")
    if column in style.signs and style.signs[column] not in bare and re.search(NUMBER_LIKE, bare):
        cause = f"lacks the {style.signs[column]} of the column's other cells"
        return BadCellError(row, column, text, cause, "write them all alike")
    return BadCellError(row, column, text)
