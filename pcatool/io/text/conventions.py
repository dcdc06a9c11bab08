"""Finding a table's decimal mark, thousands separator and signs from its first rows."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from pcatool.compute.rows import Array
from pcatool.io import arrays
from pcatool.io.notation import NumberStyle, missing_words
from pcatool.io.text.grid import Grid
from pcatool.io.text.numbers import SIGNS, looks_numeric
from pcatool.io.text.scanning import TextFaultError
from pcatool.settings import Reading
from pcatool.wording import quoted

_MOST_CELLS = 20_000


def style_of(rows: bytes, grid_of: Callable[[bytes], Grid], delimiter: str, reading: Reading) -> NumberStyle:
    may_hold_commas = b'"' in rows if delimiter == "," else delimiter == ";" or b"," in rows
    may_hold_signs = not rows.isascii() or b"%" in rows or b"$" in rows
    if not (may_hold_commas or may_hold_signs or reading.decimal or reading.thousands):
        return NumberStyle(missing=missing_words(reading))
    grid = grid_of(rows)
    cells = np.arange(grid.rows * grid.width)
    texts = grid.texts(cells)
    content = arrays.text_parts(texts)[0].tobytes()
    decimal = reading.decimal or {".": ",", ",": "."}.get(reading.thousands or "")
    thousands = reading.thousands
    if b"," in content or delimiter == ";" or decimal == ",":
        decimal, thousands = _marks(grid, cells[:_MOST_CELLS], delimiter, decimal, thousands)

    signs: dict[int, str] = {}
    for sign in (sign for sign in SIGNS if may_hold_signs and sign.encode() in content):
        numeric = looks_numeric(texts).reshape(grid.starts.shape)
        signed = numeric & arrays.matches(texts, f"[{sign}]").reshape(grid.starts.shape)
        signs |= dict.fromkeys(np.flatnonzero(2 * signed.sum(axis=0) > numeric.sum(axis=0)).tolist(), sign)
    return NumberStyle(decimal or ".", thousands, missing_words(reading), signs)


def _marks(
    grid: Grid, cells: Array, delimiter: str, decimal: str | None, thousands: str | None
) -> tuple[str, str | None]:
    texts = arrays.replaced(grid.texts(cells), rf"[-+−{SIGNS}\s\x{{a0}}\x{{202f}}'’]", "", regex=True)
    grouped, votes, unclear = {}, Counter[str](), {}
    for mark, other in (".,", ",."):
        grouped[mark] = arrays.matches(texts, rf"^[1-9]\d{{0,2}}([{mark}]\d\d\d)+([{other}]\d+)?$")
        unclear[mark] = arrays.matches(texts, rf"^[1-9]\d{{0,2}}[{mark}]\d\d\d$")
        votes[mark] += int((arrays.matches(texts, rf"^\d*[{mark}]\d+([eE]\d+)?$") & ~unclear[mark]).sum())
        votes[other] += int((grouped[mark] & ~unclear[mark]).sum())

    if decimal is None and votes.total():
        decimal = "," if votes[","] > votes["."] else "."
    if decimal is None:
        # 1.234 is taken at its word, unless it stands beside a plain 987 in a file with semicolons.
        hundreds = np.unique(cells[arrays.matches(texts, r"^[1-9]\d\d$")] % grid.width)
        doubtful = unclear[","] | (unclear["."] & np.isin(cells % grid.width, hundreds) & (delimiter == ";"))
        if doubtful.any():
            cell = cells[doubtful][:1]
            raise TextFaultError(
                grid.starts.flat[cell[0]],
                f"{quoted(grid.texts(cell)[0].as_py())} could have decimals or a thousands separator",
                "say which mark starts the decimals, with --decimal , or --decimal .",
            )
        decimal = "."
    other = "," if decimal == "." else "."
    # Beside 1.2 and 2.13, a lone 1,085 is more likely a slip than a thousand.
    with_decimals = cells[arrays.matches(texts, rf"\d[{decimal}]\d")] % grid.width
    trusted = grouped[other] & ~(unclear[other] & np.isin(cells % grid.width, with_decimals))
    return decimal, thousands or (other if trusted.any() else None)


def notes_on(style: NumberStyle, names: list[str], reading: Reading) -> list[str]:
    notes = []
    if style.decimal == "," and not reading.decimal:
        notes.append("decimal commas")
    if style.thousands and not reading.thousands:
        notes.append(f'"{style.thousands}" between thousands')
    for sign, count in Counter(style.signs.values()).items():
        first = next(names[column] for column, its in style.signs.items() if its == sign)
        where = first if count == 1 else f"{count:,} columns"
        notes.append(f"12% read as 0.12 in {where}" if sign == "%" else f"{sign} dropped in {where}")
    return notes
