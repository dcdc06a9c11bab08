"""Finding the decimal mark, thousands separator and signs of a table's features, from their cells alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.compute.rows import Array
from pcatool.errors import Cure, PcaError
from pcatool.io import arrays
from pcatool.io.formats.text.grid import Grid
from pcatool.io.formats.text.numbers import looks_numeric
from pcatool.io.notation import OTHER_MARK, SIGNS, NumberStyle, is_unit, suffix_of
from pcatool.io.table import Places
from pcatool.records import Notation
from pcatool.settings import Reading
from pcatool.wording import quoted


class Mark(NamedTuple):
    """What some cells show of the point, or of the comma. The arrays have an entry for each column."""

    decimals: Array  # Cells in which it can only start the decimals: 1.5
    groups: Array  # Cells in which it can only group digits: 1.234.567
    unclear: Array  # Cells in which it could do either: 1.234
    example: str = ""  # One of those, with its place.


class Marks(NamedTuple):
    of: dict[str, Mark]
    short: Array  # Cells such as 980, which would need no separator.

    def merge(self, other: Marks) -> Marks:
        def both(ours: Mark, theirs: Mark) -> Mark:
            decimals, groups, unclear = np.add(ours[:3], theirs[:3])
            return Mark(decimals, groups, unclear, ours.example or theirs.example)

        return Marks({mark: both(self.of[mark], other.of[mark]) for mark in OTHER_MARK}, self.short + other.short)

    def votes(self, decimal: str) -> int:
        return int(self.of[decimal].decimals.sum() + self.of[OTHER_MARK[decimal]].groups.sum())

    @property
    def decimal(self) -> str | None:
        """The mark that most of the decisive cells speak for."""
        return max(OTHER_MARK, key=self.votes) if self.votes(".") or self.votes(",") else None

    def stand_beside_short(self, mark: str) -> bool:
        return bool((self.of[mark].unclear * self.short).any())


def marks_in(grid: Grid, columns: Array, start: Places) -> Marks:
    cells = grid.flat(columns)
    texts = arrays.replaced(grid.texts(cells), r"^[^\d.,]+|[\s\x{a0}\x{202f}'’]|[^\d]+$", "", regex=True)

    def having(pattern: str) -> Array:
        return arrays.matches(texts, pattern).reshape(grid.rows, len(columns))

    found = {}
    for mark, other in OTHER_MARK.items():
        if not arrays.holds_any(texts, mark.encode()):
            found[mark] = Mark(*np.zeros((3, len(columns)), int))
            continue
        unclear = having(rf"^[1-9]\d{{0,2}}[{mark}]\d\d\d$")
        decimals = having(rf"^\d*[{mark}]\d+([eE][-+]?\d+)?$") & ~unclear
        groups = having(rf"^[1-9]\d{{0,2}}([{mark}]\d\d)*([{mark}]\d\d\d)+([{other}]\d+)?$") & ~unclear
        example = ""
        if (first := cells[unclear.ravel()][:1]).size:
            place = start._replace(offsets=grid.lines()).of(first // grid.width)
            example = f"{place}: {quoted(grid.texts(first)[0].as_py())}"
        found[mark] = Mark(decimals.sum(axis=0), groups.sum(axis=0), unclear.sum(axis=0), example)
    return Marks(found, having(r"^[1-9]\d{0,2}$").sum(axis=0))


def notation_of(
    name: str, marks: Marks, later: Iterator[Marks], delimiter: str, reading: Reading, usual: Notation | None
) -> Notation | None:
    """None if the cells have no mark. `usual` is that of the model or of other files; `later` has the later rows."""
    given = reading.decimal or OTHER_MARK.get(reading.thousands or "")
    is_alike = usual is not None and usual.delimiter == delimiter
    # Semicolons hint at decimal commas, so 1.234 is believed only if no row at all speaks against it.
    while delimiter == ";" and not (given or is_alike or marks.decimal) and marks.of["."].example:
        if (more := next(later, None)) is None:
            break
        marks = marks.merge(more)
    decimal = given or marks.decimal
    if not decimal and not any(mark.example for mark in marks.of.values()):
        return None
    if not decimal and usual and is_alike:
        return usual._replace(thousands=usual.thousands or OTHER_MARK[usual.decimal])
    if not decimal:
        may_be_thousands = (marks.stand_beside_short(".") and delimiter in ";\t") or (usual and usual.decimal == ",")
        if marks.of[","].example or may_be_thousands:
            raise _either_way(name, marks, delimiter)
        decimal = "."
    is_grouped = _is_grouped(marks, decimal, delimiter, is_given=bool(given))
    usual_mark = usual.thousands if usual and is_alike and usual.decimal == decimal else None
    return Notation(delimiter, decimal, reading.thousands or (OTHER_MARK[decimal] if is_grouped else usual_mark))


def _is_grouped(marks: Marks, decimal: str, delimiter: str, *, is_given: bool) -> bool:
    """Whether the other mark groups digits where a cell alone could not tell. If not, such a cell is an error."""
    other = marks.of[OTHER_MARK[decimal]]
    if other.groups.any() or not other.unclear.any():
        return bool(other.groups.any())
    if (other.unclear * marks.of[decimal].decimals).any():
        return False  # Beside 1.2 and 2.13, a lone 1,085 is as likely a slip as a thousand.
    # A few odd cells, or quoted lists such as "2,3", must not multiply other columns by a thousand.
    is_sure = decimal == "." or (marks.votes(decimal) >= 3 and delimiter != ",")
    return is_given or is_sure or marks.stand_beside_short(OTHER_MARK[decimal])


def _either_way(name: str, marks: Marks, delimiter: str) -> PcaError:
    mark = "," if marks.of[","].example else "."
    cures = [Cure("for decimals", decimal=mark), Cure("for thousands", decimal=OTHER_MARK[mark], thousands=mark)]
    likely_groups = (marks.stand_beside_short(mark) and delimiter != ";") or (mark, delimiter) in (
        (".", ";"),
        (",", ","),
    )
    cause = f"{name}, {marks.of[mark].example} could have decimals or a thousands separator"
    return PcaError(cause, *(reversed(cures) if likely_groups else cures))


def with_signs(style: NumberStyle, grid: Grid, columns: Array) -> NumberStyle:
    """With the % or currency sign, and the unit, that most of each column's numbers have."""
    texts, shape = grid.texts(grid.flat(columns)), (grid.rows, len(columns))
    content, signs, units = arrays.text_parts(texts)[0].tobytes(), dict[int, str](), {}
    for sign in (sign for sign in SIGNS if sign.encode() in content):
        signed = arrays.matches(texts, f"[{sign}]").reshape(shape)
        numeric = looks_numeric(texts).reshape(shape) | (signed & style.ignores_suffixes)
        signs |= dict.fromkeys(columns[2 * (signed & numeric).sum(axis=0) > numeric.sum(axis=0)].tolist(), sign)
    cells = texts.to_pylist() if style.ignores_suffixes else []
    for at, column in enumerate(columns.tolist() if cells else ()):
        if found := Counter(filter(is_unit, map(suffix_of, cells[at :: len(columns)]))):
            units[column] = found.most_common(1)[0][0]
    return replace(style, signs=signs, units=units)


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
